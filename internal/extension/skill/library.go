// Package skill loads the Markdown files that extend hx: skills, subagents and
// custom commands. It reads them where hx, Claude Code and other agents keep
// them.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
	"hx/internal/config"
)

// A Library is everything that was found, sorted by name. It never changes
// after [Load].
type Library struct {
	Skills []*Skill
	Agents []*Agent
	// Commands includes the skills that a user may call by name.
	Commands []*Command
	// Problems names each file that could not be used, with the reason.
	Problems []string

	paths  config.Paths
	denied func(path string) bool
}

// A root is a directory that may hold skills/, agents/ and commands/.
type root struct {
	dir string
	// within is the project that links must not leave; empty for the user's own.
	within string
}

// Load reads the project's files and then the user's. The first of a name wins.
// A project's file for which denied is true is left out.
func Load(paths config.Paths, denied func(path string) bool) *Library {
	l := &Library{paths: paths, denied: denied}
	for _, r := range roots(paths) {
		l.walk(r, filepath.Join(r.dir, "skills"), "", l.skillFolder)
		l.walk(r, filepath.Join(r.dir, "agents"), "", l.markdown(l.addAgent))
		l.walk(r, filepath.Join(r.dir, "commands"), "", l.markdown(l.addCommand))
	}
	l.Agents = firstOfEach(append(l.Agents, builtinAgents()...), func(a *Agent) string { return a.Name })
	l.Skills = firstOfEach(l.Skills, func(s *Skill) string { return s.Name })

	var commands []*Command
	for _, s := range l.Skills {
		if s.command != nil {
			commands = append(commands, s.command)
		}
	}
	l.Commands = firstOfEach(append(commands, l.Commands...), func(c *Command) string { return c.Name })
	return l
}

func roots(paths config.Paths) []root {
	// Dir has its links resolved, and a project may be the home directory itself.
	user, _ := filepath.EvalSymlinks(paths.User)
	var all []root
	for dir := paths.Dir; ; dir = filepath.Dir(dir) {
		within := paths.Root
		if fspath.Within(within, user) {
			within = dir // a home that is a repository is not all one project
		}
		if dir != user {
			for _, name := range []string{".hx", ".agents", ".claude"} {
				all = append(all, root{dir: filepath.Join(dir, name), within: within})
			}
		}
		if dir == paths.Root || dir == filepath.Dir(dir) {
			break
		}
	}
	return append(all,
		root{dir: paths.Home},
		root{dir: filepath.Join(paths.User, ".agents")},
		root{dir: filepath.Join(paths.User, ".claude")})
}

// resolve follows the links in path. A clone must not use them to put the
// user's private files in front of a model.
func (r root) resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || r.within == "" {
		return target, err
	}
	if !fspath.Within(r.within, target) {
		return "", errors.New("it links to a place outside the project")
	}
	return target, nil
}

// An entry is a file or folder, with its links resolved.
type entry struct {
	root
	path  string
	name  string // its own, after the folders above it: "git:commit.md"
	isDir bool
}

// maxDepth bounds nested folders, which also ends a loop of links.
const maxDepth = 4

// walk visits what dir holds, each name after prefix.
func (l *Library) walk(r root, dir, prefix string, visit func(entry)) {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return
	}
	target, err := r.resolve(dir)
	if err != nil {
		l.problem(dir, err)
		return
	}
	children, err := os.ReadDir(target)
	if err != nil {
		l.problem(dir, err)
	}
	for _, child := range children {
		if strings.HasPrefix(child.Name(), ".") {
			continue
		}
		path := filepath.Join(target, child.Name())
		if e, err := r.follow(path, child.Type()); err != nil {
			l.problem(path, err)
		} else {
			e.name = prefix + child.Name()
			visit(e)
		}
	}
}

func (r root) follow(path string, mode fs.FileMode) (entry, error) {
	if mode&fs.ModeSymlink == 0 {
		return entry{root: r, path: path, isDir: mode.IsDir()}, nil
	}
	target, err := r.resolve(path)
	if err != nil {
		return entry{}, err
	}
	info, err := os.Stat(target)
	if err != nil {
		return entry{}, err
	}
	if r.within != "" && !info.IsDir() && !isMarkdown(target) {
		return entry{}, errors.New("it links to a file that is not Markdown")
	}
	return entry{root: r, path: target, isDir: info.IsDir()}, nil
}

func isMarkdown(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

// markdown returns a visitor that adds each Markdown file, at any depth.
func (l *Library) markdown(add func(document) error) func(entry) {
	return func(e entry) {
		switch {
		case e.isDir && strings.Count(e.name, ":") < maxDepth:
			l.walk(e.root, e.path, e.name+":", l.markdown(add))
		case !e.isDir && isMarkdown(e.name) && !strings.EqualFold(filepath.Base(e.path), "README.md"):
			l.read(e, e.name[:len(e.name)-len(".md")], add)
		}
	}
}

func (l *Library) skillFolder(e entry) {
	if !e.isDir {
		return
	}
	path := filepath.Join(e.path, "SKILL.md")
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		children, _ := os.ReadDir(e.path)
		i := slices.IndexFunc(children, func(c fs.DirEntry) bool { return strings.EqualFold(c.Name(), "SKILL.md") })
		if i < 0 {
			l.problem(e.path, errors.New("it has no SKILL.md"))
			return
		}
		path = filepath.Join(e.path, children[i].Name())
		info, err = children[i].Info()
	}
	var file entry
	if err == nil {
		file, err = e.follow(path, info.Mode())
	}
	if err != nil {
		l.problem(path, err)
		return
	}
	l.read(file, e.name, func(d document) error { return l.addSkill(d, e.path) })
}

func (l *Library) read(file entry, name string, add func(document) error) {
	path, project := file.path, file.within != ""
	if project && l.denied(path) {
		l.problem(path, errors.New("a rule denies reading it"))
		return
	}
	content, err := text.ReadFile(path)
	var d document
	if err == nil {
		d, err = parse(content)
	}
	if err == nil {
		d.path, d.name, d.paths, d.project = path, name, l.paths, project
		err = add(d)
	}
	if err != nil {
		l.problem(path, err)
	}
}

func (l *Library) problem(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	reason := strings.Replace(err.Error(), path, "it", 1)
	l.Problems = append(l.Problems, text.Inert(fmt.Sprintf("Skipped %s: %s.", path, reason)))
}

// firstOfEach sorts items by name, in any letter case, and drops repeats.
func firstOfEach[T any](items []T, name func(T) string) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(strings.ToLower(name(a)), strings.ToLower(name(b))) })
	return slices.CompactFunc(items, func(a, b T) bool { return strings.EqualFold(name(a), name(b)) })
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
