package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hx/internal/llm"
	"hx/internal/provider/fake"
	"hx/internal/provider/llamatest"
)

func TestModelsAreListedAndCached(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.firstRun()
	table := strings.Join(strings.Fields(w.run("models").ok().stdout), " ")
	wantContains(t, table, "anthropic/claude-sonnet-4.5 200k 3 15 0.3 3.75 yes", "example/text-only 32k 0.1 0.4 - - no")

	w.server.SetModels(llm.Model{ID: "new/model\x1b[2J"})
	var models []llm.Model
	if err := json.Unmarshal([]byte(w.run("models", "SONNET", "4.5", "--json").ok().stdout), &models); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, len(models), 1)
	wantEqual(t, *models[0].Price, llm.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75})
	wantEqual(t, w.run("models", "nothing", "--json").ok().stdout, "[]\n")

	table = w.run("models", "--refresh").ok().stdout
	wantContains(t, table, "new/model", "?")
	wantLacks(t, table, "sonnet", "\x1b")

	w.env = append(w.env, "HX_OPENROUTER_API_KEY=")
	wantContains(t, w.run("models").exits(1).stderr, "hx auth login")
}

func TestADroppedModelIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("Still here."))
	out := w.run("-p", "hi", "--model", "vendor/retired").ok()
	wantContains(t, out.stderr, "does not list the model vendor/retired")
}

// The conversation moves from route to route, each of which must accept all
// that the others have left in it.
func TestASessionMovesBetweenRoutes(t *testing.T) {
	t.Parallel()
	w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
		if len(r.Results()) > 0 {
			return fake.Reply{Reasoning: "Seen by " + r.Model, Text: "Done."}
		}
		return fake.Reply{Reasoning: "Thought by " + r.Model, Calls: []fake.Call{{Name: "Read", Args: `{"file_path": "a.txt"}`}}}
	})
	w.write(map[string]string{"a.txt": "<a> & b\n"})
	w.env = append(w.env, "ANTHROPIC_API_KEY=key-anthropic", "HX_ANTHROPIC_BASE_URL="+w.server.URL,
		"OPENAI_API_KEY=key-openai", "HX_OPENAI_BASE_URL="+w.server.URL, "OLLAMA_HOST="+w.server.URL+fake.Compatible)
	w.listModels()

	w.run("-p", "Read it.").ok()
	for _, model := range []string{"anthropic-api/claude-opus-5-5", "openai-api/gpt-5.5", "ollama/qwen3", "anthropic-api/claude-opus-5-5"} {
		w.run("-p", "Again.", "-c", "--model", model, "--effort", "high").ok()
		before := w.request(-1)
		wantEqual(t, w.run("-p", "Once more.", "-c").ok().stdout, "Done.\n")

		last := w.request(-1)
		if err := last.Extends(before); err != nil {
			t.Errorf("%s, after a resume: %v", model, err)
		}
		wantEqual(t, last.Effort, "high")
		var replayed []string
		for _, m := range last.Messages {
			replayed = append(replayed, m.Reasoning)
		}
		thoughts := strings.Join(replayed, "\n")
		wantContains(t, thoughts, "Thought by "+last.Model)
		wantEqual(t, strings.Count(thoughts, " by "), strings.Count(thoughts, " by "+last.Model))
	}
}

func TestARetryIsShownAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		fake.Reply{Status: http.StatusTooManyRequests, Error: "Slow down", Header: http.Header{"Retry-After": {"0"}}},
		fake.Reply{Calls: bash("echo cut >> ran").Calls, Cut: true},
		bash("echo whole >> ran"), say("Done."),
	)
	out := w.run("-p", "go", "--mode", "bypass", "--no-sandbox").ok()
	wantEqual(t, out.stdout, "Done.\n")
	wantContains(t, out.stderr, "Slow down", "ended before it was complete")
	wantEqual(t, w.read("ran"), "whole\n")
}

func TestAWriteThatWasCutOffIsNotRun(t *testing.T) {
	t.Parallel()
	cut := call("Write", `{"file_path":"big.txt","content":"half of`)
	cut.Stop = llm.StopLength
	w := newWorld(t, cut, say("I will split it."))
	w.run("-p", "go", "--mode", "acceptEdits").ok()
	wantEqual(t, w.read("big.txt"), "<missing>")
	wantContains(t, w.results(1), "smaller pieces")
}

func TestATurnThroughLlamaCPP(t *testing.T) {
	t.Parallel()
	url := llamatest.Start(t, 32768)
	for _, api := range []string{"chat", "anthropic", "responses"} {
		w := newWorld(t)
		w.env = append(w.env, "HX_OPENROUTER_API_KEY=")
		w.settings(fmt.Sprintf(`{"providers": {"llama": {"api": %q, "base_url": %q}}, "models": {"model": "llama/toy"}}`, api, url))
		wantContains(t, strings.Join(strings.Fields(w.run("models").ok().stdout), " "), "llama/toy 32.8k 0 0 - - no")

		out := w.run("-p", "Run it.", "--mode", "bypass", "--no-sandbox", "--output-format", "stream-json").ok().stdout
		wantContains(t, out, `"content":"real-server"`)
		var result struct {
			Result string
			Usage  struct {
				Cached int `json:"cache_read_input_tokens"`
			}
		}
		if err := json.Unmarshal([]byte(out[strings.LastIndex(out, "\n{"):]), &result); err != nil {
			t.Fatal(err)
		}
		if result.Result != "The command ran." || result.Usage.Cached < 1000 {
			t.Errorf("%s: got %+v", api, result)
		}
	}
}
