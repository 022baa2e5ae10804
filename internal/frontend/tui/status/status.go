// Package status draws the two rows at the bottom of the screen.
package status

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"hx/internal/base/text"
	"hx/internal/event"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/tool"
)

// A Bar is what the status bar tells.
type Bar struct {
	event.Status
	Dir, Branch string
	// Sandbox names what is enforcing it. Empty means that nothing is.
	Sandbox string
	// Jobs counts the background commands that are running.
	Jobs int
}

// A field is shown whole or not at all.
type field struct {
	// rank says how long the field lasts as the window narrows: 1 goes first.
	rank  int
	spans []styled.Span
	// short, if set, takes the field's place at its rank, and lasts to shortRank.
	short     []styled.Span
	shortRank int
	right     bool
}

func plain(rank int, style theme.Style, s string) field {
	return field{rank: rank, spans: []styled.Span{styled.S(style, s)}}
}

func (f field) or(rank int, spans ...styled.Span) field {
	f.short, f.shortRank = spans, rank
	return f
}

func (f field) atRight() field {
	f.right = true
	return f
}

// Rows returns the two rows.
func (b Bar) Rows(th *theme.Theme, width int) []string {
	return []string{row(th, b.place(th), width), row(th, b.spending(th), width)}
}

func (b Bar) place(th *theme.Theme) []field {
	fields := []field{plain(1, th.Muted, b.Dir).or(4, styled.S(th.Muted, path.Base(b.Dir)))}
	if b.Branch != "" {
		fields = append(fields, plain(2, th.Info, b.Branch))
	}
	if b.Jobs > 0 {
		fields = append(fields, plain(3, th.Shell, text.Count(b.Jobs, "job")).atRight())
	}
	mode := map[tool.Mode]theme.Style{
		tool.ModePlan: th.Info + th.Bold, tool.ModeDefault: th.Muted,
		tool.ModeAcceptEdits: th.Accent + th.Bold, tool.ModeBypass: th.Warning + th.Bold,
	}[b.Mode]
	sandbox := plain(5, th.Dim, b.Sandbox)
	if b.Sandbox == "" {
		sandbox = plain(5, th.Warning, "no-sandbox")
	}
	return append(fields, plain(6, mode, string(b.Mode)).atRight(), sandbox.atRight())
}

func (b Bar) spending(th *theme.Theme) []field {
	var fields []field
	if u := b.Total; u.Prompt()+u.Output > 0 {
		about := ""
		if u.Estimated {
			about = "~"
		}
		fields = append(fields, plain(4, th.Dim, fmt.Sprintf("%s↑%s ↓%s", about, text.Tokens(u.Prompt()), text.Tokens(u.Output))))
		if u.CacheRead+u.CacheWrite > 0 {
			rate := fmt.Sprintf("cache %d%%", 100*u.CacheRead/u.Prompt())
			detail := fmt.Sprintf("%s r%s w%s", rate, text.Tokens(u.CacheRead), text.Tokens(u.CacheWrite))
			fields = append(fields, plain(2, th.Dim, detail).or(7, styled.S(th.Dim, rate)))
		}
	}
	fields = append(fields, b.payment(th)...)
	if b.Latency > 0 {
		fields = append(fields, plain(3, th.Dim, max(b.Latency.Round(10*time.Millisecond), 10*time.Millisecond).String()))
	}
	if window := b.Model.Window; window > 0 {
		used := float64(b.Context) / float64(window)
		meter := append(gauge(th, used, 8), styled.S(th.Muted, " "+percent(used)))
		full := field{rank: 1, spans: append(slices.Clone(meter), styled.S(th.Dim, " of "+text.Tokens(window)))}
		fields = append(fields, full.or(10, meter...).atRight())
	}
	if b.Model.ID != "" {
		fields = append(fields, plain(5, th.Muted, b.Model.ID).or(8, styled.S(th.Muted, path.Base(b.Model.ID))).atRight())
	}
	if b.Effort != "" {
		fields = append(fields, plain(6, th.Dim, b.Effort).atRight())
	}
	return fields
}

// payment is the spend, or a subscription's usage windows.
func (b Bar) payment(th *theme.Theme) (fields []field) {
	const rank = 9
	u := b.Total
	if b.Model.Subscription {
		for _, q := range b.Quotas {
			fields = append(fields, plain(rank, alarm(th, q.Used, th.Muted), strings.TrimSpace(span(q.Window)+" "+percent(q.Used))))
		}
		if u.Cost > 0 { // from before a change of model
			return append(fields, plain(rank, th.Muted, text.USD(u.Cost)))
		} else if fields == nil {
			return []field{plain(rank, th.Dim, "subscription")}
		}
		return fields
	}
	return []field{plain(rank, th.Muted, text.Spend(u.Cost, u.Unpriced))}
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d <= 0:
		return ""
	case d%day == 0:
		return fmt.Sprint(int(d/day), "d")
	case d%time.Hour == 0:
		return fmt.Sprint(int(d.Hours()), "h")
	}
	return fmt.Sprint(int(d.Minutes()), "m")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func alarm(th *theme.Theme, used float64, calm theme.Style) theme.Style {
	switch {
	case used >= 0.9:
		return th.Error
	case used >= 0.7:
		return th.Warning
	}
	return calm
}

// gauge draws a share of a limit in so many cells.
func gauge(th *theme.Theme, used float64, cells int) []styled.Span {
	full := min(max(int(math.Ceil(used*float64(cells))), 0), cells)
	return []styled.Span{
		styled.S(alarm(th, used, th.Accent), strings.Repeat("━", full)),
		styled.S(th.Border, strings.Repeat("─", cells-full)),
	}
}

// row shortens and drops fields, lowest rank first, until the rest fit.
func row(th *theme.Theme, fields []field, width int) string {
	for len(fields) > 0 {
		var sides [2][]styled.Span
		lowest := 0
		for i, f := range fields {
			side := &sides[0]
			if f.right {
				side = &sides[1]
			}
			if *side != nil {
				*side = append(*side, styled.S(th.Border, " · "))
			}
			if *side = append(*side, f.spans...); f.rank <= fields[lowest].rank {
				lowest = i
			}
		}
		left, right := styled.Join(sides[0]...), styled.Join(sides[1]...)
		gap := width - styled.Width(left) - styled.Width(right)
		if gap >= 2 || gap >= 0 && left == "" {
			return strings.TrimRight(left+strings.Repeat(" ", gap)+right, " ")
		}
		if f := &fields[lowest]; f.short != nil {
			f.spans, f.rank, f.short = f.short, f.shortRank, nil
		} else {
			fields = slices.Delete(fields, lowest, lowest+1)
		}
	}
	return ""
}
