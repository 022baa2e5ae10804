// Package protect knows which files make code run later, outside any sandbox:
// git's hooks and configuration, the settings of hx and other agents, and the
// shell's start-up files when the project is the home directory. It reads
// repositories itself and never starts git.
package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/look"
	"hx/internal/config"
)

// A Path is an absolute path that must not change without the user's consent.
// It need not exist.
type Path struct {
	Name string
	// Gitfile is set for the record of a linked worktree, and leads git to it.
	Gitfile string
}

// Paths returns the project's protected paths, as seen through at.
func Paths(at *look.Look, p config.Paths) []Path { return listFor(at, p).paths }

func listFor(at *look.Look, p config.Paths) *list {
	git := gitdir.Reader{Home: p.User, Look: at}
	l := &list{Reader: git, top: git.Of(p.Root), global: git.UserConfig()}
	for _, level := range p.Levels() {
		l.add(level.Dir, ".hx", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json")
	}
	if fspath.Within(p.Dir, p.User) {
		l.add("", l.global.Files...)
		l.add(p.User, ".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshenv", ".zprofile", ".zshrc", ".config/fish/config.fish")
	}
	if l.top.GitDir != "" {
		l.repository(l.top, p.Root)
	}
	return l
}

type list struct {
	gitdir.Reader
	top    gitdir.Repo
	global gitdir.Config
	paths  []Path
}

func (l *list) add(parent string, names ...string) {
	for _, name := range names {
		if path := (Path{Name: absolute(parent, name)}); !slices.Contains(l.paths, path) {
			l.paths = append(l.paths, path)
		}
	}
}

// repository adds the paths of a repository and its submodules. An empty tree
// stands for the one that the repository's configuration names.
func (l *list) repository(repo gitdir.Repo, tree string) {
	own := l.Config(repo)
	l.add("", own.Files...)
	l.add(repo.GitDir, "commondir")
	l.add(repo.CommonDir, "commondir", "config.worktree")
	l.hooks(filepath.Join(repo.CommonDir, "hooks"))

	if trees := own.Values("core.worktree"); tree == "" && len(trees) > 0 {
		tree = absolute(repo.GitDir, trees[len(trees)-1])
	}
	if tree != "" {
		if info := l.Look.Lstat(filepath.Join(tree, ".git")); info != nil && !info.IsDir() {
			l.add(tree, ".git")
		}
		for _, name := range slices.Concat(l.global.Values("core.hookspath"), own.Values("core.hookspath")) {
			if dir := fspath.Abs(tree, l.Home, name); dir != os.DevNull && dir != tree {
				l.hooks(dir)
			}
		}
	}
	for _, worktree := range l.Look.ReadDir(filepath.Join(repo.CommonDir, "worktrees")) {
		dir, gitfile := filepath.Join(repo.CommonDir, "worktrees", worktree.Name()), ""
		if name, err := l.Look.ReadFile(filepath.Join(dir, "gitdir")); err == nil {
			gitfile = absolute(dir, strings.TrimRight(name, "\n"))
		}
		for _, name := range []string{"commondir", "gitdir", "config.worktree"} {
			l.paths = append(l.paths, Path{Name: filepath.Join(dir, name), Gitfile: gitfile})
		}
	}
	l.modules(filepath.Join(repo.CommonDir, "modules"))
	if repo.GitDir != repo.CommonDir {
		l.modules(filepath.Join(repo.GitDir, "modules"))
	}
}

// hooks adds a directory of hooks, and the scripts that its links lead to.
func (l *list) hooks(dir string) {
	if filepath.Base(dir) == "_" { // husky's stubs run the scripts one level up
		l.add("", filepath.Dir(dir))
	} else {
		l.add("", dir)
	}
	for _, hook := range l.Look.ReadDir(dir) {
		if hook.Type() == os.ModeSymlink {
			if target, err := l.Look.EvalSymlinks(filepath.Join(dir, hook.Name())); err == nil && !strings.HasPrefix(target, "/dev/") {
				l.add("", target)
			}
		}
	}
}

// modules finds the submodules' repositories, whose names may have slashes.
func (l *list) modules(dir string) {
	for _, entry := range l.Look.ReadDir(dir) {
		switch sub := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir():
		case l.exists(sub, "HEAD"):
			l.repository(gitdir.Repo{GitDir: sub, CommonDir: sub}, "")
		default:
			l.modules(sub)
		}
	}
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func (l *list) exists(dir, name string) bool { return l.Look.Lstat(filepath.Join(dir, name)) != nil }
