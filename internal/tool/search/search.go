// Package search provides the Glob and Grep tools, and the listing of files
// that every search starts from.
package search

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hx/internal/base/text"
	"hx/internal/code/walk"
	"hx/internal/tool"
)

var (
	//go:embed glob.md
	globDoc string
	//go:embed grep.md
	grepDoc string
)

// Tools returns Glob and Grep.
func Tools() []tool.Tool {
	return []tool.Tool{tool.Define("Glob", globDoc, prepareGlob), tool.Define("Grep", grepDoc, prepareGrep)}
}

// A Listing is the files that a search covers, and a record of what it does not.
type Listing struct {
	// Paths is sorted. Links in the root are resolved.
	Paths []string

	env        *tool.Env
	root, name string // resolved, and as the model knows it

	mu      sync.Mutex
	hidden  int
	omitted map[string][]string // by kind
}

// Kinds of path that a search leaves out.
const (
	Binary     = "binary file"
	Unreadable = "unreadable path"
	ignored    = "ignored path"
	link       = "link"
)

// A filter chooses by the path below the root.
type filter struct {
	file, dir func(rel string) bool
	// names lists links and matching directories too, as nothing is opened.
	names bool
}

// List lists the regular files under the absolute path root whose relative
// paths are accepted. If root is a file, that is the list: the gate has judged it.
func List(ctx context.Context, env *tool.Env, root string, accept func(rel string) bool) (*Listing, error) {
	return list(ctx, env, root, filter{file: accept})
}

func list(ctx context.Context, env *tool.Env, root string, f filter) (*Listing, error) {
	l := &Listing{env: env, name: env.Rel(root), omitted: map[string][]string{}}
	info, err := os.Stat(root)
	if err == nil {
		l.root, err = filepath.EvalSymlinks(root)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", l.name, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		l.Paths = []string{l.root}
		return l, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a pipe, socket or device, not a file or directory", l.name)
	}

	// wanted applies the filter, and then the rules, which cost more.
	wanted := func(path string, isDir bool) bool {
		rel := l.rel(path)
		if isDir && f.dir != nil && !f.dir(rel) && !f.file(rel) || !isDir && !f.file(rel) {
			return false
		}
		// A rule may name the path through the link or the real one.
		if env.Hidden == nil || !env.Hidden(path) && (l.root == root || !env.Hidden(filepath.Join(root, rel))) {
			return true
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.hidden++
		return false
	}
	err = walk.Files(ctx, l.root, walk.Options{
		Enter: func(path string) bool {
			ok := wanted(path, true)
			if ok && f.names && f.dir != nil && f.file(l.rel(path)) {
				l.add(path + "/")
			}
			return ok && (f.dir == nil || f.dir(l.rel(path)))
		},
		Ignored: func(path string, entry fs.DirEntry) {
			if wanted(path, entry.IsDir()) {
				l.Omit(ignored, path)
			}
		},
		Unreadable: func(path string) { l.Omit(Unreadable, path) },
	}, func(path string, entry fs.DirEntry) error {
		switch {
		case !wanted(path, false):
		case entry.Type().IsRegular() || f.names:
			l.add(path)
		case entry.Type() == fs.ModeSymlink:
			l.Omit(link, path)
		default:
			l.Omit(Unreadable, path)
		}
		return nil
	})
	slices.Sort(l.Paths)
	return l, err
}

func (l *Listing) add(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Paths = append(l.Paths, path)
}

func (l *Listing) rel(path string) string { return strings.TrimPrefix(path[len(l.root):], "/") }

// Omit records a path that was not searched. The kind is a noun for the report.
func (l *Listing) Omit(kind, path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.omitted[kind] = append(l.omitted[kind], path)
}

// Name returns a listed path in the form that the model gives to Read.
func (l *Listing) Name(path string) string {
	name := filepath.Join(l.name, l.rel(path))
	if strings.HasSuffix(path, "/") {
		name += "/"
	}
	return strings.ReplaceAll(name, "\n", `\n`)
}

// Share runs several workers at once, and waits for them. Between them they are
// handed the index of every path, in order.
func (l *Listing) Share(ctx context.Context, worker func(indexes iter.Seq[int])) error {
	var next atomic.Int64
	indexes := func(yield func(int) bool) {
		for {
			if i := int(next.Add(1)) - 1; i >= len(l.Paths) || ctx.Err() != nil || !yield(i) {
				return
			}
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(l.Paths), maxWorkers) {
		workers.Go(func() { worker(indexes) })
	}
	workers.Wait()
	return ctx.Err()
}

// maxWorkers is about where more of them only contend in the kernel.
const maxWorkers = 12

// omissions says what the search did not cover, or nothing.
func (l *Listing) omissions() string {
	var parts []string
	if l.hidden > 0 {
		parts = append(parts, text.Count(l.hidden, "protected path")+" (.env files, logins, deny rules)")
	}
	for _, kind := range slices.Sorted(maps.Keys(l.omitted)) {
		paths := l.omitted[kind]
		// The shallowest say the most: node_modules rather than some .pyc file.
		slices.SortFunc(paths, func(a, b string) int {
			return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
		})
		var names []string
		for _, path := range paths[:min(len(paths), 2)] {
			names = append(names, text.Brief(l.Name(path), 40))
		}
		if len(paths) > len(names) {
			names = append(names, "…")
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", text.Count(len(paths), kind), strings.Join(names, ", ")))
	}
	if len(parts) == 0 {
		return ""
	}
	hint := ""
	if len(l.omitted[ignored])+len(l.omitted[link]) > 0 {
		hint = " Give an ignored path or link as path to search it."
	}
	return "[Skipped " + strings.Join(parts, ", ") + "." + hint + "]"
}

// noteRoom is left free for the notes under a result.
const noteRoom = 800

// A Report is as many lines of a result as fit in the cap, so that the gate
// has no need to cut out the middle.
type Report struct {
	out          strings.Builder
	chars, lines int // still free
}

// NewReport returns an empty report.
func NewReport(bound tool.Cap) *Report {
	return &Report{chars: max(bound.Chars-noteRoom, 200), lines: max(bound.Lines-3, 1)}
}

// Add adds a line, unless it or an earlier one did not fit. The first always does.
func (r *Report) Add(line string) bool {
	r.chars, r.lines = r.chars-len(line)-1, r.lines-1
	if r.out.Len() > 0 && r.full() {
		return false
	}
	r.out.WriteString(line)
	r.out.WriteByte('\n')
	return true
}

func (r *Report) full() bool { return r.chars < 0 || r.lines < 0 }

// Result ends the report with a note, if any, and with what l left out.
func (r *Report) Result(l *Listing, summary, note string) tool.Result {
	body := r.out.String()
	if note != "" {
		body += note + "\n"
	}
	return tool.Result{Text: strings.TrimSuffix(body+l.omissions(), "\n"), Detail: tool.Detail{Summary: summary}}
}

// Excerpt returns a line, or of a long one the part around offset, as valid text.
func Excerpt(line []byte, offset int) string { return excerpt(line, offset, 0) }

// excerpt is [Excerpt] for a piece that starts at byte base of its line.
func excerpt(line []byte, offset, base int) string {
	const width = 400
	from := max(min(offset-width/2, len(line)-width), 0)
	to := min(from+width, len(line))
	if to-from == len(line) && base == 0 {
		return strings.ToValidUTF8(string(line), "\ufffd")
	}
	return fmt.Sprintf("%s [line cut: bytes %d-%d]", strings.ToValidUTF8(string(line[from:to]), ""), base+from+1, base+to)
}
