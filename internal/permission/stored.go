package permission

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/text"
	"hx/internal/permission/cmdline"
)

// Git can show a file that a line does not name and the disk no longer has, as in
// `git log -p`. Asking about each such command would wear the user out. Instead
// git gets attributes that make it take the hidden files for binary ones.

// stored judges a name that git looks up among what it has stored.
func (c *command) stored(path string) {
	c.touch([]string{path}, "Read")
	secret := secretName(path) && c.guardsSecret(c.mode, path)
	if secret {
		c.exposes = path
	}
	if secret || c.ask.restrictsPath("Read", path) != nil {
		c.approved = append(c.approved, filepath.Base(path))
	}
}

// gitAttributes returns the global attributes for a line that shows stored files,
// or "" if nothing is to be hidden. Each reason to hide has a macro of its own, so
// that an exception to one leaves the others in force.
func (c *command) gitAttributes() string {
	if !slices.ContainsFunc(c.Parts, func(p cmdline.Part) bool { return p.ShowsStored }) {
		return ""
	}
	var b strings.Builder
	give := func(attribute string, patterns ...string) {
		for _, pattern := range patterns {
			fmt.Fprintf(&b, "\"%s\" %s\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(pattern), attribute)
		}
	}
	restrict := func(macro string, rules ruleList) {
		for _, r := range rules {
			if r.tool != "Read" || r.path == nil {
				continue
			}
			if patterns := r.path.forGit(c.cfg.Paths.Root); r.path.exception {
				give("!"+macro, patterns...)
			} else {
				give(macro, patterns...)
			}
		}
	}
	restrict("hx-deny", c.deny)
	restrict("hx-ask", c.ask)
	if c.guardsSecret(c.mode) {
		give("hx-secret", secretPatterns()...)
		for _, suffix := range exampleSuffixes {
			give("!hx-secret", "*"+suffix)
		}
		for _, r := range c.allow {
			if liftsSecret(r) {
				give("!hx-secret", r.path.forGit(c.cfg.Paths.Root)...)
			}
		}
	}
	if b.Len() == 0 {
		return ""
	}
	for _, name := range c.approved {
		give("!hx-secret !hx-ask", "**/"+escapeGlob(name))
	}
	return c.ownAttributes() + "\n[attr]hx-deny -diff\n[attr]hx-ask -diff\n[attr]hx-secret -diff\n" + b.String()
}

// ownAttributes returns the attributes whose place hx's take.
func (c *command) ownAttributes() string {
	paths := c.cfg.Paths
	git, path := gitdir.Reader{Home: paths.User}, filepath.Join(gitdir.UserDir(paths.User), "attributes")
	for _, s := range slices.Concat(git.UserConfig().Settings, git.Config(git.Of(paths.Root)).Settings) {
		if s.Key == "core.attributesfile" && !s.Conditional {
			path = fspath.Abs(paths.Root, paths.User, s.Value)
		}
	}
	if slices.ContainsFunc(c.spellings(path), c.Hidden(c.mode)) { // commands can read the copy
		return ""
	}
	attributes, _ := text.ReadFile(path) // often absent
	return attributes
}

// forGit returns the pattern as gitattributes(5) has it, in the repository at root.
func (p *pathPattern) forGit(root string) (patterns []string) {
	top := escapeGlob(root)
	var pending []string
	switch above, rest, deep := strings.Cut(p.real, "/**/"); {
	case p.name != "":
		pending = []string{"**/" + p.name}
	case fspath.Within(top, p.real):
		pending = []string{cmp.Or(strings.TrimPrefix(p.real, top), "/**")}
	case deep && fspath.Within(cmp.Or(above, "/"), top):
		pending = []string{"**/" + rest}
	}
	for len(pending) > 0 {
		glob := pending[0]
		pending = pending[1:]
		head, tail, closed := strings.Cut(glob, "}")
		open := strings.LastIndexByte(head, '{')
		if !closed || open < 0 || strings.HasSuffix(head, `\`) {
			patterns = append(patterns, glob, glob+"/**")
			continue
		}
		for alternative := range strings.SplitSeq(head[open+1:], ",") {
			pending = append(pending, head[:open]+alternative+tail)
		}
	}
	return patterns
}

// namesBlob reports whether one of the hashes may be that of a file's content,
// which has no name to hide it by. The repository must be known to run nothing.
func (c *command) namesBlob(dir string, hashes []string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "cat-file", "--batch-check=%(objecttype)")
	if c.inProject(fspath.Resolve(git.Path)) {
		return true
	}
	git.Dir, git.Env = dir, append(c.cfg.ChildEnv(), "GIT_NO_LAZY_FETCH=1")
	git.Stdin = strings.NewReader(strings.Join(hashes, "\n") + "\n")
	types, _ := git.Output() // where this fails, so does the command
	return ctx.Err() != nil || slices.Contains(strings.Fields(string(types)), "blob")
}

// Explain returns what the model should know about a call's output, if anything.
func (v Verdict) Explain(output string) string {
	if v.GitAttributes == "" {
		return ""
	}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "Binary file") && slices.ContainsFunc(strings.Fields(line), secretName) {
			return "Git was told to take files that may hold secrets, such as .env, for binary. Name one in the command to ask the user for it."
		}
	}
	return ""
}
