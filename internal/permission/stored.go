package permission

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hx/internal/base/fspath"
	"hx/internal/tool"
)

// Git can show a file that a line does not name and the disk no longer has, as in
// `git log -p`. Asking about each such command would wear the user out.

// stored judges a name that git looks up among what it has stored.
func (c *command) stored(path string) {
	c.touch([]string{path}, "Read")
	secret := secretName(path) && c.guardsSecret(c.mode, path)
	if secret {
		c.exposes = path
	}
	if secret || c.ask.restrictsPath("Read", path) != nil {
		c.approved = append(c.approved, path)
	}
}

func (c *command) hidesFiles() bool { return c.mode != tool.ModeBypass || c.restrictsReading() }

// shown keeps hidden files out of what git prints. A line that only reads gets
// attributes that make git take them for binary. In any other, those would spoil a
// saved patch or blind a hook, so it counts as a search of the repository's files.
func (c *command) shown() {
	var dirs []string
	for _, part := range c.Parts {
		if part.Shows == nil || !c.hidesFiles() {
			continue
		}
		for _, dir := range part.Shows.Dirs {
			if dirs = append(dirs, fspath.Resolve(dir)); !c.ReadOnly {
				c.tracked(dirs[len(dirs)-1], part.Shows.Pathspecs)
			}
		}
	}
	if dirs != nil && c.ReadOnly {
		c.GitAttributes = c.gitAttributes(slices.Compact(dirs))
	}
}

// tracked judges the files that git has, or that the line could add.
func (c *command) tracked(dir string, pathspecs []string) {
	const instead = "; leave it out, or run git on a line that only reads, where hx hides it"
	names, answered := c.git(dir, "", append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, pathspecs...)...)
	if !answered {
		c.insist("hx could not find out which files git may show")
	}
	for name := range strings.SplitSeq(names, "\x00") {
		path := filepath.Join(dir, name)
		if rule := c.deny.restrictsPath("Read", path); rule != nil {
			c.refuse("git may show %s, which the rule %s denies%s", c.show(path), rule, instead)
		} else if rule := c.ask.restrictsPath("Read", path); rule != nil {
			c.insist("git may show %s, which the rule %s asks about", c.show(path), rule)
		} else if secretName(path) && (holdsSecrets(path) || !exists(path)) && c.guardsSecret(c.mode, path) {
			c.exposes = path
		}
	}
}

// namesBlob reports whether one of the hashes may be that of a file's content,
// which has no name to hide it by.
func (c *command) namesBlob(dir string, hashes []string) bool {
	if hashes == nil || !c.hidesFiles() {
		return false
	}
	types, ok := c.git(dir, strings.Join(hashes, "\n")+"\n", "cat-file", "--batch-check=%(objecttype)")
	return !ok || slices.Contains(strings.Fields(types), "blob")
}

// git asks git a question that reads no file's content. Without a monitor and a
// way to fetch, it runs no program for that. If it fails, so will the line.
func (c *command) git(dir, input string, args ...string) (output string, answered bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	git := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor="}, args...)...)
	if c.inProject(fspath.Resolve(git.Path)) {
		return "", false
	}
	git.Dir, git.Env, git.Stdin = dir, append(c.cfg.ChildEnv(), "HOME="+c.cfg.Paths.User, "GIT_ALLOW_PROTOCOL=none"), strings.NewReader(input)
	out, _ := git.Output()
	return string(out), ctx.Err() == nil
}
