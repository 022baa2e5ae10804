package styled

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  []string
	}{
		{"", 5, []string{""}},
		{"one two three", 7, []string{"one two", "three"}},
		{"one   two", 4, []string{"one", "two"}},
		{"a\n\n  b", 5, []string{"a", "", "  b"}},
		{"unbreakable", 4, []string{"unbr", "eaka", "ble"}},
		{"a 日本語の文", 7, []string{"a 日本", "語の文"}},
		{"👩‍👩‍👧👩‍👩‍👧e\u0301", 3, []string{"👩‍👩‍👧", "👩‍👩‍👧e\u0301"}},
		{"a\tb\tc", 20, []string{"a   b   c"}},
		{"\x1b[2Jx\a", 20, []string{"␛[2Jx␇"}},
	} {
		if diff := cmp.Diff(c.want, Wrap(c.width, S("", c.text))); diff != "" {
			t.Errorf("Wrap(%d, %q): %s", c.width, c.text, diff)
		}
	}
}

func TestEachRowOpensAndClosesItsStyles(t *testing.T) {
	got := Wrap(5, S("", "a "), S("\x1b[1m", "bb cc"), S("", " d"))
	if diff := cmp.Diff([]string{"a \x1b[1mbb\x1b[m", "\x1b[1mcc\x1b[m d"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLine(t *testing.T) {
	for width, want := range map[int]string{0: "", 1: "…", 4: "ab …", 5: "ab 日"} {
		if got := Line(width, S("", "ab\n日")); got != want {
			t.Errorf("Line(%d) = %q, want %q", width, got, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	f.Add("some words\tand 日本語 \x1b[31m\xff", "👩‍👩‍👧 e\u0301\n  x", 5)
	f.Add("日", " ", 1)
	f.Fuzz(func(t *testing.T, a, b string, width int) {
		width = 1 + width&63
		spans := []Span{S("", a), S("", b)}
		for _, row := range append(append(Wrap(width, spans...), Break(width, spans...)...), Line(width, spans...)) {
			if Width(row) > width || strings.ContainsAny(row, "\x1b\n\t\r") {
				t.Errorf("row %q at width %d", row, width)
			}
		}
	})
}
