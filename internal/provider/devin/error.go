package devin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"hx/internal/auth"
	"hx/internal/base/httpx"
	"hx/internal/base/text"
	"hx/internal/llm"
)

const signIn = "run `hx auth login " + auth.Devin + "`"

// longestWait is where a rate limit, which is waited out, becomes a spent quota.
const longestWait = time.Minute

// explain sorts a failed call by what can be done about it.
func explain(ctx context.Context, err error, key auth.Key, secrets ...string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if known, ok := errors.AsType[*llm.Error](err); ok {
		return known
	}
	code, status, reason := verdict(err)
	failure := &llm.Error{Status: status, Message: "Devin: " + text.Brief(auth.Redact(reason, secrets...), 500)}
	switch lower := strings.ToLower(reason); {
	case strings.Contains(lower, "prompt is too long"):
		failure.Kind = llm.Overflow
	case code == connect.CodeUnauthenticated:
		failure.Kind = llm.Auth
		if key.Saved() {
			failure.Message += ". The sign-in has expired or was revoked: " + signIn
		} else {
			failure.Message += fmt.Sprintf(". The token in %s has expired or is wrong: replace it, or %s", key.Source, signIn)
		}
	case code == connect.CodeResourceExhausted:
		failure.Kind, failure.RetryAfter = llm.Transient, resetIn(lower)
		if failure.RetryAfter > longestWait || failure.RetryAfter == 0 && status != http.StatusTooManyRequests && !strings.Contains(lower, "rate limit") {
			failure.Kind = llm.Exhausted
		}
	case code == connect.CodePermissionDenied:
		failure.Message += ". The plan may not include this model, or the service may not accept this client or prompt"
	case code == connect.CodeUnavailable, code == connect.CodeDeadlineExceeded, code == connect.CodeAborted, code == connect.CodeInternal:
		failure.Kind = llm.Transient
	}
	return failure
}

// verdict returns the service's judgement, or what stands for it when the
// answer came from a proxy or never came.
func verdict(err error) (code connect.Code, status int, reason string) {
	if refusal, ok := errors.AsType[*httpx.StatusError](err); ok {
		if code.UnmarshalText([]byte(refusal.Code)) != nil || code == connect.CodeUnknown {
			code = codeOf(refusal.Status)
		}
		return code, refusal.Status, cmp.Or(refusal.Message, refusal.Error())
	}
	reason = err.Error()
	if failure, ok := errors.AsType[*connect.Error](err); ok {
		reason = cmp.Or(failure.Message(), reason)
	}
	switch {
	case connect.IsWireError(err):
		return connect.CodeOf(err), 0, reason
	case httpx.Permanent(err), connect.CodeOf(err) == connect.CodeResourceExhausted: // past maxFrame
		return connect.CodeUnknown, 0, reason
	}
	return connect.CodeUnavailable, 0, reason
}

func codeOf(status int) connect.Code {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return connect.CodeUnauthenticated
	case status == http.StatusNotFound:
		return connect.CodeNotFound
	case status == http.StatusTooManyRequests:
		return connect.CodeResourceExhausted
	case status == http.StatusRequestTimeout, status >= 500:
		return connect.CodeUnavailable
	}
	return connect.CodeUnknown
}

// resetIn reads "reset in 30 seconds", which stands in for Retry-After.
func resetIn(reason string) time.Duration {
	_, rest, _ := strings.Cut(reason, "reset in ")
	var n int
	var unit rune
	_, _ = fmt.Sscanf(rest, "%d %c", &n, &unit)
	wait, _ := time.ParseDuration(fmt.Sprintf("%d%c", n, unit))
	return wait
}
