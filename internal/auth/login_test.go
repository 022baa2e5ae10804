package auth

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"hx/internal/auth/authtest"
)

func startServer(t *testing.T) *authtest.Server {
	t.Helper()
	server := authtest.Start(t)
	for _, pair := range append(server.Env(), "HX_LOGIN_DEVICE_CODE=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return server
}

// A login is a sign-in in progress, seen from the user's side.
type login struct {
	store  *Store
	route  string
	first  Instructions
	shown  chan Instructions
	pasted chan string
	done   chan error
	cancel func()
}

func begin(t *testing.T, route string) *login {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	l := &login{storeWith(t, ""), route, Instructions{}, make(chan Instructions, 8), make(chan string), make(chan error, 1), cancel}
	go func() { l.done <- l.store.Login(ctx, route, LoginUI{func(i Instructions) { l.shown <- i }, l.pasted}) }()
	l.first = <-l.shown
	return l
}

func (l *login) wantSignedIn(t *testing.T) {
	t.Helper()
	must(t, <-l.done)
	key, err := l.store.Key(l.route)
	if err != nil || l.route == OpenRouter && key.Value != authtest.APIKey || l.route != OpenRouter && key.Account != authtest.Email {
		t.Errorf("saved %+v, %v", key, err)
	}
}

func browse(t *testing.T, address string) (status int, page string) {
	t.Helper()
	resp, err := http.Get(address)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(body)
}

func eachRoute(t *testing.T, test func(t *testing.T, server *authtest.Server, route string)) {
	for _, route := range []string{OpenRouter, Codex, Devin} {
		t.Run(route, func(t *testing.T) { test(t, startServer(t), route) })
	}
}

// withWrongState alters whichever part of a redirect ties it to its sign-in.
func withWrongState(redirect string) string {
	return strings.NewReplacer("state=", "state=x", "/callback/", "/callback/x").Replace(redirect)
}

func TestBrowserSignInOutlastsStrayRequests(t *testing.T) {
	eachRoute(t, func(t *testing.T, server *authtest.Server, route string) {
		l := begin(t, route)
		close(l.pasted)
		redirect := server.Approve(l.first.URL)
		bare, _, _ := strings.Cut(redirect, "?")
		for address, want := range map[string]int{bare: 404, withWrongState(redirect): 400, withWrongState(redirect) + "&error=denied": 400} {
			if status, _ := browse(t, address); status != want {
				t.Errorf("%s: got %d; want %d", address, status, want)
			}
		}
		if again := <-l.shown; again.URL != l.first.URL || !strings.Contains(again.Text, "another sign-in") {
			t.Errorf("after a wrong state, showed %+v", again)
		}
		if status, page := browse(t, redirect); status != 200 || !strings.Contains(page, "close this tab") {
			t.Errorf("got %d, %s", status, page)
		}
		l.wantSignedIn(t)
	})
}

func occupyPort(t *testing.T) string {
	t.Helper()
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { other.Close() })
	_, port, _ := net.SplitHostPort(other.Addr().String())
	t.Setenv("HX_LOGIN_PORT", port)
	return port
}

func TestBusyPortTakesAPaste(t *testing.T) {
	eachRoute(t, func(t *testing.T, server *authtest.Server, route string) {
		port := occupyPort(t)
		l := begin(t, route)
		if !strings.Contains(l.first.Text, "port "+port) {
			t.Errorf("%q does not name the port", l.first.Text)
		}
		redirect := server.Approve(l.first.URL)
		for line, want := range map[string]string{withWrongState(redirect): "another sign-in", l.first.URL: "no code", "what now": "no code"} {
			l.pasted <- ""
			l.pasted <- line
			if again := <-l.shown; !strings.Contains(again.Text, want) {
				t.Errorf("after %q, showed %q", line, again.Text)
			}
		}
		l.pasted <- " " + redirect + "\r\n"
		l.wantSignedIn(t)
	})
}

