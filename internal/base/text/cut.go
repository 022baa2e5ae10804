// Package text reads, cuts and formats text that is bound for a model or a
// terminal.
package text

import (
	"strings"
	"unicode/utf8"
)

// Head returns at most the first n bytes of s, cut between characters.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := 1; i < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); i++ {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, cut between characters.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	for i := 1; i < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}

// HeadLines returns at most the first n lines of s.
func HeadLines(s string, n int) string {
	end := 0
	for line := range strings.Lines(s) {
		if n--; n < 0 {
			break
		}
		end += len(line)
	}
	return s[:end]
}

// TailLines returns at most the last n lines of s.
func TailLines(s string, n int) string {
	start := len(strings.TrimSuffix(s, "\n"))
	for ; n > 0; n-- {
		if start = strings.LastIndexByte(s[:start], '\n'); start < 0 {
			return s
		}
	}
	return s[min(start+1, len(s)):]
}

// Brief returns s on one line of at most about n bytes, safe for a terminal.
func Brief(s string, n int) string {
	s = strings.TrimSpace(s)
	short := Head(s, n)
	line := Inert(strings.Join(strings.Fields(short), " "))
	if len(short) < len(s) {
		return line + "…"
	}
	return line
}
