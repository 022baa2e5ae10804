package fake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"hx/internal/llm"
)

// chat is the Chat Completions format, with OpenRouter's extensions unless the
// path is under [Compatible].
type chat struct{}

type chatMessage struct {
	Role       string
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	Reasoning        string
	ReasoningContent string                             `json:"reasoning_content"`
	ReasoningDetails []struct{ Text, Signature string } `json:"reasoning_details"`
}

func (chat) decode(r *Request) error {
	var tools []struct{ Function struct{ Name string } }
	var reasoning struct{ Effort string }
	err := errors.Join(r.field("tools", &tools), r.field("reasoning", &reasoning), r.field("reasoning_effort", &r.Effort),
		r.field("max_tokens", &r.MaxTokens), r.field("max_completion_tokens", &r.MaxTokens))
	if err != nil {
		return err
	}
	r.Effort = cmp.Or(r.Effort, reasoning.Effort)
	for _, tool := range tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	return entries(r, "messages", r.addChat)
}

func (r *Request) addChat(entry chatMessage, marked bool) error {
	switch entry.Role {
	case "system", "developer":
		r.System += entry.Content.text()
	case "tool":
		if entry.Content.images() > 0 {
			return errors.New("a tool message holds only text")
		}
		m := r.open(llm.User, hasResults)
		m.Results = append(m.Results, Result{CallID: entry.ToolCallID, Text: entry.Content.text()})
		m.Marked = m.Marked || marked
	case "user", "assistant":
		m := r.open(llm.Role(entry.Role), nil)
		m.Text, m.Images, m.Marked = entry.Content.text(), entry.Content.images(), marked
		m.Reasoning = cmp.Or(entry.ReasoningContent, entry.Reasoning)
		for _, detail := range entry.ReasoningDetails {
			if detail.Signature != sign([]byte(r.Model), []byte(detail.Text)) {
				return errors.New("invalid signature in thinking block")
			}
			m.Reasoning = detail.Text
		}
		for _, call := range entry.ToolCalls {
			m.Calls = append(m.Calls, Call{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
		}
	default:
		return fmt.Errorf("unknown role %q", entry.Role)
	}
	return nil
}

func (chat) check(r *Request) error {
	fields := []string{"model", "messages", "stream", "stream_options", "tools", "temperature", "max_tokens"}
	if !r.under(Compatible) {
		return cmp.Or(r.only(append(fields, "reasoning", "reasoning_effort", "session_id")...), r.checkShared())
	}
	for _, extension := range []string{"cache_control", "reasoning_details"} {
		if bytes.Contains(r.Body, []byte(`"`+extension+`":`)) {
			return fmt.Errorf("unsupported parameter: %s", extension)
		}
	}
	return cmp.Or(r.only(append(fields, "reasoning_effort")...), r.checkShared())
}

func (chat) failure(reply Reply) any {
	return object{"error": object{
		"code": cmp.Or(reply.Status, http.StatusBadGateway), "message": reply.Error, "metadata": object{"error_type": reply.Code},
	}}
}

func (c chat) stream(out *stream, r *Request, reply Reply) {
	chunk := func(choices ...object) object {
		return object{"id": "gen-1", "object": "chat.completion.chunk", "model": r.Model, "choices": append([]object{}, choices...)}
	}
	delta := func(fields object) { out.data(chunk(object{"index": 0, "delta": fields})) }
	detail := func(key, value string) []object {
		return []object{{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, key: value}}
	}
	plain := r.under(Compatible)

	out.write(": PROCESSING\n\n")
	delta(object{"role": "assistant", "content": ""})
	for piece := range out.pieces(reply.Reasoning) {
		if plain {
			delta(object{"reasoning_content": piece})
		} else {
			delta(object{"reasoning": piece, "reasoning_details": detail("text", piece)})
		}
	}
	if reply.Reasoning != "" && !plain {
		delta(object{"reasoning_details": detail("signature", sign([]byte(r.Model), []byte(reply.Reasoning)))})
	}
	for piece := range out.pieces(reply.Text) {
		delta(object{"content": piece})
	}
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{
			{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}},
		}})
		for piece := range out.pieces(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	if !out.finishes(func() { out.data(c.failure(reply)) }) {
		return
	}
	finish = cmp.Or(map[llm.Stop]string{llm.StopLength: "length", llm.StopRefusal: "content_filter"}[reply.Stop], finish)
	out.data(chunk(object{"index": 0, "delta": object{}, "finish_reason": finish}))
	if !reply.Usage.Estimated {
		last := chunk()
		last["usage"] = chatUsage(reply.Usage, plain)
		out.data(last)
	}
	out.write("data: [DONE]\n\n")
}

func chatUsage(u llm.Usage, plain bool) object {
	usage := object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	if !plain && !u.Unpriced {
		usage["cost"] = u.Cost
	}
	return usage
}
