package complete

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"hx/internal/code/walk"
)

// maxPaths bounds the index of a tree as large as a home directory.
const maxPaths = 300_000

// Paths is an index of a project's files and directories. Its zero value is empty.
type Paths struct {
	paths []string // relative; a directory ends in a slash
	set   Set
}

// IndexPaths lists what git would not ignore under root, less what is hidden.
// What cannot be read is left out.
func IndexPaths(ctx context.Context, root string, hidden func(path string) bool) Paths {
	var mu sync.Mutex
	var paths []string
	prefix := strings.TrimSuffix(root, "/") + "/"
	add := func(path string) (more bool) {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, strings.Clone(strings.TrimPrefix(path, prefix)))
		return len(paths) < maxPaths
	}
	options := walk.Options{Skip: hidden, Enter: func(dir string) bool { return add(dir + "/") }}
	_ = walk.Files(ctx, root, options, func(path string, _ fs.DirEntry) error {
		if !add(path) {
			return fs.SkipAll
		}
		return nil
	})
	return NewPaths(paths)
}

// NewPaths returns the index of relative paths, which it keeps.
func NewPaths(paths []string) Paths {
	// Among equal matches, what is near the root comes first, and dotfiles last.
	depth := func(path string) int {
		n := 2 * strings.Count(path[:len(path)-1], "/")
		if path[0] == '.' {
			n++
		}
		return n
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) })
	return Paths{paths: paths, set: NewSet(paths)}
}

// Match returns the best paths for a query, at most limit. A directory that has
// been typed in full gives way to what it holds.
func (p Paths) Match(query string, limit int) []string {
	var matches []string
	for _, i := range p.set.Rank(strings.TrimPrefix(query, "./"), limit) {
		if path := p.paths[i]; path != query || !strings.HasSuffix(path, "/") {
			matches = append(matches, path)
		}
	}
	return matches
}
