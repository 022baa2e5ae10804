package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"hx/internal/base/text"
)

// An Outcome is what the hooks of one event ask for. Its zero value proceeds.
type Outcome struct {
	// Block refuses the call, drops the prompt or skips the compaction. For Stop
	// and SubagentStop it keeps the turn going.
	Block bool
	// Reason goes with Block, with Ask or with Halt.
	Reason     string
	Permission Permission
	// UpdatedInput, if set, replaces the call's arguments, and is in their shape.
	// The call must be prepared and judged again.
	UpdatedInput json.RawMessage
	// Context is for the model, and Notices are for the user.
	Context, Notices []string
	// Halt ends the turn. The user has been told why in Notices.
	Halt bool
}

// Permission is a PreToolUse hook's view on asking the user.
type Permission int

// The permissions. Of several, the last in this list wins.
const (
	None Permission = iota
	// Allow waives the question, but no deny or ask rule.
	Allow
	Ask
)

func (o *Outcome) merge(other Outcome) {
	switch {
	case other.Block && o.Block && !strings.Contains(o.Reason, other.Reason):
		o.Reason += "\n" + other.Reason
	case o.Block:
	case other.Block || o.Reason == "":
		o.Block, o.Reason = other.Block, other.Reason
	}
	o.Permission = max(o.Permission, other.Permission)
	o.Context = appendNew(o.Context, other.Context...)
	o.Notices = appendNew(o.Notices, other.Notices...)
	o.Halt = o.Halt || other.Halt
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// A reply is the JSON that a hook may print. The Python hx read the specific
// fields at the top level, and Claude Code reads them nested.
type reply struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	// SuppressOutput changes nothing, but marks the output as a reply.
	SuppressOutput *bool  `json:"suppressOutput"`
	Decision       string `json:"decision"`
	Reason         string `json:"reason"`
	specific
	Nested specific `json:"hookSpecificOutput"`
}

type specific struct {
	HookEventName            string          `json:"hookEventName"`
	PermissionDecision       string          `json:"permissionDecision"`
	PermissionDecisionReason string          `json:"permissionDecisionReason"`
	UpdatedInput             json.RawMessage `json:"updatedInput"`
	AdditionalContext        string          `json:"additionalContext"`
}

// maxString bounds each text that a hook hands to the model or the user.
const maxString = 10_000

func clip(s string) string {
	if s = strings.TrimSpace(s); len(s) > maxString {
		return text.Head(s, maxString) + "\n[cut short]"
	}
	return s
}

// parseReply finds the JSON in a hook's output, after any lines of logging. If
// there is none, the output is context where plain allows it. After a field of
// the wrong type the others still hold, a denial included.
func parseReply(stdout []byte, plain bool) (r reply, err error) {
	stdout = bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\ufeff")))
	if bytes.HasPrefix(stdout, []byte("{")) {
		err = json.Unmarshal(stdout, &r)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "continue" {
			r.Continue = nil
		}
		return r, fmt.Errorf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	if i := bytes.LastIndex(stdout, []byte("\n{")); i >= 0 && reflect.ValueOf(r).IsZero() && json.Valid(stdout[i:]) {
		r, err = parseReply(stdout[i:], false)
	}
	if plain && reflect.ValueOf(r).IsZero() && string(stdout) != "{}" {
		r.AdditionalContext, err = string(stdout), nil
	}
	return r, err
}

// interpret reads a finished hook's answer. name is how notices refer to it.
func interpret(event Event, name string, code int, stdout, stderr []byte) Outcome {
	var o Outcome
	notify := func(s string) { o.Notices = appendNew(o.Notices, text.Inert(clip(s))) }

	r, err := parseReply(stdout, code == 0 && (event == UserPromptSubmit || event == SessionStart))
	if err != nil {
		notify(fmt.Sprintf("%s printed faulty JSON: %v", name, err))
	}
	o.Context = appendNew(nil, clip(r.AdditionalContext), clip(r.Nested.AdditionalContext))
	notify(r.SystemMessage)

	reason := clip(cmp.Or(r.Nested.PermissionDecisionReason, r.PermissionDecisionReason, r.Reason))
	if code == 2 {
		o.Block, reason = true, cmp.Or(clip(string(stderr)), reason)
	} else if code != 0 {
		notify(strings.TrimSuffix(fmt.Sprintf("%s failed with status %d: %s", name, code, text.Brief(string(stderr), 400)), ": "))
	}
	for _, decision := range []string{r.Decision, r.PermissionDecision, r.Nested.PermissionDecision} {
		switch strings.ToLower(decision) {
		case "block", "deny":
			o.Block = true
		case "ask", "defer":
			o.Permission = Ask
		case "allow", "approve":
			if code == 0 {
				o.Permission = max(o.Permission, Allow)
			}
		}
	}
	if o.Block || o.Permission == Ask {
		o.Reason = cmp.Or(reason, name+" gave no reason.")
	}
	for _, updated := range []json.RawMessage{r.UpdatedInput, r.Nested.UpdatedInput} {
		if event == PreToolUse && bytes.HasPrefix(updated, []byte("{")) {
			o.UpdatedInput = updated
		}
	}

	// What has already happened cannot be blocked, so the reason is passed on.
	switch {
	case !o.Block:
	case event == PostToolUse:
		o.Context, o.Block, o.Reason = appendNew(o.Context, o.Reason), false, ""
	case event == SessionStart || event == SessionEnd || event == Notification:
		notify(o.Reason)
		o.Block, o.Reason = false, ""
	}
	if r.Continue != nil && !*r.Continue {
		o.Halt, o.Reason = true, strings.TrimSpace(name+" stopped the turn. "+clip(r.StopReason))
		o.Block = event == PreToolUse || event == UserPromptSubmit || event == PreCompact
		notify(o.Reason)
	}
	return o
}
