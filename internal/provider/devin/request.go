package devin

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

// The only values of these enums that the service takes for a conversation.
const (
	cascadeRequest = 5
	defaultPlanner = 1
	ephemeralCache = 1
)

// A seal is what it takes to replay reasoning, kept in [llm.Reasoning.Opaque].
type seal struct {
	// Maker is the model that signed. Behind a router it changes between turns.
	Maker     string `json:"maker"`
	Signature string `json:"signature,omitempty"`
	Type      string `json:"type,omitempty"`
	Redacted  bool   `json:"redacted,omitempty"`
	OutputID  string `json:"output_id,omitempty"`
}

// A history keeps the wire form of the messages that have been sent.
type history struct {
	cascade uuid.UUID
	maker   string
	sent    []*llm.Message
	ends    []int // of each message in prompts
	prompts []*devinpb.Prompt
}

// encode converts only the messages that are new since the last call.
func (h *history) encode(cascade uuid.UUID, maker string, messages []*llm.Message) []*devinpb.Prompt {
	same := 0
	for cascade == h.cascade && maker == h.maker && same < min(len(h.sent), len(messages)) && h.sent[same] == messages[same] {
		same++
	}
	if same == 0 {
		*h = history{cascade: cascade, maker: maker}
	} else {
		h.sent, h.ends, h.prompts = h.sent[:same], h.ends[:same], h.prompts[:h.ends[same-1]]
	}
	for _, m := range messages[same:] {
		for _, prompt := range convert(m, maker) {
			prompt.Id = uuid.NewSHA1(cascade, fmt.Appendf(nil, "%d/%d", len(h.prompts), prompt.Source)).String()
			if prompt.Source == devinpb.Source_SOURCE_ASSISTANT {
				prompt.Id = "bot-" + prompt.Id
			}
			h.prompts = append(h.prompts, prompt)
		}
		h.sent, h.ends = append(h.sent, m), append(h.ends, len(h.prompts))
	}
	return h.prompts
}

// convert returns an entry for each result in m, then one for the rest of it.
func convert(m *llm.Message, maker string) (prompts []*devinpb.Prompt) {
	rest := &devinpb.Prompt{Source: devinpb.Source_SOURCE_USER}
	if m.Role == llm.Assistant {
		rest.Source = devinpb.Source_SOURCE_ASSISTANT
	}
	var texts []string
	for _, part := range m.Parts {
		switch p := part.(type) {
		case llm.Text:
			texts = append(texts, p.Text)
		case llm.Image:
			attach(rest, p)
		case llm.Reasoning:
			rest.Thinking += valid(p.Text)
			if s := (seal{}); json.Unmarshal([]byte(p.Opaque), &s) == nil && s.Maker == maker {
				rest.Signature, rest.SignatureType, rest.ThinkingRedacted, rest.OutputId = s.Signature, s.Type, s.Redacted, s.OutputID
			}
		case llm.ToolCall:
			rest.Calls = append(rest.Calls, &devinpb.Call{Id: p.ID, Name: p.Name, Arguments: valid(string(p.Args))})
		case llm.ToolResult:
			result := &devinpb.Prompt{Source: devinpb.Source_SOURCE_TOOL, CallId: p.CallID, Text: valid(p.Text), IsError: p.IsError}
			attach(result, p.Images...)
			prompts = append(prompts, result)
		}
	}
	rest.Text = valid(strings.Join(texts, "\n\n")) + rest.Text
	if rest.Text != "" || rest.Thinking != "" || len(rest.Calls)+len(rest.Images) > 0 {
		prompts = append(prompts, rest)
	}
	return prompts
}

func attach(prompt *devinpb.Prompt, images ...llm.Image) {
	for _, image := range images {
		if image.Width == 1 && image.Height == 1 { // which the service refuses
			prompt.Text += "\n[An image of a single pixel is left out.]"
			continue
		}
		prompt.Images = append(prompt.Images, &devinpb.Prompt_Image{Base64: base64.StdEncoding.EncodeToString(image.Data), MediaType: image.MediaType})
	}
}

// valid does for protobuf, which refuses bad UTF-8, what a JSON encoder does.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// lastPrompt returns the user's newest words, by which a router picks a model.
func lastPrompt(messages []*llm.Message) *devinpb.Prompt {
	for _, m := range slices.Backward(messages) {
		if m.Role == llm.User && (m.Text() != "" || llm.PartsOf[llm.Image](m) != nil) {
			if prompts := convert(m, ""); prompts != nil {
				return prompts[len(prompts)-1]
			}
		}
	}
	return nil
}

// chatRequest fills in all but the credentials and the history.
func chatRequest(req *llm.Request, model Model, uid string) *devinpb.ChatRequest {
	temperature := 0.4
	if req.Temperature != nil {
		temperature = *req.Temperature
	}
	out := &devinpb.ChatRequest{
		System:      valid(req.System),
		RequestType: cascadeRequest,
		PlannerMode: defaultPlanner,
		ToolChoice:  &devinpb.ChatRequest_ToolChoice{Option: "auto"},
		SystemCache: &devinpb.ChatRequest_Cache{Type: ephemeralCache},
		ModelUid:    uid,
		ExecutionId: uuid.NewString(),
		Sampling: &devinpb.ChatRequest_Sampling{
			Completions: 1,
			MaxTokens:   uint64(cmp.Or(req.MaxTokens, model.MaxOutput, defaultMaxOutput)),
			Temperature: temperature, FirstTemperature: temperature,
			// No request is known to work without the rest.
			MaxNewlines: 200, TopK: 50, TopP: 1, FimEotThreshold: 1,
			StopPatterns: []string{"<|user|>", "<|bot|>", "<|context_request|>", "<|endoftext|>", "<|end_of_turn|>"},
		},
	}
	for _, tool := range req.Tools {
		schema := tool.Schema
		if strings.Contains(strings.ToLower(uid), "gemini") {
			schema = geminiSchema(schema)
		}
		out.Tools = append(out.Tools, &devinpb.ChatRequest_Tool{Name: tool.Name, Description: valid(tool.Description), Schema: valid(string(schema))})
	}
	return out
}
