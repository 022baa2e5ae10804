package fake

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"hx/internal/llm"
)

// messages is Anthropic's format. As on the newest models, a thinking block is
// bound to everything that came before it.
type messages struct{}

type messagesEntry struct {
	Role    llm.Role
	Content content
}

func (messages) decode(r *Request) error {
	var tools []struct{ Name string }
	var system content
	var config struct{ Effort string }
	err := errors.Join(r.field("tools", &tools), r.field("system", &system), r.field("output_config", &config),
		r.field("max_tokens", &r.MaxTokens))
	if err != nil {
		return err
	}
	r.System, r.Effort = system.text(), config.Effort
	for _, tool := range tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	return entries(r, "messages", r.addMessage)
}

func (r *Request) addMessage(entry messagesEntry, marked bool) error {
	m := r.open(entry.Role, nil)
	m.Text, m.Images, m.Marked = entry.Content.text(), entry.Content.images(), marked
	for i, b := range entry.Content {
		switch b.Type {
		case "text":
			if strings.TrimSpace(b.Text) == "" {
				return errors.New("text content blocks must contain non-whitespace text")
			}
		case "thinking":
			if b.Signature != r.bind(b.Thinking) {
				return errors.New("invalid `signature` in `thinking` block. The block is bound to a different conversation")
			}
			m.Reasoning += b.Thinking
		case "tool_use":
			m.Calls = append(m.Calls, Call{ID: b.ID, Name: b.Name, Args: string(b.Input)})
		case "tool_result":
			if i != len(m.Results) {
				return errors.New("tool_result blocks must come first")
			}
			if b.IsError && len(b.Content) == 0 {
				return errors.New("content cannot be empty if `is_error` is true")
			}
			for _, inner := range b.Content {
				if b.IsError && inner.Type != "text" {
					return errors.New("all content must be type `text` if `is_error` is true")
				}
			}
			m.Results = append(m.Results, Result{CallID: b.ToolUseID, Text: b.Content.text(), IsError: b.IsError})
		}
	}
	return nil
}

// bind signs thinking that follows the prefix as it now stands.
func (r *Request) bind(thinking string) string {
	return sign([]byte(sign(r.prefix...)), []byte(thinking))
}

func (messages) check(r *Request) error {
	var tools []struct {
		Schema schema `json:"input_schema"`
	}
	var thinking struct {
		Type   string
		Budget int `json:"budget_tokens"`
	}
	if err := errors.Join(r.field("tools", &tools), r.field("thinking", &thinking)); err != nil {
		return err
	}
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case r.Header.Get("X-Api-Key") != "" && r.Header.Get("Authorization") != "":
		return errors.New("send x-api-key or Authorization, not both")
	case r.MaxTokens <= 0:
		return errors.New("max_tokens: field required")
	case thinking.Type == "enabled" && (thinking.Budget < 1024 || thinking.Budget >= r.MaxTokens):
		return errors.New("budget_tokens must be at least 1024 and less than max_tokens")
	case thinking.Type != "" && r.fields["temperature"] != nil:
		return errors.New("temperature may not be set while thinking is on")
	}
	for i, tool := range tools {
		if err := tool.Schema.check(); err != nil {
			return fmt.Errorf("tools.%d: %w", i, err)
		}
	}
	return cmp.Or(r.checkShared(),
		r.only("model", "messages", "system", "stream", "tools", "max_tokens", "temperature", "thinking", "output_config"))
}

func (messages) failure(reply Reply) any {
	kind := map[int]string{
		0: "overloaded_error", 400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 429: "rate_limit_error",
	}[reply.Status]
	return object{"type": "error", "error": object{"type": cmp.Or(reply.Code, kind, "api_error"), "message": reply.Error}}
}

func (m messages) stream(out *stream, r *Request, reply Reply) {
	u := reply.Usage
	usage := object{
		"input_tokens": u.Input, "output_tokens": 1,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
	}
	final := object{"output_tokens": u.Output, "output_tokens_details": object{"thinking_tokens": u.Reasoning}}
	if u.Estimated {
		usage, final = nil, nil
	}
	out.event("message_start", object{"message": object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": r.Model, "content": []object{}, "usage": usage,
	}})
	index := 0
	send := func(start object, kind, key, body string, extra ...object) {
		out.event("content_block_start", object{"index": index, "content_block": start})
		for piece := range out.pieces(body) {
			out.event("content_block_delta", object{"index": index, "delta": object{"type": kind, key: piece}})
		}
		for _, delta := range extra {
			out.event("content_block_delta", object{"index": index, "delta": delta})
		}
		out.event("content_block_stop", object{"index": index})
		index++
	}
	if reply.Reasoning != "" {
		send(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.Reasoning,
			object{"type": "signature_delta", "signature": r.bind(reply.Reasoning)})
	}
	if reply.Text != "" {
		send(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		stop = "tool_use"
		send(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	if !out.finishes(func() { out.event("error", m.failure(reply).(object)) }) {
		return
	}
	if reply.Stop == llm.StopLength || reply.Stop == llm.StopRefusal {
		stop = string(reply.Stop)
	}
	out.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": final})
	out.event("message_stop", object{})
}
