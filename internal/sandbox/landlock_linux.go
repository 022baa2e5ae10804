package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hx/internal/base/fspath"
	"hx/internal/sandbox/egress"
	"hx/internal/sandbox/supervisor"
)

// landlock is a cell without namespaces, for where bubblewrap cannot run.
type landlock struct {
	supervised
	abi     int
	network bool
	plan    plan
}

// landlockUpTo returns the backend, using no more of Landlock than the given ABI.
func landlockUpTo(maxABI int) backend {
	return backend{name: "landlock", fix: "it needs Linux 5.13 with landlock among the security modules", open: func(s *Sandbox, readOnly bool) (cell, error) {
		abi, err := supervisor.LandlockABI()
		if err != nil {
			return nil, err
		}
		listener, err := egress.ListenLocal(0)
		if err != nil {
			return nil, err
		}
		l := &landlock{abi: min(abi, maxABI), network: s.policy.network}
		l.listeners = append(l.listeners, listener)
		v, port := s.policy.view(readOnly, s.policy.survey()), egress.Port(listener)
		l.client, err = supervisor.Start(nil, supervisor.Setup{
			ABI: l.abi, Network: l.network, Ports: append(slices.Clone(s.policy.ports), port), Writable: socketDirs(v, "/dev/shm"),
		})
		if err != nil {
			l.close()
			return nil, err
		}
		s.proxy.Serve(listener)
		l.env = s.policy.environment(v, nil, port)
		return l, nil
	}}
}

func (l *landlock) start(path string, c Command, v view) (running, error) {
	rules := slices.DeleteFunc(v.sorted(), func(r rule) bool { return r.guard })
	// Of the devices, the user's terminals above all must stay closed.
	rules = append(rules, rule{path: "/dev", access: private})
	for name := range strings.FieldsSeq("null zero full random urandom tty shm") {
		rules = append(rules, rule{path: "/dev/" + name, access: writable})
	}
	if l.plan.holdsFor(rules) {
		return l.spawn(path, c, supervisor.Command{})
	}
	next := newPlan(rules)
	p, err := l.spawn(path, c, supervisor.Command{Grants: next.grants})
	if err == nil {
		l.plan = next
	}
	return p, err
}

// publish has nothing to do: the cell's loopback is the host's.
func (*landlock) publish() {}

func (l *landlock) gaps() []string {
	gaps := []string{
		"inside the project, denied files are guarded only by the rules, and git's hooks and config only by a check after each command",
		"outside it, commands can list closed directories and change files' permissions and times",
	}
	if !l.network {
		gaps = append(gaps, "a server that listens on all interfaces can be reached from the network")
	}
	return slices.Concat(gaps, supervisor.LandlockGaps(l.abi), l.socketGaps("commands cannot connect to local servers or the proxy"))
}

// A plan expresses rules in Landlock's terms. Landlock can only grant, so a
// directory with something closed in it is split: its other entries are granted
// one by one, and the plan lasts only until they change.
type plan struct {
	rules  []rule
	grants []supervisor.Grant
	split  map[string]time.Time
}

func newPlan(rules []rule) plan {
	p := plan{rules: rules, split: map[string]time.Time{}}
	for _, r := range rules {
		if r.access < private {
			p.grant(r.path, r.access)
		}
	}
	return p
}

func (p *plan) grant(path string, a access) {
	if !slices.ContainsFunc(p.rules, func(r rule) bool { return r.access >= private && fspath.Within(path, r.path) }) {
		p.grants = append(p.grants, supervisor.Grant{Path: []byte(path), Write: a == writable})
		return
	}
	p.split[path] = modified(path)
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if entry.Type() != fs.ModeSymlink && !slices.ContainsFunc(p.rules, func(r rule) bool { return r.path == child }) {
			p.grant(child, a)
		}
	}
}

func (p *plan) holdsFor(rules []rule) bool {
	for dir, at := range p.split {
		if !modified(dir).Equal(at) {
			return false
		}
	}
	return slices.EqualFunc(p.rules, rules, func(a, b rule) bool { return a.path == b.path && a.access == b.access })
}

func modified(dir string) time.Time {
	if info, err := os.Lstat(dir); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
