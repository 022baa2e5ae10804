// Package sandbox confines the commands of one session.
package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/proc"
)

// Options is what a sandbox needs besides the settings.
type Options struct {
	// TempDir is the session's TMPDIR. It must exist.
	TempDir string
	// Open lists directories that stay readable although they are in hx's home.
	Open []string
	// DeniedReads lists the absolute globs that deny rules close.
	DeniedReads []string
	// Ask and Notify reach the user. Without Ask, asking means refusing.
	Ask    func(context.Context, event.Approval) event.Answer
	Notify func(event.Notice)
}

// Status says what confines commands.
type Status struct {
	// Name is bubblewrap, landlock, seatbelt or no-sandbox.
	Name      string
	Enforcing bool
	// Gaps says what is not enforced, and Fix what the user can do about it.
	Gaps, Fix string
}

// A Command is a program to run.
type Command struct {
	Args []string
	Dir  string
	// Env defaults to hx's own environment without its keys.
	Env []string
	// A nil stream is /dev/null. The caller may close its copies after Start.
	Stdin, Stdout, Stderr *os.File
	// ReadOnly closes the project to writing.
	ReadOnly bool
	// Outside runs the command without the sandbox.
	Outside bool
}

// A Process is a started [Command].
type Process struct{ running *proc.Process }

// Done is closed when the command itself has exited.
func (p *Process) Done() <-chan struct{} { return p.running.Done() }

// Wait waits for the command, and returns its status as a shell shows it.
func (p *Process) Wait() int { return p.running.ExitCode() }

// Stop ends the command and all that it started, and waits for it.
func (p *Process) Stop() { p.running.Stop() }

// A Sandbox is safe for concurrent use.
type Sandbox struct {
	cfg  *config.Config
	opts Options

	mu      sync.Mutex
	closed  bool
	outside []*proc.Process
}

// New returns a sandbox, which starts with its first use.
func New(cfg *config.Config, opts Options) *Sandbox { return &Sandbox{cfg: cfg, opts: opts} }

// Status reports what confines commands. The first call waits for a real run.
func (s *Sandbox) Status() Status { return Status{Name: "no-sandbox"} }

// Known is Status without the wait: it reports false until the answer is in.
func (s *Sandbox) Known() (Status, bool) { return s.Status(), true }

// TempDir returns the directory that commands have as TMPDIR.
func (s *Sandbox) TempDir() string { return s.opts.TempDir }

// Asked returns how long the sandbox has spent waiting for the user so far.
func (s *Sandbox) Asked() time.Duration { return 0 }

// Review returns what the model should know about a command's run.
func (s *Sandbox) Review(context.Context, *Process, string) string { return "" }

// Start starts a command.
func (s *Sandbox) Start(_ context.Context, c Command) (*Process, error) {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	if c.Env == nil {
		c.Env = s.cfg.ChildEnv()
	}
	cmd.Dir, cmd.Env = c.Dir, slices.Concat(c.Env, []string{"PWD=" + c.Dir, "TMPDIR=" + s.opts.TempDir})
	if c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		cmd.Stderr = c.Stderr
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the session has ended")
	}
	p, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	s.outside = append(slices.DeleteFunc(s.outside, func(p *proc.Process) bool { return !p.Lingers() }), p)
	return &Process{p}, nil
}

// Close ends every process that is left.
func (s *Sandbox) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	var wg sync.WaitGroup
	for _, p := range s.outside {
		wg.Go(p.Stop)
	}
	wg.Wait()
}
