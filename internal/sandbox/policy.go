package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/look"
	"hx/internal/config"
	"hx/internal/permission/protect"
)

// access is what commands may do with a path and all beneath it.
type access int

const (
	readable access = iota
	writable
	// private is for the host's temporary directories, where its sockets are.
	// Commands get an empty one of their own, or else none.
	private
	closed
)

// A rule gives a path, free of links, its access. The deepest rule decides.
type rule struct {
	path   string
	access access
	// guard marks a rule for a place inside a writable one: a path that runs code
	// later, a denied file, or a parent of these that must keep its name.
	guard bool
	info  fs.FileInfo // of what is closed
}

// A view is the file system as one command is to see it.
type view struct {
	rules map[string]rule
	// links lie in private or closed places, on the way to something open.
	links []string
	// absent are the protected paths that a command could make.
	absent []string
}

// at returns the access to a path that is free of links.
func (v view) at(path string) access {
	for ; ; path = filepath.Dir(path) {
		if r, ok := v.rules[path]; ok || path == "/" {
			return r.access
		}
	}
}

func (v view) hides(path string) bool { return v.at(path) >= private }

// sorted returns the rules, each after those above it.
func (v view) sorted() []rule {
	rules := make([]rule, 0, len(v.rules))
	for _, path := range slices.Sorted(maps.Keys(v.rules)) {
		rules = append(rules, v.rules[path])
	}
	return rules
}

func (v view) set(p look.Place, a access, guard bool) {
	v.rules[p.Path] = rule{p.Path, a, guard, p.Info}
}

// A policy says what commands may touch. It is fixed when the session starts,
// so that no command can widen it.
type policy struct {
	paths   config.Paths
	network bool
	ports   []int
	// project is writable, except for read-only commands; scratch always is.
	project, scratch []string
	// fixed holds the rules that do not depend on what is on disk.
	fixed       view
	credentials []string
	caches      []cache
	// others are the further projects that commands can write to.
	others   []string
	nested   protect.Nested
	surveyed look.Kept[survey]
	// original holds the protected paths at the start.
	original map[string]bool
	denied   *denied
	denies   func(path string) bool
	// state is the project's directory for private caches and the like.
	state string
	made  []string // each directory before its parent
}

func newPolicy(cfg *config.Config, opts Options) *policy {
	p := &policy{
		paths: cfg.Paths, network: cfg.Permissions.AllowNetwork, ports: cfg.Permissions.AllowPorts,
		credentials: cfg.Paths.Closed(), denies: opts.Denies, fixed: view{rules: map[string]rule{}},
		state: fspath.Resolve(filepath.Join(cfg.Paths.Project(), "sandbox")),
	}
	open := slices.DeleteFunc(slices.Clone(opts.Open), func(dir string) bool { return !fspath.Within(cfg.Paths.Home, dir) })
	// A directory must exist to be opened, even if it is filled only later.
	for _, dir := range open {
		for ; look.Trace(dir).Info == nil && dir != cfg.Paths.Home && dir != cfg.Paths.Sessions(); dir = filepath.Dir(dir) {
			p.made = append(p.made, dir)
		}
	}
	for _, dir := range append(open, p.cacheDir()) {
		_ = os.MkdirAll(dir, 0o700) // what cannot be made is left out below
	}

	t, v := new(look.Look), &p.fixed
	v.set(t.Trace("/"), readable, false)
	for _, dir := range hostTempDirs(cfg.Paths) {
		if at := t.Trace(dir); at.Info != nil {
			v.set(at, private, false)
		}
	}
	hxHome := t.Trace(cfg.Paths.Home)
	if hxHome.Info != nil {
		v.set(hxHome, closed, false)
	}

	var reached []look.Place
	grant := func(dirs ...string) (granted []string) {
		for _, dir := range dirs {
			if at := t.Trace(dir); at.Info != nil && at.Path != hxHome.Path {
				v.set(at, writable, false)
				reached, granted = append(reached, at), append(granted, at.Path)
			}
		}
		return granted
	}
	p.project = grant(slices.Concat([]string{cfg.Paths.Dir}, gitDirs(cfg.Paths), cfg.Permissions.Writable)...)
	p.scratch = grant(opts.TempDir, p.cacheDir())
	for _, dir := range slices.Concat(open, needed(cfg.Paths)) {
		at := t.Trace(dir)
		_, named := v.rules[at.Path]
		if a := v.at(at.Path); at.Info != nil && !named && (a == private || a == closed && slices.Contains(open, dir)) {
			v.set(at, readable, false)
		}
		reached = append(reached, at)
	}
	for _, at := range reached {
		for _, link := range at.Links {
			if v.hides(link) && !slices.Contains(v.links, link) {
				v.links = append(v.links, link)
			}
		}
	}
	for _, dir := range slices.Concat(cfg.Permissions.Writable, clonesIn(cfg.Paths)) {
		p.others = append(p.others, t.Trace(dir).Path)
	}
	p.caches = p.findCaches(t)
	p.original = map[string]bool{}
	for _, path := range p.protectedPaths(t) {
		p.original[path.Name] = true
	}
	p.denied = newDenied(opts.DeniedReads, p.project)
	return p
}

