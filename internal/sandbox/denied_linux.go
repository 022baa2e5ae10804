package sandbox

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"hx/internal/base/fspath"
)

// denied finds the files that deny rules close. It searches once, and from then
// on hears of new names through inotify, so that a command does not pay for the
// size of the project. It is not safe for concurrent use.
type denied struct {
	// shallow globs are cheap to expand. The deep ones have ** in them, and are
	// searched for under roots.
	shallow, deep, roots []string

	found   map[string]string // anchors by path; nil until the search
	inotify int
	watched map[int]string
	// deaf means that a directory could not be watched.
	deaf bool
}

// A match is a denied path. Its anchor is the deepest directory that the glob
// names, so that under another name the path would no longer match.
type match struct{ path, anchor string }

func newDenied(globs, project []string) *denied {
	d := &denied{inotify: -1}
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
	if d.found == nil || d.deaf || !d.catchUp() {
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
	d.found, d.watched = map[string]string{}, map[int]string{}
	var err error
	d.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	d.deaf = err != nil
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
	// Watching comes before listing, so that no name falls between the two.
	id, err := unix.InotifyAddWatch(d.inotify, path, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR)
	d.watched[id] = path
	d.deaf = d.deaf || err == unix.ENOSPC || err == unix.ENOENT && slices.Contains(d.roots, path)
	entries, _ := os.ReadDir(path) // what hx cannot list, commands cannot either
	for _, entry := range entries {
		d.search(filepath.Join(path, entry.Name()), entry.IsDir())
	}
}

// catchUp searches the new names, and reports whether it has heard of them all.
func (d *denied) catchUp() bool {
	var buf [4 << 10]byte
	for {
		n, _ := unix.Read(d.inotify, buf[:])
		if n <= 0 {
			return true
		}
		for events := buf[:n]; len(events) > 0; {
			id, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0, mask&unix.IN_IGNORED != 0 && slices.Contains(d.roots, d.watched[id]):
				return false
			case mask&unix.IN_IGNORED != 0:
				delete(d.watched, id)
			case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
				name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
				d.search(filepath.Join(d.watched[id], name), mask&unix.IN_ISDIR != 0)
			}
			events = events[end:]
		}
	}
}

func (d *denied) close() {
	if d.inotify >= 0 {
		unix.Close(d.inotify)
		d.inotify = -1
	}
}
