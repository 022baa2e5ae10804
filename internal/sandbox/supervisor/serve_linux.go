package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"hx/internal/base/proc"
)

const (
	stageScope = "--hx-sandbox-scope"
	stageServe = "--hx-sandbox-supervisor"

	controlFD = 3
	selfFD    = 4
	selfPath  = "/proc/self/fd/4"
)

// Entering here rather than from main spares the supervisor the set-up and the
// memory of the rest of hx, and puts it on the main thread, which reap needs.
func init() {
	if len(os.Args) != 2 || os.Args[1] != stageScope && os.Args[1] != stageServe {
		return
	}
	run := serve
	if os.Args[1] == stageScope {
		run = enterScope
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type server struct {
	control *os.File
	judge   *judge

	// mu orders the starting of a command before the reaping of it.
	mu      sync.Mutex
	changed sync.Cond        // a command was started, or closing was set
	waiting map[int]*os.File // by pid, the connections that await an exit status
	closing bool

	orphans atomic.Bool
}

// A call is a request from hx with what came along.
type call struct {
	request
	conn    *os.File
	streams []int
}

func serve() error {
	syscall.CloseOnExec(controlFD)
	syscall.Close(selfFD)
	_ = os.WriteFile("/proc/self/comm", []byte("hx-sandbox"), 0) // only for ps
	// Commands run as the same user, and must not look into this process.
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
	); err != nil {
		return err
	}
	// signal.Ignore would be inherited by commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	s := &server{control: os.NewFile(controlFD, "control"), waiting: map[int]*os.File{}}
	s.changed.L = &s.mu
	first, err := s.next()
	if err != nil {
		return err
	}
	s.judge = newJudge(*first.Setup)
	go s.run(first, nil)
	s.reap()
	return nil
}

func (s *server) next() (c call, err error) {
	fds, err := receiveFDs(s.control)
	if err != nil {
		return c, err
	}
	c.conn, c.streams = os.NewFile(uintptr(fds[0]), "call"), fds[1:]
	in := json.NewDecoder(c.conn)
	if err := in.Decode(&c.request); err != nil || c.Spawn == nil {
		return c, err
	}
	words := make([]byte, c.Spawn.Size)
	_, err = io.ReadFull(io.MultiReader(in.Buffered(), c.conn), words)
	c.Spawn.words = string(words)
	return c, err
}

// run restricts a thread and takes calls on it, starting with c. That thread
// forks the commands itself: a hand-over would cost each two context switches.
func (s *server) run(c call, grants []Grant) {
	runtime.LockOSThread() // never unlocked, so that no other goroutine gets it
	err := restrict(s.judge, grants)
	if err != nil {
		c.finish(reply{}, err)
	}
	for err == nil {
		if c.Spawn != nil {
			s.spawn(c)
		} else {
			go s.handle(c)
		}
		// Landlock's rules can only be tightened, so new ones take a new thread.
		if c, err = s.next(); err == nil && c.Spawn != nil && c.Spawn.Grants != nil {
			go s.run(c, c.Spawn.Grants)
			return
		}
	}
	go s.shutDown()
}

// reap collects commands and orphans, until none is left after shutDown.
func (s *server) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		// Orphans become children of this thread; commands are another's.
		s.orphans.Store(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WNOTHREAD, nil) == nil)

		s.mu.Lock()
		if conn, ok := s.waiting[pid]; ok {
			delete(s.waiting, pid)
			call{conn: conn}.finish(reply{Code: proc.ExitCode(status), Orphans: s.orphans.Load()}, nil)
		}
		for errors.Is(err, syscall.ECHILD) && len(s.waiting) == 0 {
			if s.closing {
				s.mu.Unlock()
				return
			}
			s.changed.Wait()
		}
		s.mu.Unlock()
	}
}

// shutDown ends all descendants. Those that had left their command's session
// become children as their parents die, and go in a later round.
func (s *server) shutDown() {
	s.mu.Lock()
	s.closing = true
	idle := len(s.waiting) == 0 && !s.orphans.Load()
	s.changed.Signal()
	s.mu.Unlock()
	for !idle {
		sessions := proc.ChildSessions()
		var wg sync.WaitGroup
		for _, session := range sessions {
			wg.Go(func() { proc.Terminate(session) })
		}
		wg.Wait()
		idle = len(sessions) == 0
	}
}

func (s *server) handle(c call) {
	var r reply
	var err error
	switch {
	case c.Setup != nil:
		r.Abilities = s.judge.Abilities
	case c.Stop != 0:
		s.stop(c.Stop)
	case c.Listen != nil:
		c.pass(listen(*c.Listen))
		return
	case c.Dial != nil:
		c.pass(dial(*c.Dial))
		return
	default:
		r.Ports, err = listeningPorts()
	}
	r.Orphans = s.orphans.Load()
	c.finish(r, err)
}

func (c call) finish(r reply, err error) {
	if err != nil {
		r.Error, r.Stale = err.Error(), errors.As(err, new(mountError))
	}
	_ = json.NewEncoder(c.conn).Encode(r) // hx may have gone
	c.conn.Close()
}

// pass finishes a call with a socket, or with nothing after an error.
func (c call) pass(socket int, err error) {
	if err == nil {
		_ = sendFDs(c.conn, socket) // hx may have gone
		unix.Close(socket)
	}
	c.conn.Close()
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

func (s *server) spawn(c call) {
	defer closeAll(c.streams)
	if err := ensureMounts(c.Spawn.Mounts); err != nil {
		c.finish(reply{}, err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	words := strings.Split(c.Spawn.words, "\x00")
	path, dir, args, env := words[0], words[1], words[2:2+c.Spawn.Args], words[2+c.Spawn.Args:]
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{
		Dir:   dir,
		Env:   env,
		Files: []uintptr{uintptr(c.streams[0]), uintptr(c.streams[1]), uintptr(c.streams[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		c.finish(reply{}, fmt.Errorf("%s cannot run in %s in the sandbox: %w", path, dir, err))
		return
	}
	_ = json.NewEncoder(c.conn).Encode(reply{Pid: pid}) // hx may have gone
	s.waiting[pid] = c.conn
	s.changed.Signal()
}

// stop ends a command's session, unless its id may since have been reused.
func (s *server) stop(pid int) {
	s.mu.Lock()
	_, running := s.waiting[pid]
	s.mu.Unlock()
	if running || s.orphans.Load() && syscall.Kill(pid, 0) == syscall.ESRCH {
		proc.Terminate(pid)
	}
}
