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

// Decode applies [Decoder] to data, which it does not copy needlessly.
func Decode(data []byte) []byte {
	if !HasBOM(data) {
		return data
	}
	decoded, _, _ := transform.Bytes(Decoder(), data) // bad UTF-16 is replaced, not refused
	return decoded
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
