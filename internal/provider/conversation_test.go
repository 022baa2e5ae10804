package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hx/internal/llm"
	"hx/internal/provider/fake"
	"hx/internal/provider/scripted"
	"hx/internal/provider/wire"
)

type streamFunc func(context.Context, func(llm.Delta)) (*llm.Reply, error)

func (f streamFunc) Stream(ctx context.Context, _ *llm.Request, emit func(llm.Delta)) (*llm.Reply, error) {
	return f(ctx, emit)
}

// over returns a trial of the shared policy alone, which can run on a fake clock.
func over(t *testing.T, stream streamFunc) *trial {
	return &trial{TB: t, request: firstRequest(), provider: &conversation{
		wire: stream, service: "Test", idle: idleChatty,
		describe: func() entry { return entry{Model: llm.Model{ID: "m", Window: 200_000, Price: &llm.Price{Input: 1e6}}} },
		admit:    func(context.Context, int) error { return nil },
	}}
}

func failing(err error) streamFunc {
	return func(context.Context, func(llm.Delta)) (*llm.Reply, error) { return nil, err }
}

func TestBackoffDoublesUpToACap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, start := over(t, failing(&llm.Error{Kind: llm.Transient, Message: "busy"})), time.Now()
		_, err := tr.stream()
		failsAs(t, err, llm.Transient, "busy")
		retries := deltasOf[llm.Retry](tr.deltas)
		equal(t, len(retries), attempts-1)
		var total time.Duration
		for i, seconds := range []float64{0.5, 1, 2, 4, 8, 16, 30} {
			if wait := retries[i].Wait.Seconds(); wait > seconds || wait < seconds*0.75 {
				t.Errorf("wait %d is %gs, want about %gs", i, wait, seconds)
			}
			total += retries[i].Wait
		}
		equal(t, time.Since(start), total)
	})
}

func TestWhatIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		err     *llm.Error
		retries int
		wait    time.Duration
		kind    llm.ErrorKind
		says    string
	}{
		"the server's own wait": {&llm.Error{Kind: llm.Transient, RetryAfter: time.Minute}, attempts - 1, time.Minute, llm.Transient, ""},
		"a wait of hours":       {&llm.Error{Kind: llm.Transient, RetryAfter: 3 * time.Hour}, 0, 0, llm.Exhausted, "try again on "},
		"nothing there":         {&llm.Error{Kind: llm.Transient, Status: wire.StatusUnreachable}, fewAttempts - 1, 0, llm.Transient, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := over(t, failing(c.err))
				_, err := tr.stream()
				failsAs(t, err, c.kind, c.says)
				retries := deltasOf[llm.Retry](tr.deltas)
				if equal(t, len(retries), c.retries); c.wait > 0 {
					equal(t, retries[0].Wait, c.wait)
				}
			})
		})
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, start := over(t, failing(&llm.Error{Kind: llm.Transient, RetryAfter: time.Minute})), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := tr.provider.Stream(ctx, &tr.request, func(llm.Delta) {})
		equal(t, errors.Is(err, context.DeadlineExceeded), true)
		equal(t, time.Since(start), time.Second)
	})
}

func TestAnEmptyReplyIsAFailureAndBilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := over(t, func(context.Context, func(llm.Delta)) (*llm.Reply, error) {
			reply := scripted.Reply(" \n")
			reply.Usage = llm.Usage{Input: 2, Unpriced: true}
			return reply, nil
		})
		reply, err := tr.stream()
		failsAs(t, err, llm.Empty, "empty")
		equal(t, len(deltasOf[llm.Retry](tr.deltas)), 0)
		equal(t, reply.Usage, llm.Usage{Input: 2, Cost: 2})
	})
}

func TestSilenceTimesOutButASlowReplyDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		tr := over(t, func(ctx context.Context, emit func(llm.Delta)) (*llm.Reply, error) {
			if tries++; tries == 1 {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			for range 100 {
				time.Sleep(idleChatty - time.Second)
				emit(llm.TextDelta(""))
			}
			emit(llm.TextDelta("At last."))
			return scripted.Reply("At last."), ctx.Err()
		})
		var deltas []llm.Delta
		_, err := tr.provider.Stream(t.Context(), &tr.request, func(d llm.Delta) {
			deltas = append(deltas, d)
			time.Sleep(time.Hour) // a front end that is held up
		})
		must(t, err)
		equal(t, len(deltas), 2)
		holds(t, deltas[0].(llm.Retry).Cause, "nothing has come for 2 minutes")
	})
}

