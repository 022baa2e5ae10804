package transcript

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hx/internal/base/text"
	"hx/internal/code/diff"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/syntax"
	"hx/internal/frontend/tui/theme"
)

// Changed words are looked for in lines up to maxMarked bytes long, among the
// first markedLines of a hunk.
const (
	maxMarked   = 1000
	markedLines = 2000
)

// Diff draws the whole of a change, with the words that changed marked.
func Diff(th *theme.Theme, f *diff.File, width int) []string {
	return view{th: th, width: width, expanded: true}.diff(f, 0)
}

// DiffStat counts a change's lines.
func DiffStat(th *theme.Theme, f *diff.File) []styled.Span {
	var spans []styled.Span
	add := func(when bool, style theme.Style, s string) {
		if when {
			spans = append(spans, styled.S("", " "), styled.S(style, s))
		}
	}
	add(f.Created, th.Dim, "new")
	add(f.Deleted, th.Dim, "deleted")
	add(f.Binary, th.Dim, "binary")
	add(f.Added > 0, th.Diff.Added, fmt.Sprint("+", f.Added))
	add(f.Removed > 0, th.Diff.Removed, fmt.Sprint("-", f.Removed))
	add(spans == nil, th.Dim, "no lines changed")
	return spans[1:]
}

// diff draws about limit rows of a change, or all in the expanded view.
func (v view) diff(f *diff.File, limit int) []string {
	if len(f.Hunks) == 0 {
		return nil
	}
	last, hidden := f.Hunks[len(f.Hunks)-1], 0
	for _, hunk := range f.Hunks {
		hidden += len(hunk.Lines)
	}
	p := diffPainter{view: v, language: syntax.Lookup(f.Path), digits: len(strconv.Itoa(max(last.Old, last.New) + len(last.Lines)))}
	if v.expanded {
		limit = math.MaxInt
	}
	var rows []string
	for n, hunk := range f.Hunks {
		if n > 0 {
			rows = append(rows, v.th.Diff.Hunk.Render(strings.Repeat(" ", p.digits-1)+"⋮"))
		}
		p.old, p.new = side{number: hunk.Old}, side{number: hunk.New}
		edges := markWords(hunk.Lines[:min(len(hunk.Lines), markedLines)])
		for i, line := range hunk.Lines {
			room := limit - len(rows)
			if room <= 0 {
				return append(rows, v.more(hidden)...)
			}
			start := line
			if !v.expanded {
				start = text.Head(line, (room+1)*v.width*maxCellBytes)
			}
			drawn := p.line(start, edges[i])
			if len(drawn) > room {
				return slices.Concat(rows, drawn[:room], v.more(hidden))
			}
			rows, hidden = append(rows, drawn...), hidden-1
		}
	}
	return rows
}

// markWords returns the edges of the changed words, by line. A removed line
// is compared with the next few added ones, until one is like it.
func markWords(lines []string) map[int][]int {
	const lookahead = 4
	edges := map[int][]int{}
	run := func(from int, sign string) int {
		for from < len(lines) && strings.HasPrefix(lines[from], sign) {
			from++
		}
		return from
	}
	for i := 0; i < len(lines); {
		added := run(i, "-")
		end := run(added, "+")
		for a, next := i, added; a < added; a++ {
			for b := next; b < min(next+lookahead, end); b++ {
				if old, fresh, alike := compare(lines[a][1:], lines[b][1:]); alike {
					edges[a], edges[b], next = old, fresh, b+1
					break
				}
			}
		}
		i = max(end, i+1)
	}
	return edges
}

type diffPainter struct {
	view
	language *syntax.Language
	digits   int
	old, new side
}

// A side is the place in one version of the file.
type side struct {
	number int
	state  syntax.State
}

