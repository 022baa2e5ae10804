package term

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// contents returns the scrollback and the screen as plain text.
func contents(e *vt.Emulator) string {
	var lines []string
	for _, line := range e.Scrollback().Lines() {
		lines = append(lines, line.String())
	}
	return tidy(append(lines, strings.Split(e.String(), "\n")...))
}

func tidy(lines []string) string {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return strings.TrimRight(b.String(), "\n")
}

func TestAnySequenceOfFramesShowsFinishedLinesOnceAndTheLastLiveOnes(t *testing.T) {
	size := Size{Width: 12, Height: 6}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		lines := func(most int, cells ...string) (out []string) {
			for range r.IntN(most + 1) {
				out = append(out, strings.Repeat(cells[r.IntN(len(cells))], r.IntN(4)*6))
			}
			return out
		}
		screen := vt.NewEmulator(size.Width, size.Height)
		var p painter
		var finished []string
		for step := range 30 {
			// The emulator loses a wide character where it wraps a line itself.
			f := Frame{Finished: lines(3, "a", "\x1b[1mb\x1b[m"), Live: append(lines(7, "a", "語"), "> ")}
			f.Cursor = &Point{Row: len(f.Live) - 1, Col: 2}
			var out bytes.Buffer
			p.paint(&out, f, size)
			if _, err := screen.Write(out.Bytes()); err != nil {
				t.Fatal(err)
			}

			for _, line := range f.Finished {
				finished = append(finished, strings.Split(ansi.Hardwrap(ansi.Strip(line), size.Width, true), "\n")...)
			}
			want := finished
			for _, line := range f.Live[max(len(f.Live)-size.Height, 0):] {
				want = append(want, ansi.Truncate(ansi.Strip(line), size.Width, ""))
			}
			if got := contents(screen); got != tidy(want) {
				t.Fatalf("seed %d, frame %d: got\n%s\nwant\n%s", seed, step, got, tidy(want))
			}
			if at := screen.CursorPosition(); at.X != 2 || screen.CellAt(0, at.Y).Content != ">" {
				t.Fatalf("seed %d, frame %d: the cursor is at %v", seed, step, at)
			}
		}
	}
}

func TestOnlyChangedRowsAreWritten(t *testing.T) {
	var p painter
	paint := func(typed string) string {
		var out bytes.Buffer
		p.paint(&out, Frame{Live: []string{"above", typed, "below"}, Cursor: &Point{1, len(typed)}}, Size{80, 24})
		return out.String()
	}
	paint("x")
	if got := ansi.Strip(paint("xy")); strings.Trim(got, "\r") != "xy" {
		t.Errorf("a key wrote %q", got)
	}
	if got := paint("xy"); got != "" {
		t.Errorf("an unchanged frame wrote %q", got)
	}
	var out bytes.Buffer
	p.paint(&out, Frame{Finished: []string{"above"}, Live: []string{"next", "xy", "below"}}, Size{80, 24})
	if got := strings.TrimSpace(ansi.Strip(out.String())); got != "next" {
		t.Errorf("a new line wrote %q", got)
	}
}

func TestPaddingIsColouredByErasing(t *testing.T) {
	var out bytes.Buffer
	new(painter).paint(&out, Frame{Finished: []string{"\x1b[41mcard    \x1b[m"}}, Size{8, 4})
	screen := vt.NewEmulator(8, 4)
	if _, err := screen.Write(out.Bytes()); err != nil || strings.Contains(out.String(), " ") || screen.CellAt(7, 0).Style.Bg == nil {
		t.Errorf("wrote %q: %v", out.String(), err)
	}
}
