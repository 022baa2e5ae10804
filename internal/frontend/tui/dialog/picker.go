package dialog

import (
	"fmt"
	"slices"
	"strings"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/complete"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

const pickerRows = 10

// A Picker is a list that typing narrows.
type Picker struct {
	Title string
	// Loading means that [Picker.SetItems] is yet to bring the items.
	Loading bool
	// Other, if set, makes an item of a query that matches nothing.
	Other func(query string) Item

	all    []Item
	labels complete.Set
	query  line
	list   List
}

// NewPicker returns a picker with the query already typed.
func NewPicker(title, query string, items []Item) *Picker {
	p := &Picker{Title: title}
	p.query.Insert(query)
	p.SetItems(items)
	return p
}

// SetItems replaces the items, and keeps the query.
func (p *Picker) SetItems(items []Item) {
	labels := make([]string, len(items))
	for i, item := range items {
		labels[i] = item.Label
	}
	p.all, p.labels, p.Loading = items, complete.NewSet(labels), false
	p.filter()
}

func (p *Picker) filter() {
	query := strings.TrimSpace(p.query.Text())
	if query == "" {
		p.list = List{Items: p.all, Selected: max(slices.IndexFunc(p.all, func(i Item) bool { return i.Current }), 0)}
		return
	}
	p.list = List{}
	listed := make([]bool, len(p.all))
	for _, i := range p.labels.Rank(query, len(p.all)) {
		p.list.Items, listed[i] = append(p.list.Items, p.all[i]), true
	}
	for i, item := range p.all {
		if !listed[i] && strings.Contains(strings.ToLower(item.Detail), strings.ToLower(query)) {
			p.list.Items = append(p.list.Items, item)
		}
	}
	if len(p.list.Items) == 0 && p.Other != nil {
		p.list.Items = []Item{p.Other(query)}
	}
}

// Handle implements [Dialog].
func (p *Picker) Handle(in Input) bool {
	switch {
	case in.cancels():
		return true
	case in.Key == "enter":
		if len(p.list.Items) == 0 {
			return false
		}
		p.list.Items[p.list.Selected].Pick()
		return true
	case in.step() != 0:
		p.list.Move(in.step())
	case in.pages() != 0:
		p.list.Selected = max(min(p.list.Selected+in.pages()*pickerRows, len(p.list.Items)-1), 0)
	default:
		before := p.query.Text()
		if p.query.handle(in); p.query.Text() != before {
			p.filter()
		}
	}
	return false
}

// Panel implements [Dialog]. Its height stays the same while the query changes.
func (p *Picker) Panel(th *theme.Theme, width, maxRows int) Panel {
	height := max(min(pickerRows, len(p.all), maxRows-1), 1)
	query, col := p.query.row(th, width, th.Accent.Render("❯ "), "Type to filter")
	rows := append([]string{query}, p.list.Rows(th, width, height)...)
	place := fmt.Sprintf("%d of %d", p.list.Selected+1, len(p.list.Items))
	if len(p.list.Items) == 0 {
		state := "  Nothing matches"
		if p.Loading {
			state = "  Loading…"
		}
		rows, place = append(rows, styled.Line(width, styled.S(th.Dim, state))), ""
	}
	return Panel{
		Title: p.Title, Tone: th.Accent, Hints: []string{place, "enter picks", "esc closes"},
		Rows: append(rows, make([]string, height+1-len(rows))...), Cursor: &term.Point{Col: col},
	}
}
