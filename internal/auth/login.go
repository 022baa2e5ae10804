package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"hx/internal/base/httpx"
	"hx/internal/base/text"
)

// DevinPrefix starts a Devin session token on the wire.
const DevinPrefix = "devin-session-token$"

const signInTimeout = 15 * time.Minute

var (
	errTooSlow = errors.New("it was not finished within 15 minutes: start again")
	errNoToken = errors.New("the server's answer holds no token")
)

// Instructions tell the user what to do next. They are safe to print.
type Instructions struct {
	URL string
	// Code, if set, is to be entered at URL, and nothing needs pasting.
	Code string
	Text string
}

// A LoginUI is the user's side of a sign-in.
type LoginUI struct {
	// Show is called on the sign-in's goroutine, and again with the same URL
	// whenever the text changes, as after a bad paste.
	Show func(Instructions)
	// Pasted carries the lines that the user enters. It may be nil or closed.
	Pasted <-chan string
}

func (ui LoginUI) show(i Instructions) {
	ui.Show(Instructions{text.Inert(i.URL), text.Inert(i.Code), text.Inert(i.Text)})
}

// Login signs in to route and saves the credential. It opens the user's browser
// where there is one, and waits until the sign-in ends or ctx is cancelled.
func (s *Store) Login(ctx context.Context, route string, ui LoginUI) error {
	service, err := Lookup(route)
	if err != nil {
		return err
	}
	// The user should not learn only at the end that nothing can be saved.
	if err := s.update(ctx, func(object) bool { return false }); err != nil {
		return err
	}
	switch service.Name {
	case OpenRouter:
		err = s.loginOpenRouter(ctx, ui)
	case Codex:
		err = s.loginCodex(ctx, ui)
	case Devin:
		err = s.loginDevin(ctx, ui)
	default:
		return fmt.Errorf("%s has no browser sign-in: %s", service.Name, service.Fix())
	}
	if err != nil {
		return fmt.Errorf("sign in to %s: %w", service.Title, err)
	}
	return nil
}

func (s *Store) loginOpenRouter(ctx context.Context, ui LoginUI) error {
	// OpenRouter echoes no state, so the path carries one.
	callback := Listen("localhost", 0, "/callback/"+uuid.NewString())
	defer callback.Close()
	page := endpoint("HX_OPENROUTER_AUTH_URL", "https://openrouter.ai") + "/auth"
	code, err := callback.authorize(ctx, ui, page, url.Values{"callback_url": {callback.URL}})
	if err != nil {
		return err
	}
	var reply struct{ Key string }
	exchange := endpoint("HX_OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1") + "/auth/keys"
	body := map[string]string{"code": code.value, "code_verifier": code.verifier, "code_challenge_method": "S256"}
	if err := post(ctx, exchange, body, &reply); err != nil {
		return err
	}
	if reply.Key == "" {
		return errNoToken
	}
	return s.SetKey(OpenRouter, reply.Key)
}

func (s *Store) loginDevin(ctx context.Context, ui LoginUI) error {
	callback := Listen("127.0.0.1", 59653, "/callback")
	defer callback.Close()
	page := endpoint("HX_DEVIN_AUTH_URL", "https://app.devin.ai") + "/auth/cli/continue"
	code, err := callback.authorize(ctx, ui, page, url.Values{
		"response_type": {"code"},
		"redirect_uri":  {callback.URL},
		"state":         {uuid.NewString()},
		"prompt":        {"select_account"},
	})
	if err != nil {
		return err
	}
	var reply struct{ Token string }
	exchange := endpoint("HX_DEVIN_AUTH_URL", "https://api.devin.ai") + "/auth/cli/token"
	if err := post(ctx, exchange, map[string]string{"code": code.value, "code_verifier": code.verifier}, &reply); err != nil {
		return err
	}
	if reply.Token == "" {
		return errNoToken
	}
	claims := readClaims(reply.Token)
	expires := fromEpoch(claims.Exp)
	if expires.IsZero() {
		expires = time.Now().AddDate(1, 0, 0)
	}
	// The token cannot be refreshed; the Python program wants the field filled.
	return s.SaveGrant(Devin, Grant{reply.Token, reply.Token, expires, map[string]string{"email": claims.Email, "name": claims.Name}})
}

func post(ctx context.Context, address string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return httpx.Post(ctx, address, nil, body, reply)
}

// Redact removes secrets from a server's message, which may quote them.
func Redact(message string, secrets ...string) string {
	for _, secret := range secrets {
		if len(secret) >= 8 {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		} else if secret != "" {
			// A local server's stand-in key, such as "x", is also part of ordinary words.
			word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "\ufffd")) + `($|\W)`)
			for range 2 { // neighbours share the character between them
				message = word.ReplaceAllString(message, "${1}[redacted]${2}")
			}
		}
	}
	return message
}
