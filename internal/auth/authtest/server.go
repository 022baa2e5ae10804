// Package authtest is a strict authorization server on loopback, for tests. It
// plays OpenRouter, ChatGPT and Devin, and a user who agrees at once.
package authtest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

// What the server says of its one user.
const (
	Email     = "user@example.com"
	AccountID = "account-1"
	UserCode  = "ABCD-1234"
	// APIKey is the key that an OpenRouter sign-in yields.
	APIKey = "sk-or-v1-0123456789abcdef0123"
)

const codexClient = "app_EMoamEEZ73f0CkXaXp7hrann"

// A Server issues codes and tokens. Each code and refresh token works once.
type Server struct {
	URL string
	// OnRefresh, if set before any request, runs once a refresh token is spent.
	OnRefresh func()

	t         testing.TB
	mu        sync.Mutex
	codes     map[string]pending
	live      map[string]bool // refresh tokens
	refreshes int
	polls     int
}

type pending struct{ challenge, redirect string }

type object = map[string]any

// Start starts a server that stops when the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t, codes: map[string]pending{}, live: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("GET /auth", s.page("callback_url", nil))
	mux.Handle("GET /auth/cli/continue", s.page("redirect_uri", map[string]string{"response_type": "code", "prompt": "select_account"}))
	mux.Handle("GET /oauth/authorize", s.page("redirect_uri", map[string]string{
		"response_type": "code", "client_id": codexClient, "originator": "hx", "scope": "openid profile email offline_access",
	}))
	mux.Handle("POST /auth/keys", s.api("application/json", s.openRouterKey))
	mux.Handle("POST /auth/cli/token", s.api("application/json", s.devinToken))
	mux.Handle("POST /oauth/token", s.api("application/x-www-form-urlencoded", s.codexTokens))
	mux.Handle("POST /api/accounts/deviceauth/usercode", s.api("application/json", s.deviceCode))
	mux.Handle("POST /api/accounts/deviceauth/token", s.api("application/json", s.devicePoll))
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(server.Close)
	s.URL = "http://" + server.Listener.Addr().String() // before any handler can read it
	server.Start()
	return s
}

// Env returns the variables that send every sign-in here, on any free port and
// with no browser.
func (s *Server) Env() []string {
	return []string{
		"HX_OPENROUTER_AUTH_URL=" + s.URL, "HX_OPENROUTER_BASE_URL=" + s.URL, "HX_CODEX_AUTH_URL=" + s.URL,
		"HX_DEVIN_AUTH_URL=" + s.URL, "HX_LOGIN_PORT=0", "BROWSER=true",
	}
}

// Approve visits a sign-in page and returns where it redirects the browser.
func (s *Server) Approve(page string) string {
	s.t.Helper()
	if !strings.HasPrefix(page, s.URL+"/") {
		s.t.Fatalf("the sign-in page %q is not on this server", page)
	}
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := browser.Get(page)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

// RefreshToken issues a ChatGPT refresh token, as an earlier sign-in would have.
func (s *Server) RefreshToken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := "refresh-" + rand.Text()
	s.live[token] = true
	return token
}

// Refreshes counts the attempts to refresh, failed ones included.
func (s *Server) Refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refreshes
}

// JWT returns an unsigned token with the given claims.
func JWT(claims map[string]any) string {
	payload, _ := json.Marshal(claims) // the callers' claims are plain values
	return "e30." + base64.RawURLEncoding.EncodeToString(payload) + "." + rand.Text()
}

func (s *Server) page(redirectParam string, required map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		for name, want := range required {
			if query.Get(name) != want {
				s.t.Errorf("%s: %s is %q; want %q", r.URL.Path, name, query.Get(name), want)
			}
		}
		if query.Get("code_challenge_method") != "S256" || required != nil && query.Get("state") == "" {
			s.t.Errorf("%s lacks PKCE or a state", r.URL)
		}
		answer := url.Values{"code": {s.issue(query.Get("code_challenge"), query.Get(redirectParam))}}
		if required != nil {
			answer.Set("state", query.Get("state"))
		}
		http.Redirect(w, r, query.Get(redirectParam)+"?"+answer.Encode(), http.StatusFound)
	}
}

