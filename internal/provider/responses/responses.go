// Package responses speaks OpenAI's Responses API, also as the ChatGPT backend
// serves it.
package responses

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/provider/wire"
)

// Options say what to talk to.
type Options struct {
	Endpoint *wire.Endpoint
	// Model is the server's own name for the model.
	Model string
	// Reasons is for a model known to reason. It takes no temperature, while
	// other models refuse to be asked for their reasoning.
	Reasons bool
	// ChatGPT keeps to what that backend accepts.
	ChatGPT bool
}

// A Provider is an [llm.Provider] for one conversation.
type Provider struct {
	opts      Options
	history   wire.History
	noSummary bool
}

// New returns a provider. It does no I/O.
func New(opts Options) *Provider {
	return &Provider{opts: opts, history: wire.History{Encode: encode}}
}

// Stream implements [llm.Provider].
func (p *Provider) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Reply, error) {
	head, header := p.head(req), http.Header{}
	if p.opts.ChatGPT && head.CacheKey != "" {
		header.Set("Session-Id", head.CacheKey)
	}
	p.history.Update(nil, req.Messages)
	stream, err := p.opts.Endpoint.Stream(ctx, "responses", header, p.history.Body(head, nil), emit)
	if head.Reasoning.Summary != "" && llm.IsKind(err, llm.Rejected) && strings.Contains(err.Error(), "reasoning summaries") {
		p.noSummary = true // OpenAI shows them only to organizations that it has verified
		return p.Stream(ctx, req, emit)
	}
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	d := &decoder{emit: stream.Emit, byKey: map[string]*draft{}}
	err = d.read(stream)
	reply := d.reply()
	reply.Quotas = quotas(stream.Header)
	return reply, err
}

type request struct {
	Model        string    `json:"model"`
	Stream       bool      `json:"stream"`
	Store        bool      `json:"store"`
	CacheKey     string    `json:"prompt_cache_key,omitempty"`
	MaxTokens    int       `json:"max_output_tokens,omitempty"`
	Temperature  *float64  `json:"temperature,omitempty"`
	Reasoning    reasoning `json:"reasoning,omitzero"`
	Include      []string  `json:"include,omitempty"`
	ToolChoice   string    `json:"tool_choice,omitempty"`
	Parallel     bool      `json:"parallel_tool_calls,omitempty"`
	Tools        []tool    `json:"tools,omitempty"`
	Instructions string    `json:"instructions,omitempty"`
	Input        [0]item   `json:"input"`
}

type reasoning struct {
	Effort  string `json:"effort,omitempty"`
	Summary string `json:"summary,omitempty"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

// An item is an entry of the input or of the output.
type item struct {
	Type      string   `json:"type"`
	ID        string   `json:"id,omitempty"`
	Role      llm.Role `json:"role,omitempty"`
	Phase     string   `json:"phase,omitempty"`
	Content   []part   `json:"content,omitempty"`
	CallID    string   `json:"call_id,omitempty"`
	Name      string   `json:"name,omitempty"`
	Arguments string   `json:"arguments,omitempty"`
	// Output is a string or a list of parts.
	Output    any    `json:"output,omitempty"`
	Summary   []part `json:"summary,omitzero"`
	Encrypted string `json:"encrypted_content,omitempty"`
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Refusal  string `json:"refusal,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
}

func (p *Provider) head(req *llm.Request) request {
	head := request{Model: p.opts.Model, Stream: true, CacheKey: text.Tail(req.Session, 64), Instructions: req.System}
	head.Reasoning.Effort = req.Effort
	if p.opts.Reasons {
		head.Include = []string{"reasoning.encrypted_content"}
		if !p.noSummary {
			head.Reasoning.Summary = "auto"
		}
	} else {
		head.Temperature = req.Temperature
	}
	if p.opts.ChatGPT {
		head.Instructions = cmp.Or(req.System, "Answer the user.") // it requires some
	} else {
		head.MaxTokens = req.MaxTokens
	}
	for _, spec := range req.Tools {
		head.ToolChoice, head.Parallel = "auto", true
		head.Tools = append(head.Tools, tool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: spec.Schema})
	}
	return head
}

func encode(m *llm.Message, _ uint32) []byte {
	var items []item
	var said []part
	for _, p := range m.Parts {
		switch p := p.(type) {
		case llm.Text:
			if m.Role == llm.User {
				said = append(said, part{Type: "input_text", Text: p.Text})
			} else {
				items = append(items, item{Type: "message", Role: m.Role, Phase: p.Phase, Content: []part{{Type: "output_text", Text: p.Text}}})
			}
		case llm.Image:
			said = append(said, image(p))
		case llm.Reasoning:
			if it := wire.Opaque[item](p); it.Type == "reasoning" && it.Summary != nil {
				items = append(items, it)
			}
		case llm.ToolCall:
			// Without its own id, the item is not checked against the reasoning before it.
			items = append(items, item{Type: "function_call", CallID: p.ID, Name: p.Name, Arguments: string(p.Args)})
		case llm.ToolResult:
			items = append(items, item{Type: "function_call_output", CallID: p.CallID, Output: output(p)})
		}
	}
	if len(said) > 0 {
		items = append(items, item{Type: "message", Role: llm.User, Content: said})
	}
	// Reasoning is refused unless the item that it led to follows.
	for items[len(items)-1].Type == "reasoning" {
		items = items[:len(items)-1]
	}
	return wire.List(items)
}

func output(result llm.ToolResult) any {
	if len(result.Images) == 0 {
		return result.Text
	}
	parts := []part{{Type: "input_text", Text: result.Text}}
	for _, picture := range result.Images {
		parts = append(parts, image(picture))
	}
	return parts
}

func image(picture llm.Image) part { return part{Type: "input_image", ImageURL: wire.DataURL(picture)} }

// quotas reads a ChatGPT plan's usage windows.
func quotas(header http.Header) []llm.Quota {
	var windows []llm.Quota
	for _, prefix := range []string{"X-Codex-Primary-", "X-Codex-Secondary-"} {
		used, err := strconv.ParseFloat(header.Get(prefix+"Used-Percent"), 64)
		minutes, _ := strconv.Atoi(header.Get(prefix + "Window-Minutes")) // 0: the plan has no such window
		if err != nil || !(used >= 0) || minutes <= 0 {
			continue
		}
		quota := llm.Quota{Window: time.Duration(minutes) * time.Minute, Used: min(used/100, 1)}
		if at, err := strconv.ParseInt(header.Get(prefix+"Reset-At"), 10, 64); err == nil {
			quota.Resets = time.Unix(at, 0)
		}
		windows = append(windows, quota)
	}
	return windows
}
