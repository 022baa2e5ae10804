package walk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/text"
)

// A scope is the ignore rules of one directory. They override its parent's.
type scope struct {
	parent *scope
	prefix string // the directory, with a final slash
	rules  []rule
}

// A rule is one line of an ignore file.
type rule struct {
	glob string
	// Whatever matches glob starts with head and ends with tail. Testing them
	// first spares nearly every call of the matcher.
	head, tail                 string
	negated, dirOnly, anchored bool
}

func (s *scope) ignores(path, name string, isDir bool) bool {
	for ; s != nil; s = s.parent {
		for _, r := range slices.Backward(s.rules) {
			subject := name
			if r.anchored {
				subject = path[len(s.prefix):]
			}
			if (isDir || !r.dirOnly) && strings.HasSuffix(subject, r.tail) && strings.HasPrefix(subject, r.head) &&
				doublestar.MatchUnvalidated(r.glob, subject) {
				return !r.negated
			}
		}
	}
	return false
}

// enter returns the rules in force in a directory. A repository starts afresh.
func (w *walker) enter(prefix string, parent *scope, has func(name string) bool) *scope {
	var rules []rule
	if has(".git") {
		parent = nil
		rules = slices.Clip(w.global())
		if dir := gitdir.Of(prefix).CommonDir; dir != "" {
			rules = append(rules, readRules(filepath.Join(dir, "info", "exclude"))...)
		}
	}
	for _, name := range []string{".gitignore", ".ignore"} {
		if has(name) {
			rules = append(rules, readRules(prefix+name)...)
		}
	}
	if len(rules) == 0 {
		return parent
	}
	return &scope{parent, prefix, rules}
}

// inherited returns the rules that reach dir from the rest of its repository.
// Naming an ignored directory is a request to see it, so none reach that.
func (w *walker) inherited(dir string) *scope {
	var s *scope
	prefix, inRepository := "/", false
	has := func(name string) bool {
		_, err := os.Lstat(prefix + name)
		return err == nil
	}
	for name := range strings.SplitSeq(dir[1:], "/") {
		if inRepository = inRepository || has(".git"); inRepository {
			s = w.enter(prefix, s, has)
		}
		if s.ignores(prefix+name, name, true) {
			s = nil
		}
		prefix += name + "/"
	}
	return s
}

func holds(sorted []fs.DirEntry, name string) bool {
	_, ok := slices.BinarySearchFunc(sorted, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	return ok
}

// globalRules reads the user's core.excludesFile.
func globalRules() []rule {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	path := filepath.Join(gitdir.UserDir(home), "ignore")
	for _, s := range (gitdir.Reader{Home: home}).UserConfig().Settings {
		if s.Key == "core.excludesfile" && !s.Conditional {
			path = fspath.Abs(home, home, s.Value)
		}
	}
	return readRules(path)
}

// readRules reads an ignore file. As in git, one that cannot be read is empty.
func readRules(path string) []rule {
	content, _ := text.ReadFile(path)
	return parseRules(content)
}

func parseRules(content string) []rule {
	if content == "" {
		return nil
	}
	// Braces mean nothing to git, and named classes nothing to the matcher.
	translate := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
		"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "a-fA-F0-9", "[:space:]", " \t")
	var rules []rule
	for line := range strings.SplitSeq(content, "\n") {
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		var r rule
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.dirOnly = strings.CutSuffix(glob, "/")
		r.anchored = strings.Contains(glob, "/")
		r.glob = translate.Replace(strings.TrimPrefix(glob, "/"))
		if strings.HasSuffix(r.glob, "/**") {
			r.glob += "/*" // what is inside, and not the directory itself
		}
		if r.glob == "" || line[0] == '#' || !doublestar.ValidatePattern(r.glob) {
			continue
		}
		const special = `*?[]\`
		r.head = r.glob
		if i := strings.IndexAny(r.glob, special); i >= 0 {
			r.head = r.glob[:i]
		}
		r.tail = strings.TrimPrefix(r.glob[strings.LastIndexAny(r.glob, special)+1:], "/")
		rules = append(rules, r)
	}
	return rules
}
