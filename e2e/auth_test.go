package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"hx/internal/auth/authtest"
	"hx/internal/provider/devin/devintest"
	"hx/internal/provider/fake"
)

func (w *world) savedCredentials() string {
	data, _ := os.ReadFile(filepath.Join(w.home, ".hx", "auth.json"))
	return string(data)
}

func (w *world) saveKey(key string, name ...string) outcome {
	cmd := w.command(append([]string{"auth", "set"}, name...)...)
	cmd.Stdin = strings.NewReader(key)
	return w.start(cmd)()
}

func TestAuthSetAndClear(t *testing.T) {
	t.Parallel()
	const saved = "sk-or-saved-0123456789-tail"
	w := newWorld(t, say("one"))
	w.settings(`{"providers": {"gateway": {"api": "chat", "base_url": "` + w.server.URL + `", "api_key_env": "GATEWAY_KEY"}}}`)
	wantContains(t, w.saveKey("\ufeff"+saved+"\r\n").ok().stdout, "Saved", "will use HX_OPENROUTER_API_KEY")

	list := w.run("auth").ok().stdout
	wantContains(t, list, "sk-o…cdef", "sk-o…tail", "overridden by HX_OPENROUTER_API_KEY", "hx auth login ROUTE", "GATEWAY_KEY")
	wantLacks(t, list, saved, testKey)

	w.env = append(w.env, "HX_OPENROUTER_API_KEY=")
	w.run("-p", "hi").ok()
	wantEqual(t, w.request(0).Header.Get("Authorization"), "Bearer "+saved)

	wantContains(t, w.run("auth", "clear").ok().stdout, "Removed")
	wantContains(t, w.run("-p", "hi").exits(1).stderr, "hx auth")
}

func TestAuthWrongUse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, args := range []string{"set sk-misplaced", "set tavily sk-misplaced", "set openai-codex", "login tavily", "logout", "frobnicate"} {
		wantLacks(t, w.run(strings.Fields("auth "+args)...).exits(2).stderr, "sk-misplaced")
	}
	wantContains(t, w.saveKey("\n").exits(1).stderr, "empty")
	wantEqual(t, w.savedCredentials(), "")
}

func TestAuthSetHidesTyping(t *testing.T) {
	t.Parallel()
	for _, interrupted := range []bool{false, true} {
		w := newWorld(t)
		keyboard, tty, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer keyboard.Close()
		before, _ := term.GetState(int(tty.Fd()))
		cmd := w.command("auth", "set", "tavily")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		screen := bufio.NewReader(keyboard)
		_, _ = screen.ReadString(':')
		if fmt.Fprint(keyboard, "tvly-typed"); interrupted {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		} else {
			fmt.Fprint(keyboard, "\r")
		}
		wantEqual(t, cmd.Wait() != nil, interrupted)
		after, _ := term.GetState(int(tty.Fd()))
		wantEqual(t, *after, *before)
		tty.Close()
		wantEqual(t, strings.Contains(w.savedCredentials(), "tvly-typed"), !interrupted)
		if rest, _ := io.ReadAll(screen); !interrupted {
			wantLacks(t, string(rest), "tvly-typed")
		}
	}
}

// signIn runs hx auth login, and has user act on the link that it prints.
func (w *world) signIn(route string, user func(link string, stdin io.Writer)) (stderr string) {
	w.t.Helper()
	cmd := w.command("auth", "login", route)
	stdin, _ := cmd.StdinPipe()
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if stderr += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), "http") {
			user(lines.Text(), stdin)
		}
	}
	if err := cmd.Wait(); err != nil {
		w.t.Fatalf("%v\n%s", err, stderr)
	}
	return stderr
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	forged := strings.NewReplacer("state=", "state=x", "/callback/", "/callback/x")
	for route, shown := range map[string]string{"openrouter": "sk-o…0123", "openai-codex": authtest.Email, "devin": authtest.Email} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			w, server := newWorld(t), authtest.Start(t)
			w.env = append(w.env, server.Env()...)
			w.signIn(route, func(link string, _ io.Writer) {
				redirect := server.Approve(link)
				for i, address := range []string{forged.Replace(redirect), redirect} {
					resp, err := http.Get(address)
					if err != nil {
						t.Fatal(err)
					}
					resp.Body.Close()
					wantEqual(t, resp.StatusCode, []int{400, 200}[i])
				}
			})
			wantContains(t, w.run("auth").ok().stdout, shown)
			w.run("auth", "logout", route).ok()
			wantEqual(t, w.savedCredentials(), "{}\n")

			busy, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer busy.Close()
			w.env = append(w.env, fmt.Sprint("HX_LOGIN_PORT=", busy.Addr().(*net.TCPAddr).Port))
			said := w.signIn(route, func(link string, stdin io.Writer) {
				redirect := server.Approve(link)
				fmt.Fprintf(stdin, "%s\n%s\n", forged.Replace(redirect), redirect)
			})
			wantContains(t, said, "is not free", "another sign-in")
			wantContains(t, w.run("auth").ok().stdout, shown)
		})
	}
}

