package protect

import (
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
	"hx/internal/base/look"
	"hx/internal/config"
)

// Nested finds the further repositories whose configuration `git status` in the
// project would obey: those that the index links to, and any that stands in the
// project's place. It reads an index only when that has changed. The zero value
// is ready, and safe for concurrent use.
type Nested struct{ indexes sync.Map }

type indexLinks struct {
	inode   uint64
	changed unix.Timespec
	names   []string
}

// Paths returns what [Paths] does, and the protected paths of those repositories.
func (n *Nested) Paths(at *look.Look, p config.Paths) []Path {
	l := listFor(at, p)
	seen := map[string]bool{}
	var visit func(tree string, repo gitdir.Repo)
	visit = func(tree string, repo gitdir.Repo) {
		if repo.GitDir == "" || seen[repo.GitDir] {
			return
		}
		seen[repo.GitDir] = true
		// The list has the project's own repository and its submodules'.
		if !fspath.Within(filepath.Join(l.top.GitDir, "modules"), repo.GitDir) && repo != l.top {
			l.repository(repo, tree)
		}
		for _, name := range n.links(at, repo) {
			sub := filepath.Join(tree, name)
			visit(sub, l.Of(at.Trace(sub).Path)) // so that a loop of links ends
		}
	}
	visit(p.Root, l.top)
	for dir := p.Dir; fspath.Within(p.Root, dir); dir = filepath.Dir(dir) {
		if l.exists(dir, "HEAD") && (l.exists(dir, "refs") || l.exists(dir, "commondir")) {
			visit(dir, l.At(dir))
		}
		if dir == p.Root {
			break
		}
		visit(dir, l.Of(dir))
	}
	return l.paths
}

func (n *Nested) links(at *look.Look, repo gitdir.Repo) []string {
	var stat unix.Stat_t
	if unix.Stat(at.Trace(filepath.Join(repo.GitDir, "index")).Path, &stat) != nil {
		return nil
	}
	cached, _ := n.indexes.Load(repo.GitDir)
	links, _ := cached.(indexLinks)
	if links.inode != stat.Ino || links.changed != stat.Ctim {
		links = indexLinks{inode: stat.Ino, changed: stat.Ctim, names: submodules(repo)}
		n.indexes.Store(repo.GitDir, links)
	}
	return links.names
}
