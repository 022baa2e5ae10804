package tui

import (
	"cmp"

	"hx/internal/app"
	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/theme"
	"hx/internal/frontend/tui/transcript"
)

// glimpse shows the end of a session that is being resumed until the next frame,
// since a very long one takes a moment to read.
func (u *ui) glimpse(opts app.Options) {
	if !opts.Continue && opts.Resume == "" || !u.term.Ready() {
		return
	}
	// At start-up the user's theme is not known yet, and this one suits any background.
	tail := transcript.New(cmp.Or(u.theme, theme.Builtin("ansi", u.colors)))
	for _, e := range app.Glimpse(opts) {
		tail.Apply(e)
	}
	size := u.term.Size()
	rows := term.Fold(tail.Tail(size.Width, size.Height/2, false), size.Width)
	u.term.Paint(term.Frame{Live: append(rows[max(len(rows)-size.Height/2, 0):], "", "Opening the session…")})
}
