package llm

import "time"

// Usage is what requests consumed. Each token is counted once: Input excludes
// the cache's reads and writes, while Output includes Reasoning.
type Usage struct {
	Input, Output         int
	CacheRead, CacheWrite int
	Reasoning             int

	// Cost is in US dollars.
	Cost float64
	// Unpriced means that Cost leaves out tokens whose price is unknown.
	Unpriced bool
	// Estimated means that the server reported no counts.
	Estimated bool
	// Receipt, on one request's estimate, is the id under which OpenRouter will
	// later give the real figures.
	Receipt string
}

// Prompt returns the size of the prompt, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Add adds v to u.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.Output += v.Output
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.Reasoning += v.Reasoning
	u.Cost += v.Cost
	u.Unpriced = u.Unpriced || v.Unpriced
	u.Estimated = u.Estimated || v.Estimated
}

// A Quota is one usage window of a subscription.
type Quota struct {
	Window time.Duration
	Used   float64 // from 0 to 1
	Resets time.Time
}

// Rough sizes, for use where no server has counted.
const (
	bytesPerToken = 4
	imageTokens   = 1600
	partTokens    = 4
)

// EstimateText guesses the tokens in n bytes of text.
func EstimateText(n int) int { return (n + bytesPerToken - 1) / bytesPerToken }

// Estimate guesses the tokens in messages.
func Estimate(messages ...*Message) int {
	tokens := 0
	for _, m := range messages {
		for _, part := range m.Parts {
			tokens += partTokens
			switch p := part.(type) {
			case Text:
				tokens += EstimateText(len(p.Text))
			case Reasoning:
				tokens += EstimateText(len(p.Text))
			case Image:
				tokens += imageTokens
			case ToolCall:
				tokens += EstimateText(len(p.Name) + len(p.Args))
			case ToolResult:
				tokens += EstimateText(len(p.Text)) + imageTokens*len(p.Images)
			}
		}
	}
	return tokens
}

// EstimateTools guesses the tokens in the tools' definitions.
func EstimateTools(tools ...ToolSpec) int {
	tokens := 0
	for _, t := range tools {
		tokens += partTokens + EstimateText(len(t.Name)+len(t.Description)+len(t.Schema))
	}
	return tokens
}
