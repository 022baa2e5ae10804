package session

import (
	"bytes"
	"encoding/json"
	"strings"

	"hx/internal/llm"
)

// A block is one part of a message, in the shape of Anthropic's API.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Injected bool   `json:"injected,omitempty"`
	Phase    string `json:"phase,omitempty"`
	Opaque   string `json:"opaque,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// RawInput holds the arguments where Input would lose their spacing, which
	// would cost the cache after a resume.
	RawInput string `json:"raw_input,omitempty"`
	Fault    string `json:"fault,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   string  `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`
	Images    []block `json:"images,omitempty"`

	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
	Width     int    `json:"width,omitempty"`
	Height    int    `json:"height,omitempty"`
	Label     string `json:"label,omitempty"`
}

func toBlocks(parts []llm.Part) []block {
	blocks := make([]block, len(parts))
	for i, part := range parts {
		switch p := part.(type) {
		case llm.Text:
			blocks[i] = block{Type: "text", Text: valid(p.Text), Injected: p.Injected, Phase: p.Phase}
		case llm.Reasoning:
			blocks[i] = block{Type: "thinking", Text: valid(p.Text), Opaque: p.Opaque}
		case llm.Image:
			blocks[i] = imageBlock(p)
		case llm.ToolCall:
			blocks[i] = block{Type: "tool_use", ID: p.ID, Name: p.Name, Input: p.Args, Fault: p.Fault}
			var compact bytes.Buffer
			if err := json.Compact(&compact, p.Args); err != nil || compact.Len() != len(p.Args) {
				blocks[i].Input, blocks[i].RawInput = nil, string(p.Args)
			}
		case llm.ToolResult:
			blocks[i] = block{Type: "tool_result", ToolUseID: p.CallID, Content: valid(p.Text), IsError: p.IsError}
			for _, image := range p.Images {
				blocks[i].Images = append(blocks[i].Images, imageBlock(image))
			}
		}
	}
	return blocks
}

// valid gives s the form that it will have after a round trip through JSON, so
// that a resumed session sends the same bytes.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func imageBlock(p llm.Image) block {
	return block{Type: "image", MediaType: p.MediaType, Data: p.Data, Width: p.Width, Height: p.Height, Label: p.Label}
}

func (b block) image() llm.Image {
	return llm.Image{MediaType: b.MediaType, Data: b.Data, Width: b.Width, Height: b.Height, Label: b.Label}
}

func toParts(blocks []block) []llm.Part {
	parts := make([]llm.Part, 0, len(blocks))
	for _, b := range blocks {
		switch b.Type {
		case "text":
			parts = append(parts, llm.Text{Text: b.Text, Injected: b.Injected, Phase: b.Phase})
		case "thinking":
			parts = append(parts, llm.Reasoning{Text: b.Text, Opaque: b.Opaque})
		case "image":
			parts = append(parts, b.image())
		case "tool_use":
			args := b.Input
			if b.RawInput != "" {
				args = json.RawMessage(b.RawInput)
			} else if !bytes.HasPrefix(args, []byte("{")) {
				args = json.RawMessage("{}")
			}
			parts = append(parts, llm.ToolCall{ID: b.ID, Name: b.Name, Args: args, Fault: b.Fault})
		case "tool_result":
			result := llm.ToolResult{CallID: b.ToolUseID, Text: b.Content, IsError: b.IsError}
			for _, image := range b.Images {
				result.Images = append(result.Images, image.image())
			}
			parts = append(parts, result)
		}
	}
	return parts
}
