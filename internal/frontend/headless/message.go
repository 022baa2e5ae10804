package headless

import (
	"cmp"
	"crypto/rand"
	"encoding/json"

	"hx/internal/event"
	"hx/internal/llm"
)

// A message is in the form of Anthropic's Messages API, whatever the route.
type message struct {
	ID         string   `json:"id,omitempty"`
	Type       string   `json:"type,omitempty"`
	Role       llm.Role `json:"role"`
	Model      string   `json:"model,omitempty"`
	Content    []block  `json:"content"`
	StopReason *string  `json:"stop_reason,omitempty"`
	Usage      *usage   `json:"usage,omitempty"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   *bool           `json:"is_error,omitempty"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
}

func newUsage(u llm.Usage) *usage { return &usage{u.Input, u.Output, u.CacheWrite, u.CacheRead} }

func replyMessage(r event.Reply) message {
	m := message{
		ID: "msg_" + rand.Text(), Type: "message", Role: llm.Assistant, Model: r.Message.Model, Content: []block{},
		StopReason: new(string(cmp.Or(r.Stop, llm.StopEnd))), Usage: newUsage(r.Usage),
	}
	for _, part := range r.Message.Parts {
		switch p := part.(type) {
		case llm.Text:
			m.Content = append(m.Content, block{Type: "text", Text: p.Text})
		case llm.Reasoning:
			m.Content = append(m.Content, block{Type: "thinking", Thinking: &p.Text})
		case llm.ToolCall:
			m.Content = append(m.Content, block{Type: "tool_use", ID: p.ID, Name: p.Name, Input: p.Args})
			m.StopReason = new("tool_use")
		}
	}
	return m
}

func resultMessage(end event.ToolEnd) message {
	return message{Role: llm.User, Content: []block{
		{Type: "tool_result", ToolUseID: end.ID, Content: end.Result.Text, IsError: &end.Result.IsError},
	}}
}
