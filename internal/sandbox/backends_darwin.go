package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"slices"

	"hx/internal/base/proc"
	"hx/internal/config"
	"hx/internal/sandbox/egress"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func backends(*config.Config) []backend {
	return []backend{{name: "seatbelt", open: openSeatbelt, guardsInside: true, fix: "start hx outside any other sandbox"}}
}

// seatbelt is a cell that gives each command a profile. It needs no supervisor,
// since all commands are on the host's loopback.
type seatbelt struct {
	policy   *policy
	listener net.Listener
	env      []string
	helpers  group
	foreign  group
}

func openSeatbelt(s *Sandbox, readOnly bool) (cell, error) {
	b := &seatbelt{policy: s.policy}
	v := s.policy.view(readOnly, s.policy.survey())
	if out, err := exec.Command(sandboxExec, "-p", b.profile(v), "/usr/bin/true").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(out))
	}
	var err error
	if b.listener, err = egress.ListenLocal(0); err != nil {
		return nil, err
	}
	s.proxy.Serve(b.listener)
	b.env = s.policy.environment(v, nil, egress.Port(b.listener))
	return b, nil
}

func (b *seatbelt) profile(v view) string {
	return seatbeltProfile(v, b.policy.network, b.policy.credentials, b.policy.denied.globs)
}

func (b *seatbelt) start(path string, c Command, v view) (running, error) {
	c.Args, c.Env = slices.Concat([]string{sandboxExec, "-p", b.profile(v), "--", path}, c.Args[1:]), merge(c.Env, b.env)
	if c.Foreign {
		return b.foreign.start(sandboxExec, c)
	}
	return b.helpers.start(sandboxExec, c)
}

func (b *seatbelt) busy() bool {
	b.foreign.mu.Lock()
	defer b.foreign.mu.Unlock()
	return slices.ContainsFunc(b.foreign.processes, (*proc.Process).Active)
}

func (*seatbelt) publish() {}

func (*seatbelt) gaps() []string {
	return []string{
		"commands can reach every port of this machine, and Unix sockets in the project",
		"a server that listens on all interfaces can be reached from the network",
	}
}

func (b *seatbelt) close() {
	b.listener.Close()
	b.foreign.close()
	b.helpers.close()
}
