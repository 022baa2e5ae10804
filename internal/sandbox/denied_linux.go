package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"hx/internal/base/fspath"
	"hx/internal/base/inotify"
)

// denied finds the files that deny rules close. It searches once, and from then
// on hears of new names through inotify, so that a command does not pay for the
// size of the project. It is not safe for concurrent use.
type denied struct {
	// shallow globs are cheap to expand. The deep ones have ** in them, and are
	// searched for under roots.
	shallow, deep, roots []string

	found map[string]string // anchors by path
	// queue is nil until the search, and once a directory could not be watched.
	queue *inotify.Queue
}

// A match is a denied path. Its anchor is the deepest directory that the glob
// names, so that under another name the path would no longer match.
type match struct{ path, anchor string }

func newDenied(globs, project []string) *denied {
	d := &denied{}
	for _, glob := range globs {
		if glob = strings.TrimSuffix(glob, "/**"); !strings.Contains(glob, "**") {
			d.shallow = append(d.shallow, glob)
			continue
		}
		d.deep = append(d.deep, glob)
		// A glob for the whole disk or home is too much to search for. There, the
		// search covers the directories that commands work in.
		base, _ := doublestar.SplitPattern(glob)
		roots := slices.DeleteFunc(slices.Clone(project), func(dir string) bool { return !fspath.Within(base, dir) && !fspath.Within(dir, base) })
		if home, _ := os.UserHomeDir(); len(roots) == 0 && !fspath.Within(base, home) {
			roots = []string{base}
		}
		d.roots = append(d.roots, roots...)
	}
	slices.Sort(d.roots)
	d.roots = slices.Compact(d.roots)
	return d
}

func (d *denied) matches() []match {
	var all []match
	for _, glob := range d.shallow {
		paths, _ := doublestar.FilepathGlob(glob) // the rules have checked the syntax
		for _, path := range paths {
			all = append(all, match{path, filepath.Dir(path)})
		}
	}
	if d.deep == nil {
		return all
	}
	if d.queue == nil || !d.catchUp() {
		d.searchAll()
	}
	for _, path := range slices.Sorted(maps.Keys(d.found)) {
		if _, err := os.Lstat(path); err != nil {
			delete(d.found, path)
		} else {
			all = append(all, match{path, d.found[path]})
		}
	}
	return all
}

func (d *denied) searchAll() {
	d.close()
	d.found = map[string]string{}
	d.queue, _ = inotify.New() // without one, each command pays for a search
	for _, root := range d.roots {
		d.search(root, true)
	}
}

func (d *denied) search(path string, isDir bool) {
	for _, glob := range d.deep {
		if doublestar.MatchUnvalidated(glob, path) {
			d.found[path], _ = doublestar.SplitPattern(glob)
			return
		}
	}
	if !isDir || filepath.Base(path) == ".git" {
		return
	}
	if d.queue != nil {
		err := d.queue.Watch(path, unix.IN_CREATE|unix.IN_MOVED_TO)
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOENT) && slices.Contains(d.roots, path) {
			d.close()
		}
	}
	entries, _ := os.ReadDir(path) // what hx cannot list, commands cannot either
	for _, entry := range entries {
		d.search(filepath.Join(path, entry.Name()), entry.IsDir())
	}
}

// catchUp searches the new names, and reports whether it has heard of them all.
func (d *denied) catchUp() bool {
	events, complete := d.queue.Drain()
	if !complete || slices.ContainsFunc(events, func(e inotify.Event) bool {
		return e.Mask&unix.IN_IGNORED != 0 && slices.Contains(d.roots, e.Dir)
	}) {
		return false
	}
	for _, e := range events {
		if e.Name != "" {
			d.search(filepath.Join(e.Dir, e.Name), e.Mask&unix.IN_ISDIR != 0)
		}
	}
	return true
}

func (d *denied) close() {
	if d.queue != nil {
		d.queue.Close()
		d.queue = nil
	}
}
