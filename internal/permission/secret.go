package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/tool"
)

// secret reports whether opening a file, given by its spellings, asks.
func (p *Policy) secret(mode tool.Mode, names ...string) bool {
	if mode == tool.ModeBypass || !slices.ContainsFunc(names, holdsSecrets) {
		return false
	}
	// Only a rule that spells it out is meant for it.
	return p.granted.Load().allow.find(func(r Rule) bool {
		return r.path != nil && text.ContainsAny(strings.ToLower(r.specifier), ".env", ".npmrc", ".yarnrc") && slices.ContainsFunc(names, r.path.permits)
	}) == nil
}

// holdsSecrets reports whether a file is one that builds need, so that it cannot
// be closed, but that a model should not see unasked: .env and its kin apart
// from the examples, or registry settings with a login in them.
func holdsSecrets(path string) bool {
	name := filepath.Base(path)
	if name[0] != '.' {
		return false
	}
	switch name = strings.ToLower(name); {
	case name == ".npmrc", name == ".yarnrc.yml":
		content, _ := text.ReadFile(path) // often absent
		return slices.ContainsFunc(strings.Split(strings.ToLower(content), "\n"), func(line string) bool {
			return text.ContainsAny(line, "_auth", "_password", "npmauth") && !strings.Contains(line, "${")
		})
	case !strings.HasPrefix(name+".", ".env."),
		slices.Contains([]string{".example", ".sample", ".template", ".dist", ".defaults", ".schema"}, filepath.Ext(name)):
		return false
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() // a virtual environment may have that name
}
