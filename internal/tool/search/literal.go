package search

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxLiterals = 64
	// maxLiteral is the length past which a literal gets no more selective.
	maxLiteral = 24
)

// A literal is a string that a match may hold. With fold, in any ASCII case.
type literal struct {
	text string
	fold bool
}

// facts is what is known about the matches of an expression.
type facts struct {
	// Every match is one of exact, and holds one of inner. Nil means unknown.
	exact, inner []literal
}

// required returns literals of which every match holds one, or nil.
func (f facts) required() []literal { return better(f.exact, f.inner) }

func analyze(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{exact: []literal{{}}}
	case syntax.OpCharClass:
		return facts{exact: members(re.Rune)}
	case syntax.OpCapture:
		return analyze(re.Sub[0])
	case syntax.OpPlus:
		return facts{inner: analyze(re.Sub[0]).required()}
	case syntax.OpQuest:
		return facts{exact: union(analyze(re.Sub[0]).exact, []literal{{}})}
	case syntax.OpLiteral, syntax.OpConcat:
		return sequence(parts(re))
	case syntax.OpAlternate:
		all := facts{exact: []literal{}, inner: []literal{}}
		for _, sub := range re.Sub {
			f := analyze(sub)
			all = facts{union(all.exact, f.exact), union(all.inner, f.required())}
		}
		return all
	}
	return facts{}
}

// parts returns the facts of what a concatenation or literal matches in turn.
func parts(re *syntax.Regexp) []facts {
	var list []facts
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			list = append(list, facts{exact: spellings(r, re.Flags&syntax.FoldCase != 0)})
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			list = append(list, parts(sub)...)
		}
	default:
		list = append(list, analyze(re))
	}
	return list
}

// sequence joins each run of exactly known parts, and keeps the best run.
func sequence(parts []facts) facts {
	var best []literal
	run, whole := []literal{{}}, true
	for _, part := range parts {
		best = better(best, part.inner)
		if part.exact == nil || len(run)*len(part.exact) > maxLiterals || shortest(run) >= maxLiteral {
			run, whole = []literal{{}}, false
		}
		if part.exact != nil {
			run = product(run, part.exact)
			best = better(best, run)
		}
	}
	if !whole {
		run = nil
	}
	return facts{run, best}
}

func spellings(r rune, fold bool) []literal {
	if r == utf8.RuneError {
		return nil // it also stands for any invalid byte
	}
	if fold && r < utf8.RuneSelf {
		return []literal{{string(r), true}}
	}
	list := []literal{{text: string(r)}}
	for other := unicode.SimpleFold(r); fold && other != r; other = unicode.SimpleFold(other) {
		list = append(list, literal{text: string(other)})
	}
	return list
}

// members lists a small class, given as pairs of bounds.
func members(ranges []rune) []literal {
	var list []literal
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if len(list) == 10 || r == utf8.RuneError {
				return nil
			}
			list = append(list, literal{text: string(r)})
		}
	}
	return list
}

func union(a, b []literal) []literal {
	if a == nil || b == nil || len(a)+len(b) > maxLiterals {
		return nil
	}
	return slices.Concat(a, b)
}

func product(heads, tails []literal) []literal {
	list := make([]literal, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			list = append(list, literal{head.text + tail.text, head.fold || tail.fold})
		}
	}
	return list
}

func shortest(list []literal) int {
	if len(list) == 0 {
		return 0
	}
	return len(slices.MinFunc(list, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// better returns the set that is quicker to search for: longer, or else smaller.
func better(a, b []literal) []literal {
	if d := shortest(b) - shortest(a); d > 0 || d == 0 && b != nil && len(b) < len(a) {
		return b
	}
	return a
}
