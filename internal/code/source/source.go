// Package source looks at the bytes of a project's files without altering them,
// for the tools that read, compare and search them.
package source

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// HasBOM reports whether data starts with a UTF-8 or UTF-16 byte order mark.
func HasBOM(data []byte) bool {
	start := string(data[:min(len(data), 3)])
	return start == "\ufeff" || strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff")
}

// Decoder drops a byte order mark and turns UTF-16 into UTF-8. Unlike text.Read,
// it lets every other byte through, valid or not, as an edit must.
func Decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode applies [Decoder] to a whole file, and gives one whose lines end in CR
// alone LFs instead. It does not copy data needlessly.
func Decode(data []byte) []byte {
	text, cr := decode(data)
	if cr {
		return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text
}

// decode takes CR for the line ending only where there is no LF. Beside LFs it
// is data, as in a log of a progress bar, and git and compilers count no line.
func decode(data []byte) (text []byte, cr bool) {
	if HasBOM(data) {
		data, _, _ = transform.Bytes(Decoder(), data) // bad UTF-16 is replaced, not refused
	}
	return data, bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') >= 0
}

// Encode undoes [Decode]: it returns text in the form that the file like has.
func Encode(text string, like []byte) []byte {
	if _, cr := decode(like); cr {
		text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	}
	order := unicode.BigEndian
	switch {
	case !HasBOM(like):
		return []byte(text)
	case like[0] == 0xef:
		return []byte("\ufeff" + text)
	case like[0] == 0xff:
		order = unicode.LittleEndian
	}
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte("\ufeff" + text)) // UTF-16 holds any text
	return data
}

// IsBinary reports whether decoded data is not text, by git's test: a NUL near
// the start.
func IsBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// Chomp returns a line without its LF or CRLF.
func Chomp(line string) string {
	if line, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}
