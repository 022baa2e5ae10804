package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"hx/internal/proc"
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
	// mu orders the starting of a command before the reaping of it.
	mu      sync.Mutex
	changed sync.Cond // a command was started, or closing was set
	judge   *judge
	thread  *thread
	waiting map[int]chan<- int // by pid, for the exit status
	closing bool

	orphans atomic.Bool
}

func serve() error {
	syscall.CloseOnExec(controlFD)
	syscall.Close(selfFD)
	_ = os.WriteFile("/proc/self/comm", []byte("hx-sandbox"), 0) // only for ps
	// Commands run as the same user, and must not look into this process.
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.SetNonblock(controlFD, true),
	); err != nil {
		return err
	}
	// signal.Ignore would be inherited by commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	s := &server{waiting: map[int]chan<- int{}}
	s.changed.L = &s.mu
	go func() {
		control := os.NewFile(controlFD, "control")
		for {
			fds, err := receiveFDs(control)
			if err != nil {
				s.shutDown()
				return
			}
			go s.handle(fds[0], fds[1:])
		}
	}()
	s.reap()
	return nil
}

// reap collects commands and orphans, until none is left after shutDown.
func (s *server) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		// Orphans become children of this thread; commands are another's.
		s.orphans.Store(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WNOTHREAD, nil) == nil)

		s.mu.Lock()
		if exit, ok := s.waiting[pid]; ok {
			delete(s.waiting, pid)
			exit <- proc.ExitCode(status)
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

func (s *server) handle(fd int, streams []int) {
	_ = unix.SetNonblock(fd, true) // blocking would only cost a thread
	conn := os.NewFile(uintptr(fd), "call")
	defer conn.Close()
	var req request
	err := json.NewDecoder(conn).Decode(&req)
	if req.Spawn == nil || err != nil {
		closeAll(streams)
	}
	var r reply
	switch {
	case err != nil:
	case req.Setup != nil:
		r.Abilities, err = s.setUp(*req.Setup)
	case req.Spawn != nil:
		exit := make(chan int, 1)
		r.Pid, err = s.spawn(req.Spawn, streams, exit)
		closeAll(streams)
		if err == nil {
			answer(conn, r, nil)
			r.Code = <-exit
		}
	case req.Stop != 0:
		s.stop(req.Stop)
	case req.Listen != nil:
		passSocket(conn, listen, *req.Listen)
		return
	case req.Dial != nil:
		passSocket(conn, dial, *req.Dial)
		return
	default:
		r.Ports, err = listeningPorts()
	}
	r.Orphans = s.orphans.Load()
	answer(conn, r, err)
}

func answer(conn *os.File, r reply, err error) {
	if err != nil {
		r.Error, r.Stale = err.Error(), errors.As(err, new(mountError))
	}
	_ = json.NewEncoder(conn).Encode(r) // hx may have gone
}

func passSocket(conn *os.File, open func(port int) (int, error), port int) {
	if fd, err := open(port); err == nil {
		_ = sendFDs(conn, fd) // hx may have gone
		unix.Close(fd)
	}
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

func (s *server) setUp(setup Setup) (Abilities, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.judge = newJudge(setup)
	err := s.newThread(nil)
	return s.judge.Abilities, err
}

func (s *server) newThread(grants []Grant) error {
	t, err := startThread(s.judge, grants)
	if err != nil {
		return err
	}
	if s.thread != nil {
		s.thread.close()
	}
	s.thread = t
	return nil
}

func (s *server) spawn(c *spawn, streams []int, exit chan<- int) (pid int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || len(streams) != 3 {
		return 0, errors.New("the sandbox is closing")
	}
	if c.Grants != nil {
		if err := s.newThread(c.Grants); err != nil {
			return 0, err
		}
	}
	s.thread.do(func() {
		if err = ensureMounts(c.Mounts); err != nil {
			return
		}
		pid, err = syscall.ForkExec(string(c.Path), strings.Split(string(c.Args), "\x00"), &syscall.ProcAttr{
			Dir:   string(c.Dir),
			Env:   strings.Split(string(c.Env), "\x00"),
			Files: []uintptr{uintptr(streams[0]), uintptr(streams[1]), uintptr(streams[2])},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
		if err != nil {
			err = fmt.Errorf("%s cannot run in %s in the sandbox: %w", c.Path, c.Dir, err)
		}
	})
	if err == nil {
		s.waiting[pid] = exit
		s.changed.Signal()
	}
	return pid, err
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
