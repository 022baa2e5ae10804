package supervisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hx/internal/base/proc"
)

// patience is how long the supervisor may take to answer or to end.
const patience = 20 * time.Second

// ErrStale means that the supervisor is gone or cannot bring its mounts up to
// date. The command has not run, and a new supervisor can run it.
var ErrStale = errors.New("the sandbox needs a restart")

// A Client is hx's handle on a supervisor. It is safe for concurrent use.
type Client struct {
	Abilities
	isolated bool
	control  *os.File
	cmd      *exec.Cmd
	stderr   strings.Builder
	exited   chan struct{}
	orphans  atomic.Bool
}

// Start starts a supervisor, behind the given wrapper command if there is one.
func Start(wrapper []string, setup Setup) (*Client, error) {
	// A descriptor works even where the binary is hidden or has been replaced.
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	stage := stageServe
	if setup.ABI >= abiScopes {
		stage = stageScope
	}
	args := slices.Concat(wrapper, []string{selfPath, stage})
	c := &Client{isolated: setup.Isolated, control: control, cmd: exec.Command(args[0], args[1:]...), exited: make(chan struct{})}
	c.cmd.Dir, c.cmd.Env = "/", []string{"GOMAXPROCS=2", "GOGC=50", "GORACE=atexit_sleep_ms=0"}
	c.cmd.Stderr, c.cmd.ExtraFiles = &c.stderr, []*os.File{theirs, self}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = c.cmd.Start()
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	go func() {
		defer close(c.exited)
		_ = c.cmd.Wait() // its stderr says more than its status
	}()
	r, err := c.ask(request{Setup: &setup})
	if err != nil {
		c.Close()
		complaint, _, _ := strings.Cut(c.stderr.String(), "\n")
		return nil, errors.New(cmp.Or(complaint, err.Error()))
	}
	c.Abilities = r.Abilities
	return c, nil
}

// Close ends the supervisor and every command, and waits for them.
func (c *Client) Close() {
	c.control.Close()
	select {
	case <-c.exited:
	case <-time.After(patience):
		c.kill()
	}
}

func (c *Client) kill() {
	select {
	case <-c.exited:
	default:
		_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) // it may have just ended
		<-c.exited
	}
}

// call sends a request, and returns the connection on which the answer comes.
func (c *Client) call(req request, streams ...*os.File) (*os.File, error) {
	message, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	if req.Spawn != nil {
		message = append(message, req.Spawn.words...)
	}
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	var fds []int
	for _, f := range append([]*os.File{theirs}, streams...) {
		fds = append(fds, int(f.Fd()))
	}
	// What surely fits the socket goes first, so that the supervisor wakes once.
	n, err := conn.Write(message[:min(len(message), 32<<10)])
	if err == nil {
		err = sendFDs(c.control, fds...)
	}
	runtime.KeepAlive(streams)
	theirs.Close()
	if err == nil && n < len(message) {
		_, err = conn.Write(message[n:])
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", ErrStale, err)
	}
	return conn, nil
}

func (c *Client) ask(req request) (reply, error) {
	conn, err := c.call(req)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	return c.readSoon(json.NewDecoder(conn))
}

// readSoon gives up on a supervisor that is stuck. Under Landlock, a command
// can stop it with a signal.
func (c *Client) readSoon(replies *json.Decoder) (reply, error) {
	defer time.AfterFunc(patience, c.kill).Stop()
	return read(replies)
}

func read(replies *json.Decoder) (r reply, err error) {
	switch err := replies.Decode(&r); {
	case err != nil:
		return r, fmt.Errorf("the sandbox does not answer: %w", err)
	case r.Stale:
		return r, fmt.Errorf("%w: %s", ErrStale, r.Error)
	case r.Error != "":
		return r, errors.New(r.Error)
	}
	return r, nil
}

// Listen returns a socket that listens on the sandbox's loopback. Port 0 takes
// any free one.
func (c *Client) Listen(port int) (*os.File, error) { return c.socket(request{Listen: &port}) }

// Dial returns a socket that is connected to a port on the sandbox's loopback.
func (c *Client) Dial(port int) (*os.File, error) { return c.socket(request{Dial: &port}) }

func (c *Client) socket(req request) (*os.File, error) {
	conn, err := c.call(req)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	fds, err := receiveFDs(conn)
	if err != nil {
		return nil, errors.New("that port is not available in the sandbox")
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

// Ports returns the TCP ports that have a listener in the sandbox's network.
func (c *Client) Ports() ([]int, error) {
	r, err := c.ask(request{})
	c.orphans.Store(r.Orphans)
	return r.Ports, err
}

// Orphans reports whether, at the last news, a process had outlived its command.
func (c *Client) Orphans() bool { return c.orphans.Load() }

// A Command is a program to run, and what must be in force for it.
type Command struct {
	Path, Dir string
	Args, Env []string
	Streams   [3]*os.File
	Mounts    []Mount
	// Grants, unless nil, replace the Landlock rules for this and later commands.
	Grants []Grant
}

// A Process is a started [Command].
type Process struct {
	client *Client
	pid    int
	done   chan struct{}
	code   int
}

// Spawn starts a command.
func (c *Client) Spawn(cmd Command) (*Process, error) {
	list := slices.Concat([]string{cmd.Path, cmd.Dir}, cmd.Args, cmd.Env)
	words := strings.Join(list, "\x00")
	if strings.Count(words, "\x00") != len(list)-1 {
		return nil, errors.New("an argument or variable holds a NUL byte")
	}
	conn, err := c.call(request{Spawn: &spawn{
		Mounts: cmd.Mounts, Grants: cmd.Grants, Size: len(words), Args: len(cmd.Args), words: words,
	}}, cmd.Streams[:]...)
	if err != nil {
		return nil, err
	}
	replies := json.NewDecoder(conn)
	started, err := c.readSoon(replies)
	if err != nil {
		conn.Close()
		return nil, err
	}
	p := &Process{client: c, pid: started.Pid, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer conn.Close()
		ended, err := read(replies)
		if err != nil { // the supervisor has died
			if ended.Code = 128 + int(syscall.SIGKILL); !c.isolated {
				proc.Terminate(started.Pid)
			}
		}
		p.code = ended.Code
		c.orphans.Store(ended.Orphans)
	}()
	return p, nil
}

// Done is closed when the command itself has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the command, and returns its status as a shell shows it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.code
}

// Stop ends the command and all that it started, and waits for it.
func (p *Process) Stop() {
	_, _ = p.client.ask(request{Stop: p.pid}) // fails only if the supervisor has died
	<-p.done
}
