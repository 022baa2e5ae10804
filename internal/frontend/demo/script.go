package demo

import (
	"fmt"
	"slices"
	"strings"

	"hx/internal/llm"
	"hx/internal/provider/scripted"
	"hx/internal/tool"
)

const testCommand = "bash test.sh"

// A step is one reply of the tour.
type step struct {
	think, say string
	calls      []llm.ToolCall
	// fails means that the last of the calls is expected to.
	fails bool
}

func steps() []step {
	test := func() llm.ToolCall { return scripted.Call("Bash", fmt.Sprintf(`{"command": %q}`, testCommand)) }
	edit := func(from, to string) llm.ToolCall {
		return scripted.Call("Edit", fmt.Sprintf(`{"file_path": "price.sh", "old_string": %q, "new_string": %q}`, from, to))
	}
	todos := func(fix, check tool.TodoStatus) llm.ToolCall {
		return scripted.Call("TodoWrite", fmt.Sprintf(`{"todos": [{"content": "Fix the discount and the cents", "status": %q},
			{"content": "Run the tests again", "status": %q}]}`, fix, check))
	}
	return []step{{
		say: "I'll run the tests first, to see what fails.", calls: []llm.ToolCall{test()}, fails: true,
	}, {
		say: "Two failures. I'll check the code against the rules in the README.",
		calls: []llm.ToolCall{
			scripted.Call("Grep", `{"pattern": "total|dollars"}`),
			scripted.Call("Read", `{"file_path": "README.md"}`),
			scripted.Call("Read", `{"file_path": "price.sh"}`),
		},
	}, {
		think: "The README says ten or more, but the code wants more than ten. And %d prints five cents as 5, not 05. The tests are right.",
		calls: []llm.ToolCall{todos(tool.InProgress, tool.Pending), edit("$2 > 10", "$2 >= 10"), edit("$%d.%d", "$%d.%02d")},
	}, {
		calls: []llm.ToolCall{test(), todos(tool.Completed, tool.Completed)},
	}, {
		say: "All four tests pass. `price.sh` had **two bugs**:\n\n" +
			"| Function | Bug | Fix |\n|---|---|---|\n" +
			"| `total` | exactly ten items missed the discount | `>=` for `>` |\n" +
			"| `dollars` | 1205 cents printed as $12.5 | `%02d` for `%d` |\n\n" +
			"That is the end of the script. To put a real model to work on your own project:\n\n" +
			"```sh\nhx auth login   # or: hx auth set, with an API key\ncd ~/your/project && hx\n```",
	}}
}

const (
	derailed = "A step did not go as my script expects, and a script cannot adapt, so the tour stops here."
	encore   = "I am only a script, so I cannot answer that. The rest of hx works here, though: try `/diff`, `/context`, " +
		"`/rewind` or `!" + testCommand + "`. `/quit` leaves the demo."
)

// play answers from the history alone, so that the tour survives a rewind. It
// goes on only while the real tools do what the script expects of them.
func play(req *llm.Request) (*llm.Reply, error) {
	if len(req.Tools) == 0 {
		return scripted.Reply("Fix the failing tests"), nil
	}
	tour, next, onCourse := steps(), 0, true
	for _, m := range req.Messages {
		if m.Role == llm.Assistant {
			next++
		}
		if results := llm.PartsOf[llm.ToolResult](m); len(results) > 0 && next <= len(tour) {
			failed := slices.ContainsFunc(results, func(r llm.ToolResult) bool { return r.IsError })
			if fails := tour[next-1].fails; failed != fails || fails && !strings.Contains(results[0].Text, "FAIL") {
				onCourse = false
			}
		}
	}
	midTurn := len(llm.PartsOf[llm.ToolResult](req.Messages[len(req.Messages)-1])) > 0
	switch {
	case !onCourse && midTurn:
		return scripted.Reply(derailed), nil
	case !onCourse || next >= len(tour) || next > 0 && !answered(req.Messages):
		return scripted.Reply(encore), nil
	}
	reply := scripted.Reply(tour[next].say, tour[next].calls...)
	if think := tour[next].think; think != "" {
		reply.Message.Parts = slices.Insert(reply.Message.Parts, 0, llm.Part(llm.Reasoning{Text: think}))
	}
	prompt := llm.EstimateText(len(req.System)) + llm.EstimateTools(req.Tools...) + llm.Estimate(req.Messages...)
	reply.Usage = llm.Usage{Input: prompt, Output: llm.Estimate(reply.Message), Estimated: true}
	return reply, nil
}

// answered reports whether every reply so far made calls. One that was
// interrupted before them has left the script.
func answered(messages []*llm.Message) bool {
	return !slices.ContainsFunc(messages, func(m *llm.Message) bool {
		return m.Role == llm.Assistant && len(llm.PartsOf[llm.ToolCall](m)) == 0
	})
}
