package dialog

import (
	"strings"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// A Field asks for one line, under a body that may change while it is open.
type Field struct {
	Title string
	Body  Block
	// Placeholder is shown while the line is empty. Without one there is no line,
	// and the dialog only waits.
	Placeholder string
	// Secret hides what is typed.
	Secret bool
	// Submit gets a line that is not empty, and reports whether that ends the dialog.
	Submit func(string) (done bool)
	// Cancel, if set, is called for esc.
	Cancel func()

	line line
}

// Handle implements [Dialog].
func (f *Field) Handle(in Input) bool {
	switch {
	case in.cancels():
		if f.Cancel != nil {
			f.Cancel()
		}
		return true
	case f.Placeholder == "":
	case in.Key == "enter":
		s := strings.TrimSpace(f.line.Take())
		return s != "" && f.Submit(s)
	default:
		f.line.handle(in)
	}
	return false
}

// Panel implements [Dialog].
func (f *Field) Panel(th *theme.Theme, width, maxRows int) Panel {
	p := Panel{Title: f.Title, Tone: th.Accent, Hints: []string{"esc cancels"}}
	if f.Body != nil {
		body := f.Body(th, width-2)
		p.Rows = styled.Indent(body[:min(len(body), max(maxRows-2, 0))], "  ", "  ")
	}
	if f.Placeholder == "" {
		return p.padded(maxRows)
	}
	if len(p.Rows) > 0 {
		p.Rows = append(p.Rows, "")
	}
	mark := th.Accent.Render("❯ ")
	row, col := f.line.row(th, width, mark, f.Placeholder)
	if f.Secret && !f.line.Empty() {
		n := max(min(len(f.line.Text()), width-3), 0)
		row, col = mark+strings.Repeat("•", n), 2+n
	}
	p.Hints = []string{"enter submits", "esc cancels"}
	p.Rows, p.Cursor = append(p.Rows, row), &term.Point{Row: len(p.Rows), Col: col}
	return p.padded(maxRows)
}
