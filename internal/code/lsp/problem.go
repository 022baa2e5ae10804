package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
)

// maxShown is how many errors one report lists.
const maxShown = 20

// A problem is one error. Its line and column count from 1.
type problem struct {
	path         string
	line, column int
	message      string
}

// introduced returns the problems of after that before did not have.
//
// An edit moves the errors below it, so an error counts as old if its file had
// one with that message. Of several alike, those that moved least are the old.
func introduced(before, after []problem) []problem {
	before, after = slices.Clone(before), slices.Clone(after)
	for _, key := range []func(problem) problem{
		func(p problem) problem { return p },
		func(p problem) problem { p.line = 0; return p },
		func(p problem) problem { p.line, p.column = 0, 0; return p },
	} {
		unmatched := map[problem]int{}
		for _, p := range before {
			unmatched[key(p)]++
		}
		take := func(p problem) bool {
			if unmatched[key(p)] == 0 {
				return false
			}
			unmatched[key(p)]--
			return true
		}
		after = slices.DeleteFunc(after, take)
		before = slices.DeleteFunc(before, func(p problem) bool { return !take(p) })
	}
	return after
}

// report lists problems under a heading, or is empty if there are none.
func (c *Checker) report(heading string, problems []problem) string {
	problems = slices.DeleteFunc(problems, func(p problem) bool { return c.hidden(p.path) })
	if len(problems) == 0 {
		return ""
	}
	slices.SortFunc(problems, func(a, b problem) int {
		return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line, a.column-b.column, strings.Compare(a.message, b.message))
	})
	lines := []string{heading + ":"}
	for _, p := range problems[:min(len(problems), maxShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d:%d: %s", fspath.Rel(c.dir, p.path), p.line, p.column, text.Brief(p.message, 400)))
	}
	if len(problems) > maxShown {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(problems)-maxShown))
	}
	return strings.Join(lines, "\n")
}
