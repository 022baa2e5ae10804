package permission

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/text"
)

// gitAttributes returns global attributes that hide files in the repositories
// around dirs. Each reason to hide has a macro of its own, so that an exception
// to one leaves the others in force.
func (c *command) gitAttributes(dirs []string) string {
	var b strings.Builder
	b.WriteString(c.ownAttributes(dirs[0]) + "\n[attr]hx-deny -diff\n[attr]hx-ask -diff\n[attr]hx-secret -diff\n")
	for _, dir := range dirs {
		root, _ := gitdir.Root(dir)
		c.hide(&b, root)
	}
	return b.String()
}

func (c *command) hide(b *strings.Builder, root string) {
	give := func(attribute string, patterns ...string) {
		for _, pattern := range patterns {
			fmt.Fprintf(b, "\"%s\" %s\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(pattern), attribute)
		}
	}
	restrict := func(macro string, rules ruleList) {
		for _, r := range rules {
			if r.tool != "Read" || r.path == nil {
				continue
			}
			if patterns := r.path.forGit(root); r.path.exception {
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
				give("!hx-secret", r.path.forGit(root)...)
			}
		}
	}
	for _, path := range c.approved {
		give("!hx-secret !hx-ask", "/"+fspath.Rel(root, path))
	}
}

// ownAttributes returns the attributes whose place hx's take.
func (c *command) ownAttributes(dir string) string {
	home := c.cfg.Paths.User
	path, _ := c.git(dir, "", "config", "core.attributesFile")
	root, _ := gitdir.Root(dir)
	path = fspath.Abs(root, home, cmp.Or(strings.TrimSuffix(path, "\n"), filepath.Join(gitdir.UserDir(home), "attributes")))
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
	case p.restricts(root):
		pending = []string{"*"}
	case p.name != "":
		pending = []string{"**/" + p.name}
	case fspath.Within(top, p.real):
		pending = []string{strings.TrimPrefix(p.real, top)}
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

// Explain returns what the model should know about a call's output, if anything.
func (v Verdict) Explain(output string) string {
	if v.GitAttributes == "" {
		return ""
	}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "Binary file") && slices.ContainsFunc(strings.Fields(line), secretName) {
			return "Files that may hold secrets show as binary. Name one to ask the user for it."
		}
	}
	return ""
}
