package permission

import (
	"path/filepath"
	"slices"

	"hx/internal/base/fspath"
	"hx/internal/permission/cmdline"
	"hx/internal/tool"
)

// leave decides whether the command runs outside the sandbox. By rule it does
// only if the rules cover all that is not read-only, so that nothing rides along.
func (c *command) leave(fx tool.Effects, pending []cmdline.Part) {
	if !c.cfg.Permissions.Sandbox || len(c.unsandboxed) == 0 && !fx.Unsandboxed {
		return
	}
	// A repository that a sandboxed command has made can have any hooks.
	home := !slices.ContainsFunc(c.Parts, func(p cmdline.Part) bool {
		return slices.ContainsFunc(p.Dirs, c.foreign) || slices.ContainsFunc(p.Obeys, func(s cmdline.Settings) bool { return c.foreign(s.Dir) })
	})
	plain := home && c.Doubt == "" && !c.Uses(cmdline.Redirect) && !c.Uses(cmdline.Search)
	named := slices.ContainsFunc(c.Parts, func(p cmdline.Part) bool { return !p.Implied && c.unsandboxed.permitsPart(p) })
	switch {
	case c.unsandboxed.bare("Bash") != nil, home && c.unsandboxed.permitsLine(fx.Command),
		plain && named && every(pending, c.unsandboxed.permitsPart):
		c.Unsandboxed = true
	case fx.Unsandboxed && c.confined():
		c.Unsandboxed = true
		c.once = c.once || !home
		c.find(Ask, true, "it would run outside the sandbox")
		for _, part := range pending {
			c.outside = append(c.outside, c.ruleFor(part))
		}
		if !plain || len(pending) == 0 || slices.Contains(c.outside, c.line) {
			c.outside = []string{c.line}
		}
		for _, rule := range c.outside {
			c.offer(rule)
		}
	}
}

// foreign reports whether dir is outside the project, or in a repository within it.
func (c *command) foreign(dir string) bool {
	project := c.cfg.Paths.Dir
	for dir = fspath.Resolve(dir); dir != project; dir = filepath.Dir(dir) {
		if !fspath.Within(project, dir) || exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "HEAD")) {
			return true
		}
	}
	return false
}
