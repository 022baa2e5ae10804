package provider

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"hx/internal/llm"
	"hx/internal/provider/devin/devintest"
	"hx/internal/provider/fake"
)

// TestConformance holds every route to the same contract, through the router
// and against a server that is as strict as the real one.
func TestConformance(t *testing.T) {
	for _, route := range testRoutes() {
		for name, check := range map[string]func(*testing.T, testRoute){
			"text": conformText, "parallel calls": conformCalls, "reasoning": conformReasoning, "images": conformImages,
			"usage": conformUsage, "growing prefix": conformPrefix, "cancellation": conformCancellation,
			"errors": conformErrors, "broken streams": conformBroken, "faulty calls": conformFaults,
			"foreign history": conformForeign, "one connection": conformConnection,
		} {
			t.Run(route.name+"/"+name, func(t *testing.T) { check(t, route) })
		}
	}
}

func conformText(t *testing.T, route testRoute) {
	const answer = "Grüße, 世界 🌍\n<b> & \"so\" on"
	tr := route.start(t, fake.Sequence(fake.Reply{Text: answer, Chunk: 5}))
	tr.request.Effort, tr.request.MaxTokens, tr.request.Temperature = "high", 8000, new(0.5)
	reply := tr.step()
	equal(t, reply.Message.Text(), answer)
	equal(t, shown[llm.TextDelta](tr.deltas), answer)
	equal(t, reply.Message.Model, route.model)
	equal(t, reply.Stop, llm.StopEnd)

	sent := tr.last()
	equal(t, sent.System, "Be brief.")
	equal(t, sent.Last().Text, "Hello <&>")
	equal(t, strings.Join(sent.Tools, " "), "Bash")
}

func conformCalls(t *testing.T, route testRoute) {
	tr := route.start(t, fake.Sequence(
		fake.Reply{Text: "Both.", Calls: []fake.Call{bash(`{"command": "a"}`), bash(`{"command": "b"}`), bash("")}, Chunk: 4},
		fake.Reply{Text: "Done."},
	))
	made := calls(tr.step())
	if len(deltasOf[llm.CallDelta](tr.deltas)) == 0 {
		t.Error("the calls' progress was not shown")
	}
	tr.add(llm.UserText("And also this."))
	tr.step()

	sent := tr.last()
	for i, args := range []string{`{"command":"a"}`, `{"command":"b"}`, `{}`} {
		equal(t, made[i].Fault, "")
		equal(t, sent.Messages[1].Calls[i], fake.Call{ID: made[i].ID, Name: "Bash", Args: args})
		equal(t, sent.Results()[i], fake.Result{CallID: made[i].ID, Text: "ran " + args})
	}
	equal(t, sent.Messages[1].Text, "Both.")
	equal(t, sent.Last().Text, "And also this.")
}

func conformReasoning(t *testing.T, route testRoute) {
	const thought = "First this, then that."
	tr := route.start(t, fake.Sequence(
		fake.Reply{Reasoning: thought, Calls: []fake.Call{bash("{}")}, Chunk: 6}, fake.Reply{Text: "Done."}, fake.Reply{Text: "Again."},
	))
	tr.step()
	equal(t, shown[llm.ReasoningDelta](tr.deltas), thought)
	tr.step()
	equal(t, tr.last().Messages[1].Reasoning, thought)

	other := *tr.request.Messages[1]
	other.Model = "another/model"
	tr.request.Messages[1] = &other
	tr.step()
	equal(t, tr.last().Messages[1].Reasoning, "")
	equal(t, len(tr.requests()), 3)
}

func conformImages(t *testing.T, route testRoute) {
	tr := route.start(t, fake.Sequence(fake.Reply{Calls: []fake.Call{bash("{}"), bash("{}")}}, fake.Reply{Text: "Seen."}))
	tr.request.Messages = []*llm.Message{{Role: llm.User, Parts: []llm.Part{llm.Text{Text: "Look."}, picture()}}}
	made := calls(tr.step())
	equal(t, tr.last().Last().Images, 1)

	tr.request.Messages[2].Parts[0] = llm.ToolResult{CallID: made[0].ID, Images: []llm.Image{picture(), picture()}}
	tr.step()
	images := 0
	for _, m := range tr.last().Messages {
		images += m.Images
	}
	equal(t, images, 3)
}

