package skill

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// arguments is what the user typed after a command's name.
type arguments struct {
	line  string
	words []string
	// first is the N for which $N is the first word.
	first int
	// used records that some placeholder was filled.
	used bool
}

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\?\$(?:ARGUMENTS\[(\d+)\]|ARGUMENTS\b|(\d)\b)`)
	})
	zeroth = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(?:0(?:$|[^\d.]|\.(?:$|\D))|ARGUMENTS\[0\])`) })
	word   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`) })
)

// newArguments counts from $0 for a template that uses it, as Claude Code now
// does, and otherwise from $1, as it did before.
func newArguments(line, template string) *arguments {
	a := &arguments{line: line, first: 1}
	if zeroth().MatchString(template) {
		a.first = 0
	}
	for _, m := range word().FindAllStringSubmatch(line, -1) {
		a.words = append(a.words, m[1]+m[2]+m[3])
	}
	return a
}

// fill replaces the placeholders in s. In a shell command the values are
// quoted, so that they stay text.
func (a *arguments) fill(s string, shell bool) string {
	var out strings.Builder
	var open quoting
	at := 0
	for _, m := range placeholder().FindAllStringSubmatchIndex(s, -1) {
		out.WriteString(s[at:m[0]])
		quote := open.advance(s[at:m[0]])
		at = m[1]

		written := s[m[0]:m[1]]
		value, words := a.line, a.words
		if digits := max(m[2], m[4]); digits >= 0 {
			n, _ := strconv.Atoi(s[digits:max(m[3], m[5])])
			if m[4] >= 0 {
				n -= a.first
			}
			if n < 0 || n >= len(a.words) {
				// With no such argument, it may be a price or awk's own $2.
				out.WriteString(written)
				continue
			}
			value, words = a.words[n], a.words[n:n+1]
		}
		switch {
		case written[0] == '\\' && (!shell || quote == '\''):
			value = written[1:]
		case written[0] == '\\':
			value = written
		case !shell:
		case quote == 0:
			value = shellWords(words)
		default:
			value = string(quote) + shellWords([]string{value}) + string(quote)
		}
		a.used = a.used || written[0] != '\\'
		out.WriteString(value)
	}
	return out.String() + s[at:]
}

// quoting is the shell's quotes and substitutions that are open, innermost last.
type quoting []byte

// advance reads s, and returns the quote that is open after it, or 0.
func (q *quoting) advance(s string) (quote byte) {
	innermost := func() byte {
		if len(*q) == 0 {
			return 0
		}
		return (*q)[len(*q)-1]
	}
	for i := 0; i < len(s); i++ {
		switch c, open := s[i], innermost(); {
		case c == open && open != 0:
			*q = (*q)[:len(*q)-1]
		case open == '\'':
		case c == '\\':
			i++
		case c == '(' && (open != '"' || i > 0 && s[i-1] == '$'):
			*q = append(*q, ')')
		case c == '"' || c == '\'' && open != '"':
			*q = append(*q, c)
		}
	}
	if quote = innermost(); quote == ')' {
		return 0
	}
	return quote
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i], _ = syntax.Quote(w, syntax.LangBash) // it fails only on NUL, which no command can hold
	}
	return strings.Join(quoted, " ")
}
