//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hx/internal/provider/fake"
)

const (
	// patience bounds any one wait, so that a stuck agent fails its scenario.
	patience     = 5 * time.Minute
	smallProject = 50

	task, answer = "Do the task.", "All done."
)

// A trial is one agent with a home, a project and a model of its own.
type trial struct {
	*agent
	home, dir string
	env       []string
	server    *fake.Server
	script    atomic.Pointer[fake.Script]
	// subagent, if set, answers the requests that lack the task.
	subagent atomic.Pointer[fake.Script]
}

// newTrial sets up a git repository of 50 files of 2 KB.
func newTrial(a *agent) (*trial, error) {
	root, err := os.MkdirTemp(scratch(), "trial-")
	if err != nil {
		return nil, err
	}
	t := &trial{agent: a, home: filepath.Join(root, "home"), dir: filepath.Join(root, "project")}
	t.server = fake.StartLean(func(r *fake.Request) fake.Reply {
		if !bytes.Contains(r.Body, []byte(`"tools":[{`)) {
			return fake.Reply{Text: "A title"}
		}
		if script := t.subagent.Load(); script != nil && !bytes.Contains(r.Body, []byte(task)) {
			return (*script)(r)
		}
		return (*t.script.Load())(r)
	})
	env, config := a.configure(t.server.URL, t.dir)
	t.env = append([]string{"HOME=" + t.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "COLORTERM=truecolor", "SHELL=/bin/bash"}, env...)

	return t, errors.Join(os.Mkdir(t.home, 0o755), writeFiles(t.home, config), t.fill(0, smallProject),
		t.sh("git init -q && git add -A && git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm start"))
}

// fill writes the project's files with those numbers.
func (t *trial) fill(from, to int) (err error) {
	for i := from; i < to && err == nil; i++ {
		err = writeFiles(t.dir, map[string]string{fileName(i): fileContent(i)})
	}
	return err
}

func (t *trial) close() {
	t.server.Close()
	os.RemoveAll(filepath.Dir(t.home))
}

func (t *trial) sh(script string) error {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = t.dir, t.env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return nil
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func fileName(i int) string { return fmt.Sprintf("dir%d/file%d.txt", i/25, i) }

// fileMark is a line that only the file with that number holds.
func fileMark(i int) string { return fmt.Sprintf("mark of file %d here", i) }

func fileContent(i int) string {
	var b strings.Builder
	b.WriteString(fileMark(i) + "\n")
	for line := 0; b.Len() < 2000; line++ {
		fmt.Fprintf(&b, "result%d = combine(value%d, weights[%d], offset)\n", line, i, line)
	}
	return b.String()
}

// prepare returns the agent's command, in a process group of its own.
func (t *trial) prepare(args ...string) *exec.Cmd {
	cmd := t.command(args...)
	cmd.Dir, cmd.Env = t.dir, append(slices.Clip(t.env), "PWD="+t.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// A step is one reply of the model, and the proof that its call really ran.
type step struct {
	name  string // of its row, if it has its own
	reply fake.Reply
	// shows must appear in the next request, and check must then pass.
	shows string
	check func() error
	// think is how long the model takes to answer.
	think time.Duration
}

// A playback is what one run of some steps measured.
type playback struct {
	// launch is from starting the program to its first request.
	launch time.Duration
	// steps holds, for each, the time from the reply to the next request.
	steps []time.Duration
	// usage is the process tree's, by the last request.
	usage
	bodies [][]byte // of the requests, if they were kept
	// end is from the final answer until the program has exited or shown it.
	end time.Duration
	// user is the CPU time outside the kernel, if the program exited.
	user time.Duration

	mu                sync.Mutex
	started, answered time.Time
	pid               atomic.Int64
	asked             int
	err               error
}

// final is the plain answer that ends a script.
var final = step{reply: fake.Reply{Text: answer}}

// play makes steps the model's script, and last its final answer.
func (t *trial) play(steps []step, last step, keep bool) *playback {
	p := &playback{}
	t.script.Store(new(fake.Script(func(r *fake.Request) fake.Reply {
		p.mu.Lock()
		defer p.mu.Unlock()
		n := p.asked
		if p.asked++; n == 0 {
			p.launch = r.Arrived.Sub(p.started)
		} else if n <= len(steps) {
			p.steps = append(p.steps, r.Arrived.Sub(p.answered))
			p.err = errors.Join(p.err, steps[n-1].verify(r.Body))
		}
		if keep && n <= len(steps) {
			p.bodies = append(p.bodies, r.Body)
		}
		next := last
		if n < len(steps) {
			next = steps[n]
		} else if n == len(steps) {
			p.usage = measure(int(p.pid.Load()))
		}
		time.Sleep(next.think)
		p.answered = time.Now()
		return next.reply
	})))
	return p
}

func (p *playback) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started = time.Now()
}

// follow measures a program that has started, and kills it if it outlasts the
// patience before stop is called.
func (p *playback) follow(cmd *exec.Cmd) (stop func() bool) {
	p.pid.Store(int64(cmd.Process.Pid))
	return time.AfterFunc(patience, func() { kill(cmd) }).Stop
}

func (s step) verify(next []byte) error {
	if bytes.LastIndex(next, []byte(s.shows)) < 0 { // it is near the end of a long body
		return fmt.Errorf("the call did not run: no %q in …%s", s.shows, next[max(len(next)-400, 0):])
	}
	if s.check != nil {
		return s.check()
	}
	return nil
}

// finish notes when the run ended, and reports whether all of n steps ran.
func (p *playback) finish(n int, at time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end = at.Sub(p.answered)
	if p.err == nil && p.asked <= n {
		return fmt.Errorf("only %d of %d requests came", p.asked, n+1)
	}
	return p.err
}

func kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it may have ended

// Each of these steps differs from all others, since some agents stop on repeats.

// shellStep changes a file, so that hx has to sandbox and checkpoint it in full.
func (t *trial) shellStep(i int) step {
	return step{reply: t.shell(fmt.Sprintf("echo %d >>log.txt; echo ran-$((%[1]d+1))-ok", i)), shows: fmt.Sprintf("ran-%d-ok", i+1)}
}

// outputStep prints 2 KB. The arithmetic keeps it from passing for read-only.
func (t *trial) outputStep(i int) step {
	return step{reply: t.shell(fmt.Sprintf("cat %s; echo ran-$((%d+1))-ok", fileName(i%smallProject), i)), shows: fmt.Sprintf("ran-%d-ok", i+1)}
}

func (t *trial) readStep(i int) step {
	return step{reply: t.read(filepath.Join(t.dir, fileName(i))), shows: fileMark(i)}
}

func (t *trial) editStep(i int) step {
	path, edited := filepath.Join(t.dir, fileName(i)), fmt.Sprint("edited file ", i)
	return step{reply: t.edit(path, fileMark(i), edited), check: func() error {
		if content, err := os.ReadFile(path); err != nil || !bytes.HasPrefix(content, []byte(edited)) {
			return fmt.Errorf("%s was not edited", path)
		}
		return nil
	}}
}

func repeat(n int, makers ...func(int) step) []step {
	var steps []step
	for i := range n {
		for _, maker := range makers {
			steps = append(steps, maker(i))
		}
	}
	return steps
}
