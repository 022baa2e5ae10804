// Package fspath answers where a path really leads. The rules, the tools and
// the checkpoints must all agree on that.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the kernel's own bound on a chain of links.
const maxLinks = 40

// Resolve follows the links in an absolute path, as opening it would. Unlike
// [filepath.EvalSymlinks], it also follows a link to something that does not
// exist yet, and keeps the part that is missing.
func Resolve(path string) string {
	missing := ""
	for links := 0; links < maxLinks; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		// Split, unlike Dir, leaves ".." for EvalSymlinks to follow.
		dir, name := filepath.Split(strings.TrimRight(path, "/"))
		switch link, err := os.Readlink(dir + name); {
		case err != nil && dir == "":
			return filepath.Join(path, missing)
		case err != nil:
			path, missing = dir, filepath.Join(name, missing)
		case filepath.IsAbs(link):
			path, links = link, links+1
		default:
			path, links = dir+link, links+1
		}
	}
	return filepath.Join(path, missing)
}

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Rel returns path relative to dir if it lies within, and otherwise as it is.
func Rel(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Abs returns path as a clean absolute path, from dir, with a leading ~ taken
// for home.
func Abs(dir, home, path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
