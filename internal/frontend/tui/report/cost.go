package report

import (
	"fmt"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/llm"
	"hx/internal/session"
)

// A tally is the requests that have something in common.
type tally struct {
	name     string
	requests int
	llm.Usage
}

func tallyBy(requests []session.Request, name func(session.Request) string) []tally {
	var tallies []tally
	for _, r := range requests {
		i := slices.IndexFunc(tallies, func(t tally) bool { return t.name == name(r) })
		if i < 0 {
			i, tallies = len(tallies), append(tallies, tally{name: name(r)})
		}
		tallies[i].requests++
		tallies[i].Add(r.Usage)
	}
	return tallies
}

// Cost draws the session's bill: where the tokens went, what the cache saved,
// and each time that it missed.
func Cost(th *theme.Theme, requests []session.Request, credits, width int) []string {
	if len(requests) == 0 {
		return heading(th, "Cost", "  No requests yet.", width)
	}
	total := tallyBy(requests, func(session.Request) string { return "" })[0]
	about := fmt.Sprintf("  %s for %s", text.Spend(total.Cost, total.Unpriced), text.Count(total.requests, "request"))
	if total.Estimated {
		about += "; some counts are estimates"
	}
	rows := append(heading(th, "Cost", about, width), "")
	rows = append(rows, tokenRows(th, total.Usage, width)...)

	models := tallyBy(requests, func(r session.Request) string { return r.Model })
	purposes := tallyBy(requests, func(r session.Request) string { return string(r.Purpose) })
	for _, tallies := range [][]tally{models, purposes} {
		if len(tallies) > 1 {
			rows = append(append(rows, ""), tallyRows(th, tallies, width)...)
		}
	}
	if credits > 0 {
		rows = append(append(rows, ""), heading(th, "Tavily", "  "+text.Count(credits, "credit")+", apart from that sum", width)...)
	}
	if total.CacheRead+total.CacheWrite > 0 {
		rows = append(append(rows, ""), cacheRows(th, requests, total.Usage, width)...)
	}
	return rows
}

// tokenRows has a bar for each kind of token.
func tokenRows(th *theme.Theme, u llm.Usage, width int) (rows []string) {
	most := max(u.Input, u.CacheRead, u.CacheWrite, u.Output, 1)
	room := min(width-24, 40)
	for _, kind := range []region{
		{name: "Input", style: th.Info, tokens: u.Input},
		{name: "Cache reads", style: th.Success, tokens: u.CacheRead},
		{name: "Cache writes", style: th.Warning, tokens: u.CacheWrite},
		{name: "Output", style: th.Accent, tokens: u.Output},
		{name: "  reasoning", style: th.Accent, tokens: u.Reasoning},
	} {
		if kind.tokens > 0 {
			bar := strings.Repeat("━", max((kind.tokens*room+most-1)/most, 0))
			rows = append(rows, styled.Line(width, styled.S(th.Text, fmt.Sprintf("  %-13s", kind.name)),
				styled.S(th.Muted, fmt.Sprintf("%7s  ", text.Tokens(kind.tokens))), styled.S(kind.style, bar)))
		}
	}
	return rows
}

func tallyRows(th *theme.Theme, tallies []tally, width int) (rows []string) {
	names, costs := 13, 7
	for _, t := range tallies {
		names, costs = max(names, len(t.name)+1), max(costs, len(text.Spend(t.Cost, t.Unpriced)))
	}
	for _, t := range tallies {
		rows = append(rows, styled.Indent(styled.Wrap(width-2,
			styled.S(th.Text, fmt.Sprintf("%-*s", names, t.name)),
			styled.S(th.Muted, fmt.Sprintf("%*s  ", costs, text.Spend(t.Cost, t.Unpriced))),
			styled.S(th.Dim, text.Count(t.requests, "request"))), "  ", "  ")...)
	}
	return rows
}

func cacheRows(th *theme.Theme, requests []session.Request, total llm.Usage, width int) []string {
	saved := 0.0
	var misses []string
	for i, r := range requests {
		if saved += r.Saved; r.Miss == nil {
			continue
		}
		lost := text.Tokens(r.Miss.Tokens) + " tokens"
		if r.Miss.Cost > 0 {
			lost += ", " + text.USD(r.Miss.Cost)
		}
		misses = append(misses, styled.Indent(styled.Wrap(width-4,
			styled.S(th.Text, fmt.Sprintf("Request %d missed ", i+1)), styled.S(th.Warning, lost),
			styled.S(th.Muted, ": "+r.Miss.Cause)), th.Warning.Render("  ! "), "    ")...)
	}
	about := fmt.Sprintf("  served %d%% of the input", 100*total.CacheRead/total.Prompt())
	switch {
	case saved > 0:
		about += " and saved " + text.USD(saved)
	case saved < 0:
		about += "; writing to it has cost " + text.USD(-saved) + " more than it has saved so far"
	}
	if misses == nil {
		about += ", with no misses"
	}
	return append(heading(th, "Cache", about, width), misses...)
}