func conformUsage(t *testing.T, route testRoute) {
	counted := llm.Usage{Input: 3, CacheRead: 3211, CacheWrite: 115, Output: 40}
	tr := route.start(t, fake.Sequence(
		fake.Reply{Text: "Counted.", Usage: counted}, fake.Reply{Text: "Not counted.", Usage: llm.Usage{Estimated: true}},
	))
	got := tr.step().Usage
	got.Cost, got.Unpriced = 0, false
	equal(t, got, counted)
	if got := tr.step().Usage; !got.Estimated || got.Prompt() <= counted.Prompt() || got.Output == 0 {
		t.Errorf("got %+v, want an estimate that builds on the last count", got)
	}
}

// conformPrefix plays a random conversation, with resumes and added messages.
func conformPrefix(t *testing.T, route testRoute) {
	random := rand.New(rand.NewPCG(1, 2))
	var replies []fake.Reply
	for i := range 16 {
		reply := fake.Reply{Text: fmt.Sprint("Step ", i), Reasoning: strings.Repeat("Hm. ", random.IntN(3))}
		for range random.IntN(3) {
			reply.Calls = append(reply.Calls, bash(fmt.Sprintf(`{ "command": "a < %d" }`, i)))
		}
		replies = append(replies, reply)
	}
	tr := route.start(t, fake.Sequence(replies...))
	for i := range replies {
		if reply := tr.step(); i > 0 && reply.Usage.CacheRead == 0 {
			t.Errorf("step %d read nothing from the cache", i)
		}
		switch random.IntN(4) {
		case 0:
			tr.add(&llm.Message{Role: llm.User, Parts: []llm.Part{llm.Text{Text: "A notice.", Injected: true}, picture()}})
		case 1:
			for j, m := range tr.request.Messages {
				tr.request.Messages[j] = new(*m)
			}
			tr.router = restart(tr.router)
			tr.open(route.model)
		}
	}
	requests := tr.requests()
	equal(t, len(requests), len(replies))
	for i := 1; i < len(requests); i++ {
		must(t, requests[i].Extends(requests[i-1]))
	}
}

