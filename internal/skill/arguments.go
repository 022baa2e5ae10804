package skill

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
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
	var quote byte
	at := 0
	for _, m := range placeholder().FindAllStringSubmatchIndex(s, -1) {
		out.WriteString(s[at:m[0]])
		quote = openQuote(quote, s[at:m[0]])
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

// openQuote returns the shell quote that is open after s, given the one before.
func openQuote(quote byte, s string) byte {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	return quote
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = w
		if w == "" || strings.ContainsFunc(w, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@+,", r)
		}) {
			quoted[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