func (s *Server) api(mediaType string, answer func(fields map[string]string) (int, object)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") != mediaType || !strings.HasPrefix(r.UserAgent(), "hx/") {
			s.t.Errorf("%s has the wrong headers: %v", r.URL.Path, r.Header)
		}
		fields := map[string]string{}
		if r.ParseForm() == nil && mediaType == "application/json" {
			_ = json.NewDecoder(r.Body).Decode(&fields) // refused below for what it lacks
		}
		for name := range r.PostForm {
			fields[name] = r.PostForm.Get(name)
		}
		status, reply := answer(fields)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply) // a client that has gone needs no answer
	}
}

func challengeOf(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (s *Server) issue(challenge, redirect string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	code := rand.Text()
	s.codes[code] = pending{challenge, redirect}
	return code
}

func (s *Server) redeem(fields map[string]string) (redirect string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.codes[fields["code"]]
	delete(s.codes, fields["code"])
	return p.redirect, p.challenge == challengeOf(fields["code_verifier"])
}

func (s *Server) openRouterKey(fields map[string]string) (int, object) {
	if _, ok := s.redeem(fields); !ok || fields["code_challenge_method"] != "S256" {
		return http.StatusForbidden, object{"error": object{"code": 403, "message": "Invalid code"}}
	}
	return http.StatusOK, object{"key": APIKey}
}

func (s *Server) devinToken(fields map[string]string) (int, object) {
	if redirect, ok := s.redeem(fields); !ok || !strings.HasPrefix(redirect, "http://127.0.0.1:") {
		return http.StatusBadRequest, object{"detail": "Invalid code"}
	}
	token := JWT(object{"email": Email, "exp": time.Now().AddDate(0, 1, 0).Unix()})
	return http.StatusOK, object{"token": "devin-session-token$" + token}
}

func (s *Server) codexTokens(fields map[string]string) (int, object) {
	if fields["client_id"] != codexClient {
		return http.StatusBadRequest, object{"error": "invalid_client"}
	}
	if fields["grant_type"] == "refresh_token" {
		s.mu.Lock()
		live := s.live[fields["refresh_token"]]
		delete(s.live, fields["refresh_token"])
		s.refreshes++
		s.mu.Unlock()
		if !live {
			return http.StatusBadRequest, object{"error": object{"code": "refresh_token_reused", "message": "Already used"}}
		}
		if s.OnRefresh != nil {
			s.OnRefresh()
		}
	} else if redirect, ok := s.redeem(fields); !ok || redirect != fields["redirect_uri"] || fields["grant_type"] != "authorization_code" {
		return http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "Invalid code"}
	}
	return http.StatusOK, object{
		"access_token":  JWT(object{"https://api.openai.com/auth": object{"chatgpt_account_id": AccountID}}),
		"id_token":      JWT(object{"email": Email}),
		"refresh_token": s.RefreshToken(),
		"expires_in":    3600,
	}
}

func (s *Server) deviceCode(fields map[string]string) (int, object) {
	if fields["client_id"] != codexClient {
		return http.StatusBadRequest, object{"error": "invalid_client"}
	}
	return http.StatusOK, object{"device_auth_id": "device-1", "user_code": UserCode, "interval": "0.001"}
}

// devicePoll says "not yet" in both of the service's ways before it succeeds.
func (s *Server) devicePoll(fields map[string]string) (int, object) {
	s.mu.Lock()
	s.polls++
	polls := s.polls
	s.mu.Unlock()
	switch {
	case fields["device_auth_id"] != "device-1" || fields["user_code"] != UserCode:
		return http.StatusBadRequest, object{"detail": fmt.Sprint("unknown device ", fields)}
	case polls == 1:
		return http.StatusForbidden, nil
	case polls == 2:
		return http.StatusNotFound, nil
	}
	verifier := rand.Text()
	return http.StatusOK, object{"authorization_code": s.issue(challengeOf(verifier), s.URL+"/deviceauth/callback"), "code_verifier": verifier}
}