func (p *diffPainter) line(line string, edges []int) []string {
	if line == "" {
		line = " "
	}
	look, at := &p.th.Diff, &p.new
	sign, code := line[:1], line[1:]
	var color, ground, word theme.Style
	switch sign {
	case "+":
		color, ground, word = look.Added, look.AddedLine, look.AddedWord
	case "-":
		color, ground, word, at = look.Removed, look.RemovedLine, look.RemovedWord, &p.old
	}
	spans, next := p.language.Line(p.th, at.state, code)
	gutter := fmt.Sprintf("%*d ", p.digits, at.number)
	*at = side{at.number + 1, next}
	switch {
	case sign == " ":
		p.old = side{p.old.number + 1, next}
		if look.AddedLine == "" || p.language == nil {
			spans = []styled.Span{styled.S(look.Context, code)}
		}
	case ground == "": // so the text's colour has to tell the sides apart
		spans = []styled.Span{styled.S(color, code)}
	}
	spans = mark(spans, edges, word)
	for i := range spans {
		spans[i].Style = ground + spans[i].Style
	}

	rows := styled.Break(p.width-len(gutter)-2, spans...)
	first := (ground + p.th.Diff.Hunk).Render(gutter) + (ground + color).Render(text.Inert(sign)+" ")
	for i, row := range rows {
		if rows[i] = first + row; ground != "" {
			rows[i] = styled.Pad(rows[i], p.width, ground)
		}
		first = ground.Render(strings.Repeat(" ", len(gutter)+2))
	}
	return rows
}

// compare returns the offsets at which each line starts and stops differing from
// the other, in turn. In lines that are not alike, marks would only be noise.
func compare(a, b string) (inA, inB []int, alike bool) {
	if len(a) > maxMarked || len(b) > maxMarked {
		return nil, nil, false
	}
	ink := func(s string) int { return len(s) - strings.Count(s, " ") - strings.Count(s, "\t") }
	wordsA, wordsB, same := words(a), words(b), ink(a)
	for _, c := range diff.Lines(wordsA, wordsB) {
		same -= ink(strings.Join(wordsA[c.Start:c.End], ""))
		inA, inB = extend(inA, a, wordsA, c.Start, c.End), extend(inB, b, wordsB, c.ReplStart, c.ReplEnd)
	}
	return inA, inB, 2*same >= max(ink(a), ink(b))
}

// extend adds the edges of words[start:end], bridging any space since the last.
func extend(edges []int, line string, words []string, start, end int) []int {
	from, to := len(strings.Join(words[:start], "")), len(strings.Join(words[:end], ""))
	switch n := len(edges); {
	case from == to:
	case n > 0 && strings.TrimSpace(line[edges[n-1]:from]) == "":
		edges[n-1] = to
	default:
		edges = append(edges, from, to)
	}
	return edges
}

// words cuts s into names, and single characters between them.
func words(s string) (parts []string) {
	for s != "" {
		n := 0
		for n < len(s) {
			cluster, cells := styled.Cluster(s[n:])
			r := []rune(cluster)[0]
			inName := cells == 1 && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r))
			if inName || n == 0 {
				n += len(cluster)
			}
			if !inName {
				break
			}
		}
		parts, s = append(parts, s[:n]), s[n:]
	}
	return parts
}

// mark lays a style over the text between each pair of edges.
func mark(spans []styled.Span, edges []int, style theme.Style) []styled.Span {
	if edges == nil {
		return spans
	}
	var marked []styled.Span
	at, over := 0, [2]theme.Style{"", style}
	for _, span := range spans {
		for len(edges) > 0 && edges[0] < at+len(span.Text) {
			n := edges[0] - at
			marked = append(marked, styled.S(span.Style+over[0], span.Text[:n]))
			span.Text, at, edges, over = span.Text[n:], edges[0], edges[1:], [2]theme.Style{over[1], over[0]}
		}
		marked, at = append(marked, styled.S(span.Style+over[0], span.Text)), at+len(span.Text)
	}
	return marked
}
