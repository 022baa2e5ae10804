// Package proc runs programs so that they, and whatever they start, can be
// stopped together and never outlive hx.
//
// Each program leads a session of its own. It therefore has no controlling
// terminal to prompt on, and its descendants can be found even when they move
// to another process group, as those of timeout(1) do.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// outputDelay is how long a daemon may hold a finished program's pipes open.
const outputDelay = 100 * time.Millisecond

// A Process is a started program. Its methods are safe for concurrent use.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts cmd. The caller must not call cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) {
	if err := sessions.watch(); err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, outputDelay)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if err := sessions.start(p); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); errors.Is(p.err, exec.ErrWaitDelay) {
			p.err = nil
		}
		sessions.exited(p)
	}()
	return p, nil
}

// Run starts cmd and waits for it. If ctx ends first, Run stops the program and
// returns the context's error.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.Stop()
		return ctx.Err()
	}
}

// Done is closed when the program itself has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program, and reports how it ended as [exec.Cmd.Wait] does.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// ExitCode waits for the program, and returns its status as a shell shows it.
func (p *Process) ExitCode() int {
	<-p.done
	if p.cmd.ProcessState == nil {
		return -1
	}
	return ExitCode(p.cmd.ProcessState.Sys().(syscall.WaitStatus))
}

// Lingers reports whether the program, or something that it started, may still
// be running.
func (p *Process) Lingers() bool { return sessions.holds(p) }

// Active is [Process.Lingers] without the doubt, at the cost of a search.
func (p *Process) Active() bool { return p.Lingers() && signal(p.cmd.Process.Pid) }

// Stop ends the program and all that it started, even after the program itself
// has exited, and waits for it.
func (p *Process) Stop() {
	if p.Lingers() {
		Terminate(p.cmd.Process.Pid)
	}
	<-p.done
}

// ExitCode returns the exit status, or 128 plus the number of the fatal signal.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
