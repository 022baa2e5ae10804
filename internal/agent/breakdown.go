package agent

import (
	"cmp"

	"hx/internal/llm"
)

// A Breakdown says what fills the model's window. Its parts are estimates,
// scaled to add up to Used.
type Breakdown struct {
	Window, Used int
	// CompactAt is the size at which compaction starts.
	CompactAt int
	Parts     []Share
}

// A Share is one kind of content, and its tokens.
type Share struct {
	Name   string
	Tokens int
}

// Breakdown returns what the next request will hold.
func (a *Agent) Breakdown() Breakdown {
	fresh := a.environment()
	env := cmp.Or(a.session.Environment(), &fresh)
	const system, tools, summary, user, replies, reasoning, results = 0, 1, 2, 3, 4, 5, 6
	parts := []Share{
		system: {"System prompt", llm.EstimateText(len(env.System))}, tools: {"Tools", llm.EstimateTools(env.Tools...)},
		summary: {Name: "Summary"}, user: {Name: "Your messages"}, replies: {Name: "Replies"},
		reasoning: {Name: "Reasoning"}, results: {Name: "Tool results"},
	}
	for _, e := range a.session.Live() {
		for _, part := range e.Message.Parts {
			kind := user
			switch part.(type) {
			case llm.Reasoning:
				kind = reasoning
			case llm.ToolResult:
				kind = results
			default:
				if e.Summary {
					kind = summary
				} else if e.Message.Role == llm.Assistant {
					kind = replies
				}
			}
			parts[kind].Tokens += llm.Estimate(&llm.Message{Parts: []llm.Part{part}})
		}
	}

	estimated := 0
	for _, p := range parts {
		estimated += p.Tokens
	}
	s := a.Status()
	b := Breakdown{Window: s.Model.Window, Used: s.Context, CompactAt: int(a.opts.Config.Context.CompactAt * float64(s.Model.Window))}
	if env == &fresh {
		b.Used = estimated
	}
	for _, p := range parts {
		if p.Tokens > 0 {
			b.Parts = append(b.Parts, Share{p.Name, p.Tokens * b.Used / estimated})
		}
	}
	return b
}
