// Package styled lays text out in rows of terminal cells.
//
// A row is a string with escape sequences for its styles, which ends in the
// default style. Spans hold text from anywhere: it is made inert on its way
// into a row.
package styled

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"hx/internal/base/text"
	"hx/internal/frontend/tui/theme"
)

// TabWidth is the distance between tab stops.
const TabWidth = 4

// A Span is a run of text in one style.
type Span struct {
	Style theme.Style
	Text  string
}

// S returns a span.
func S(style theme.Style, text string) Span { return Span{style, text} }

// Cluster returns the first grapheme cluster of s, and the cells that it takes.
func Cluster(s string) (cluster string, cells int) {
	if s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		return s[:1], 1
	}
	return ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
}

// Width returns the cells that a row takes.
func Width(row string) int {
	// Most rows are ASCII, in which there is no need to look for clusters.
	cells, inStyle := 0, false
	for i := range len(row) {
		switch c := row[i]; {
		case inStyle:
			inStyle = c != 'm'
		case c == '\x1b' && strings.HasPrefix(row[i+1:], "["):
			inStyle = true
		case c < ' ' || c > '~':
			return ansi.StringWidth(row)
		default:
			cells++
		}
	}
	return cells
}

// Clip cuts a row to width, and marks the cut with an ellipsis.
func Clip(row string, width int) string { return ansi.Truncate(row, max(width, 0), "…") }

// Pad fills a row to width with spaces in the given style.
func Pad(row string, width int, style theme.Style) string {
	return row + style.Render(strings.Repeat(" ", max(width-Width(row), 0)))
}

// Indent puts first before the first row and rest before the others, in place.
func Indent(rows []string, first, rest string) []string {
	for i, row := range rows {
		if rows[i] = first + row; row == "" {
			rows[i] = strings.TrimRight(first, " ")
		}
		first = rest
	}
	return rows
}

// Line returns spans as one row of at most width cells.
func Line(width int, spans ...Span) string {
	r := flatten(spans)
	r.text = strings.ReplaceAll(r.text, "\n", " ")
	if n := fit(r.text, width); n < len(r.text) && width > 0 {
		n = fit(r.text, width-1)
		return r.paint(0, n) + r.styles[0].style.Render("…")
	} else if n < len(r.text) {
		return ""
	}
	return r.paint(0, len(r.text))
}

// Join returns spans as one line, however wide. The terminal wraps such a line
// itself, so it copies without added breaks.
func Join(spans ...Span) string { return Line(math.MaxInt, spans...) }

// Wrap lays spans out as prose: rows end at newlines and between words.
func Wrap(width int, spans ...Span) []string {
	return flatten(spans).rows(width, func(line string, n int) (end, next int) {
		if space := strings.LastIndexByte(line[:n+1], ' '); space > 0 && !wideAt(line, n) {
			if words := strings.TrimRight(line[:space], " "); words != "" {
				return len(words), len(line) - len(strings.TrimLeft(line[space:], " "))
			}
		}
		return n, n
	})
}

// Break lays spans out as code: rows are filled, and every space is kept.
func Break(width int, spans ...Span) []string {
	return flatten(spans).rows(width, func(_ string, n int) (end, next int) { return n, n })
}

// wideAt reports whether a wide character starts at n. Scripts that use them
// break between any two.
func wideAt(s string, n int) bool {
	_, cells := Cluster(s[n:])
	return cells > 1
}

// fit returns how many bytes of plain text fit in width cells.
func fit(s string, width int) int {
	if len(s) <= width { // no character has more cells than bytes
		return len(s)
	}
	n := 0
	for n < len(s) {
		cluster, cells := Cluster(s[n:])
		if width -= cells; width < 0 {
			break
		}
		n += len(cluster)
	}
	return n
}

// A run is inert text without tabs, and the styles that are yet to be painted.
type run struct {
	text   string
	styles []stretch
}

type stretch struct {
	style theme.Style
	end   int
}

func flatten(spans []Span) *run {
	var b strings.Builder
	r := &run{styles: make([]stretch, 0, len(spans))}
	measured, column := 0, 0
	for _, span := range spans {
		for s := text.Inert(span.Text); s != ""; {
			before, after, tab := strings.Cut(s, "\t")
			b.WriteString(before)
			if s = after; !tab {
				break
			}
			since := b.String()[measured:]
			if i := strings.LastIndexByte(since, '\n'); i >= 0 {
				since, column = since[i+1:], 0
			}
			b.WriteString("    "[(column+Width(since))%TabWidth:])
			measured, column = b.Len(), 0
		}
		if last := len(r.styles) - 1; last >= 0 && r.styles[last].style == span.Style {
			r.styles[last].end = b.Len()
		} else {
			r.styles = append(r.styles, stretch{span.Style, b.Len()})
		}
	}
	r.text = b.String()
	return r
}

// rows cuts the text. Given a line of which only n bytes fit, cut says where its
// row ends and the next begins.
func (r *run) rows(width int, cut func(line string, n int) (end, next int)) []string {
	var rows []string
	at := 0
	for line := range strings.SplitSeq(r.text, "\n") {
		lineEnd := at + len(line)
		for {
			n := fit(line, max(width, 1))
			if n == len(line) {
				rows = append(rows, r.paint(at, at+n))
				break
			}
			end, next := cut(line, n)
			if n == 0 { // a wide character in a single column
				cluster, _ := Cluster(line)
				rows, next = append(rows, "…"), len(cluster)
			} else {
				rows = append(rows, r.paint(at, at+end))
			}
			if at, line = at+next, line[next:]; line == "" {
				break
			}
		}
		at = lineEnd + 1
	}
	return rows
}

// paint styles text[from:to]. Calls must move forward through the text.
func (r *run) paint(from, to int) string {
	var b strings.Builder
	for from < to {
		st := r.styles[0]
		if st.end <= from {
			r.styles = r.styles[1:]
			continue
		}
		end := min(st.end, to)
		b.WriteString(st.style.Render(r.text[from:end]))
		from = end
	}
	return b.String()
}
