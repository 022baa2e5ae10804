package text

import (
	"math"
	"strings"
)

// Nearest returns the first of the candidates that is fewest edits away from
// word, whatever the letter case, or "" if there are none.
func Nearest(word string, candidates []string) string {
	const longest = 100 // more tells no names apart, and only costs time
	word = strings.ToLower(word[:min(len(word), longest)])
	best, fewest := "", math.MaxInt
	for _, candidate := range candidates {
		if n := edits(word, strings.ToLower(candidate)); n < fewest {
			best, fewest = candidate, n
		}
	}
	return best
}

// Resembles reports whether word could be name with one slip of the fingers.
func Resembles(word, name string) bool { return edits(strings.ToLower(word), name) <= 2 }

// edits counts the insertions and deletions that turn a into b.
func edits(a, b string) int {
	common := make([]int, len(b)+1) // the longest subsequence shared with each prefix of b
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			above := common[j+1]
			if a[i] == b[j] {
				common[j+1] = diagonal + 1
			} else {
				common[j+1] = max(above, common[j])
			}
			diagonal = above
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
