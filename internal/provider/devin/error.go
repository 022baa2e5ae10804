package devin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hx/internal/auth"
	"hx/internal/base/httpx"
	"hx/internal/base/text"
	"hx/internal/llm"
)

const signIn = "run `hx auth login " + auth.Devin + "`"

// Connect's codes for a failure, apart from "unknown".
const (
	unauthenticated, unavailable, exhausted, notFound = "unauthenticated", "unavailable", "resource_exhausted", "not_found"

	connectCodes = `canceled invalid_argument deadline_exceeded not_found already_exists permission_denied resource_exhausted
		failed_precondition aborted out_of_range unimplemented internal unavailable data_loss unauthenticated`
)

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
	case code == unauthenticated:
		failure.Kind = llm.Auth
		if key.Saved() {
			failure.Message += ". The sign-in has expired or was revoked: " + signIn
		} else {
			failure.Message += fmt.Sprintf(". The token in %s has expired or is wrong: replace it, or %s", key.Source, signIn)
		}
	case code == exhausted:
		failure.Kind, failure.RetryAfter = llm.Transient, resetIn(lower)
		if failure.RetryAfter > longestWait || failure.RetryAfter == 0 && status != http.StatusTooManyRequests && !strings.Contains(lower, "rate limit") {
			failure.Kind = llm.Exhausted
		}
	case code == "permission_denied":
		failure.Message += ". The plan may not include this model, or the service may not accept this client or prompt"
	case code == unavailable, code == "deadline_exceeded", code == "aborted", code == "internal":
		failure.Kind = llm.Transient
	}
	return failure
}

// verdict returns the service's judgement, or what stands for it when the
// answer came from a proxy or never came.
func verdict(err error) (code string, status int, reason string) {
	if refusal, ok := errors.AsType[*httpx.StatusError](err); ok {
		if code = refusal.Code; !slices.Contains(strings.Fields(connectCodes), code) {
			code = codeOf(refusal.Status)
		}
		return code, refusal.Status, cmp.Or(refusal.Message, refusal.Error())
	}
	if failure, ok := errors.AsType[*streamError](err); ok {
		return failure.Code, 0, cmp.Or(failure.Message, failure.Code, "the reply ended with an error")
	}
	if httpx.Permanent(err) {
		return "", 0, err.Error()
	}
	return unavailable, 0, err.Error()
}

func codeOf(status int) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return unauthenticated
	case status == http.StatusNotFound:
		return notFound
	case status == http.StatusTooManyRequests:
		return exhausted
	case status == http.StatusRequestTimeout, status >= 500:
		return unavailable
	}
	return ""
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
