package tui

import (
	"math"
	"slices"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/keys"
)

// view returns at most room rows of the transcript, finished and live.
func (u *ui) view(width, room int) []string {
	s := &u.screen
	if s.back > 0 {
		u.freeze(s.back + room)
		s.back = min(s.back, max(len(s.frozen)-room, 0))
		end := len(s.frozen) - s.back
		return s.frozen[max(end-room, 0):end:end]
	}
	if at := u.transcript.Finished(); s.tail == nil || at != s.tailAt {
		s.tail, s.tailAt = term.Fold(u.transcript.Tail(width, u.term.Size().Height, s.expanded), width), at
	}
	rows := slices.Concat(s.tail, term.Fold(u.transcript.Live(width, room, s.expanded), width))
	return rows[max(len(rows)-room, 0):]
}

// freeze copies at least n rows from the end, if there are as many.
func (u *ui) freeze(n int) {
	s, width := &u.screen, u.term.Size().Width
	if s.frozen != nil && (s.whole || len(s.frozen) >= n) {
		return
	}
	n = 2*n + 500
	finished := u.transcript.Tail(width, n, s.expanded)
	s.whole = len(finished) < n
	s.frozen = term.Fold(slices.Concat(finished, u.transcript.Live(width, n, s.expanded)), width)
}

func (u *ui) expand() {
	u.screen.expanded = !u.screen.expanded
	u.screen.follow()
	u.screen.forget()
}

// scroll moves the view back by so many rows, or forward if they are negative.
func (u *ui) scroll(rows int) {
	s := &u.screen
	if !s.alternate() {
		return
	}
	if s.back += rows; s.back <= 0 {
		s.follow()
	}
}

func (u *ui) navigate(action keys.Action) {
	const far = math.MaxInt32 / 8
	s := &u.screen
	if !s.alternate() {
		u.flash = "Scroll with the terminal, or try /fullscreen"
		return
	}
	switch action {
	case keys.PageUp:
		u.scroll(max(s.page-1, 1))
	case keys.PageDown:
		u.scroll(-max(s.page-1, 1))
	case keys.Top:
		u.scroll(far)
	case keys.Bottom:
		s.follow()
	case keys.PreviousPrompt:
		u.freeze(far)
		u.seekPrompt(-1)
	case keys.NextPrompt:
		u.seekPrompt(1)
	}
}

// seekPrompt brings the nearest prompt in one direction to the top of the view.
func (u *ui) seekPrompt(step int) {
	s := &u.screen
	top := len(s.frozen) - s.back - s.page
	for at := top + step; at >= 0 && at < len(s.frozen); at += step {
		if u.transcript.IsPrompt(s.frozen[at]) {
			u.scroll(top - at)
			return
		}
	}
	if step > 0 || s.back == 0 {
		s.follow()
	}
}