func TestARefusedPartIsLeftOut(t *testing.T) {
	refusal := func(message string) fake.Reply { return fake.Reply{Status: http.StatusBadRequest, Error: message} }
	t.Run("reasoning", func(t *testing.T) {
		tr := startTrial(t, "openai", fake.Reply{Reasoning: "Old.", Text: "A"}, refusal("The encrypted content could not be verified"),
			fake.Reply{Reasoning: "New.", Text: "B"}, fake.Reply{Text: "C"})
		tr.step()
		tr.step()
		holds(t, deltasOf[llm.Retry](tr.deltas)[0].Cause, "leaving out earlier reasoning")
		tr.step()
		equal(t, tr.last().Messages[1].Reasoning, "")
		equal(t, tr.last().Messages[3].Reasoning, "New.")
		must(t, tr.last().Extends(tr.requests()[2]))
	})
	t.Run("images", func(t *testing.T) {
		noImages := refusal("This model does not support image input")
		tr := startTrial(t, "own-chat", noImages, fake.Reply{Text: "A"}, noImages)
		tr.add(&llm.Message{Role: llm.User, Parts: []llm.Part{picture()}})
		tr.step()
		equal(t, tr.last().Last().Images, 0)
		holds(t, tr.last().Last().Text, "shot.png was left out")

		_, err := tr.stream()
		failsAs(t, err, llm.Rejected, "image input")
		equal(t, len(tr.requests()), 3)
	})
	t.Run("a limit that the credit does not cover", func(t *testing.T) {
		tr := startTrial(t, "openrouter", fake.Reply{Status: http.StatusPaymentRequired, Error: "You can only afford 10000."}, fake.Reply{Text: "A"},
			fake.Reply{Text: "B"},
			fake.Reply{Status: http.StatusPaymentRequired, Error: "You can only afford 12."})
		for range 2 {
			tr.step()
			equal(t, tr.last().MaxTokens, 9000)
		}
		_, err := tr.stream()
		failsAs(t, err, llm.Exhausted, "afford 12")
	})
	t.Run("summaries", func(t *testing.T) {
		tr := startTrial(t, "openai", refusal("Your organization must be verified to generate reasoning summaries."), fake.Reply{Text: "A"})
		tr.step()
		holds(t, string(tr.requests()[0].Body), `"summary":"auto"`)
		lacks(t, string(tr.last().Body), `"summary"`)
	})
}

// The script refuses what Devstral's chat template does, with llama.cpp's status.
func TestAServerThatWantsTurnsTaken(t *testing.T) {
	tr := routeNamed("own-chat").start(t, func(r *fake.Request) fake.Reply {
		var body struct {
			Messages []struct {
				Role  string
				Calls []any `json:"tool_calls"`
			}
		}
		must(t, json.Unmarshal(r.Body, &body))
		last := ""
		for _, m := range body.Messages {
			if m.Role == "tool" || m.Calls != nil {
				continue
			} else if m.Role == last {
				return fake.Reply{Status: http.StatusInternalServerError, Error: "conversation roles must alternate user and assistant roles"}
			}
			last = m.Role
		}
		return fake.Reply{Calls: []fake.Call{bash("{}")}}
	})
	tr.add(llm.UserText("A notice."))
	tr.step()
	equal(t, tr.last().Last().Text, "Hello <&>\n\nA notice.")

	tr.add(llm.UserText("Another."))
	reply, err := tr.stream()
	must(t, err)
	shot := llm.ToolResult{CallID: calls(reply)[0].ID, Text: "Taken.", Images: []llm.Image{picture()}}
	tr.add(reply.Message, &llm.Message{Role: llm.User, Parts: []llm.Part{shot}}, llm.UserText("A third."))
	tr.step()
	equal(t, len(tr.requests()), 4)
	equal(t, tr.last().Last().Images, 1)
	holds(t, tr.last().Last().Text, "A third.")
	must(t, tr.last().Extends(tr.requests()[2]))
}

func TestAFailedCallMayBringAPicture(t *testing.T) {
	for _, route := range testRoutes() {
		tr := route.start(t, fake.Sequence(fake.Reply{Calls: []fake.Call{bash("{}")}}, fake.Reply{Text: "I see."}))
		reply, err := tr.stream()
		must(t, err)
		failed := llm.ToolResult{CallID: calls(reply)[0].ID, Text: "No such button.", Images: []llm.Image{picture()}, IsError: true}
		tr.add(reply.Message, &llm.Message{Role: llm.User, Parts: []llm.Part{failed}})
		equal(t, tr.step().Message.Text(), "I see.")
	}
}

func TestWhatIsKnownOfOpenAIsModels(t *testing.T) {
	for name, want := range map[string]string{
		"o3":                 "0 [low medium high]",
		"gpt-4o-mini":        "128000 []",
		"gpt-5-2025-08-07":   "272000 [minimal low medium high]",
		"gpt-5.1-codex":      "0 [low medium high]",
		"gpt-5.5":            "922000 [none low medium high xhigh]",
		"gpt-6.2-sol":        "922000 [low medium high xhigh max]",
		"something\nstrange": "0 []",
	} {
		e := gpt(entry{}, name)
		equal(t, fmt.Sprint(e.Window, e.Efforts), want)
	}
	equal(t, gpt(entry{}, "gpt-5.5").price(llm.Usage{Input: 300_000, Output: 100_000, Unpriced: true}).Cost, 7.5)
}

