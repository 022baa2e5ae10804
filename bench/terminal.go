//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const columns, rows = 120, 40

// A terminal runs an agent's interface in an emulator that answers its queries.
type terminal struct {
	cmd     *exec.Cmd
	pty     *os.File
	started time.Time
	pumps   sync.WaitGroup

	mu       sync.Mutex
	emulator *vt.Emulator
	wanted   string
	shown    chan time.Time
}

func (t *trial) openTerminal(args ...string) (*terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer tty.Close()
	// The terminal's own echo must not pass for the agent's.
	modes, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
	if err != nil {
		return nil, err
	}
	modes.Lflag &^= unix.ECHO
	if err := unix.IoctlSetTermios(int(tty.Fd()), unix.TCSETS, modes); err != nil {
		return nil, err
	}
	if err := pty.Setsize(master, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		return nil, err
	}

	term := &terminal{cmd: t.prepare(args...), pty: master, emulator: vt.NewEmulator(columns, rows), shown: make(chan time.Time, 1)}
	term.cmd.Stdin, term.cmd.Stdout, term.cmd.Stderr = tty, tty, tty
	term.cmd.SysProcAttr.Setctty = true
	term.started = time.Now()
	if err := term.cmd.Start(); err != nil {
		return nil, err
	}
	term.pumps.Go(term.draw)
	go io.Copy(master, term.emulator) //nolint:errcheck // the answers; it ends with the emulator's pipe
	return term, nil
}

// draw feeds the emulator. An output's time is when it was read, so that the
// emulator's own work is not counted.
func (t *terminal) draw() {
	buf := make([]byte, 64<<10)
	for {
		n, err := t.pty.Read(buf)
		at := time.Now()
		if err != nil {
			return
		}
		t.mu.Lock()
		_, _ = t.emulator.Write(buf[:n]) // it takes anything
		t.look(at)
		t.mu.Unlock()
	}
}

func (t *terminal) look(at time.Time) {
	if t.wanted != "" && strings.Contains(t.emulator.String(), t.wanted) {
		t.wanted = ""
		t.shown <- at
	}
}

// await types keys, again every so often if that is not zero, and returns when
// the screen came to show text.
func (t *terminal) await(text, keys string, again time.Duration) (sent, shown time.Time, err error) {
	t.mu.Lock()
	t.wanted = text
	t.look(time.Now())
	t.mu.Unlock()

	timeout := time.After(patience)
	for sent = time.Now(); ; {
		if _, err := t.pty.WriteString(keys); err != nil {
			return sent, shown, err
		}
		var retry <-chan time.Time
		if again > 0 {
			retry = time.After(again)
		}
		select {
		case shown = <-t.shown:
			return sent, shown, nil
		case <-retry:
		case <-timeout:
			t.mu.Lock()
			defer t.mu.Unlock()
			return sent, shown, fmt.Errorf("the screen never showed %q:\n%s", text, t.emulator.String())
		}
	}
}

// ready waits for the first echoed key, and returns the time since launch. Some
// agents drop what is typed before they are ready.
func (t *terminal) ready() (time.Duration, error) {
	_, shown, err := t.await("ß", "ß", 25*time.Millisecond)
	return shown.Sub(t.started), err
}

// echo types some words after [terminal.ready], and returns the median time from
// a key to its echo, in milliseconds.
func (t *terminal) echo() (float64, error) {
	var echoes []float64
	const words = "thequickbrownfoxjumpsoverthelazydog"
	for i, key := range words {
		sent, shown, err := t.await("ß"+words[:i+1], string(key), 0)
		if err != nil {
			return 0, err
		}
		echoes = append(echoes, ms(shown.Sub(sent)))
		time.Sleep(60 * time.Millisecond)
	}
	return median(echoes), nil
}

func (t *terminal) resize(width int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, rows)
	return pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(width), Rows: rows})
}

func (t *terminal) usage() usage { return measure(t.cmd.Process.Pid) }

func (t *terminal) close() {
	kill(t.cmd)
	_ = t.cmd.Wait() // it was killed
	t.pty.Close()
	t.emulator.InputPipe().(io.Closer).Close()
	t.pumps.Wait()
}
