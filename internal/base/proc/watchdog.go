package proc

import (
	"crypto/rand"
	_ "embed"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

//go:embed watchdog.sh
var watchdogScript string

// sweepDelay keeps the search for leftover processes off a command's own path.
const sweepDelay = 250 * time.Millisecond

// sessions is global because what it guards against, the death of hx, is.
var sessions registry

// A registry keeps the list that the watchdog acts on. A parent-death signal
// would not do: it reaches no grandchild, and macOS has none.
type registry struct {
	mu       sync.Mutex
	running  map[*Process]bool // false once the leader has exited
	list     *os.File
	lifeline *os.File // never closed
	sweeping bool
}

// watch starts the watchdog, unless it runs already.
func (r *registry) watch() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.list != nil {
		return nil
	}
	list, err := os.CreateTemp("", "hx-sessions-")
	if err != nil {
		return err
	}
	defer os.Remove(list.Name())
	eof, lifeline, err := os.Pipe()
	if err != nil {
		list.Close()
		return err
	}
	defer eof.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	cmd.Stdin, cmd.ExtraFiles = eof, []*os.File{list}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		list.Close()
		lifeline.Close()
		return err
	}
	r.running, r.list, r.lifeline = map[*Process]bool{}, list, lifeline
	return cmd.Process.Release()
}

// start starts a program and lists it. The program may be far along before hx
// learns its id, so until then a mark in its environment stands for it.
func (r *registry) start(p *Process) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	mark := "HX_START=" + rand.Text()
	p.cmd.Env = append(p.cmd.Environ(), mark)
	r.publish(mark)
	defer r.publish("")
	if err := p.cmd.Start(); err != nil {
		return err
	}
	r.running[p] = true
	return nil
}

func (r *registry) exited(p *Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[p] = false
	r.publish("")
	if !r.sweeping {
		r.sweeping = true
		time.AfterFunc(sweepDelay, r.sweep)
	}
}

// sweep forgets the sessions that are empty, before their ids can be reused.
func (r *registry) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	live := liveSessions()
	maps.DeleteFunc(r.running, func(p *Process, running bool) bool { return !running && !live[p.cmd.Process.Pid] })
	r.sweeping = false
	r.publish("")
}

func (r *registry) holds(p *Process) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	running, known := r.running[p]
	return running || known && syscall.Kill(p.cmd.Process.Pid, 0) == syscall.ESRCH
}

// publish overwrites the list. What a longer one left behind is never read.
func (r *registry) publish(mark string) {
	var list []byte
	for _, want := range []bool{true, false} {
		for p, running := range r.running {
			if running == want {
				list = append(strconv.AppendInt(list, int64(p.cmd.Process.Pid), 10), ' ')
			}
		}
		list = append(list, '\n')
	}
	_, _ = r.list.WriteAt(append(list, mark+"\n"...), 0) // a full disk must not stop commands
}
