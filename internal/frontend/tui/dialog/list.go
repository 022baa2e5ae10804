package dialog

import (
	"strings"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// An Item is one row of a [List].
type Item struct {
	Label, Detail string
	// Current marks what is in use now.
	Current bool
	Pick    func()
}

// A List is items, one of which is selected.
type List struct {
	Items    []Item
	Selected int

	top int
}

// Move moves the selection, round the ends.
func (l *List) Move(step int) {
	if n := len(l.Items); n > 0 {
		l.Selected = ((l.Selected+step)%n + n) % n
	}
}

// Rows returns at most maxRows items, around the selected one.
func (l *List) Rows(th *theme.Theme, width, maxRows int) []string {
	l.top = window(l.top, l.Selected, maxRows, len(l.Items))
	shown := l.Items[l.top:min(l.top+maxRows, len(l.Items))]
	labels, details := 0, 0
	for _, item := range shown {
		labels = max(labels, styled.Width(styled.Line(width, styled.S("", item.Label))))
		details = max(details, styled.Width(item.Detail))
	}
	// Details give way to labels, but not to one very long label.
	labels = min(labels, max(width-6-details, width*7/10))

	rows := make([]string, len(shown))
	for i, item := range shown {
		mark, label, detail, fill := styled.S("", "  "), th.Text, th.Dim, theme.Style("")
		if item.Current {
			mark = styled.S(th.Success, "✓ ")
		}
		if l.top+i == l.Selected {
			fill = th.Selected
			mark, label, detail = styled.S(fill+th.Accent, "› "), fill+th.Text+th.Bold, fill+th.Muted
		}
		name := styled.Line(labels, styled.S("", item.Label))
		if details == 0 {
			name = item.Label
		} else if item.Detail != "" {
			name += strings.Repeat(" ", labels-styled.Width(name)+2)
		}
		if rows[i] = styled.Line(width, mark, styled.S(label, name), styled.S(detail, item.Detail)); fill != "" {
			rows[i] = styled.Pad(rows[i], width, fill)
		}
	}
	return rows
}
