package term

import (
	"bytes"
	"strings"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// MaxPaste is the limit on one paste, in bytes.
const MaxPaste = 16 << 20

// A decoder turns the terminal's bytes into events, however reads divide them.
// It finds the end of a paste itself, because the library's reader decodes a
// paste key by key, which is slow and drops the escape codes in it.
type decoder struct {
	keys uv.EventDecoder
	// rest is the start of a sequence, or the paste so far.
	rest     []byte
	pasting  bool
	tooLarge bool
	searched int // how much of rest is known not to end the paste
}

// waiting reports whether the input so far ends in what may be either a key or
// the start of a longer sequence.
func (d *decoder) waiting() bool { return len(d.rest) > 0 && !d.pasting }

// feed decodes more input. With final set, nothing is kept waiting.
func (d *decoder) feed(data []byte, final bool) []Event {
	d.rest = append(d.rest, data...)
	var events []Event
	for len(d.rest) > 0 {
		if d.pasting {
			paste, ok := d.finishPaste()
			if !ok {
				break
			}
			events = append(events, paste)
			continue
		}
		n, decoded := d.decode()
		if !final && d.mayGrow(n, decoded) {
			break
		}
		d.rest = d.rest[max(n, 1):]
		if _, ok := decoded.(uv.PasteStartEvent); ok {
			d.pasting = true
		} else if e := translate(decoded); e != nil {
			events = append(events, e)
		}
	}
	if len(d.rest) == 0 {
		d.rest = nil // let go of a large paste
	}
	return events
}

func (d *decoder) decode() (int, uv.Event) {
	// The library takes a second escape for the alt key's prefix, which would
	// lose one of two quick presses.
	if bytes.HasPrefix(d.rest, []byte{ansi.ESC, ansi.ESC}) && !isAltArrow(d.rest) {
		return d.keys.Decode(d.rest[:1])
	}
	return d.keys.Decode(d.rest)
}

// isAltArrow matches the way that macOS terminals send an arrow with option.
func isAltArrow(b []byte) bool { return len(b) > 3 && b[2] == '[' && b[3] >= 'A' && b[3] <= 'D' }

// mayGrow reports whether more input could change the meaning of the first n
// bytes.
func (d *decoder) mayGrow(n int, decoded uv.Event) bool {
	if d.rest[0] != ansi.ESC {
		return !utf8.FullRune(d.rest)
	}
	if _, unknown := decoded.(uv.UnknownEvent); unknown {
		return n == len(d.rest)
	}
	introduces := len(d.rest) == 2 && strings.IndexByte("[]OP_^X", d.rest[1]) >= 0
	// A string such as the background's colour ends in two bytes, ESC and \.
	halfEnded := d.rest[len(d.rest)-1] == ansi.ESC && (len(d.rest) == 1 || d.rest[1] == ']' && n >= len(d.rest)-1)
	return introduces || halfEnded
}

func (d *decoder) finishPaste() (Paste, bool) {
	const end = ansi.BracketedPasteEnd
	i := bytes.Index(d.rest[d.searched:], []byte(end))
	if i < 0 {
		if len(d.rest) > MaxPaste+len(end) {
			d.rest, d.tooLarge = bytes.Clone(d.rest[len(d.rest)-len(end):]), true
		}
		d.searched = max(len(d.rest)-len(end), 0)
		return Paste{}, false
	}
	i += d.searched
	paste := Paste{TooLarge: d.tooLarge || i > MaxPaste}
	if !paste.TooLarge {
		paste.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(d.rest[:i]), "\uFFFD"))
	}
	*d = decoder{rest: d.rest[i+len(end):]}
	return paste, true
}

func translate(decoded uv.Event) Event {
	switch e := decoded.(type) {
	case uv.KeyPressEvent:
		return Key{Name: e.Keystroke(), Text: e.Text}
	case uv.MouseWheelEvent:
		switch e.Button {
		case uv.MouseWheelUp:
			return Wheel(-1)
		case uv.MouseWheelDown:
			return Wheel(1)
		}
	case uv.FocusEvent:
		return focus(true)
	case uv.BlurEvent:
		return focus(false)
	case uv.BackgroundColorEvent:
		return Background{Light: e.Color != nil && !e.IsDark()}
	case uv.PrimaryDeviceAttributesEvent:
		return attributes{}
	case uv.CursorPositionEvent:
		return position{Row: e.Y, Col: e.X}
	case uv.MultiEvent:
		// A cursor report from the first row also reads as F3 with modifiers.
		if len(e) > 0 {
			return translate(e[len(e)-1])
		}
	}
	return nil
}
