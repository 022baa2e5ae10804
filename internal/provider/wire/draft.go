package wire

import (
	"encoding/json"
	"strings"

	"hx/internal/llm"
)

// A Draft is a part of a reply that is still arriving.
type Draft struct {
	// Part is an [llm.Text], [llm.Reasoning] or [llm.ToolCall], but for its body.
	Part llm.Part
	Body strings.Builder
}

// Add appends to the body, and shows what was added.
func (d *Draft) Add(s string, emit func(llm.Delta)) {
	d.Body.WriteString(s)
	switch part := d.Part.(type) {
	case llm.Text:
		emit(llm.TextDelta(s))
	case llm.Reasoning:
		emit(llm.ReasoningDelta(s))
	case llm.ToolCall:
		emit(llm.CallDelta{Name: part.Name, Bytes: d.Body.Len()})
	}
}

// Message puts the drafts together. A call's arguments are left as they came.
func Message(drafts []*Draft) *llm.Message {
	m := &llm.Message{Role: llm.Assistant}
	for _, d := range drafts {
		switch part := d.Part.(type) {
		case llm.Text:
			if part.Text = d.Body.String(); part.Text != "" {
				m.Parts = append(m.Parts, part)
			}
		case llm.Reasoning:
			if part.Text = d.Body.String(); part.Text != "" || part.Opaque != "" {
				m.Parts = append(m.Parts, part)
			}
		case llm.ToolCall:
			part.Args = json.RawMessage(d.Body.String())
			m.Parts = append(m.Parts, part)
		}
	}
	return m
}

// Opaque decodes what a provider has left in a part for its own use. What it
// did not write, such as a field from an older program, yields the zero value.
func Opaque[T any](part llm.Reasoning) T {
	var v, zero T
	if json.Unmarshal([]byte(part.Opaque), &v) != nil {
		return zero
	}
	return v
}
