// Package llm is the vendor-neutral model of a conversation: messages, usage,
// errors and the [Provider] that every wire format implements.
package llm

import (
	"encoding/json"
	"strings"
)

// Role says who a message is from.
type Role string

// The roles. Tool results travel in a User message.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is one entry of the history. It is immutable once sent, so a
// provider may keep its encoding for as long as it sees the same pointer.
type Message struct {
	Role  Role
	Parts []Part
	// Model is the full id, route included, of the model that wrote an
	// Assistant message. Opaque reasoning goes back to that model alone.
	Model string
}

// A Part is a [Text], [Reasoning], [Image], [ToolCall] or [ToolResult].
type Part interface{ part() }

// Text is prose from the user, the model or hx.
type Text struct {
	Text string
	// Injected marks text that hx added for the model, such as a notice. It is
	// sent like any other text, but is not shown as the user's words.
	Injected bool
	// Phase is the Responses API's label for assistant text, echoed on replay.
	Phase string
}

// Reasoning is a model's thinking.
type Reasoning struct {
	Text string
	// Opaque is whatever the provider needs to replay the part: a signature,
	// encrypted content, a field name. Only that provider reads it.
	Opaque string
}

// An Image is a picture that already fits the routes' limits.
type Image struct {
	MediaType     string
	Data          []byte
	Width, Height int
	Label         string
}

// A ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID   string
	Name string
	// Args is always a valid JSON object, so that history stays sendable.
	Args json.RawMessage
	// Fault says why the call must not run, such as malformed arguments.
	Fault string
}

// A ToolResult answers one [ToolCall].
type ToolResult struct {
	CallID  string
	Text    string
	Images  []Image
	IsError bool
}

func (Text) part()       {}
func (Reasoning) part()  {}
func (Image) part()      {}
func (ToolCall) part()   {}
func (ToolResult) part() {}

// UserText returns a message that holds only the user's text.
func UserText(text string) *Message {
	return &Message{Role: User, Parts: []Part{Text{Text: text}}}
}

// PartsOf returns the parts of m that have type P, in order.
func PartsOf[P Part](m *Message) []P {
	var parts []P
	for _, part := range m.Parts {
		if p, ok := part.(P); ok {
			parts = append(parts, p)
		}
	}
	return parts
}

// Text returns what the message's author wrote, without injected text.
func (m *Message) Text() string {
	var texts []string
	for _, t := range PartsOf[Text](m) {
		if !t.Injected {
			texts = append(texts, t.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
