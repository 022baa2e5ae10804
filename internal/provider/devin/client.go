// Package devin reaches the models of a Devin subscription, over Connect.
package devin

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"hx/internal/auth"
	"hx/internal/base/httpx"
	"hx/internal/base/version"
	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

// BaseURL is the service's address, unless HX_DEVIN_BASE_URL gives another.
const BaseURL = "https://server.codeium.com"

// Options configure a [Client].
type Options struct {
	Keys *auth.Store
	// ClientName is the name that hx gives in each request.
	ClientName string
}

// A Client is one user's access to Devin. It is safe for concurrent use.
type Client struct {
	Options
	base string

	mu       sync.Mutex
	access   access
	quotas   []llm.Quota
	quotasAt time.Time
}

// New returns a client. It does no I/O.
func New(options Options) *Client {
	base := cmp.Or(os.Getenv("HX_DEVIN_BASE_URL"), BaseURL)
	return &Client{Options: options, base: strings.TrimRight(base, "/")}
}

// access is a session token and what it was last traded for.
type access struct {
	token, jwt string
	// server is an Enterprise tenant's own, or else the default one.
	server  string
	expires time.Time
}

// authorized runs call, and once more with a new JWT if the server refuses the
// old one. Its error is ctx's or an [*llm.Error].
func (c *Client) authorized(ctx context.Context, call func(access) error) error {
	key, err := c.Keys.Key(auth.Devin)
	if err != nil {
		return err
	}
	if key.Value == "" {
		return &llm.Error{Kind: llm.Auth, Message: "you are not signed in to Devin: " + signIn}
	}
	c.mu.Lock()
	a := c.access
	c.mu.Unlock()

	token := strings.TrimPrefix(key.Value, auth.DevinPrefix)
	for stale := a.token != token || time.Now().After(a.expires); ; stale = true {
		if stale {
			if a, err = c.mint(ctx, token); err != nil {
				return explain(ctx, err, key, token)
			}
		}
		if err = explain(ctx, call(a), key, token, a.jwt); stale || !llm.IsKind(err, llm.Auth) {
			return err
		}
	}
}

func (c *Client) mint(ctx context.Context, token string) (access, error) {
	a := access{token: token, server: c.base}
	var reply devinpb.UserJwt
	if err := unary(ctx, c.base+devinpb.GetUserJwt, &devinpb.Query{Metadata: c.metadata(a)}, &reply); err != nil {
		return access{}, err
	}
	if a.jwt = reply.Jwt; a.jwt == "" {
		return access{}, &httpx.StatusError{Status: http.StatusUnauthorized, Message: "it issued no user token"}
	}
	if tenant := strings.TrimRight(strings.TrimSpace(reply.ServerUrl), "/"); tenant != "" {
		u, err := url.Parse(tenant)
		if err != nil || u.Scheme != "https" && !strings.HasPrefix(c.base, u.Scheme+"://") {
			return access{}, &llm.Error{Message: "Devin named a server for your organisation that does not use HTTPS; hx sends no credential there"}
		}
		a.server = tenant
	}
	a.expires = time.Now().Add(5 * time.Minute)
	if expiry := auth.Expiry(a.jwt); !expiry.IsZero() {
		a.expires = expiry.Add(-time.Minute)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.access = a
	return a, nil
}

func (c *Client) metadata(a access) *devinpb.Metadata {
	return &devinpb.Metadata{
		IdeName: c.ClientName, IdeType: c.ClientName, ExtensionName: c.ClientName,
		IdeVersion: version.Number, ExtensionVersion: version.Number,
		ApiKey: auth.DevinPrefix + a.token, Locale: "en", Os: runtime.GOOS,
	}
}

// refreshQuotas reads the plan's usage windows, at most once a minute. They
// only feed the status bar, so a failure leaves the last ones standing.
func (c *Client) refreshQuotas(ctx context.Context, a access) {
	c.mu.Lock()
	recent := time.Since(c.quotasAt) < time.Minute
	c.mu.Unlock()
	if recent {
		return
	}
	var status devinpb.UserStatus
	err := unary(ctx, a.server+devinpb.GetUserStatus, &devinpb.Query{Metadata: c.metadata(a)}, &status)
	if err != nil && ctx.Err() != nil {
		return
	}
	var quotas []llm.Quota
	add := func(days time.Duration, left int32, resets int64, hidden bool) {
		if resets > 0 && !hidden {
			quotas = append(quotas, llm.Quota{Window: days * 24 * time.Hour, Used: float64(100-left) / 100, Resets: time.Unix(resets, 0)})
		}
	}
	plan, info := status.GetUser().GetPlan(), status.GetInfo()
	add(1, plan.GetDailyPercentLeft(), plan.GetDailyReset(), info.GetHideDaily())
	add(7, plan.GetWeeklyPercentLeft(), plan.GetWeeklyReset(), info.GetHideWeekly())

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quotasAt = time.Now(); err == nil {
		c.quotas = quotas
	}
}

func (c *Client) lastQuotas() []llm.Quota {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quotas
}
