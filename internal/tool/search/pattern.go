package search

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A pattern is a compiled search, safe to share between scanners.
type pattern struct {
	prog *syntax.Prog
	// sieve finds the lines that can match; without one, any line can.
	sieve *sieve
	// keepCR leaves the CR of a CRLF on the line, for a pattern that asks for it.
	keepCR bool
}

func compile(expr string, ignoreCase bool) (*pattern, error) {
	if expr == "" {
		return nil, errors.New("pattern is empty")
	}
	flags := syntax.Perl
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	// The pattern is parsed as given first, so that an error quotes it.
	re, err := syntax.Parse(expr, flags)
	if wide := widenClasses(expr); err == nil && wide != expr {
		re, err = syntax.Parse(wide, flags)
	}
	if err != nil {
		return nil, fmt.Errorf(`%w. Escape ( ) [ { . * + ? | with \ to match them literally; there are no lookarounds or backreferences`, err)
	}
	if needsNewline(re) {
		return nil, errors.New(`the pattern holds \n, but Grep matches within one line; search for one line and set context`)
	}
	re = re.Simplify()
	prog, err := syntax.Compile(re)
	if err != nil {
		return nil, err
	}
	return &pattern{prog: prog, sieve: newSieve(analyze(re).required()), keepCR: strings.Contains(expr, `\r`)}, nil
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

const (
	wordClass  = `\pL\pM\p{Nd}\p{Nl}\p{Pc}`
	spaceClass = `\t-\r\x{85}\pZ`
)

func isWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc)
}

// widenClasses makes \w, \d and \s cover Unicode, as they do in ripgrep. In Go
// they stop at ASCII, and \w+ would not match "größe".
func widenClasses(expr string) string {
	var out strings.Builder
	inClass := false
	for len(expr) > 0 {
		n := 1
		switch {
		case strings.HasPrefix(expr, `\Q`):
			_, rest, _ := strings.Cut(expr, `\E`)
			n = len(expr) - len(rest)
		case expr[0] == '\\' && len(expr) > 1:
			if class := wideClass(expr[1], inClass); class != "" {
				out.WriteString(class)
				expr = expr[2:]
				continue
			}
			n = 2
		case inClass && strings.HasPrefix(expr, "[:") && strings.Contains(expr, ":]"):
			n = strings.Index(expr, ":]") + 2
		case !inClass && expr[0] == '[':
			// A ] that comes first is a member, not the end.
			inClass, n = true, len(expr)-len(strings.TrimPrefix(strings.TrimPrefix(expr[1:], "^"), "]"))
		case expr[0] == ']':
			inClass = false
		}
		out.WriteString(expr[:n])
		expr = expr[n:]
	}
	return out.String()
}

func wideClass(letter byte, inClass bool) string {
	var members string
	switch letter | 0x20 {
	case 'w':
		members = wordClass
	case 's':
		members = spaceClass
	case 'd':
		members = `\p{Nd}`
	default:
		return ""
	}
	negated := letter < 'a'
	switch {
	case !inClass && negated:
		return "[^" + members + "]"
	case !inClass:
		return "[" + members + "]"
	case !negated:
		return members
	}
	// Brackets do not nest, so the complement is spelled out.
	complement, _ := syntax.Parse("[^"+members+"]", syntax.Perl)
	var ranges strings.Builder
	for pair := range slices.Chunk(complement.Rune, 2) {
		fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	return ranges.String()
}
