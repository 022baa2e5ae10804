package markdown

import (
	"strings"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/syntax"
	"hx/internal/frontend/tui/theme"
)

// A Block is a part of a document that can be drawn by itself, at any width: a
// paragraph, a heading, a table or one line of code.
type Block struct {
	// Apart puts a blank row first.
	Apart bool

	kind   kind
	margin []container
	text   string
	table  *table

	language *syntax.Language
	state    syntax.State
}

type kind uint8

const (
	prose kind = iota
	title1
	title2
	title3
	rule
	fenceTop
	fenceBottom
	code
	grid
)

// plain is the theme for measuring.
var plain theme.Theme

// maxRule keeps rules from dominating a wide window.
const maxRule = 80

// Size returns about how many bytes of text the block holds.
func (b Block) Size() int {
	if b.table != nil {
		return b.table.size
	}
	return len(b.text)
}

// Rows draws the block. If last is positive, only that many final rows are
// needed, and earlier ones may be left out.
//
// A line of code has no margin and is never broken, so that it copies as it was
// written. It alone can be wider than width.
func (b Block) Rows(th *theme.Theme, width, last int) []string {
	first, rest, gap := b.margins(th, width)
	width -= styled.Width(first)
	base := th.Text
	for _, c := range b.margin {
		if c.marker == ">" {
			base = th.Markdown.Quote
		}
	}
	var rows []string
	switch b.kind {
	case prose:
		rows = styled.Wrap(width, inline(th, base, b.text)...)
	case title1:
		rows = styled.Wrap(width, inline(th, th.Markdown.Heading+th.Underline, b.text)...)
	case title2:
		rows = styled.Wrap(width, inline(th, th.Markdown.Heading, b.text)...)
	case title3:
		rows = styled.Wrap(width, inline(th, base+th.Bold, b.text)...)
	case rule:
		rows = []string{fill("", min(width, maxRule), th.Markdown.Rule)}
	case fenceTop:
		label := th.Markdown.Fence.Render("╭")
		if b.text != "" {
			label = styled.Line(width, styled.S(th.Markdown.Fence, "╭─ "), styled.S(th.Dim, b.text+" "))
		}
		rows = []string{fill(label, min(width, maxRule), th.Markdown.Fence)}
	case fenceBottom:
		rows = []string{fill(th.Markdown.Fence.Render("╰"), min(width, maxRule), th.Markdown.Fence)}
	case code:
		spans, _ := b.language.Line(th, b.state, b.text)
		rows = []string{styled.Join(spans...)}
	case grid:
		rows = b.table.draw(th, width, last)
	}
	if rows = styled.Indent(rows, first, rest); b.Apart {
		return append([]string{gap}, rows...)
	}
	return rows
}

func fill(row string, width int, style theme.Style) string {
	return row + style.Render(strings.Repeat("─", max(width-styled.Width(row), 0)))
}

// margins returns what stands before the block's first row, before its others,
// and in the blank row above it.
func (b Block) margins(th *theme.Theme, width int) (first, rest, gap string) {
	taken := 0
	for _, c := range b.margin {
		cells := styled.Width(c.marker) + 1
		if taken += cells; taken > width*2/3 {
			break
		}
		mark, blank := th.Markdown.Bullet.Render(c.marker)+" ", strings.Repeat(" ", cells)
		if c.marker == ">" {
			mark = th.Markdown.QuoteBar.Render("│") + " "
			blank = mark
		}
		if c.used {
			mark, gap = blank, gap+blank
		}
		first, rest = first+mark, rest+blank
	}
	return first, rest, strings.TrimRight(gap, " ")
}
