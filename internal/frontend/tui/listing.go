package tui

import (
	"fmt"
	"strings"

	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

func (u *ui) show(l listing) { u.print(l.rows) }

// A listing is names with their descriptions, under a title.
type listing struct {
	title   string
	entries []entry
	// empty stands in when there are no entries.
	empty string
}

type entry struct{ name, about, problem string }

func (l *listing) add(name, about string) {
	l.entries = append(l.entries, entry{name: name, about: about})
}

// flag adds a warning to the last entry.
func (l *listing) flag(problem string) { l.entries[len(l.entries)-1].problem = problem }

// rows sets the descriptions in a column, or under a name that reaches into it.
func (l listing) rows(th *theme.Theme, width int) (rows []string) {
	if l.title != "" {
		rows = styled.Wrap(width, styled.S(th.Bold, l.title))
	}
	if len(l.entries) == 0 && l.empty != "" {
		return append(rows, styled.Indent(dialog.Text(l.empty)(th, width-2), "  ", "  ")...)
	}
	column := 4
	for _, e := range l.entries {
		if end := styled.Width(e.name) + 4; end <= width*2/5 {
			column = max(column, end)
		}
	}
	for _, e := range l.entries {
		rows = append(rows, styled.Indent(styled.Wrap(width-2, styled.S(th.Info, e.name)), "  ", "  ")...)
		var about []string
		for _, span := range []styled.Span{styled.S(th.Muted, e.about), styled.S(th.Warning, e.problem)} {
			if span.Text != "" {
				about = append(about, styled.Wrap(width-column, span)...)
			}
		}
		first := strings.Repeat(" ", column)
		rest := first
		if last := len(rows) - 1; len(about) > 0 && styled.Width(rows[last])+2 <= column {
			first, rows = styled.Pad(rows[last], column, ""), rows[:last]
		}
		rows = append(rows, styled.Indent(about, first, rest)...)
	}
	return rows
}

// addAll lists values, if there are any, one to a line.
func addAll[T any](list *listing, name string, values []T) {
	var lines []string
	for _, value := range values {
		lines = append(lines, fmt.Sprint(value))
	}
	if len(lines) > 0 {
		list.add(name, strings.Join(lines, "\n"))
	}
}
