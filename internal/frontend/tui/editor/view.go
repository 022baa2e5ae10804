package editor

import (
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// A View is the part of the text that is on the screen.
type View struct {
	Rows []string
	// X and Y are the caret's cell within Rows.
	X, Y int
	// Above and Below say that there is more text out of sight.
	Above, Below bool
}

// View lays the text out in at most maxRows rows around the caret. There is
// always one. Its cost depends on the lines in sight, not on the whole text.
func (e *Editor) View(th *theme.Theme, width, maxRows int) View {
	e.width, maxRows = width, max(maxRows, 1)
	rows, y := e.rowsAround(maxRows - 1)
	first, _ := slices.BinarySearchFunc(rows, e.top, func(r row, top int) int { return r.from - top })
	first = max(min(first, y, len(rows)-maxRows), y-maxRows+1, 0)
	rows, y = rows[first:min(first+maxRows, len(rows))], y-first
	e.top = rows[0].from

	v := View{X: e.column(rows[y]), Y: y, Above: e.top > 0, Below: rows[len(rows)-1].to < len(e.buf)}
	for _, r := range rows {
		v.Rows = append(v.Rows, e.paint(th, r))
	}
	return v
}

// A glyph is what the caret steps over: a grapheme cluster or a folded paste.
type glyph struct {
	shown       string
	size, cells int // bytes in the buffer, and cells on the screen
	folded      bool
}

// columns is the room for text. The last column is kept for the caret.
func (e *Editor) columns() int {
	if e.width == 0 { // no view yet
		return 79
	}
	return max(e.width-1, 1)
}

func (e *Editor) glyphAt(at int) glyph {
	s := e.buf[at:]
	if f, n := e.foldAt(s); n > 0 {
		return e.fitted(glyph{f.label, n, len(f.label), true})
	}
	cluster, cells := styled.Cluster(s)
	if i := strings.Index(cluster, foldOpen); i > 0 {
		cluster = cluster[:i]
	}
	g := glyph{shown: cluster, size: len(cluster), cells: cells}
	if cluster == "\t" {
		g.shown, g.cells = strings.Repeat(" ", styled.TabWidth), styled.TabWidth
	} else if len(cluster) > 1 || cluster[0] < ' ' || cluster[0] > '~' {
		g.shown = text.Inert(cluster)
		g.cells = styled.Width(g.shown)
	}
	return e.fitted(g)
}

func (e *Editor) fitted(g glyph) glyph {
	if g.cells > e.columns() {
		g.shown = styled.Clip(g.shown, e.columns())
		g.cells = styled.Width(g.shown)
	}
	return g
}

// A row is the part buf[from:to] of a line.
type row struct{ from, to int }

// wrap cuts the line that starts at an offset into rows, between words.
func (e *Editor) wrap(from int) []row {
	var rows []row
	end := e.lineEnd(from)
	cells, afterSpace := 0, from
	for at := from; at < end; {
		g := e.glyphAt(at)
		if cells += g.cells; cells > e.columns() {
			if afterSpace > from && (g.cells == 1 || g.folded) {
				at = afterSpace
			}
			rows, from, cells = append(rows, row{from, at}), at, 0
			continue
		}
		if at += g.size; g.shown == " " {
			afterSpace = at
		}
	}
	return append(rows, row{from, end})
}

// rowsAround returns the caret's row with at least n on each side, where the
// text has them, and its index.
func (e *Editor) rowsAround(n int) (rows []row, y int) {
	rows = e.wrap(e.lineStart(e.caret))
	for y+1 < len(rows) && rows[y+1].from <= e.caret {
		y++
	}
	for y < n && rows[0].from > 0 {
		above := e.wrap(e.lineStart(rows[0].from - 1))
		rows, y = append(above, rows...), y+len(above)
	}
	for len(rows)-1-y < n && rows[len(rows)-1].to < len(e.buf) {
		rows = append(rows, e.wrap(rows[len(rows)-1].to+1)...)
	}
	return rows, y
}

// column returns the caret's cell in its row.
func (e *Editor) column(r row) int {
	x := 0
	for at := r.from; at < e.caret; {
		g := e.glyphAt(at)
		at, x = at+g.size, x+g.cells
	}
	return x
}

func (e *Editor) paint(th *theme.Theme, r row) string {
	var b, plain strings.Builder
	for at := r.from; at < r.to; {
		g := e.glyphAt(at)
		if at += g.size; g.folded {
			b.WriteString(th.Text.Render(plain.String()) + th.Info.Render(g.shown))
			plain.Reset()
		} else {
			plain.WriteString(g.shown)
		}
	}
	return b.String() + th.Text.Render(plain.String())
}

// vertical moves the caret a row up or down, and past the text into the history.
func (e *Editor) vertical(step int) {
	rows, y := e.rowsAround(1)
	if y+step < 0 || y+step == len(rows) {
		e.recall(step)
		rows, y = e.rowsAround(0)
		e.goal = e.column(rows[y])
		return
	}
	if e.last != Up && e.last != Down {
		e.goal = e.column(rows[y])
	}
	r := rows[y+step]
	// The end of a wrapped row is the start of the next.
	wrapped := r.to < e.lineEnd(r.to)
	e.caret = r.from
	for x := 0; e.caret < r.to; {
		g := e.glyphAt(e.caret)
		if x += g.cells; x > e.goal || wrapped && e.caret+g.size == r.to {
			break
		}
		e.caret += g.size
	}
}
