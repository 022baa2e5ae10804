package permission

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hx/internal/base/fspath"
	"hx/internal/config"
)

// A pathPattern is the specifier of a Read or Edit rule, in gitignore's syntax.
// It also matches everything below a directory that it matches.
type pathPattern struct {
	// exception marks !pattern, which undoes the rules before it.
	exception bool
	// glob is absolute, and real is glob with the links in its fixed part followed.
	glob, real string
	// name is set for a pattern that matches at any depth. If it came as
	// dir/**, it does so only when it restricts.
	name    string
	topOnly bool
	dir     string
}

func parsePathPattern(s string, paths *config.Paths) (*pathPattern, error) {
	p := &pathPattern{dir: paths.Dir}
	s, p.exception = strings.CutPrefix(s, "!")
	if s == "" || !doublestar.ValidatePattern(s) {
		return nil, errors.New(`the path is not a valid pattern; write \[ or \{ for the character itself`)
	}
	p.glob = fspath.Abs(escapeGlob(paths.Dir), escapeGlob(paths.User), s)
	name, below := strings.CutSuffix(strings.TrimSuffix(s, "/"), "/**")
	if rest, ok := strings.CutPrefix(s, "**/"); ok && rest != "" {
		p.name = filepath.Clean(rest)
	} else if !strings.Contains(name, "/") && !slices.Contains([]string{"", ".", "..", "~"}, name) {
		p.name, p.topOnly = name, below
	}
	p.real = p.glob
	if fixed, rest := doublestar.SplitPattern(p.glob + "/**"); !strings.Contains(fixed, `\`) {
		p.real = strings.TrimSuffix(filepath.Join(escapeGlob(fspath.Resolve(fixed)), rest), "/**")
	}
	return p, nil
}

func escapeGlob(path string) string {
	var b strings.Builder
	for i := range len(path) {
		if strings.IndexByte(`\*?[]{}`, path[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(path[i])
	}
	return b.String()
}

// matchTree reports whether glob matches path or a directory above it.
func matchTree(glob, path string) bool {
	// A search asks about every file, and most lack even the glob's last plain text.
	if plain := strings.TrimRight(glob, "/*"); !strings.Contains(path, plain[strings.LastIndexAny(plain, `/*?]}\`)+1:]) {
		return false
	}
	return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/")+"/**", path)
}

// permits matches narrowly. The path must be free of links, and a link that a
// project plants under the pattern does not extend it.
func (p *pathPattern) permits(path string) bool {
	switch {
	case p.exception:
		return false
	case p.name != "" && !p.topOnly:
		return fspath.Within(p.dir, path) && matchTree("**/"+p.name, fspath.Rel(p.dir, path))
	}
	return matchTree(p.glob, path) || !fspath.Within(escapeGlob(p.dir), p.glob) && matchTree(p.real, path)
}

// restricts matches widely: in any letter case, and a name outside the project too.
func (p *pathPattern) restricts(path string) bool {
	if p.name != "" {
		// The directories that lead to the project do not count.
		shared := p.dir
		for !fspath.Within(shared, path) && shared != "/" {
			shared = filepath.Dir(shared)
		}
		rest := strings.TrimPrefix(path[min(len(shared), len(path)):], "/")
		if rest != "" && matchTree("**/"+strings.ToLower(p.name), strings.ToLower(rest)) {
			return true
		}
		if p.real == p.glob {
			return false
		}
	}
	path = strings.ToLower(path)
	return matchTree(strings.ToLower(p.glob), path) || p.real != p.glob && matchTree(strings.ToLower(p.real), path)
}

// globs returns absolute patterns for what restricts matches. One that matches
// at any depth is given for the project and the added directories.
func (p *pathPattern) globs(added []string) []string {
	globs := []string{p.glob}
	if p.name != "" {
		globs = nil
		for _, dir := range append([]string{p.dir}, added...) {
			globs = append(globs, filepath.Join(escapeGlob(dir), "**", p.name))
		}
	}
	if p.real != p.glob {
		globs = append(globs, p.real)
	}
	return globs
}
