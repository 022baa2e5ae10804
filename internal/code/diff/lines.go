package diff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Change replaces the old lines [Start, End) with the new lines
// [ReplStart, ReplEnd).
type Change = lcs.Diff

const (
	// exactLines is how many lines the library always compares exactly. Past
	// a hundred differences it gives up and reports one coarse change.
	exactLines = 100
	// maxDepth bounds the passes over any one line.
	maxDepth = 4
)

// Lines returns the changes that turn a into b, in order. Its time is close
// to linear whatever the input; the result is minimal for small inputs.
func Lines(a, b []string) []Change {
	c := comparison{a: a, b: b}
	c.compare(Change{End: len(a), ReplEnd: len(b)}, maxDepth)
	return c.changes
}

type comparison struct {
	a, b    []string
	changes []Change
}

// compare cuts a large region at the lines that are unique on both sides, as
// patience diff does, and leaves the small pieces to the library.
func (c *comparison) compare(r Change, depth int) {
	for r.Start < r.End && r.ReplStart < r.ReplEnd && c.a[r.Start] == c.b[r.ReplStart] {
		r.Start++
		r.ReplStart++
	}
	for r.Start < r.End && r.ReplStart < r.ReplEnd && c.a[r.End-1] == c.b[r.ReplEnd-1] {
		r.End--
		r.ReplEnd--
	}
	a, b := c.a[r.Start:r.End], c.b[r.ReplStart:r.ReplEnd]
	if len(a) == 0 || len(b) == 0 || len(a)+len(b) == 2 {
		if len(a)+len(b) > 0 {
			c.changes = append(c.changes, r)
		}
		return
	}

	var cuts []pair
	if depth > 0 && len(a)+len(b) > exactLines {
		cuts = longestRun(uniquePairs(a, b))
	}
	if len(cuts) == 0 {
		for _, d := range lcs.DiffLines(a, b) {
			c.changes = append(c.changes, Change{
				Start: r.Start + d.Start, End: r.Start + d.End,
				ReplStart: r.ReplStart + d.ReplStart, ReplEnd: r.ReplStart + d.ReplEnd,
			})
		}
		return
	}
	var from pair
	for _, to := range append(cuts, pair{len(a), len(b)}) {
		c.compare(Change{
			Start: r.Start + from.a, End: r.Start + to.a,
			ReplStart: r.ReplStart + from.b, ReplEnd: r.ReplStart + to.b,
		}, depth-1)
		from = pair{to.a + 1, to.b + 1}
	}
}

// A pair is the positions of one line on the two sides.
type pair struct{ a, b int }

// uniquePairs returns the lines that occur once on each side, in a's order.
func uniquePairs(a, b []string) []pair {
	const absent, repeated = -1, -2
	first := make(map[string]int, len(a))
	partner := make([]int, len(a))
	for i, line := range a {
		if j, ok := first[line]; ok {
			partner[i], partner[j] = repeated, repeated
		} else {
			first[line], partner[i] = i, absent
		}
	}
	for j, line := range b {
		if i, ok := first[line]; ok && partner[i] == absent {
			partner[i] = j
		} else if ok {
			partner[i] = repeated
		}
	}
	var pairs []pair
	for i, j := range partner {
		if j >= 0 {
			pairs = append(pairs, pair{i, j})
		}
	}
	return pairs
}

// longestRun returns the most pairs that are in order on both sides.
func longestRun(pairs []pair) []pair {
	var ends []int // ends[n] is the pair that best ends a run of n+1
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n, _ := slices.BinarySearchFunc(ends, p.b, func(end, b int) int { return pairs[end].b - b })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	if len(ends) == 0 {
		return nil
	}
	run := make([]pair, len(ends))
	for n, i := len(run)-1, ends[len(ends)-1]; n >= 0; n, i = n-1, previous[i] {
		run[n] = pairs[i]
	}
	return run
}
