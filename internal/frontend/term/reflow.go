package term

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// A habit is what a terminal does with a row that the window has become too
// narrow for. No question tells which it has.
type habit int

const (
	cuts   habit = iota // as in xterm
	wraps               // and the cursor stays with its text, as in tmux and most others
	drifts              // as in VS Code: it wraps, but the cursor slips down by the rows gained below it
)

// knownHabit goes by the variables that terminals set. An unknown one is taken to
// cut, since that mistake can leave a row behind, and the other would erase one.
func knownHabit() habit {
	program, name := os.Getenv("TERM_PROGRAM"), os.Getenv("TERM")
	switch {
	case inMultiplexer():
		return wraps
	case program == "vscode":
		return drifts
	case os.Getenv("XTERM_VERSION") != "":
		return cuts
	case program != "", os.Getenv("VTE_VERSION") != "", os.Getenv("KONSOLE_VERSION") != "",
		slices.Contains([]string{"xterm-kitty", "xterm-ghostty", "alacritty", "foot"}, name):
		return wraps
	}
	return cuts
}

// A wrapping is the live rows as they are once a terminal has wrapped them again.
type wrapping struct {
	above []string // the rows above the cursor's own line
	// before and after count the rows of that line on each side of the cursor.
	before, after int
	below         int // counts the rows gained under that line
}

func (p *painter) wrap(size Size) wrapping {
	if len(p.rows) == 0 {
		return wrapping{}
	}
	at, width := p.cursor, size.Width
	last := len(Fold(p.rows[at.Row:at.Row+1], width)) - 1
	before := min(at.Col/width, last) // a cursor past the end stays with the last character
	// A window that gets lower first drops the rows that no longer fit under the cursor.
	under := p.rows[at.Row+1:]
	under = under[:max(min(len(under), size.Height-1-p.row()), 0)]
	return wrapping{Fold(p.rows[:at.Row], width), before, last - before, len(Fold(under, width)) - len(under)}
}

// row returns the row of the screen that the cursor was left on.
func (p *painter) row() int { return p.top + p.cursor.Row }

// wrapped reports whether a resize that has left the cursor on row must have
// wrapped the live rows. Otherwise only a change of height moves the cursor.
func (p *painter) wrapped(size Size, row int) bool {
	grown := size.Height - p.size.Height
	return size.Width < p.size.Width && (row < p.row()+min(grown, 0) || row > p.row()+max(grown, 0))
}

// reflow erases the live rows after a resize that has left the cursor on row.
// The finished lines are the terminal's, and are not touched. It returns the live
// rows that are out of reach, because they have been pushed off the top.
func (p *painter) reflow(out *bytes.Buffer, h habit, size Size, row int) (spilled []string) {
	w := p.wrap(size)
	above, n := w.above, len(w.above)
	switch {
	case h == cuts:
		above, n = p.rows[:p.cursor.Row], p.cursor.Row
	case h == wraps:
		n += w.before
	case row >= p.row():
		// The one row that is under the cursor meanwhile is cut instead, and may be any.
		n += max(w.before+w.after+w.below-(p.size.Width-1)/size.Width, 0)
	}
	spilled = above[:min(max(n-row, 0), len(above))]
	p.cursor.Row = min(n, row)
	p.top, p.size = row-p.cursor.Row, size
	p.erase(out)
	return spilled
}

// unscroll brings back live rows that tmux has pushed into its history, as it does
// even while there are blank rows under them. It reports whether it has tried.
func (t *Terminal) unscroll(row int) bool {
	p := &t.inline
	w := p.wrap(t.size)
	if !inTmux() || row > 0 && row >= len(w.above)+w.before {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = exec.CommandContext(ctx, "tmux", "resize-pane", "-T", "-t", os.Getenv("TMUX_PANE")).Run() // or they stay where they are
	// A cursor that was pushed off too has been put on the first row that was not.
	if sunk := w.after + w.below - p.row() - max(t.size.Height-p.size.Height, 0); row == 0 && sunk > 0 {
		t.write(ansi.CursorUp(sunk))
	}
	return true
}

// Fold breaks lines into rows, as a terminal does.
func Fold(lines []string, width int) []string {
	rows := make([]string, 0, len(lines))
	for _, line := range lines {
		for cells := ansi.StringWidth(line); cells > width; {
			head := ansi.Truncate(line, width, "")
			n := max(ansi.StringWidth(head), 1)
			rows, line, cells = append(rows, head), ansi.TruncateLeft(line, n, ""), cells-n
		}
		rows = append(rows, line)
	}
	return rows
}
