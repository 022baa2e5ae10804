package shell

import (
	"bytes"
	"unicode/utf8"
)

// A stripper removes escape sequences from a stream, wherever its pieces are
// cut, and turns carriage returns into line breaks.
type stripper struct {
	state stripState
	// partial is the start of a character whose end is yet to come.
	partial []byte
}

type stripState int

const (
	inText stripState = iota
	afterReturn
	inEscape
	inControl // ESC [
	inString  // ESC ] and its kin, up to BEL or ESC \
)

const esc = 0x1b

// strip appends the text of p to dst, in whole characters.
func (s *stripper) strip(dst, p []byte) []byte {
	start := len(dst)
	dst = append(dst, s.partial...)
	if s.state == inText && bytes.IndexByte(p, esc) < 0 && bytes.IndexByte(p, '\r') < 0 {
		dst = append(dst, p...)
	} else {
		for _, b := range p {
			dst = s.step(dst, b)
		}
	}
	end := len(dst)
	for i := end - 1; i >= max(start, end-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(dst[i]) {
			if !utf8.FullRune(dst[i:]) {
				end = i
			}
			break
		}
	}
	s.partial = append(s.partial[:0], dst[end:]...)
	return dst[:end]
}

func (s *stripper) step(dst []byte, b byte) []byte {
	previous := s.state
	switch {
	case b == esc:
		s.state = inEscape
	case b == '\r' || b == '\n':
		// A line's end closes any sequence, so that a stray ESC loses little.
		if s.state = inText; b == '\r' {
			s.state = afterReturn
		}
		if previous != afterReturn {
			return append(dst, '\n')
		}
	case previous == inText || previous == afterReturn:
		s.state = inText
		return append(dst, b)
	case previous == inString:
		if b == '\a' {
			s.state = inText
		}
	case previous == inControl:
		if b >= '@' {
			s.state = inText
		}
	case b == '[':
		s.state = inControl
	case b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_':
		s.state = inString
	case b >= '0':
		s.state = inText
	}
	return dst
}
