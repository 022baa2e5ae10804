package report

import (
	"slices"
	"strings"
	"testing"

	"hx/internal/agent"
	"hx/internal/code/diff"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/llm"
	"hx/internal/session"
)

var (
	plain     = &theme.Theme{}
	breakdown = agent.Breakdown{Window: 200_000, Used: 50_100, CompactAt: 160_000, Parts: []agent.Share{
		{Name: "System prompt", Tokens: 100}, {Name: "Tool results", Tokens: 50_000},
	}}
	requests = []session.Request{
		{Model: "big", Purpose: session.ForTurn, Usage: llm.Usage{CacheWrite: 1000, Output: 10, Cost: 0.01}, Saved: -0.002},
		{Model: "small", Purpose: session.ForTitle, Usage: llm.Usage{Input: 1000, Unpriced: true}},
		{
			Model: "big", Purpose: session.ForTurn, Usage: llm.Usage{CacheRead: 6000, Cost: 0.02}, Saved: 0.012,
			Miss: &session.Miss{Cause: "a rewind\x1b", Tokens: 5000, Cost: 0.015},
		},
	}
	changes = []*diff.File{diff.Compute("a.go", []byte("a\n"), []byte("b\nc\n")), diff.Compute("gone", []byte("x\n"), nil)}
)

func wants(t *testing.T, rows []string, wanted ...string) {
	t.Helper()
	got := strings.Join(strings.Fields(strings.Join(rows, " ")), " ")
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, strings.Join(rows, "\n"))
		}
	}
}

func TestContextIsDrawnToScale(t *testing.T) {
	rows := Context(plain, breakdown, 100)
	wants(t, rows, "50.1k of 200k tokens (25%)", "Tool results 50k 25.0%", "Free 109.9k", "starts at 160k")
	// Each glyph is in the legend once. The smallest part still has a square.
	for glyph, want := range map[string]int{"■": 1, "◆": 49, "□": 110, "·": 40} {
		if got := strings.Count(strings.Join(rows, ""), glyph) - 1; got != want {
			t.Errorf("%d of %s, want %d", got, glyph, want)
		}
	}
	wants(t, Context(plain, agent.Breakdown{Window: 10, Used: 20, Parts: []agent.Share{{Name: "All", Tokens: 20}}}, 100), "(200%)")
}

func TestCostExplainsTheCache(t *testing.T) {
	wants(t, Cost(plain, requests, 3, 80), "Tavily 3 credits", "at least $0.0300 for 3 requests", "big $0.0300 2 requests", "title cost unknown 1 request",
		"served 75% of the input and saved $0.0100", "Request 3 missed 5k tokens, $0.0150: a rewind␛")
	wants(t, Cost(plain, requests[:1], 0, 80), "has cost $0.0020 more", "no misses")
	wants(t, Cost(plain, nil, 0, 80), "No requests yet")
}

func TestChanges(t *testing.T) {
	wants(t, Changes(plain, changes, 80), "2 files +2 -2", "a.go +2 -1 1 - a 1 + b 2 + c", "gone deleted -1")
}

func TestReportsFit(t *testing.T) {
	for width := 10; width < 100; width++ {
		for _, row := range slices.Concat(Context(plain, breakdown, width), Cost(plain, requests, 3, width), Changes(plain, changes, width)) {
			if styled.Width(row) > width {
				t.Fatalf("width %d: %q", width, row)
			}
		}
	}
}
