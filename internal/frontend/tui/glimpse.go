package tui

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"

	"hx/internal/app"
	"hx/internal/frontend/tui/theme"
	"hx/internal/frontend/tui/transcript"
)

// glimpse shows the end of the session that is being resumed, since a very long
// one takes a moment to read. It returns the function that takes it away again.
func glimpse(out *os.File, opts app.Options) (erase func()) {
	if !opts.Continue && opts.Resume == "" {
		return func() {}
	}
	var rows []string
	if width, height, err := xterm.GetSize(int(out.Fd())); err == nil && width > 0 {
		// The user's theme is not known yet, and this one suits any background.
		tail := transcript.New(theme.Builtin("ansi", colorprofile.Env(os.Environ())))
		for _, e := range app.Glimpse(opts) {
			tail.Apply(e)
		}
		rows = fold(tail.Tail(width, height/2, false), width)
		rows = rows[max(len(rows)-height/2, 0):]
	}
	fmt.Fprint(out, strings.Join(append(rows, opening), "\n"), "\r")
	return func() { fmt.Fprint(out, strings.Repeat(ansi.CursorUp(1), len(rows)), ansi.EraseScreenBelow) }
}
