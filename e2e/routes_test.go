package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hx/internal/provider/devin/devintest"
	"hx/internal/provider/fake"
)

// Each route gets a tool loop with reasoning, images and a hook's notice,
// then a compaction, and at last a refusal that quotes its credential.
func TestEachRouteServesAWholeSessionAndKeepsItsCredential(t *testing.T) {
	t.Parallel()
	secrets := map[string]string{
		"anthropic/claude-sonnet-4.5": testKey, "anthropic-api/claude-sonnet-4-5": "secret-of-anthropic",
		"openai-api/gpt-5.5": "secret-of-openai", "openai-codex/gpt-5.5": "secret-of-chatgpt",
		"devin/swe-2": devintest.Token, "own/model": "secret-of-own",
	}
	var shot bytes.Buffer
	if err := png.Encode(&shot, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	for model, secret := range secrets {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			script := fake.Sequence(
				fake.Reply{Reasoning: "Look first.", Calls: append(call("Read", `{"file_path":"shot.png"}`).Calls, bash("env").Calls...)},
				fake.Reply{Reasoning: "Seen.", Text: strings.Repeat("It is black. ", 30_000)},
				say("A summary."), say("Done."),
				fake.Reply{Status: http.StatusBadRequest, Error: "no use for " + secret},
			)
			w, devin := newScriptedWorld(t, script), devintest.Start(t, script)
			w.write(map[string]string{"shot.png": shot.String()})
			w.settings(fmt.Sprintf(`{
				"providers": {"own": {"api": "chat", "base_url": %q, "api_key_env": "OWN_KEY"}},
				"permissions": {"mode": "bypass", "sandbox": false},
				"hooks": {"PostToolUse": [{"matcher": "Read", "hooks": [{"command": "env >&2; exit 2"}]}]}}`, w.server.URL+fake.Compatible))
			w.writeHome(map[string]string{".hx/auth.json": `{"openai-codex": {"type": "oauth", "access": "secret-of-chatgpt", "account_id": "a"}}`})
			w.env = append(w.env, "ANTHROPIC_API_KEY=secret-of-anthropic", "OPENAI_API_KEY=secret-of-openai",
				"OWN_KEY=secret-of-own", "DEVIN_API_KEY="+devintest.Token, "HX_DEVIN_BASE_URL="+devin.URL,
				"HX_ANTHROPIC_BASE_URL="+w.server.URL, "HX_OPENAI_BASE_URL="+w.server.URL, "HX_CODEX_BASE_URL="+w.server.URL+fake.Codex)
			w.listModels()

			w.run("-p", "Look.", "--image", "shot.png", "--model", model, "--effort", "high").ok()
			compacting := w.command("-p", "Go on.", "-c")
			compacting.Env = append(compacting.Env, "HX_COMPACT_AT=0.1")
			wantContains(t, w.start(compacting)().ok().stderr, "Compacted")
			failed := w.run("-p", "And now?", "-c", "--output-format", "stream-json").exits(1)
			wantContains(t, failed.stdout, "no use for [redacted]")
			w.run("trace", filepath.Join(w.home, "trace.html")).ok()

			seen := []string{failed.stdout, failed.stderr, filesUnder(t, w.home)}
			for _, r := range append(w.server.Requests(), devin.Requests()...) {
				seen = append(seen, strings.ReplaceAll(fmt.Sprint(r.Header), secret, ""), r.System, fmt.Sprint(r.Messages))
			}
			for _, each := range secrets {
				wantEqual(t, strings.Contains(fmt.Sprint(seen), each), false)
			}
		})
	}
}

// filesUnder joins the content of the files in dir, but for the credentials' own.
func filesUnder(t *testing.T, dir string) string {
	var all strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "auth.json" {
			return err
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}
