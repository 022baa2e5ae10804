package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hx/internal/base/text"
	"hx/internal/event"
	"hx/internal/frontend/tui/markdown"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/tool"
)

// The rows that the compact views allow.
const (
	promptRows  = 20
	thoughtRows = 4
)

const promptMark = "❯ "

// IsPrompt reports whether a line is the first of a message from the user.
func (t *Transcript) IsPrompt(line string) bool {
	return strings.Contains(line, promptMark) && strings.HasPrefix(ansi.Strip(line), promptMark)
}

func promptBlock(p event.Prompt) block {
	return block{len(p.Text), func(v view) []string {
		card, inner := v.th.Prompt, v.indented(2)
		rows, hidden := inner.head(strings.TrimSpace(p.Text), promptRows, card, styled.Wrap)
		for _, label := range p.Images {
			rows = append(rows, styled.Line(inner.width, styled.S(card+v.th.Info, "▣ "+label)))
		}
		rows = styled.Indent(rows, (card + v.th.Accent).Render(promptMark), card.Render("  "))
		if card != "" {
			for i, row := range rows {
				rows[i] = styled.Pad(row, v.width, card)
			}
		}
		return append(rows, styled.Indent(inner.more(hidden), "  ", "  ")...)
	}}
}

// unmarked is reasoning as plain text, without the marks that models put on its
// titles, or blank lines.
func unmarked(thought string) string {
	return strings.ReplaceAll(strings.ReplaceAll(thought, "**", ""), "\n\n", "\n")
}

func thoughtBlock(thought string) block {
	return block{len(thought), func(v view) []string {
		inner := v.indented(2)
		rows, hidden := inner.head(unmarked(thought), thoughtRows, v.th.Thinking, styled.Wrap)
		return styled.Indent(append(rows, inner.more(hidden)...), v.th.Dim.Render("∴ "), "  ")
	}}
}

// thinkingBlock is the end of reasoning that is still arriving.
func thinkingBlock(thought string) block {
	return block{draw: func(v view) []string {
		limit := thoughtRows
		if v.expanded {
			limit = v.last
		}
		// The window moves in steps, so that rows seldom wrap anew.
		window := max(2*limit*v.width, 1)
		recent := text.Tail(thought, window+len(thought)%window)
		rows := styled.Wrap(v.width-2, styled.S(v.th.Thinking, unmarked(recent)))
		return styled.Indent(rows[max(len(rows)-limit, 0):], v.th.Dim.Render("∴ "), "  ")
	}}
}

func noticeBlock(n event.Notice) block {
	return block{len(n.Text), func(v view) []string {
		mark, style := v.th.Dim.Render("· "), v.th.Muted
		switch n.Level {
		case event.Warning:
			mark, style = v.th.Warning.Render("! "), v.th.Warning
		case event.Error:
			mark, style = v.th.Error.Render("✗ "), v.th.Error
		}
		return styled.Indent(styled.Wrap(v.width-2, styled.S(style, strings.TrimSpace(n.Text))), mark, "  ")
	}}
}

func compactedBlock(c event.Compacted) block {
	return block{len(c.Summary), func(v view) []string {
		title := "Earlier turns were compacted"
		if c.Before > 0 {
			title = fmt.Sprintf("Compacted the context from %s to %s tokens", text.Tokens(c.Before), text.Tokens(c.After))
		}
		rows := styled.Indent(styled.Wrap(v.width-2, styled.S(v.th.Info, title)), v.th.Info.Render("≡ "), "  ")
		if v.expanded {
			return append(rows, markdown.Render(v.th, c.Summary, v.width)...)
		}
		return append(rows, styled.Indent(v.indented(2).more(lineCount(c.Summary)), "  ", "  ")...)
	}}
}

// TodoList draws the model's list.
func TodoList(th *theme.Theme, todos []tool.Todo, width int) []string {
	var rows []string
	for _, todo := range todos {
		mark, style := th.Dim.Render("○"), th.Muted
		switch todo.Status {
		case tool.InProgress:
			mark, style = th.Accent.Render("●"), th.Text+th.Bold
		case tool.Completed:
			mark, style = th.Success.Render("✓"), th.Dim
		}
		rows = append(rows, styled.Indent(styled.Wrap(width-4, styled.S(style, todo.Content)), "  "+mark+" ", "    ")...)
	}
	return rows
}

func (v view) indented(cells int) view {
	v.width = max(v.width-cells, 1)
	return v
}

// A layout is [styled.Wrap] or [styled.Break].
type layout func(width int, spans ...styled.Span) []string

func lineCount(s string) int {
	if s == "" {
		return 0
	}
	return strings.Count(s, "\n") + 1
}

// maxCellBytes bounds the text that is worth laying out for one cell.
const maxCellBytes = 8

// head returns the first rows of s, or all of them in the expanded view, and the
// number of lines that they do not show in full.
func (v view) head(s string, limit int, style theme.Style, lay layout) (rows []string, hidden int) {
	if v.expanded && s != "" {
		return lay(v.width, styled.S(style, s)), 0
	}
	hidden = lineCount(s)
	for line := range strings.Lines(s) {
		room := limit - len(rows)
		if room <= 0 {
			break
		}
		start := text.Head(line, (room+1)*v.width*maxCellBytes)
		laid := lay(v.width, styled.S(style, strings.TrimRight(start, "\r\n")))
		if len(laid) <= room && start == line {
			hidden--
		}
		rows = append(rows, laid[:min(len(laid), room)]...)
	}
	return rows, hidden
}

// end is [view.head] for the last rows.
func (v view) end(s string, limit int, style theme.Style) (rows []string, hidden int) {
	if v.expanded && s != "" {
		return styled.Break(v.width, styled.S(style, s)), 0
	}
	for hidden = lineCount(s); hidden > 0 && len(rows) < limit; hidden-- {
		cut, room := strings.LastIndexByte(s, '\n'), limit-len(rows)
		line := text.Tail(s[cut+1:], (room+1)*v.width*maxCellBytes)
		laid := styled.Break(v.width, styled.S(style, strings.TrimSuffix(line, "\r")))
		rows, s = slices.Concat(laid[max(len(laid)-room, 0):], rows), s[:max(cut, 0)]
		if len(laid) > room {
			break
		}
	}
	return rows, hidden
}

// more returns the row that stands for hidden lines, if there are any.
func (v view) more(hidden int) []string {
	if hidden == 0 {
		return nil
	}
	note := "… " + text.Count(hidden, "more line")
	if long := note + " · " + v.hint; v.hint != "" && styled.Width(long) <= v.width {
		note = long
	}
	return []string{styled.Line(v.width, styled.S(v.th.Dim, note))}
}
