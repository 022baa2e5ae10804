package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A spill is unfinished text that a resize has pushed into the scrollback. It
// cannot be taken back, so it is not printed again. It is kept without spaces,
// since the same words now wrap differently.
type spill string

func (s *spill) add(rows []string) {
	for _, row := range rows {
		*s += spill(bare(row))
	}
}

func bare(line string) string { return strings.ReplaceAll(ansi.Strip(line), " ", "") }

// finish returns newly finished lines without the spilled text, which they use up.
func (s *spill) finish(lines []string) []string {
	rest, n := s.match(lines)
	if *s = (*s)[n:]; len(rest) > 0 {
		*s = ""
	}
	return rest
}

// skip returns the live lines without the spilled text. What they no longer start
// with, such as a spinner, is forgotten.
func (s *spill) skip(lines []string) []string {
	rest, n := s.match(lines)
	*s = (*s)[:n]
	return rest
}

// match cuts from lines as many bytes of the spill as they start with.
func (s spill) match(lines []string) (rest []string, n int) {
	for ; len(lines) > 0 && n < len(s); lines = lines[1:] {
		text, left := bare(lines[0]), string(s[n:])
		if strings.HasPrefix(left, text) {
			n += len(text)
			continue
		}
		if strings.HasPrefix(text, left) {
			plain := ansi.Strip(lines[0])
			after := strings.TrimLeft(plain, " ")
			for range len(left) {
				after = strings.TrimLeft(after[1:], " ")
			}
			lines[0], n = ansi.TruncateLeft(lines[0], ansi.StringWidth(plain)-ansi.StringWidth(after), ""), len(s)
		}
		break
	}
	return lines, n
}
