package text

import (
	"slices"
	"strings"
)

// ContainsAny reports whether s contains one of the phrases.
func ContainsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}