func conformCancellation(t *testing.T, route testRoute) {
	tr := route.start(t, fake.Sequence(
		fake.Reply{Reasoning: "Hm.", Text: "So far", Calls: []fake.Call{bash("{}")}, Stall: make(chan struct{})}, fake.Reply{Text: "On."},
	))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := tr.provider.Stream(ctx, &tr.request, func(d llm.Delta) {
		if _, ok := d.(llm.CallDelta); ok {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	equal(t, reply.Message.Text(), "So far")
	equal(t, len(calls(reply)), 0)
	if reply.Usage.Prompt() == 0 || reply.Usage.Output == 0 {
		t.Errorf("an interrupted reply is billed, but its usage is %+v", reply.Usage)
	}
	tr.add(reply.Message, llm.UserText("Go on."))
	equal(t, tr.step().Message.Text(), "On.")
}

func conformErrors(t *testing.T, route testRoute) {
	secret := map[string]string{"devin": devintest.Token, "ollama": ""}
	key, ok := secret[route.name]
	if !ok {
		key = testKey
	}
	for _, c := range []struct {
		reply fake.Reply
		kind  llm.ErrorKind
	}{
		{fake.Reply{Status: http.StatusBadRequest, Error: "no such field"}, llm.Rejected},
		{fake.Reply{Status: http.StatusBadRequest, Error: "prompt is too long"}, llm.Overflow},
		{fake.Reply{Status: http.StatusUnauthorized, Error: "bad key"}, llm.Auth},
		{fake.Reply{Status: http.StatusPaymentRequired, Error: "no credit"}, llm.Exhausted},
	} {
		if route.name == "chatgpt" && c.kind == llm.Auth {
			continue // it renews its token, which has a test of its own
		}
		cause := c.reply.Error
		c.reply.Error += " \x1b[2J" + key
		tr := route.start(t, func(*fake.Request) fake.Reply { return c.reply })
		_, err := tr.stream()
		failsAs(t, err, c.kind, cause)
		lacks(t, err.Error(), "\x1b", testKey, devintest.Token)
		equal(t, len(deltasOf[llm.Retry](tr.deltas)), 0)
	}

	tr := route.start(t, fake.Sequence(fake.Reply{Status: http.StatusServiceUnavailable, Error: "busy", Header: now()}, fake.Reply{Text: "Now."}))
	equal(t, tr.step().Message.Text(), "Now.")
	holds(t, deltasOf[llm.Retry](tr.deltas)[0].Cause, "busy")
	must(t, tr.last().Extends(tr.requests()[0]))
}

func conformBroken(t *testing.T, route testRoute) {
	for _, broken := range []fake.Reply{{Cut: true}, {Error: "overloaded"}} {
		broken.Calls = []fake.Call{bash("{}")}
		tr := route.start(t, fake.Sequence(broken))
		tr.once()
		equal(t, len(deltasOf[llm.Retry](tr.deltas)), 1)

		// Once text has been shown, a retry would repeat it.
		broken.Text = "Half of"
		tr = route.start(t, fake.Sequence(broken))
		reply, err := tr.stream()
		failsAs(t, err, llm.Transient)
		equal(t, reply.Message.Text(), "Half of")
		equal(t, len(calls(reply)), 0)
		equal(t, len(tr.requests()), 1)
	}
}

func conformFaults(t *testing.T, route testRoute) {
	tr := route.start(t, fake.Sequence(
		fake.Reply{Calls: []fake.Call{bash(`{"command": oops}`), bash(`["a"]`), {Args: `{}`}, {Name: "no.such tool", Args: `{}`}}},
		fake.Reply{Calls: []fake.Call{bash(`{"command":"whole"}`), bash(`{"command":"cut o`)}, Stop: llm.StopLength},
		fake.Reply{Text: "No.", Calls: []fake.Call{bash(`{}`)}, Stop: llm.StopRefusal},
	))
	made := calls(tr.step())
	holds(t, made[0].Fault, "not a JSON object", "oops")
	holds(t, made[1].Fault, "not a JSON object")
	holds(t, made[2].Fault, "names no tool")

	reply := tr.step()
	equal(t, reply.Stop, llm.StopLength)
	equal(t, calls(reply)[0].Fault, "")
	holds(t, calls(reply)[1].Fault, "smaller pieces")
	equal(t, string(calls(reply)[1].Args), "{}")

	reply = tr.step()
	equal(t, reply.Stop, llm.StopRefusal)
	equal(t, len(calls(reply)), 0)
}

// conformForeign sends what other models and older programs have left behind.
func conformForeign(t *testing.T, route testRoute) {
	tr := route.start(t, fake.Sequence(fake.Reply{Text: "Fine."}))
	for _, id := range []string{"functions.add:0", "functions.add:0", "", strings.Repeat("x", 300)} {
		tr.add(&llm.Message{Role: llm.Assistant, Model: "moonshotai/kimi", Parts: []llm.Part{
			llm.Reasoning{Text: "Theirs.", Opaque: "sealed"}, llm.Text{Text: " \n"}, llm.ToolCall{ID: id, Name: "add"},
		}}, &llm.Message{Role: llm.User, Parts: []llm.Part{llm.ToolResult{CallID: id, IsError: true}}})
	}
	tr.add(
		&llm.Message{Role: llm.Assistant, Model: route.model, Parts: []llm.Part{llm.Reasoning{Text: "Only a thought."}}}, llm.UserText(" "),
		&llm.Message{Role: llm.Assistant, Model: route.model, Parts: []llm.Part{llm.Reasoning{Text: "Old.", Opaque: "c2ln"}, llm.Text{Text: "Hi."}}},
		llm.UserText("Bad bytes: \xff"),
	)
	tr.step()
	equal(t, len(tr.requests()), 1)
	lacks(t, string(tr.last().Body), "Theirs.", "sealed", "Only a thought.", "c2ln")
}

func conformConnection(t *testing.T, route testRoute) {
	if route.name == "devin" {
		t.Skip("it reads its usage windows over a second connection")
	}
	tr := route.start(t, func(*fake.Request) fake.Reply { return fake.Reply{Text: "Yes."} })
	const steps = 10
	var clients []string
	for range steps {
		tr.step()
		clients = append(clients, tr.last().Client)
	}
	// On a loaded machine, net/http may give up the odd connection.
	if n := len(slices.Compact(clients)); n > steps/2 {
		t.Errorf("%d steps took %d connections", steps, n)
	}
}
