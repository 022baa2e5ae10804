package session

import (
	"slices"

	"hx/internal/llm"
)

// Unanswered is the result of a call that hx never finished.
const Unanswered = "hx stopped before this call finished. It may have run in part or in full: check before repeating it."

// A Context arranges logged messages into the form that [llm.Request] promises.
//
// The log gets each result as it comes, and a crash can leave calls with none.
// Here a reply's results are gathered in the order of its calls, a missing one
// is filled in and a stray one is dropped.
type Context struct {
	messages []*llm.Message
	calls    []llm.ToolCall // of the last reply, until all are answered
	results  []llm.Part     // nil where a call has no result yet
}

// Add appends a message.
func (c *Context) Add(m *llm.Message) {
	var rest []llm.Part
	for _, part := range m.Parts {
		if result, ok := part.(llm.ToolResult); ok {
			c.answer(result)
		} else {
			rest = append(rest, part)
		}
	}
	if len(c.calls) > 0 && (len(rest) > 0 || !slices.Contains(c.results, nil)) {
		c.messages, c.calls, c.results = append(c.messages, c.round()), nil, nil
	}
	if len(rest) == 0 {
		return
	}
	if len(rest) < len(m.Parts) {
		m = &llm.Message{Role: m.Role, Parts: rest}
	}
	c.messages = append(c.messages, m)
	c.calls = llm.PartsOf[llm.ToolCall](m)
	c.results = make([]llm.Part, len(c.calls))
}

func (c *Context) answer(result llm.ToolResult) {
	for i, call := range c.calls {
		if call.ID == result.CallID && c.results[i] == nil {
			c.results[i] = result
			return
		}
	}
}

// Messages returns the messages so far. The caller must not change them.
func (c *Context) Messages() []*llm.Message {
	if len(c.calls) == 0 {
		return slices.Clip(c.messages)
	}
	return append(slices.Clip(c.messages), c.round())
}

// round returns the message that answers the last reply's calls.
func (c *Context) round() *llm.Message {
	results := slices.Clone(c.results)
	for i, result := range results {
		if result == nil {
			results[i] = llm.ToolResult{CallID: c.calls[i].ID, Text: Unanswered, IsError: true}
		}
	}
	return &llm.Message{Role: llm.User, Parts: results}
}
