// Package web provides WebSearch and WebFetch. Tavily does the fetching, so
// neither can reach this machine or its network.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"hx/internal/auth"
	"hx/internal/base/httpx"
	"hx/internal/base/text"
	"hx/internal/tool"
)

const (
	attempts    = 3
	callTimeout = 70 * time.Second
	longestWait = 20 * time.Second

	// Tavily's own statuses for an allowance that is used up.
	statusPlanSpent, statusCapReached = 432, 433
)

type tavily struct{ key, base string }

// Tools returns the web tools for a Tavily key, or none without one.
func Tools(key string) []tool.Tool {
	if key == "" {
		return nil
	}
	t := &tavily{key: key, base: strings.TrimRight(cmp.Or(os.Getenv("HX_TAVILY_BASE_URL"), "https://api.tavily.com"), "/")}
	return []tool.Tool{
		tool.Define("WebSearch", "Search the web. advanced costs double.", t.prepareSearch),
		tool.Define("WebFetch", "Read up to 5 public web pages as Markdown.", t.prepareFetch),
	}
}

// post makes one call, and tries again while the service is busy.
func (t *tavily) post(ctx context.Context, path string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	header := http.Header{"Authorization": {"Bearer " + t.key}, "X-Client-Source": {"hx"}}
	for attempt := 1; ; attempt++ {
		err := httpx.Post(ctx, t.base+path, header, body, reply)
		refusal, ok := errors.AsType[*httpx.StatusError](err)
		if !ok {
			return err
		}
		wait := time.Duration(attempt) * time.Second
		if seconds, err := strconv.ParseUint(refusal.Header.Get("Retry-After"), 10, 32); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		busy := refusal.Status == http.StatusTooManyRequests || refusal.Status >= 500
		if !busy || attempt == attempts || wait > longestWait {
			return t.explain(refusal)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (t *tavily) explain(refusal *httpx.StatusError) error {
	refusal.Message = auth.Redact(refusal.Message, t.key)
	switch refusal.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the Tavily key was refused: %w. Do not retry; the user can save another with `hx auth set tavily`", refusal)
	case statusPlanSpent, statusCapReached:
		return fmt.Errorf("the Tavily credits are used up: %w. Do not retry; tell the user", refusal)
	}
	return fmt.Errorf("the call to Tavily failed: %w", refusal)
}

type usage struct {
	Credits *float64 `json:"credits"`
}

// charged returns a result that counts a call's credits, by the price list if Tavily reported none.
func charged(body, summary string, u usage, listed int) tool.Result {
	credits, about := listed, "about "
	if u.Credits != nil {
		credits, about = int(*u.Credits), ""
	}
	cost := about + text.Count(credits, "credit")
	return tool.Result{Text: body + "[" + cost + "]", Detail: tool.Detail{Summary: summary + " · " + cost, Credits: credits}}
}