func TestRequestsFitTheModel(t *testing.T) {
	ok := fake.Reply{Text: "Fine."}
	tr := startTrial(t, "openrouter", ok, ok, ok)
	tr.router.RefreshIfStale(t.Context())
	tr.request.Effort, tr.request.MaxTokens = "max", 100_000
	tr.step()
	equal(t, tr.last().Effort, "high")
	equal(t, tr.last().MaxTokens, 64_000)

	tr.open("example/text-only")
	tr.add(&llm.Message{Role: llm.User, Parts: []llm.Part{picture(), llm.Text{Text: strings.Repeat("four", 20_000)}}})
	tr.step()
	equal(t, tr.last().Effort, "")
	equal(t, tr.last().Last().Images, 0)
	holds(t, tr.last().Last().Text, "shot.png was left out")
	if limit := tr.last().MaxTokens; limit < 10_000 || limit > 12_000 {
		t.Errorf("a prompt of 20k in a window of 32k got an output limit of %d", limit)
	}

	tr.request.MaxTokens = 0
	tr.step()
	equal(t, tr.last().MaxTokens, 0)
}

func TestAnEstimatesErrorShrinksWithThePrompt(t *testing.T) {
	c := &conversation{counted: 30_000, estimated: 10_000}
	equal(t, c.corrected(11_000), 31_000)
	equal(t, c.corrected(1000), 3000)
}

func TestClampEffort(t *testing.T) {
	for _, c := range []struct{ offered, asked, want string }{
		{"low medium high", "medium", "medium"}, {"low medium high", "max", "high"}, {"low medium high", "none", "low"},
		{"none low high", "minimal", "low"}, {"none low high", "none", "none"}, {"none low high", "medium", "low"},
		{"", "high", ""}, {"low", "", ""}, {"low", "ultra", ""},
	} {
		if got := ClampEffort(llm.Model{Efforts: strings.Fields(c.offered)}, c.asked); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestPricing(t *testing.T) {
	usage := llm.Usage{Input: 1000, CacheRead: 200_000, CacheWrite: 4000, Output: 500, Unpriced: true}
	for _, c := range []struct {
		route, model string
		cost         float64
		unpriced     bool
	}{
		{"anthropic", "anthropic-api/claude-opus-5-5", 0.074, false},
		{"anthropic", "anthropic-api/claude-sonnet-4-5-20250929", 0.0855, false},
		{"anthropic", "anthropic-api/claude-fable-5-1", 0.135, false},
		{"anthropic", "anthropic-api/claude-haiku-5-5", 0.01425, false}, // past its first tier
		{"openrouter", sonnet, 0, true},                                 // no cost came, and there is no catalogue
		{"openai", "openai-api/gpt-5.5-2026-04-23", 0.14, false},
		{"openai", "openai-api/gpt-6.2-sol", 0.037, false},
		{"openai", "openai-api/gpt-5.5-pro", 0, true},
		{"chatgpt", "openai-codex/gpt-5.5", 0, false},
		{"own-anthropic", "own/claude-opus-5-5", 0, true},
	} {
		tr := startTrial(t, c.route, fake.Reply{Text: "A", Usage: usage})
		tr.open(c.model)
		if got := tr.step().Usage; got.Cost != c.cost || got.Unpriced != c.unpriced {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

// A step must encode only what is new, and copy nothing of what is old.
func TestAStepDoesNotGrowWithTheHistory(t *testing.T) {
	for _, name := range []string{"openrouter", "anthropic", "openai"} {
		short, long := stepAllocations(t, name, 10), stepAllocations(t, name, 500)
		if long > short+100 {
			t.Errorf("%s: a step makes %.0f allocations after 10 steps, but %.0f after 500", name, short, long)
		}
	}
}

func stepAllocations(t *testing.T, route string, steps int) float64 {
	tr := longTrial(t, route, steps)
	return testing.AllocsPerRun(5, func() { tr.step() })
}

func longTrial(t testing.TB, name string, steps int) *trial {
	server := fake.StartLean(func(*fake.Request) fake.Reply { return fake.Reply{Calls: []fake.Call{bash("{}")}} })
	t.Cleanup(server.Close)
	tr := routeNamed(name).at(t, server.URL)
	for range steps {
		call := scripted.Call("Bash", `{"command":"cat file"}`)
		result := llm.ToolResult{CallID: call.ID, Text: strings.Repeat("a line of the output\n", 100)}
		tr.add(scripted.Reply("", call).Message, &llm.Message{Role: llm.User, Parts: []llm.Part{result}})
	}
	return tr
}

// BenchmarkFirstStepOfAResume is the one step that encodes a whole history.
func BenchmarkFirstStepOfAResume(b *testing.B) {
	tr := longTrial(b, "openrouter", 500)
	for b.Loop() {
		tr.open(sonnet)
		_, err := tr.stream()
		must(b, err)
	}
}

func BenchmarkStep(b *testing.B) {
	for name, steps := range map[string]int{"short": 1, "long": 500} {
		b.Run(name, func(b *testing.B) {
			tr := longTrial(b, "openrouter", steps)
			for b.Loop() {
				_, err := tr.stream()
				must(b, err)
			}
		})
	}
}
