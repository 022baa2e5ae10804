package term

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func decodeAll(chunks ...string) []Event {
	var d decoder
	var events []Event
	for _, chunk := range chunks {
		events = append(events, d.feed([]byte(chunk), false)...)
	}
	return append(events, d.feed(nil, true)...)
}

func TestDecodeHoweverReadsDivideTheInput(t *testing.T) {
	for input, want := range map[string][]Event{
		"a語":                 {Key{"a", "a"}, Key{"語", "語"}},
		"\r\n\t\x7f\x1f":     {Key{Name: "enter"}, Key{Name: "ctrl+j"}, Key{Name: "tab"}, Key{Name: "backspace"}, Key{Name: "ctrl+_"}},
		"\x1b":               {Key{Name: "esc"}},
		"\x1b\x1b":           {Key{Name: "esc"}, Key{Name: "esc"}},
		"\x1b\r\x1bb":        {Key{Name: "alt+enter"}, Key{Name: "alt+b"}},
		"\x1b[Z\x1bOA":       {Key{Name: "shift+tab"}, Key{Name: "up"}},
		"\x1b[13;2u":         {Key{Name: "shift+enter"}},
		"\x1b[27;2;13~":      {Key{Name: "shift+enter"}},
		"\x1b[99;5u\x1b[27u": {Key{Name: "ctrl+c"}, Key{Name: "esc"}},
		"\x1b[<64;3;4M":      {Wheel(-1)},
		"\x1b[1;5R\x1b[7;1R": {position{0, 4}, position{6, 0}},

		"\x1b]11;rgb:ffff/ffff/ffff\x1b\\\x1b[?62;4c":   {Background{Light: true}, attributes{}},
		"\x1b]11;rgb:0000/0000/0000\ax":                 {Background{}, Key{"x", "x"}},
		"\x1b[200~a\rb\r\n\x1b[31mc\x03\x1b[201~\x1b[O": {Paste{Text: "a\nb\n\x1b[31mc\x03"}, focus(false)},
	} {
		for cut := range len(input) {
			if d := cmp.Diff(want, decodeAll(input[:cut], input[cut:])); d != "" {
				t.Errorf("%q cut at %d:\n%s", input, cut, d)
			}
		}
	}
}

func TestOversizedPasteIsDroppedWhole(t *testing.T) {
	chunks := []string{"\x1b[200~"}
	for range 17 {
		chunks = append(chunks, strings.Repeat("x\r", 1<<19))
	}
	got := decodeAll(append(chunks, "\x1b[201~k")...)
	if d := cmp.Diff([]Event{Paste{TooLarge: true}, Key{"k", "k"}}, got); d != "" {
		t.Error(d)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"\x1b[200~a", "\x1b]11;rgb:", "\x1b[1;2R", "\xff\x1b\x1b[A", "\x1b[<0;1;1M"} {
		f.Add(seed, "\x1b[201~")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var d decoder
		d.feed([]byte(first), false)
		if d.feed([]byte(second), true); d.waiting() {
			t.Errorf("%q is still waiting", d.rest)
		}
	})
}