func TestDeviceSignInThenTurn(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t, say("hello")), authtest.Start(t)
	w.env = append(append(w.env, server.Env()...), "HX_LOGIN_DEVICE_CODE=1", "HX_CODEX_BASE_URL="+w.server.URL+fake.Codex)
	wantContains(t, w.run("auth", "login", "openai-codex").ok().stderr, authtest.UserCode)
	w.run("-p", "hi", "--model", "openai-codex/gpt-5.5").ok()
	wantEqual(t, w.request(0).Header.Get("Chatgpt-Account-Id"), authtest.AccountID)
}

func TestTwoProcessesRefreshOnce(t *testing.T) {
	t.Parallel()
	// Both hold the old token before either learns that it has been revoked.
	arrived := make(chan struct{})
	w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
		if r.Header.Get("Authorization") != "Bearer old" {
			return say("hello")
		}
		select {
		case arrived <- struct{}{}:
		case <-arrived:
		case <-t.Context().Done():
		}
		return fake.Reply{Status: http.StatusUnauthorized, Error: "token revoked"}
	})
	server := authtest.Start(t)
	w.env = append(append(w.env, server.Env()...), "HX_CODEX_BASE_URL="+w.server.URL+fake.Codex, "HX_MODEL=openai-codex/gpt-5.5")
	w.writeHome(map[string]string{".hx/auth.json": fmt.Sprintf(
		`{"openai-codex": {"type": "oauth", "access": "old", "refresh": %q, "expires": 4102444800.5, "account_id": "a"}}`, server.RefreshToken())})

	first, second := w.start(w.command("-p", "one")), w.start(w.command("-p", "two"))
	first().ok()
	second().ok()
	wantEqual(t, server.Refreshes(), 1)
	wantEqual(t, w.request(-1).Header.Get("Authorization"), w.request(-2).Header.Get("Authorization"))
}

func TestDevinTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	devin := devintest.Start(t, fake.Sequence(call("Read", `{"file_path":"a.txt"}`), say("It says marmot."), say("Still marmot.")),
		func(s *devintest.Server) { s.Enterprise = true })
	w.env = append(w.env, "HX_DEVIN_BASE_URL="+devin.URL, "DEVIN_API_KEY="+devintest.Token)
	w.write(map[string]string{"a.txt": "marmot\n"})

	wantContains(t, w.run("-p", "read a.txt", "--model", "devin/swe-2", "--effort", "high").ok().stdout, "It says marmot.")
	w.run("-p", "again", "--continue", "--effort", "high").ok()
	requests := devin.Requests()
	wantEqual(t, requests[0].Model, "swe-2-high")
	wantContains(t, requests[1].Results()[0].Text, "marmot")
	wantEqual(t, strings.HasPrefix(string(requests[2].Body), string(requests[1].Body)), true)
	wantEqual(t, len(w.server.Requests()), 0)

	w.env = append(w.env, "DEVIN_API_KEY=")
	w.writeHome(map[string]string{".hx/auth.json": `{"devin": {"type": "oauth", "access": "x", "refresh": "x", "expires": 1700049600}}`})
	wantContains(t, w.run("-p", "hi", "--model", "devin/swe-2").exits(1).stderr, "expired on 2023-11-1", "hx auth login devin")
}
