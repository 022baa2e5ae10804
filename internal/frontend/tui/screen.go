package tui

import (
	"slices"
	"time"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/keys"
	"hx/internal/frontend/tui/styled"
)

const (
	// maxBacklog bounds the lines that are printed at once, as for a resumed
	// session. The expanded view still reaches them all.
	maxBacklog = 10_000
	wheelRows  = 3
)

// A screen is where the transcript is shown: in the scrollback, or on the
// alternate screen, where hx does the scrolling.
type screen struct {
	fullscreen, mouse bool
	// expanded shows tool output whole. It borrows the alternate screen, since
	// lines in the scrollback cannot change.
	expanded bool
	// themed means that the terminal's colour is known, so that lines may become final.
	themed bool
	// backlog means that lines have gathered unprinted: the transcript was replaced,
	// or is on the alternate screen.
	backlog bool
	// held is finished lines that the main screen has not been given.
	held  []string
	spill spill

	tail   []string // the newest finished rows, for the alternate screen
	tailAt int      // how many blocks were finished then
	page   int      // the rows that the transcript had in the last frame

	// While the user has scrolled back, the view is of a copy, which a stream
	// cannot move. back counts the rows below the view.
	frozen []string
	whole  bool // frozen starts at the first row
	back   int
}

func (s *screen) alternate() bool { return s.fullscreen || s.expanded }

func (s *screen) follow() { s.frozen, s.back = nil, 0 }

// forget drops the rows that were laid out for another width, theme or content.
func (s *screen) forget() { s.tail, s.frozen = nil, nil }

// paint shows the present state. Its cost does not depend on the history.
func (u *ui) paint() {
	s := &u.screen
	if u.term.SetScreen(s.alternate(), s.mouse); !u.term.Ready() {
		return
	}
	size := u.term.Size()
	if u.animated() {
		u.transcript.Frame = int(time.Since(u.task.started) / spinStep)
	}
	if s.themed && !s.alternate() {
		u.drain(size.Width)
	}
	var f term.Frame
	if !u.done {
		f.Live, f.Cursor = u.footer(size)
	}
	room := max(size.Height-len(f.Live), 0)

	var above []string
	switch {
	case s.alternate():
		s.page, s.backlog = room, true
		u.transcript.Trim()
		above = u.view(size.Width, room)
		above = append(above, make([]string, room-len(above))...)
	case !s.themed:
		above = u.view(size.Width, room)
	default:
		f.Finished, s.held = s.spill.finish(s.held), nil
		above = s.spill.skip(u.transcript.Live(size.Width, room+len(s.spill), false))
		above = term.Fold(above, size.Width)
		above = above[max(len(above)-room, 0):]
	}
	if f.Live = slices.Concat(above, f.Live); f.Cursor != nil {
		f.Cursor.Row += len(above)
	}
	u.term.Paint(f)
}

// drain adds the newly finished lines to those that are held.
func (u *ui) drain(width int) {
	s := &u.screen
	if !s.backlog {
		s.held = append(s.held, u.transcript.Drain(width)...)
		return
	}
	s.held, s.backlog = append(s.held, u.transcript.DrainLast(width, maxBacklog)...), false
	if len(s.held) >= maxBacklog {
		s.held = s.held[len(s.held)-maxBacklog:]
		s.held[0] = styled.Line(width, styled.S(u.theme.Dim, "… "+u.keys.Hint(keys.Expand, "shows the earlier lines")))
	}
}
