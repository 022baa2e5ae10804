package status

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hx/internal/event"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/llm"
	"hx/internal/tool"
)

func busy() Bar {
	return Bar{Dir: "~/code/shop", Branch: "main", Sandbox: "bubblewrap", Jobs: 1, Status: event.Status{
		Model: llm.Model{ID: "anthropic/claude-sonnet-4.5", Window: 200_000}, Effort: "high", Mode: tool.ModePlan, Context: 50_000,
		Total:   llm.Usage{Input: 1000, CacheRead: 90_000, CacheWrite: 9000, Output: 1500, Cost: 0.1234},
		Latency: 1200 * time.Millisecond,
	}}
}

// fields returns a row's fields, whatever the space between them.
func fields(row string) []string {
	parts := strings.Split(strings.ReplaceAll(row, " · ", "  "), "  ")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return slices.DeleteFunc(parts, func(s string) bool { return s == "" })
}

func TestNarrowWindowsDropWholeFieldsAndTheGaugeLast(t *testing.T) {
	whole := [2][]string{
		{"~/code/shop", "main", "1 job", "plan", "bubblewrap"},
		{"↑100k ↓1.5k", "cache 90% r90k w9k", "$0.1234", "1.2s", "━━────── 25% of 200k", "anthropic/claude-sonnet-4.5", "high"},
	}
	short := []string{"shop", "cache 90%", "━━────── 25%", "claude-sonnet-4.5"}
	for width := range 130 {
		rows := busy().Rows(&theme.Theme{}, width)
		for i, row := range rows {
			for _, f := range fields(row) {
				if styled.Width(row) > width || !slices.Contains(whole[i], f) && !slices.Contains(short, f) {
					t.Fatalf("width %d: %q", width, row)
				}
			}
			if width >= 120 && !slices.Equal(fields(row), whole[i]) {
				t.Fatalf("width %d: %q", width, row)
			}
		}
		if width >= 12 && (!strings.Contains(rows[1], "25%") || !strings.Contains(rows[0], "plan")) {
			t.Fatalf("width %d: %q", width, rows)
		}
	}
}

func TestWhatPaysAndWhatGuards(t *testing.T) {
	for want, change := range map[string]func(*Bar){
		"no-sandbox":       func(b *Bar) { b.Sandbox = "" },
		"␛[2J":             func(b *Bar) { b.Branch = "\x1b[2J" },
		"at least $0.1234": func(b *Bar) { b.Total.Unpriced = true },
		"cost unknown":     func(b *Bar) { b.Total.Unpriced, b.Total.Cost = true, 0 },
		"w9k · 5h 40% · 7d 3% · 1.2s": func(b *Bar) {
			b.Model.Subscription, b.Total.Cost = true, 0
			b.Quotas = []llm.Quota{{Window: 5 * time.Hour, Used: 0.4}, {Window: 168 * time.Hour, Used: 0.03}}
		},
	} {
		b := busy()
		change(&b)
		if got := strings.Join(b.Rows(&theme.Theme{}, 200), "\n"); !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}
