package term

import (
	"time"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

const (
	// settleDelay is how long the window must keep its size to be repainted.
	settleDelay = 75 * time.Millisecond
	// answerDelay is how long a terminal gets to answer a question.
	answerDelay = 150 * time.Millisecond
	// slowAnswerDelay is for one that is known to answer, if only over a slow link.
	slowAnswerDelay = 3 * time.Second
	// maxDoubts bounds the wait for the terminal and the system to agree on a width.
	maxDoubts = 10
	// maxPrinted is more lines than any screen holds.
	maxPrinted = 500
)

// printed remembers enough of the finished lines to take them back.
type printed struct {
	widths []int // of the first maxPrinted
	// alone means that the scrollback holds nothing from before this program.
	alone bool
}

func (p *printed) add(lines []string) {
	for _, line := range lines[:min(len(lines), maxPrinted-len(p.widths))] {
		p.widths = append(p.widths, ansi.StringWidth(line))
	}
}

func (p *printed) rows(width int) (n int) {
	for _, cells := range p.widths {
		n += rowsOf(cells, width)
	}
	return n
}

func (t *Terminal) measure() Size {
	w, h, err := xterm.GetSize(int(t.out.Fd()))
	if err != nil || w <= 0 || h <= 0 {
		return Size{Width: 80, Height: 24}
	}
	return Size{Width: w, Height: h}
}

// noteResize holds frames back until the window stops changing.
func (t *Terminal) noteResize() {
	// Some terminals signal without a change, and a stopped process measures afresh.
	if t.cooked == nil || t.Ready() && t.measure() == t.size {
		return
	}
	t.narrowest = min(t.narrowest, t.measure().Width)
	t.settling.start(t, settleDelay)
	t.locating.cancel()
}

// settle takes the window's new size. On the main screen, the next step is to
// ask where the terminal has moved the cursor.
func (t *Terminal) settle() Event {
	t.size = t.measure()
	if t.fullscreen {
		t.alternate, t.widest = painter{}, max(t.widest, t.size.Width)
		t.buf.WriteString(ansi.CursorHomePosition + eraseDown)
		return Resize{}
	}
	t.locate()
	return nil
}

// locate asks where the right end of the cursor's row is.
func (t *Terminal) locate() {
	t.write(ansi.SaveCursor + ansi.CursorForward(9999) + ansi.RequestCursorPositionReport + ansi.RestoreCursor)
	if t.answers {
		t.locating.start(t, slowAnswerDelay)
	} else {
		t.locating.start(t, answerDelay)
	}
}

func (t *Terminal) located(end Point) Event {
	if !t.locating.running() {
		return nil
	}
	t.locating.cancel()
	// During a drag, tmux resizes its pane well before it tells the system.
	if end.Col+1 != t.size.Width && t.doubts < maxDoubts {
		t.doubts++
		t.settling.start(t, settleDelay)
		return nil
	}
	t.doubts = 0
	t.reflow(end.Row)
	return Resize{}
}

// reflow clears what a resize has spoiled, given the row that the cursor is now
// on. Finished lines are printed again if they can be taken back, or if the
// terminal has had to break them. Only the second costs the scrollback, which a
// program can clear but not edit.
func (t *Terminal) reflow(row int) {
	width := t.size.Width
	live := t.inline.rowsAbove(width)
	all := live + t.printed.rows(width)
	narrowed := t.narrowest < t.laidOut.Width || width < t.widest
	changed := narrowed || width != t.laidOut.Width

	switch {
	case changed && all <= row:
		t.inline.cursor.Row = all
		t.inline.erase(&t.buf)
		t.printed.widths, t.reprint = nil, true
	case narrowed || live > row || changed && t.printed.alone:
		t.buf.WriteString(ansi.CursorHomePosition + ansi.EraseEntireScreen + ansi.EraseEntireDisplay)
		t.inline, t.printed, t.reprint = painter{}, printed{alone: true}, true
	default:
		t.inline.erase(&t.buf)
	}
	t.laidOut, t.narrowest, t.widest = t.size, width, 0
}

// A wait is a timer whose end arrives among the events.
type wait struct {
	timer *time.Timer
	until time.Time
}

func (w *wait) start(t *Terminal, d time.Duration) {
	w.cancel()
	w.until = time.Now().Add(d)
	w.timer = time.AfterFunc(d, func() { t.send(expired{w}) })
}

func (w *wait) running() bool { return w.timer != nil }

// over reports whether the wait has run out. An expired event can be left from
// before the wait was cancelled or started again.
func (w *wait) over() bool { return w.running() && !time.Now().Before(w.until) }

func (w *wait) cancel() {
	if w.running() {
		w.timer.Stop()
		w.timer = nil
	}
}
