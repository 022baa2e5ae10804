package skill

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"hx/internal/tool"
)

// Tools is a list of permission rules that narrows what may be called. It
// never approves a call. Nil narrows nothing.
type Tools []string

// splitTools splits at the commas and spaces that are outside parentheses.
func splitTools(s string) Tools {
	depth := 0
	words := strings.FieldsFunc(s, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth = max(depth-1, 0)
		}
		return depth == 0 && (unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r))
	})
	return slices.DeleteFunc(append(Tools{}, words...), func(word string) bool { return word == "-" })
}

// names reports whether a rule is about the tool, whatever its specifier.
func (t Tools) names(name string) bool {
	return slices.ContainsFunc(t, func(rule string) bool {
		pattern, _, _ := strings.Cut(rule, "(")
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matched || strings.HasPrefix(name, pattern+"__")
	})
}

// Permits reports whether the list leaves room for a call.
func (t Tools) Permits(name string, _ tool.Effects) bool { return t == nil || t.names(name) }

func (t Tools) reachesMCP() bool {
	return slices.ContainsFunc(t, func(rule string) bool { return strings.HasPrefix(rule, "mcp__") })
}
