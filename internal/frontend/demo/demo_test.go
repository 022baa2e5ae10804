package demo

import (
	"testing"

	"hx/internal/llm"
)

// converse plays the model until it ends its turn, and returns its last words.
func converse(t *testing.T, req *llm.Request, result func(llm.ToolCall) llm.ToolResult) string {
	t.Helper()
	req.Messages = append(req.Messages, llm.UserText(Prompt))
	for {
		reply, err := play(req)
		if err != nil {
			t.Fatal(err)
		}
		req.Messages = append(req.Messages, reply.Message)
		results := &llm.Message{Role: llm.User}
		for _, call := range llm.PartsOf[llm.ToolCall](reply.Message) {
			results.Parts = append(results.Parts, result(call))
		}
		if results.Parts == nil {
			return reply.Message.Text()
		}
		req.Messages = append(req.Messages, results)
	}
}

func TestScriptClaimsSuccessOnlyAfterIt(t *testing.T) {
	tour := steps()
	for name, c := range map[string]struct {
		output   string
		failures int
		want     string
	}{
		"fixed":         {"FAIL", 1, tour[len(tour)-1].say},
		"still failing": {"FAIL", 2, derailed},
		"never failing": {"", 0, derailed},
		"never ran":     {"bash: not found", 1, derailed},
	} {
		req := &llm.Request{Tools: make([]llm.ToolSpec, 1)}
		result := func(call llm.ToolCall) llm.ToolResult {
			if call.Name != "Bash" {
				return llm.ToolResult{}
			}
			c.failures--
			return llm.ToolResult{Text: c.output, IsError: c.failures >= 0}
		}
		if got := converse(t, req, result); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
		if got := converse(t, req, result); got != encore {
			t.Errorf("%s, asked again: %s", name, got)
		}
	}
}
