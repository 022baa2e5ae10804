package skill

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"hx/internal/config"
	"hx/internal/permission"
	"hx/internal/tool"
)

// Tools is a list of permission rules that narrows what may be called. It
// never approves a call. A nil one narrows nothing.
type Tools struct {
	// The rules are parsed when they are needed, which for most is never.
	written []string
	paths   config.Paths
}

// splitTools splits at the commas and spaces that are outside parentheses.
func splitTools(s string) []string {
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
	return slices.DeleteFunc(words, func(word string) bool { return word == "-" })
}

func (t *Tools) String() string {
	if len(t.written) == 0 {
		return "no tool"
	}
	return strings.Join(t.written, ", ")
}

// about returns the rules that name the tool. Unlike in the settings, Read does
// not stand for Grep here, nor Edit for Write: these files list each by name.
func (t *Tools) about(name string) []string {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.written), func(rule string) bool {
		pattern, _, _ := strings.Cut(strings.ToLower(rule), "(")
		switch pattern { // Claude Code's names
		case "agent":
			pattern = "task"
		case "multiedit":
			pattern = "edit"
		}
		matched, _ := path.Match(pattern, strings.ToLower(name))
		return !matched && !strings.HasPrefix(strings.ToLower(name), pattern+"__")
	})
}

func isBare(rule string) bool { return !strings.Contains(rule, "(") }

// offers reports whether the list leaves room for some call of the tool.
func (t *Tools) offers(name string) bool {
	switch {
	case t == nil || len(t.about(name)) > 0:
		return true
	case name == "Job": // the other half of a background command
		return t.offers("Bash")
	case name == "McpSearch" || name == "McpCall": // a listed tool may be behind them
		return slices.ContainsFunc(t.written, func(rule string) bool { return strings.HasPrefix(rule, "mcp__") })
	}
	return false
}

// Permits reports whether the list leaves room for all of a call.
func (t *Tools) Permits(name string, fx tool.Effects) bool {
	written := t.about(name)
	if len(written) == 0 || slices.ContainsFunc(written, isBare) {
		return t.offers(name)
	}
	var rules []permission.Rule
	for _, source := range written {
		if rule, err := permission.ParseRule(source, t.paths); err == nil {
			rules = append(rules, rule)
		}
	}
	return permission.Covers(rules, name, fx)
}

// meets reports whether the list names any part of a call. A rule that cannot
// be read names every call of its tool.
func (t *Tools) meets(name string, fx tool.Effects) bool {
	return slices.ContainsFunc(t.about(name), func(source string) bool {
		rule, err := permission.ParseRule(source, t.paths)
		return err != nil || isBare(source) || rule.Matches(name, fx)
	})
}