func TestBusyPortAndNoInputFailsAtOnce(t *testing.T) {
	startServer(t)
	occupyPort(t)
	l := begin(t, Devin)
	close(l.pasted)
	wantError(t, <-l.done, "is not free")
}

func TestAbandonedSignInEnds(t *testing.T) {
	startServer(t)
	occupyPort(t) // a listener would hold the fake clock still
	t.Setenv("BROWSER", " ")
	synctest.Test(t, func(t *testing.T) { wantError(t, <-begin(t, Devin).done, "15 minutes") })
}

func TestFormsOfAPaste(t *testing.T) {
	server := startServer(t)
	for _, form := range []func(u *url.URL) string{
		func(u *url.URL) string { return u.Host + u.RequestURI() + "#_=_" },
		func(u *url.URL) string { return "'" + u.String() + "'" },
		func(u *url.URL) string { return u.RawQuery },
		func(u *url.URL) string { return u.Query().Get("code") },
	} {
		l := begin(t, Codex)
		redirect, _ := url.Parse(server.Approve(l.first.URL))
		l.pasted <- form(redirect)
		l.wantSignedIn(t)
	}
}

func TestWrongCodeSavesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, _ *authtest.Server, route string) {
		l := begin(t, route)
		l.pasted <- "made-up"
		wantError(t, <-l.done, "Invalid code")
		if _, err := os.Stat(l.store.path); err == nil {
			t.Error("a file was saved")
		}
	})
}

func TestRefusalStaysText(t *testing.T) {
	server := startServer(t)
	l := begin(t, Devin)
	_, page := browse(t, server.Approve(l.first.URL)+"&error=access_denied&error_description="+url.QueryEscape("<b>{{.}} %s & \x1b[2J"))
	if !strings.Contains(page, "&lt;b&gt;{{.}} %s &amp; ") {
		t.Errorf("the page is %s", page)
	}
	wantError(t, <-l.done, "<b>{{.}} %s & ␛[2J")
}

func TestDeviceFlow(t *testing.T) {
	server := startServer(t)
	t.Setenv("HX_LOGIN_DEVICE_CODE", "1")
	l := begin(t, Codex)
	if l.first.Code != authtest.UserCode || l.first.URL != server.URL+"/codex/device" {
		t.Errorf("showed %+v", l.first)
	}
	l.wantSignedIn(t)

	t.Setenv("HX_CODEX_AUTH_URL", server.URL+"/disabled")
	wantError(t, l.store.Login(t.Context(), Codex, LoginUI{}), "not enabled")
}

func TestCancelEndsTheWait(t *testing.T) {
	startServer(t)
	l := begin(t, Codex)
	l.cancel()
	if err := <-l.done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBrowserGetsOnlyWebAddresses(t *testing.T) {
	startServer(t)
	dir := t.TempDir()
	opened, browser := filepath.Join(dir, "opened"), filepath.Join(dir, "my browser")
	must(t, syscall.Mkfifo(opened, 0o600))
	must(t, os.WriteFile(browser, []byte("#!/bin/sh\nprintf %s \"$1\" > '"+opened+"'\n"), 0o700))
	t.Setenv("BROWSER", browser)

	callback := Listen("127.0.0.1", 0, "/callback")
	defer callback.Close()
	_, err := callback.Await(t.Context(), LoginUI{}, "file://"+browser)
	wantError(t, err, "not a web address")

	l := begin(t, Codex)
	if got, err := os.ReadFile(opened); string(got) != l.first.URL {
		t.Errorf("opened %q, %v; want %q", got, err, l.first.URL)
	}
	l.cancel()
	<-l.done
}

func FuzzPaste(f *testing.F) {
	for _, seed := range []string{"http://localhost/cb?code=a&state=s", "?code=a&state=x", "code", "%zz?#", "error=a&state=s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		c := &Callback{path: "/cb"}
		if query, err := c.check(c.parsePasted(line, "s"), "s"); err == nil && (query.Get("state") != "s" || query.Get("code") == "") {
			t.Errorf("%q was accepted as %v", line, query)
		}
	})
}
