package sandbox

import (
	"hx/internal/base/look"
	"hx/internal/config"
	"hx/internal/permission/protect"
)

// A survey is what commands must leave alone, at one moment. It is shared, and
// must not be altered.
type survey struct {
	protected []protectedPath
	// credentials are those that exist.
	credentials []look.Place
}

// A protectedPath is where a path that runs code later leads.
type protectedPath struct {
	look.Place
	// newWorktree marks the record of a worktree that commands may have made. A
	// mount would keep git from removing that, so the watch guards it.
	newWorktree bool
}

// survey costs only a look at the files' times while they stay the same.
func (p *policy) survey() survey {
	return p.surveyed.Get(func(at *look.Look) (s survey) {
		for _, path := range p.protectedPaths(at) {
			s.protected = append(s.protected, protectedPath{at.Trace(path.Name), p.newWorktree(at, path)})
		}
		for _, name := range p.credentials {
			if credential := at.Trace(name); credential.Info != nil {
				s.credentials = append(s.credentials, credential)
			}
		}
		return s
	})
}

func (p *policy) protectedPaths(at *look.Look) []protect.Path {
	paths := p.nested.Paths(at, p.paths)
	for _, dir := range p.others {
		paths = append(paths, protect.Paths(at, config.Paths{User: p.paths.User, Dir: dir, Root: dir})...)
	}
	return paths
}

func (p *policy) newWorktree(at *look.Look, path protect.Path) bool {
	if path.Gitfile == "" || p.original[path.Name] {
		return false
	}
	gitfile := at.Trace(path.Gitfile)
	a := p.fixed.at(gitfile.Path)
	return a == writable || a == private && gitfile.Info == nil
}
