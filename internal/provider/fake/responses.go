package fake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"hx/internal/llm"
)

// responses is OpenAI's Responses format, with the ChatGPT backend's rules if
// the path is under [Codex].
type responses struct{}

type item struct {
	Type, ID, Role, Name, Arguments string
	CallID                          string `json:"call_id"`
	Content, Output, Summary        content
	Encrypted                       string `json:"encrypted_content"`
}

func (responses) decode(r *Request) error {
	var tools []struct{ Name string }
	var reasoning struct{ Effort string }
	err := errors.Join(r.field("tools", &tools), r.field("instructions", &r.System), r.field("reasoning", &reasoning),
		r.field("max_output_tokens", &r.MaxTokens))
	if err != nil {
		return err
	}
	r.Effort = reasoning.Effort
	for _, tool := range tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	return entries(r, "input", r.addItem)
}

func (r *Request) addItem(it item, _ bool) error {
	always := func(Message) bool { return true }
	switch {
	case it.Type == "reasoning":
		if it.Summary == nil {
			return errors.New("missing required parameter: summary")
		}
		if it.Encrypted != sign([]byte(r.Model), []byte(it.Summary.text())) {
			return errors.New("invalid_encrypted_content: the encrypted content could not be verified")
		}
		r.open(llm.Assistant, always).Reasoning += it.Summary.text()
	case it.Type == "function_call":
		m := r.open(llm.Assistant, always)
		m.Calls = append(m.Calls, Call{ID: it.CallID, Name: it.Name, Args: it.Arguments})
	case strings.HasSuffix(it.Type, "call_output"):
		if it.Output == nil {
			return errors.New("missing required parameter: output")
		}
		m := r.open(llm.User, hasResults)
		m.Results = append(m.Results, Result{CallID: it.CallID, Text: it.Output.text()})
		m.Images += it.Output.images()
	case it.Role == "assistant":
		r.open(llm.Assistant, always).Text += it.Content.text()
	case it.Role == "user":
		m := r.open(llm.User, nil)
		m.Text, m.Images = it.Content.text(), it.Content.images()
	}
	return nil
}

func (responses) check(r *Request) error {
	fields := []string{
		"model", "instructions", "input", "stream", "store", "tools", "tool_choice", "parallel_tool_calls",
		"reasoning", "include", "prompt_cache_key",
	}
	switch {
	case len(r.fields["prompt_cache_key"]) > 64+len(`""`):
		return errors.New("prompt_cache_key is longer than 64 characters")
	case !r.under(Codex):
		fields = append(fields, "max_output_tokens", "temperature")
	case r.System == "":
		return errors.New("instructions are required")
	case string(r.fields["store"]) != "false":
		return errors.New("store must be set to false")
	case r.Header.Get("Chatgpt-Account-Id") == "":
		return errors.New("chatgpt-account-id: header is required")
	}
	return cmp.Or(r.only(fields...), r.checkShared())
}

func (responses) failure(reply Reply) any {
	return object{"error": object{"type": reply.Code, "code": reply.Code, "message": reply.Error}}
}

func (responses) stream(out *stream, r *Request, reply Reply) {
	out.event("response.created", object{"response": object{"id": "resp_1", "model": r.Model, "status": "in_progress"}})
	index := 0
	send := func(it object, deltas, body string, done object) {
		id := fmt.Sprint("item_", index)
		it["id"] = id
		out.event("response.output_item.added", object{"output_index": index, "item": it})
		for piece := range out.pieces(body) {
			out.event("response."+deltas+".delta", object{"output_index": index, "item_id": id, "delta": piece})
		}
		maps.Copy(it, done)
		out.event("response.output_item.done", object{"output_index": index, "item": it})
		index++
	}
	if reply.Reasoning != "" {
		send(object{"type": "reasoning", "summary": []object{}}, "reasoning_summary_text", reply.Reasoning, object{
			"summary":           []object{{"type": "summary_text", "text": reply.Reasoning}},
			"encrypted_content": sign([]byte(r.Model), []byte(reply.Reasoning)),
		})
	}
	if reply.Text != "" {
		send(object{"type": "message", "role": "assistant", "content": []object{}}, "output_text", reply.Text,
			object{"content": []object{{"type": "output_text", "text": reply.Text}}})
	}
	for _, call := range reply.Calls {
		send(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": ""},
			"function_call_arguments", call.Args, object{"arguments": call.Args})
	}
	response := object{"id": "resp_1", "output": []object{}}
	if !out.finishes(func() {
		response["error"] = object{"code": cmp.Or(reply.Code, "server_error"), "message": reply.Error}
		out.event("response.failed", object{"response": response})
	}) {
		return
	}
	if u := reply.Usage; !u.Estimated {
		response["usage"] = object{
			"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
			"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
		}
	}
	end := "response.completed"
	if reason, ok := map[llm.Stop]string{llm.StopLength: "max_output_tokens", llm.StopRefusal: "content_filter"}[reply.Stop]; ok {
		end, response["incomplete_details"] = "response.incomplete", object{"reason": reason}
	}
	out.event(end, object{"response": response})
}
