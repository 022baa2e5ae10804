package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/look"
	"hx/internal/config"
	"hx/internal/permission/protect"
	"hx/internal/tool"
)

// places are the directories with a standing of their own, each both as it is
// named and as its links lead.
type places struct {
	closed, open, scratch []string
	// folded is closed in lower case, and near is the part of it that a path in
	// the project can meet. That is usually none, which keeps a search quick.
	folded, near []string
	project      string
}

func findPlaces(paths config.Paths, opts Options) *places {
	p := &places{project: paths.Dir}
	home := fspath.Resolve(paths.User)
	for _, path := range paths.Closed() {
		if rest, ok := strings.CutPrefix(path, paths.User+"/"); ok && home != paths.User {
			p.closed, path = append(p.closed, path), filepath.Join(home, rest)
		}
		p.closed = append(p.closed, spellings(home, path)...)
	}
	project := strings.ToLower(paths.Dir)
	for _, path := range p.closed {
		path = strings.ToLower(path)
		if p.folded = append(p.folded, path); fspath.Within(path, project) || fspath.Within(project, path) {
			p.near = append(p.near, path)
		}
	}
	for _, dir := range opts.Scratch {
		p.scratch = append(p.scratch, spellings("", dir)...)
	}
	// Only parts of hx's own directory open, wherever a project aims a skill's link.
	hx := spellings(home, paths.Home)
	open := slices.Concat(opts.Open, opts.Scratch, []string{filepath.Join(paths.Home, "skills")})
	if state := hx[len(hx)-1]; !within([]string{state + "/projects", state + "/sessions"}, paths.Dir) {
		open = append(open, paths.Dir) // as when working on a theme
	}
	for _, dir := range open {
		for _, name := range spellings(home, dir) {
			if within(hx, name) && !slices.Contains(hx, name) {
				p.open = append(p.open, name)
			}
		}
	}
	return p
}

// spellings returns a path, and then where it leads if that is elsewhere. Base
// is a directory known to be free of links, below which the answer is quicker.
func spellings(base, path string) []string {
	const longest = 4096 // no system opens more
	clean := filepath.Clean(path)
	if len(path) > longest || clean == path && fspath.Within(base, path) && !linked(base, path) {
		return []string{clean}
	}
	return slices.Compact([]string{clean, fspath.Resolve(path)})
}

// linked reports whether there is a link on the way from base down to path.
func linked(base, path string) bool {
	for name := range strings.FieldsFuncSeq(path[len(base):], func(r rune) bool { return r == '/' }) {
		base = filepath.Join(base, name)
		if info, err := os.Lstat(base); err != nil || info.Mode()&os.ModeSymlink != 0 {
			return err == nil
		}
	}
	return false
}

func (p *Policy) spellings(path string) []string { return spellings(p.cfg.Paths.Dir, path) }

func within(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Within(dir, path) })
}

func (p *places) isClosed(path string) bool {
	if strings.HasPrefix(path, "/proc/") && slices.Contains([]string{"environ", "mem"}, filepath.Base(path)) {
		return true // hx's own holds its keys
	}
	closed := p.folded
	if fspath.Within(p.project, path) {
		closed = p.near
	}
	return len(closed) > 0 && within(closed, strings.ToLower(path)) && !within(p.open, path)
}

// Hidden returns a test for the files and directories that a search or listing
// must pass over in a mode. The test does not follow links.
func (p *Policy) Hidden(mode tool.Mode) func(path string) bool {
	return func(path string) bool {
		return p.places().isClosed(path) || p.DeniesRead(path) || p.ask.restrictsPath("Read", path) != nil || p.secret(mode, path)
	}
}

func (t *trial) show(path string) string { return fspath.Rel(t.cfg.Paths.Dir, path) }

// fileRule returns the rule for one file alone.
func (t *trial) fileRule(name, path string) string {
	if fspath.Within(t.cfg.Paths.Dir, path) {
		path = "./" + t.show(path)
	}
	if path != strings.TrimSpace(path) {
		return ""
	}
	return name + "(" + escapeGlob(path) + ")"
}

// touch applies what holds for any use of a file, and the rules for the named tools.
func (t *trial) touch(names []string, tools ...string) {
	for _, path := range names {
		if t.places().isClosed(path) {
			t.refuse("%s holds credentials or hx's own state, and is closed to tools", path)
		}
		for _, name := range tools {
			t.restrict(func(l ruleList) *Rule { return l.restrictsPath(name, path) }, t.show(path))
		}
	}
}

func (t *trial) read(path string) {
	names := t.spellings(path)
	t.touch(names, "Read")
	t.guardSecret(names)
}

func (t *trial) guardSecret(names []string) {
	if target := names[len(names)-1]; t.secret(t.mode, names...) {
		rule := ""
		if holdsSecrets(target) {
			rule = t.fileRule("Read", target)
		}
		t.request(rule, "%s may hold secrets", t.show(target))
	}
}

// write judges a file tool's change.
func (t *trial) write(name, path string) {
	names := t.spellings(path)
	target := names[len(names)-1]
	t.touch(names, "Read", "Edit")
	t.guardSecret(names)
	t.guardCode(names)
	if t.mode == tool.ModePlan {
		t.refuse("plan mode changes nothing")
	}
	switch {
	case t.freelyWritable(target):
	case !t.inProject(target):
		t.guardOutside(target)
	case t.mode == tool.ModeDefault && t.allow.bare(name) == nil:
		t.request(t.fileRule("Edit", target), "default mode asks before changing %s", t.show(target))
	}
}

// freelyWritable reports whether a file is scratch, or a rule names it.
func (t *trial) freelyWritable(target string) bool {
	return within(t.places().scratch, target) || t.allow.permitsPath("Edit", target)
}

func (t *trial) inProject(target string) bool {
	return fspath.Within(t.cfg.Paths.Dir, target) || within(t.cfg.Permissions.Writable, target)
}

// guarding is false only when the user has turned off both approvals and the sandbox.
func (t *trial) guarding() bool { return t.mode != tool.ModeBypass || t.cfg.Permissions.Sandbox }

func (t *trial) guardOutside(target string) {
	if t.guarding() {
		t.offer(t.fileRule("Edit", target))
		var instead string
		if len(t.opts.Scratch) > 0 && within([]string{"/tmp", "/private/tmp"}, target) {
			instead = "; temporary files belong in " + t.opts.Scratch[0]
		}
		t.find(Ask, true, "it writes outside the project, to %s%s", target, instead)
	}
}

// guardCode asks before a change to a file that makes code run later.
func (t *trial) guardCode(names []string) {
	target := names[len(names)-1]
	if !t.guarding() || within(t.places().scratch, target) {
		return
	}
	if t.guarded == nil {
		t.guarded = t.protected.Get(func(at *look.Look) (names []string) {
			for _, path := range protect.Paths(at, t.cfg.Paths) {
				names = append(names, strings.ToLower(path.Name), strings.ToLower(at.Trace(path.Name).Path))
			}
			return slices.Compact(names)
		})
	}
	for _, path := range names {
		// A repository or project nested in this one is guarded by name.
		rel := "/" + strings.ToLower(t.show(path)) + "/"
		nested := strings.Contains(rel, "/.git/") && !strings.HasSuffix(rel, ".lock/") && !strings.HasSuffix(rel, "/.git/info/exclude/") ||
			strings.Contains(rel, "/.hx/") || strings.HasSuffix(rel, "/.mcp.json/")
		if nested || within(t.guarded, strings.ToLower(path)) {
			t.insist("%s decides what runs later, outside the sandbox", t.show(target))
		}
	}
}
