package fake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hx/internal/llm"
)

// checkShared applies the rules that hold in every format.
func (r *Request) checkShared() error {
	switch {
	case r.Model == "":
		return errors.New("model is required")
	case string(r.fields["stream"]) != "true":
		return errors.New("stream must be true")
	case len(r.Messages) == 0 || r.Messages[0].Role != llm.User || r.Last().Role != llm.User:
		return errors.New("the conversation must start and end with a user message")
	case bytes.Count(r.Body, []byte(`"cache_control":{`)) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	case string(r.fields["tools"]) == "[]":
		return errors.New("tools must not be an empty array")
	}
	for i, name := range r.Tools {
		if !validName(name) || slices.Contains(r.Tools[:i], name) {
			return fmt.Errorf("tool name %q is invalid or repeated", name)
		}
	}
	var open []Call
	seen := map[string]bool{}
	for i, m := range r.Messages {
		if err := checkMessage(m, open, seen); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		open = m.Calls
	}
	return nil
}

func checkMessage(m Message, open []Call, seen map[string]bool) error {
	if !slices.EqualFunc(open, m.Results, func(c Call, r Result) bool { return c.ID == r.CallID }) {
		return fmt.Errorf("its %d results do not answer the %d calls just before it", len(m.Results), len(open))
	}
	if strings.TrimSpace(m.Text) == "" && len(m.Calls)+len(m.Results)+m.Images == 0 {
		return errors.New("content must not be empty")
	}
	for _, call := range m.Calls {
		switch {
		case !validName(call.ID) || seen[call.ID]:
			return fmt.Errorf("call id %q is invalid or repeated", call.ID)
		case !validName(call.Name):
			return fmt.Errorf("call name %q is invalid", call.Name)
		case !json.Valid([]byte(call.Args)) || !strings.HasPrefix(strings.TrimSpace(call.Args), "{"):
			return fmt.Errorf("the arguments of call %s are not a JSON object", call.ID)
		}
		seen[call.ID] = true
	}
	return nil
}

func validName(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return s != "" && len(s) <= 64 && strings.Trim(s, allowed) == ""
}

// only refuses a request that has any field but the named ones.
func (r *Request) only(names ...string) error {
	for name := range r.fields {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unsupported parameter: %s", name)
		}
	}
	return nil
}
