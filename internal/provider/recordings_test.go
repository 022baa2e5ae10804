package provider

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hx/internal/base/testenv"
	"hx/internal/llm"
	"hx/internal/provider/fake"
)

// A decoded is what a recording must yield. Its texts are fingerprints, as the
// recordings belong to others. The values were worked out without hx's decoders.
type decoded struct {
	Text, Reasoning string
	// Seals are the signatures and encrypted reasoning in the next request.
	Seals string
	Calls []string
	Usage llm.Usage
	Error string
}

func fingerprint(s string) string {
	if s == "" {
		return ""
	}
	return fmt.Sprintf("%d:%.4x", len(s), sha256.Sum256([]byte(s)))
}

// TestRecordings replays real streams of the services.
func TestRecordings(t *testing.T) {
	dir := testenv.Path(t, "HX_TEST_RECORDINGS")
	routes := map[string]string{"openrouter": "openrouter", "compatible": "own-chat", "anthropic": "own-anthropic", "responses": "openai"}
	for name, want := range recordings {
		t.Run(name, func(t *testing.T) {
			stream, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			tr := startTrial(t, routes[filepath.Dir(name)], fake.Reply{Raw: string(stream)}, fake.Reply{Text: "Next."})
			var got decoded
			var reply *llm.Reply
			if want.Error == "" {
				reply = tr.step()
			} else if reply, err = tr.stream(); err != nil {
				got.Error = err.Error()
			}
			var said, thought strings.Builder
			for _, part := range reply.Message.Parts {
				switch p := part.(type) {
				case llm.Text:
					said.WriteString(p.Text)
				case llm.Reasoning:
					thought.WriteString(p.Text)
				case llm.ToolCall:
					got.Calls = append(got.Calls, fmt.Sprintf("%s %s %s%s", p.ID, p.Name, p.Args, p.Fault))
				}
			}
			equal(t, shown[llm.TextDelta](tr.deltas), said.String())
			equal(t, shown[llm.ReasoningDelta](tr.deltas), thought.String())
			got.Text, got.Reasoning, got.Usage = fingerprint(said.String()), fingerprint(thought.String()), reply.Usage
			want.Usage.Unpriced = !strings.HasPrefix(name, "openrouter/")
			if want.Error == "" {
				_, _ = tr.stream() // the fake cannot verify a real seal, so only the request matters
				got.Seals = fingerprint(seals(tr.requests()[1].Body))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func seals(body []byte) string {
	var all []byte
	for _, m := range regexp.MustCompile(`"(?:signature|data|encrypted_content)":"([^"]*)"`).FindAllSubmatch(body, -1) {
		all = append(all, m[1]...)
	}
	return string(all)
}

var recordings = map[string]decoded{}
