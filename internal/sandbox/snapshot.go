package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/text"
)

// A state is what is at a protected path.
type state struct {
	exists bool
	mode   fs.FileMode
	// content is a link's target or a file's bytes. Of a large file it is only
	// the start, and cut is the full size.
	content string
	cut     int64
}

// A snapshot holds the protected paths that commands could alter.
type snapshot struct {
	order  []string // each path before those that it names
	states map[string]state
}

func (w *watch) snapshot(now survey) snapshot {
	s := snapshot{states: map[string]state{}}
	var add func(path string, info fs.FileInfo, deep bool)
	add = func(path string, info fs.FileInfo, deep bool) {
		if _, seen := s.states[path]; seen {
			return
		}
		if _, ok := w.policy.writableRoot(path); !ok {
			return
		}
		s.order, s.states[path] = append(s.order, path), readState(path, info, deep)
		if deep && info != nil && info.IsDir() {
			// Git runs a hook from a directory that cannot be listed.
			if info.Mode()&0o500 != 0o500 {
				_ = os.Chmod(path, info.Mode()|0o500) // if it is not ours, no command did this
			}
			for _, entry := range liveEntries(path) {
				info, _ := entry.Info() // nil if it has just gone
				add(filepath.Join(path, entry.Name()), info, deep)
			}
		}
	}
	for _, at := range now.protected {
		for _, link := range at.Links {
			info, _ := os.Lstat(link) // nil if it has just gone
			add(link, info, w.deep)
		}
		add(at.Path, at.Info, w.deep || at.newWorktree)
	}
	// A project that is the home directory could gain an authorized_keys.
	for _, name := range w.policy.credentials {
		if _, ok := w.policy.writableRoot(name); ok {
			info, _ := os.Lstat(name) // nil if absent
			s.order, s.states[name] = append(s.order, name), readState(name, info, false)
		}
	}
	return s
}

func readState(path string, info fs.FileInfo, withContent bool) state {
	if info == nil {
		return state{}
	}
	s := state{exists: true, mode: info.Mode().Type()}
	switch {
	case s.mode == fs.ModeSymlink:
		s.content, _ = os.Readlink(path) // a failure shows as a change
	case s.mode.IsRegular() && withContent:
		s.mode = info.Mode()
		if info.Size() > text.MaxFile {
			s.cut = info.Size()
		}
		if f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0); err == nil {
			defer f.Close()
			content := make([]byte, min(info.Size(), text.MaxFile))
			n, _ := f.ReadAt(content, 0) // a failure shows as a change
			s.content = string(content[:n])
		}
	}
	return s
}

// liveEntries lists a directory without git's sample hooks, which never run.
func liveEntries(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // harmless asks about one that cannot be listed
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Type().IsRegular() && strings.HasSuffix(e.Name(), ".sample") })
}

// inertSettings is what git init, clone, worktree and submodule write.
const inertSettings = `core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
	core.precomposeunicode core.symlinks core.sparsecheckout core.sparsecheckoutcone core.autocrlf
	extensions.objectformat extensions.refstorage user.name user.email commit.gpgsign
	remote.*.url remote.*.fetch branch.*.remote branch.*.merge submodule.active submodule.*.url submodule.*.active`

// harmless reports whether a path that has appeared is only git's own
// bookkeeping, which runs nothing.
func (p *policy) harmless(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	dir, name := filepath.Split(path)
	if info.IsDir() {
		_, err := os.ReadDir(path)
		return err == nil && name == "hooks" && len(liveEntries(path)) == 0
	}
	s := readState(path, info, true)
	if !info.Mode().IsRegular() || s.cut > 0 || s.content == "" {
		return false
	}
	ofWorktree := filepath.Base(filepath.Dir(filepath.Clean(dir))) == "worktrees"
	switch name {
	case "commondir":
		return ofWorktree && s.content == "../..\n"
	case "gitdir":
		return ofWorktree
	case ".git": // of a submodule or worktree, whose repository is protected too
		repo := gitdir.Of(dir)
		_, err := os.Lstat(filepath.Join(repo.GitDir, "HEAD"))
		return err == nil && slices.ContainsFunc(append([]string{p.paths.Root}, p.others...), func(root string) bool {
			own := gitdir.Of(root).CommonDir
			return root != filepath.Clean(dir) && fspath.Within(root, dir) && fspath.Within(own, repo.GitDir) && fspath.Within(own, repo.CommonDir)
		})
	case "config", "config.worktree":
		return p.inert(s.content, dir)
	}
	return false
}

func (p *policy) inert(source, gitDir string) bool {
	settings, ok := gitdir.ParseConfig(source)
	return ok && !slices.ContainsFunc(settings, func(s gitdir.Setting) bool {
		if s.Key == "core.worktree" {
			_, inside := p.writableRoot(fspath.Resolve(fspath.Abs(gitDir, p.paths.User, s.Value)))
			return !inside
		}
		return !slices.Contains(strings.Fields(inertSettings), s.Key) || strings.Contains(s.Value, "::")
	})
}

// routineSettings is what everyday work changes in a repository that exists.
// A remote's URL is not among them: a push runs the hooks of where it leads.
const routineSettings = "user.name user.email branch.*.merge submodule.active submodule.*.active submodule.*.url"

// routine reports whether a change to git's configuration is only such work.
func routine(path string, was, is state) bool {
	if filepath.Base(path) != "config" || !was.exists || !is.exists || !is.mode.IsRegular() || is.mode != was.mode || was.cut+is.cut > 0 ||
		strings.Count(is.content, "::") > strings.Count(was.content, "::") {
		return false
	}
	before, okBefore := gitdir.ParseConfig(was.content)
	after, okAfter := gitdir.ParseConfig(is.content)
	remotes := []string{"."}
	for _, s := range before {
		if s.Key == "remote.*.url" {
			remotes = append(remotes, s.Subsection)
		}
	}
	everyday := func(s gitdir.Setting) bool {
		return slices.Contains(strings.Fields(routineSettings), s.Key) || s.Key == "branch.*.remote" && slices.Contains(remotes, s.Value)
	}
	// Where there is an include, the place of a line matters, and parsing loses it.
	return okBefore && okAfter && !strings.Contains(strings.ToLower(is.content), "[include") &&
		slices.Equal(slices.DeleteFunc(before, everyday), slices.DeleteFunc(after, everyday))
}
