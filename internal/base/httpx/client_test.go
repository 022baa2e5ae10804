package httpx

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/base/version"
)

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.UserAgent(), r.Header.Get("X-Api-Key"))
}

func serve(t *testing.T, handler http.HandlerFunc, start func(*httptest.Server)) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	return server
}

func send(t *testing.T, client *http.Client, method, address string) (string, error) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"X-Api-Key": {" secret"}, "User-Agent": {"some-library"}}
	resp, err := client.Do(req)
	if err != nil {
		return "", Explain(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func wantPermanent(t *testing.T, err error, want string) {
	t.Helper()
	if message := fmt.Sprint(err); !Permanent(err) || !strings.Contains(message, want) || strings.Contains(message, "\n") || strings.Contains(message, "secret") {
		t.Errorf("got %v; want one line, a permanent failure, with %q", err, want)
	}
}

func TestBundle(t *testing.T) {
	secure, plain := serve(t, echo, (*httptest.Server).StartTLS), serve(t, echo, (*httptest.Server).Start)
	root := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"good": root, "windows": "\ufeff" + strings.ReplaceAll(root, "\n", "\r\n"), "empty": ""})

	t.Setenv(bundleVariable, "")
	_, err := send(t, newClient(), "GET", secure.URL+"/?key=secret")
	wantPermanent(t, err, `issued by "O=Acme Co", is not trusted; set HX_CA_BUNDLE`)

	for file, want := range map[string]string{"good": "", "windows": "", "empty": "holds no certificate", "absent": "no such file"} {
		t.Setenv(bundleVariable, filepath.Join(dir, file))
		client := newClient()
		if _, err := send(t, client, "GET", plain.URL); err != nil {
			t.Errorf("%s: a host that needs no bundle gave %v", file, err)
		}
		if _, err := send(t, client, "GET", secure.URL); want != "" {
			wantPermanent(t, err, want)
		} else if err != nil || CheckBundle() != nil {
			t.Errorf("%s: %v", file, err)
		}
	}

	t.Setenv(bundleVariable, filepath.Join(dir, "good"))
	_, err = send(t, newClient(), "GET", strings.Replace(secure.URL, "127.0.0.1", "localhost", 1))
	wantPermanent(t, err, "is not for localhost")
	_, err = send(t, newClient(), "GET", strings.Replace(plain.URL, "http", "https", 1))
	wantPermanent(t, err, "try http://")
}

func TestRedirectCarriesNoKeyElsewhere(t *testing.T) {
	other := serve(t, echo, (*httptest.Server).Start)
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/near": "/", "/far": other.URL, "/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		echo(w, r)
	}, (*httptest.Server).Start)

	if got, err := send(t, Client(), "POST", first.URL+"/near"); got != version.UserAgent+"secret" {
		t.Errorf("the same origin got %q, %v", got, err)
	}
	if got, err := send(t, Client(), "GET", first.URL+"/far"); got != version.UserAgent {
		t.Errorf("another origin got %q, %v", got, err)
	}
	_, err := send(t, Client(), "POST", first.URL+"/far")
	wantPermanent(t, err, "it leads to "+other.URL)
	_, err = send(t, Client(), "GET", first.URL+"/loop")
	wantPermanent(t, err, "too many")
}

func TestProxyThatWantsALogin(t *testing.T) {
	target := serve(t, echo, (*httptest.Server).StartTLS)
	proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }, (*httptest.Server).Start)
	transport := newTransport()
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	_, err := send(t, &http.Client{Transport: transport}, "GET", target.URL)
	wantPermanent(t, err, "the proxy wants a login")
}

func TestExplainPassingFailures(t *testing.T) {
	for want, cause := range map[string]error{
		"cannot reach api.example: connection refused": &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED},
		"api.example through the proxy":                &net.OpError{Op: "proxyconnect", Err: syscall.ECONNREFUSED},
		"the name api.example does not resolve":        &net.DNSError{Name: "api.example"},
		"timed out":                                    context.DeadlineExceeded,
		"cannot reach api.example: EOF":                io.EOF,
	} {
		err := Explain(Explain(&url.Error{Op: "Post", URL: "https://api.example/?key=secret", Err: cause}))
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") || !errors.Is(err, cause) || Permanent(err) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestPost(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/refuse" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = w.Write(body)
			return
		}
		fmt.Fprintf(w, "%q", r.Header.Get("Content-Type")+" "+string(body))
	}, (*httptest.Server).Start)

	for want, body := range map[string]any{`application/json ["a b"]`: []string{"a b"}, "application/x-www-form-urlencoded k=a+b": url.Values{"k": {"a b"}}} {
		var got string
		if err := Post(t.Context(), server.URL, nil, body, &got); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	for body, want := range map[string]string{
		`{"error":"bad_code","error_description":"Too old"}`: "bad_code: Too old (HTTP 400)",
		`{"error":{"code":"spent","message":"A\u001b\nB"}}`:  "spent: A␛ B (HTTP 400)",
		`{"code":7,"detail":[{"msg":"Missing"}]}`:            ": Missing (HTTP 400)",
		`[]`: ": Bad Request (HTTP 400)",
	} {
		refusal, ok := errors.AsType[*StatusError](Post(t.Context(), server.URL+"/refuse", nil, json.RawMessage(body), nil))
		if !ok || refusal.Code+": "+refusal.Error() != want {
			t.Errorf("%s: got %#v; want %q", body, refusal, want)
		}
	}
}
