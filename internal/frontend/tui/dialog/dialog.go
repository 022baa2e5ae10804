// Package dialog holds what takes the editor's place for a moment: a question, a
// list to pick from, a line to fill in. Dialogs do no I/O; they call back.
package dialog

import (
	"slices"
	"strings"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/editor"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// A Dialog takes keys until it is done.
type Dialog interface {
	Handle(Input) (done bool)
	// Panel lays the dialog out in at most maxRows rows, which is at least 1.
	Panel(th *theme.Theme, width, maxRows int) Panel
}

// Input is a key, or a paste, which has only Text.
type Input struct {
	Key, Text string
	// Edit is what the key does in an editor.
	Edit editor.Action
}

func (in Input) cancels() bool { return in.Key == "esc" || in.Key == "ctrl+c" }

// step returns how far the key moves in a list.
func (in Input) step() int {
	switch in.Key {
	case "up", "ctrl+p", "shift+tab":
		return -1
	case "down", "ctrl+n", "tab":
		return 1
	}
	return 0
}

// pages returns how many pages the key turns.
func (in Input) pages() int {
	switch in.Key {
	case "pgup":
		return -1
	case "pgdown":
		return 1
	}
	return 0
}

// A Block is content that can be laid out at any width.
type Block = func(th *theme.Theme, width int) []string

// Text returns a block of quiet prose.
func Text(s string) Block {
	return func(th *theme.Theme, width int) []string { return styled.Wrap(width, styled.S(th.Muted, s)) }
}

// A Panel is rows between two rules. It has no sides, which would be copied
// along with its text.
type Panel struct {
	// Title is set in the upper rule, and as many Hints as fit in the lower.
	Title string
	Hints []string
	// Tone colours the rules and the title.
	Tone   theme.Style
	Rows   []string
	Cursor *term.Point // within Rows
}

// Draw returns the panel with its rules.
func (p Panel) Draw(th *theme.Theme, width int) []string {
	rule := func(label styled.Span) string {
		if label.Text == "" {
			return p.Tone.Render(strings.Repeat("─", width))
		}
		start := p.Tone.Render("─") + " " + styled.Line(width-4, label) + " "
		return start + p.Tone.Render(strings.Repeat("─", max(width-styled.Width(start), 0)))
	}
	rows := append([]string{rule(styled.S(p.Tone+th.Bold, p.Title))}, p.Rows...)
	return append(rows, rule(styled.S(th.Dim, Hints(width-4, p.Hints...))))
}

// padded puts a blank row inside each rule, if there is room.
func (p Panel) padded(maxRows int) Panel {
	if len(p.Rows)+2 <= maxRows {
		if p.Rows = slices.Concat([]string{""}, p.Rows, []string{""}); p.Cursor != nil {
			p.Cursor.Row++
		}
	}
	return p
}

// Hints joins the first hint and as many more as fit, leaving out empty ones.
func Hints(width int, hints ...string) (line string) {
	for _, hint := range hints {
		if line == "" {
			line = hint
		} else if longer := line + " · " + hint; hint != "" && styled.Width(longer) <= width {
			line = longer
		}
	}
	return line
}

// window moves the top of a list as little as it takes to keep at in sight.
func window(top, at, rows, total int) int { return max(min(top, at, total-rows), at-rows+1, 0) }

// A line is a field of one row.
type line struct{ editor.Editor }

func (l *line) handle(in Input) {
	switch {
	case in.Edit != 0:
		l.Do(in.Edit)
	case in.Key != "":
		l.Insert(in.Text)
	default:
		l.Insert(strings.Join(strings.Fields(in.Text), " "))
	}
}

// row returns the field after a mark of two cells, and the caret's column.
func (l *line) row(th *theme.Theme, width int, mark, placeholder string) (row string, col int) {
	if l.Empty() {
		return mark + styled.Line(width-2, styled.S(th.Dim, placeholder)), 2
	}
	v := l.View(th, width-2, 1)
	return mark + v.Rows[0], 2 + v.X
}
