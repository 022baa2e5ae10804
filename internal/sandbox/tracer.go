package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A place is where a path leads. The links on the way matter as much as the
// end: whoever replaces one of them chooses the end.
type place struct {
	path  string      // free of links
	info  fs.FileInfo // nil if nothing is there
	links []string
}

// A tracer follows paths. It looks at each directory once, so it describes one
// moment and is then thrown away.
type tracer map[string]place

func (t tracer) trace(path string) place {
	if p, ok := t[path]; ok {
		return p
	}
	dir := filepath.Dir(path)
	if dir == path {
		info, _ := os.Lstat(path) // the root exists
		t[path] = place{path: path, info: info}
		return t[path]
	}
	parent := t.trace(dir)
	p := place{path: path, links: parent.links}
	if parent.path != dir {
		p.path = filepath.Join(parent.path, filepath.Base(path))
	}
	if parent.info != nil {
		p.info, _ = os.Lstat(p.path) // nil stands for any failure
	}
	if p.info != nil && p.info.Mode().Type() == fs.ModeSymlink {
		p.info, p.links = nil, append(p.links[:len(p.links):len(p.links)], p.path)
		t[path] = p // a loop of links ends here
		if target, err := os.Readlink(p.path); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(parent.path, target)
			}
			end := t.trace(filepath.Clean(target))
			p = place{end.path, end.info, append(p.links, end.links...)}
		}
	}
	t[path] = p
	return p
}