func (p *policy) close() {
	p.denied.close()
	for _, dir := range p.made {
		_ = syscall.Rmdir(dir) // only if nothing has come into it
	}
}

func (p *policy) cacheDir() string { return filepath.Join(p.state, "cache") }

// hostTempDirs returns the places to make private. Seatbelt needs none, since
// it can refuse a connection to a socket.
func hostTempDirs(paths config.Paths) []string {
	if runtime.GOOS != "linux" {
		return nil
	}
	dirs := []string{"/tmp", "/var/tmp", "/run", "/var/run"}
	for _, name := range []string{"TMPDIR", "XDG_RUNTIME_DIR"} {
		if dir := filepath.Clean(os.Getenv(name)); filepath.IsAbs(dir) && !fspath.Within(dir, paths.User) && !fspath.Within(paths.Dir, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// needed returns what commands must be able to read even in a private place.
func needed(paths config.Paths) []string {
	dirs := []string{paths.User, paths.Root, "/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !fspath.Within(paths.Dir, dir) {
			if filepath.Base(dir) == "bin" { // its libraries are beside it
				dirs = append(dirs, filepath.Dir(dir))
			}
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// gitDirs returns the directories that a commit writes to. A .git file can name
// any place at all, so the place must be a repository.
func gitDirs(paths config.Paths) []string {
	repo := gitdir.Of(paths.Root)
	if repo.GitDir == "" || !fspath.Within(repo.CommonDir, repo.GitDir) || fspath.Within(paths.Dir, repo.CommonDir) {
		return nil
	}
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, err := os.Lstat(filepath.Join(repo.CommonDir, name)); err != nil {
			return nil
		}
	}
	return []string{repo.CommonDir}
}

// clonesIn returns the repositories in a project that is only a folder of them.
func clonesIn(paths config.Paths) (dirs []string) {
	if gitdir.Of(paths.Root).GitDir != "" {
		return nil
	}
	entries, _ := os.ReadDir(paths.Dir) // what cannot be listed holds none
	for _, entry := range entries {
		if dir := filepath.Join(paths.Dir, entry.Name()); entry.IsDir() && gitdir.Of(dir).GitDir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// view applies the policy to the disk as it is now.
func (p *policy) view(readOnly bool, now survey) view {
	t, v := new(look.Look), view{rules: maps.Clone(p.fixed.rules), links: p.fixed.links}
	if readOnly {
		for _, dir := range p.project {
			v.set(t.Trace(dir), readable, false)
		}
	}
	// A directory that could be renamed would take its protections along, and
	// leave its name free. A mount point cannot be renamed.
	var pinned []string
	conceal := func(at look.Place, guard bool) {
		if at.Info != nil && (at.Info.IsDir() || at.Info.Mode().IsRegular()) && !v.hides(at.Path) {
			v.set(at, closed, guard && v.at(at.Path) == writable)
		}
	}
	for _, at := range now.credentials {
		conceal(at, false)
		pinned = append(pinned, filepath.Dir(at.Path))
	}
	for _, match := range p.denied.matches() {
		if p.denies == nil || p.denies(match.path) {
			conceal(t.Trace(match.path), true)
			pinned = append(pinned, t.Trace(match.anchor).Path)
		}
	}
	for _, at := range now.protected {
		switch {
		case v.at(at.Path) != writable, at.newWorktree:
		case at.Info == nil:
			v.absent = append(v.absent, at.Path)
		default:
			v.set(at.Place, readable, true)
			pinned = append(pinned, filepath.Dir(at.Path))
		}
	}
	for _, dir := range pinned {
		for ; dir != "/"; dir = filepath.Dir(dir) {
			if _, named := v.rules[dir]; !named && v.at(dir) == writable {
				v.set(look.Place{Path: dir}, writable, true)
			}
		}
	}
	return v
}

// writableRoot returns the project directory that holds path, if one does.
func (p *policy) writableRoot(path string) (string, bool) {
	i := slices.IndexFunc(p.project, func(root string) bool { return root != path && fspath.Within(root, path) })
	if i < 0 || p.fixed.at(path) != writable {
		return "", false
	}
	return p.project[i], true
}
