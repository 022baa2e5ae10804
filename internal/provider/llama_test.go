package provider

import (
	"strings"
	"testing"

	"hx/internal/config"
	"hx/internal/llm"
	"hx/internal/provider/llamatest"
)

// TestLlamaCPP runs a whole turn through the real server, over each of its APIs.
func TestLlamaCPP(t *testing.T) {
	const window = 8192
	url := llamatest.Start(t, window)
	for _, api := range []string{"chat", "anthropic", "responses"} {
		t.Run(api, func(t *testing.T) {
			tr := &trial{TB: t, router: newRouter(t, url), request: firstRequest()}
			tr.router.cfg.Providers["llama"] = config.Provider{API: api, BaseURL: url}
			model, warning := tr.router.Model(t.Context(), "llama/toy")
			equal(t, model.Window, window)
			equal(t, model.Images, false)
			holds(t, warning.Error(), "8192 tokens, too small", "llama-server with -c")

			tr.open("llama/toy")
			tr.request.Effort = "low"
			tr.add(&llm.Message{Role: llm.User, Parts: []llm.Part{picture()}})
			first := tr.step()
			equal(t, calls(first)[0].Name+string(calls(first)[0].Args), `Bash{"command":"echo real-server"}`)
			second := tr.step()
			equal(t, second.Message.Text(), "The command ran.")
			equal(t, shown[llm.TextDelta](tr.deltas), "The command ran.")
			if u := second.Usage; u.CacheRead < first.Usage.Prompt()*9/10 || u.Input == 0 || u.Estimated || u.Unpriced || u.Cost != 0 {
				t.Errorf("after a prompt of %d tokens got %+v, want those cached, and free", first.Usage.Prompt(), u)
			}

			tr.add(llm.UserText(strings.Repeat("x", 2*window)))
			_, err := tr.stream()
			failsAs(t, err, llm.Overflow)
		})
	}
}
