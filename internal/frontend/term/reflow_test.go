package term

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each case has the row to which a terminal moves the cursor when 40 columns become 30.
// In VS Code a row of doubt is left, which in the interface is a blank one.
func TestReflowFindsTheFirstLiveRow(t *testing.T) {
	wide := strings.Repeat("─", 40)
	for _, c := range []struct {
		name             string
		known, want      habit
		finished, height int
		row, top         int
		spilled          []string
	}{
		{"xterm", cuts, cuts, 50, 24, 20, 18, nil},
		{"xterm, not yet full", cuts, cuts, 3, 24, 5, 3, nil},
		{"xterm, made higher", cuts, cuts, 50, 30, 26, 24, nil},
		{"xterm, made lower", cuts, cuts, 50, 18, 17, 15, nil},
		{"VTE over SSH", cuts, wraps, 50, 24, 17, 14, nil},
		{"VTE, made higher", wraps, wraps, 50, 27, 20, 17, nil},
		{"VTE, made lower", wraps, wraps, 50, 18, 17, 14, nil},
		{"VTE, made too low", wraps, wraps, 50, 2, 1, 0, []string{"text", wide[:30*len("─")]}},
		{"VS Code", drifts, drifts, 50, 24, 20, 15, nil},
		{"VS Code, not yet full", drifts, drifts, 0, 24, 6, 1, nil},
		{"VS Code, made lower", drifts, drifts, 50, 18, 17, 14, nil},
	} {
		var p painter
		var out bytes.Buffer
		live := []string{"text", wide, "> hi", wide, wide, wide}
		p.paint(&out, Frame{Finished: make([]string, c.finished), Live: live, Cursor: &Point{2, 4}}, Size{40, 24})
		h, size := c.known, Size{30, c.height}
		if h == cuts && p.wrapped(size, c.row) {
			h = wraps
		}
		spilled := p.reflow(&out, h, size, c.row)
		if h != c.want || p.top != c.top || strings.Join(spilled, "\n") != strings.Join(c.spilled, "\n") {
			t.Errorf("%s: habit %d, erased from row %d, spilled %q", c.name, h, p.top, spilled)
		}
	}
}

func TestFoldKeepsEveryCharacter(t *testing.T) {
	got := Fold([]string{"abc語defgh", "", "ijkl"}, 4)
	if d := cmp.Diff([]string{"abc", "語de", "fgh", "", "ijkl"}, got); d != "" {
		t.Error(d)
	}
}
