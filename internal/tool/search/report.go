package search

import (
	"fmt"
	"strings"

	"hx/internal/tool"
)

// noteRoom is left free for the notes under a result.
const noteRoom = 800

// A Report is as many lines of a result as fit in the cap, so that the gate
// has no need to cut out the middle.
type Report struct {
	out          strings.Builder
	chars, lines int // still free
}

// NewReport returns an empty report.
func NewReport(bound tool.Cap) *Report {
	return &Report{chars: max(bound.Chars-noteRoom, 200), lines: max(bound.Lines-3, 1)}
}

// Add adds a line, unless it or an earlier one did not fit. The first always does.
func (r *Report) Add(line string) bool {
	r.chars, r.lines = r.chars-len(line)-1, r.lines-1
	if r.out.Len() > 0 && r.full() {
		return false
	}
	r.out.WriteString(line)
	r.out.WriteByte('\n')
	return true
}

func (r *Report) full() bool { return r.chars < 0 || r.lines < 0 }

// Result ends the report with a note, if any, and with what l left out.
func (r *Report) Result(l *Listing, summary, note string) tool.Result {
	body := r.out.String()
	if note != "" {
		body += note + "\n"
	}
	return tool.Result{Text: strings.TrimSuffix(body+l.omissions(), "\n"), Detail: tool.Detail{Summary: summary}}
}

// Excerpt returns a line, or of a long one the part around offset, as valid text.
func Excerpt(line []byte, offset int) string { return excerpt(line, offset, 0) }

// excerpt is [Excerpt] for a piece that starts at byte base of its line.
func excerpt(line []byte, offset, base int) string {
	const width = 400
	from := max(min(offset-width/2, len(line)-width), 0)
	to := min(from+width, len(line))
	if to-from == len(line) && base == 0 {
		return strings.ToValidUTF8(string(line), "\ufffd")
	}
	return fmt.Sprintf("%s [line cut: bytes %d-%d]", strings.ToValidUTF8(string(line[from:to]), ""), base+from+1, base+to)
}
