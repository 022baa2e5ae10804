package sandbox

import (
	"os/exec"
	"slices"
	"sync"

	"hx/internal/base/proc"
)

// A group is the commands that hx starts itself, without a supervisor.
type group struct {
	mu        sync.Mutex
	processes []*proc.Process
}

func (g *group) start(path string, c Command) (running, error) {
	cmd := &exec.Cmd{Path: path, Args: c.Args, Dir: c.Dir, Env: c.Env}
	// A nil *os.File is not a nil interface.
	if c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		cmd.Stderr = c.Stderr
	}
	p, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.processes = append(slices.DeleteFunc(g.processes, func(p *proc.Process) bool { return !p.Lingers() }), p)
	return p, nil
}

func (g *group) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	var wg sync.WaitGroup
	for _, p := range g.processes {
		wg.Go(p.Stop)
	}
	wg.Wait()
}
