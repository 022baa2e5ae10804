// Package report draws the answers to /context, /cost and /diff.
package report

import (
	"fmt"
	"math"
	"strings"

	"hx/internal/agent"
	"hx/internal/base/text"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// The picture of the window is a grid of this many squares.
const (
	gridColumns = 20
	gridRows    = 10
	gridWidth   = 2*gridColumns - 1
)

// A region is one kind of content in the picture.
type region struct {
	name, glyph string
	style       theme.Style
	tokens      int
}

// Context draws what fills the model's window.
func Context(th *theme.Theme, b agent.Breakdown, width int) []string {
	window := max(b.Window, b.Used, 1)
	regions := regionsOf(th, b, window)
	grid := drawGrid(regions, window)

	var legend []string
	for _, r := range regions {
		label := fmt.Sprintf(" %-15s", r.name)
		size := fmt.Sprintf("%7s", text.Tokens(r.tokens))
		share := fmt.Sprintf("%6.1f%%", 100*float64(r.tokens)/float64(window))
		legend = append(legend, styled.Line(width, styled.S(r.style, r.glyph), styled.S(th.Text, label), styled.S(th.Muted, size), styled.S(th.Dim, share)))
	}

	about := fmt.Sprintf("  %s of %s tokens (%d%%)", text.Tokens(b.Used), text.Tokens(b.Window), 100*b.Used/max(b.Window, 1))
	rows := append(heading(th, "Context", about, width), "")
	switch {
	case width >= gridWidth+4+styled.Width(legend[0]):
		for i, line := range legend[:min(len(legend), gridRows)] {
			grid[i] += "    " + line
		}
		rows = append(rows, grid...)
	case width >= gridWidth:
		rows = append(append(append(rows, grid...), ""), legend...)
	default:
		rows = append(rows, legend...)
	}
	note := fmt.Sprintf("Compaction starts at %s tokens. The parts are estimates.", text.Tokens(b.CompactAt))
	return append(append(rows, ""), styled.Wrap(width, styled.S(th.Dim, note))...)
}

func heading(th *theme.Theme, title, about string, width int) []string {
	return styled.Wrap(width, styled.S(th.Bold, title), styled.S(th.Muted, about))
}

func regionsOf(th *theme.Theme, b agent.Breakdown, window int) []region {
	// Shapes differ as well as colours, for terminals and readers without colour.
	looks := []region{
		{glyph: "■", style: th.Accent}, {glyph: "◆", style: th.Info}, {glyph: "●", style: th.Success},
		{glyph: "▲", style: th.Warning}, {glyph: "▼", style: th.Syntax.Type}, {glyph: "★", style: th.Shell},
		{glyph: "◈", style: th.Error},
	}
	var regions []region
	for i, part := range b.Parts {
		r := looks[i%len(looks)]
		r.name, r.tokens = part.Name, part.Tokens
		regions = append(regions, r)
	}
	limit := min(max(b.CompactAt, b.Used), window)
	return append(regions,
		region{"Free", "□", th.Dim, limit - b.Used},
		region{"For compaction", "·", th.Dim, window - limit})
}

// drawGrid gives each region its share of the squares, and at least one to any
// that holds something.
func drawGrid(regions []region, window int) []string {
	const squares = gridColumns * gridRows
	var cells []string
	tokens := 0
	for i, r := range regions {
		tokens += r.tokens
		end := int(math.Round(float64(tokens) * squares / float64(window)))
		if i == len(regions)-1 {
			end = squares
		}
		for end = max(end, len(cells)+min(r.tokens, 1)); len(cells) < end; {
			cells = append(cells, r.style.Render(r.glyph))
		}
	}
	rows := make([]string, gridRows)
	for y := range rows {
		rows[y] = strings.Join(cells[y*gridColumns:(y+1)*gridColumns], " ")
	}
	return rows
}
