package text

import (
	"strings"
	"unicode"
)

// Inert makes s safe to print. Control characters other than newline and tab,
// and the marks that reorder text, become visible symbols, so that outside text
// can neither drive a terminal nor hide part of itself.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case r < 0x7f:
			return r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}
