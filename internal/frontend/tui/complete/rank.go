// Package complete finds what a few typed letters stand for: a command, a model
// or one path among very many.
package complete

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Set is candidates that are ready to be searched.
type Set struct{ folded []string }

// NewSet prepares candidates for searching without regard to case.
func NewSet(candidates []string) Set {
	folded := make([]string, len(candidates))
	for i, c := range candidates {
		folded[i] = strings.ToLower(c)
	}
	return Set{folded}
}

// Rank returns the indices of the best candidates, at most limit, that hold the
// letters of each word of the query in order. Equals keep their order.
//
// It takes one pass and scores by a few classes of match, which is what keeps it
// within a frame's time on 100,000 paths.
func (s Set) Rank(query string, limit int) []int {
	words := strings.Fields(strings.ToLower(query))
	type match struct{ index, cost int }
	var best []match
	for i, candidate := range s.folded {
		total, ok := 0, true
		for j := 0; ok && j < len(words); j++ {
			var c int
			c, ok = cost(candidate, words[j])
			total += c
		}
		if !ok || len(best) == limit && total >= best[limit-1].cost {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, total+1, func(m match, cost int) int { return m.cost - cost })
		best = slices.Insert(best[:min(len(best), limit-1)], at, match{i, total})
	}
	indices := make([]int, len(best))
	for i, m := range best {
		indices[i] = m.index
	}
	return indices
}

// cost is lower for a better match. The part after the last slash counts most.
func cost(candidate, word string) (n int, ok bool) {
	if !holds(candidate, word) {
		return 0, false
	}
	whole := strings.TrimSuffix(candidate, "/")
	name := whole[strings.LastIndexByte(whole, '/')+1:]
	switch {
	case name == word || whole == word:
		return 0, true
	case strings.HasPrefix(name, word) || strings.HasPrefix(candidate, word):
		return 1, true
	case strings.Contains(name, word):
		return 2, true
	case strings.Contains(candidate, word):
		return 3, true
	case holds(name, word):
		return 4, true
	}
	return 5, true
}

// holds reports whether the letters of word are in s, in order.
func holds(s, word string) bool {
	for _, r := range word {
		i := strings.IndexRune(s, r)
		if i < 0 {
			return false
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		s = s[i+size:]
	}
	return true
}
