package e2e

import (
	"bytes"
	"image/color"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	xterm "golang.org/x/term"

	"hx/internal/provider/fake"
)

// What keys send.
const (
	enter     = "\r"
	altEnter  = "\x1b\r"
	esc       = "\x1b[27u" // in full, so that it cannot join the next key
	up        = "\x1b[A"
	down      = "\x1b[B"
	pageUp    = "\x1b[5~"
	shiftTab  = "\x1b[Z"
	backspace = "\x7f"
)

func ctrl(letter byte) string { return string(letter & 0x1f) }

// idle is on the screen while hx waits with an empty editor.
const idle = "❯ Ask anything"

// patience is how long a test waits for what should come at once.
const patience = 40 * time.Second

// A terminal is a pseudo-terminal with an emulator behind it.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	pty    *os.File
	cooked *xterm.State
	exited chan struct{}

	mu      sync.Mutex
	screen  *vt.Emulator
	output  []byte // all that was written
	drawn   int    // how much of it the emulator has seen
	changed chan struct{}
}

// newChat is newWorld for a test that runs beside the others.
func newChat(t *testing.T, replies ...fake.Reply) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, replies...)
}

// turns returns the requests of the conversation.
func (w *world) turns() []*fake.Request { return w.server.Requests() }

// lastPrompt returns the newest message of the latest turn's request.
func (w *world) lastPrompt() fake.Message { return w.request(-1).Last() }

// interact starts the interface in a window of 80 by 24, and waits for the editor.
func (w *world) interact(args ...string) *terminal {
	w.t.Helper()
	return w.attach(w.command(args...), 80, 24, color.Black).see("❯")
}

// attach starts a program in a new terminal.
func (w *world) attach(cmd *exec.Cmd, width, height int, background color.Color) *terminal {
	w.t.Helper()
	master, slave, err := pty.Open()
	if err != nil {
		w.t.Fatal(err)
	}
	defer slave.Close()
	tm := &terminal{
		t: w.t, cmd: cmd, pty: master, screen: vt.NewEmulator(width, height),
		exited: make(chan struct{}), changed: make(chan struct{}, 1),
	}
	tm.screen.SetBackgroundColor(background)
	tm.resize(width, height)
	tm.cooked = tm.modes()
	cmd.Env = append([]string{"TERM=xterm-256color", "COLORTERM=truecolor"}, cmd.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
	cmd.WaitDelay = patience
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { // the emulator's answers
		_, _ = io.Copy(master, tm.screen)
		_, _ = io.Copy(io.Discard, tm.screen)
	})
	running.Go(func() {
		_, _ = io.Copy(tm, master) // ends in an error when the program does
		_ = cmd.Wait()
		close(tm.exited)
	})
	w.t.Cleanup(func() {
		<-tm.exited
		tm.screen.Close()
		master.Close()
		running.Wait()
		if bytes.Contains(tm.output, []byte("DATA RACE")) {
			w.t.Errorf("%s", tm.text())
		}
		// Whatever a test has done, the screen and the scrollback are also the shell's.
		if raw := tm.raw(); strings.Contains(raw, ansi.EraseEntireDisplay) || strings.Contains(raw, ansi.EraseEntireScreen) {
			w.t.Error("the screen or the scrollback was erased")
		}
	})
	return tm
}

// Write shows output. Like a real terminal, it shows no half of a synchronized frame.
func (tm *terminal) Write(p []byte) (int, error) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	tm.output = append(tm.output, p...)
	fresh := tm.output[tm.drawn:]
	if i := bytes.LastIndex(fresh, []byte(ansi.SetModeSynchronizedOutput)); i > bytes.LastIndex(fresh, []byte(ansi.ResetModeSynchronizedOutput)) {
		fresh = fresh[:i]
	}
	tm.drawn += len(fresh)
	_, err := tm.screen.Write(fresh)
	select {
	case tm.changed <- struct{}{}:
	default:
	}
	return len(p), err
}

func (tm *terminal) modes() *xterm.State {
	state, err := xterm.GetState(int(tm.pty.Fd()))
	if err != nil {
		tm.t.Fatal(err)
	}
	return state
}

func (tm *terminal) resize(width, height int) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	tm.screen.Resize(width, height)
	if err := pty.Setsize(tm.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		tm.t.Fatal(err)
	}
}

func (tm *terminal) send(keys ...string) *terminal {
	tm.t.Helper()
	if _, err := tm.pty.WriteString(strings.Join(keys, "")); err != nil {
		tm.t.Fatal(err)
	}
	return tm
}

func (tm *terminal) paste(s string) *terminal {
	tm.t.Helper()
	return tm.send(ansi.BracketedPasteStart, s, ansi.BracketedPasteEnd)
}

// visible returns the screen as plain text.
func (tm *terminal) visible() string {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	return trimRows(tm.screen.String())
}

// text returns the scrollback and the screen.
func (tm *terminal) text() string {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	var b strings.Builder
	if !tm.screen.IsAltScreen() {
		for _, line := range tm.screen.Scrollback().Lines() {
			b.WriteString(line.String() + "\n")
		}
	}
	return trimRows(b.String() + tm.screen.String())
}

func trimRows(s string) string {
	var b strings.Builder
	for row := range strings.Lines(s) {
		b.WriteString(strings.TrimRight(row, " \n") + "\n")
	}
	return b.String()
}

// raw returns every byte that has been written.
func (tm *terminal) raw() string {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	return string(tm.output)
}

// until waits for output that makes ok true.
func (tm *terminal) until(what string, ok func() bool) *terminal {
	tm.t.Helper()
	for timeout := time.After(patience); !ok(); {
		select {
		case <-tm.changed:
			continue
		case <-tm.exited:
		case <-timeout:
		}
		if !ok() {
			tm.t.Fatalf("waited in vain for %s:\n%s", what, tm.text())
		}
	}
	return tm
}

// see waits until the scrollback and the screen hold all the texts.
func (tm *terminal) see(texts ...string) *terminal {
	tm.t.Helper()
	return tm.until(strings.Join(texts, " and "), func() bool { return holdsAll(tm.text(), texts) })
}

// gone waits until the screen lacks a text.
func (tm *terminal) gone(text string) *terminal {
	tm.t.Helper()
	return tm.until("the end of "+text, func() bool { return !strings.Contains(tm.visible(), text) })
}

func holdsAll(s string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s, text) })
}

// exits waits for the program to end with a status, and with the terminal as it was.
func (tm *terminal) exits(status int) *terminal {
	tm.t.Helper()
	select {
	case <-tm.exited:
	case <-time.After(patience):
		tm.t.Fatalf("still running:\n%s", tm.text())
	}
	if got := tm.cmd.ProcessState.ExitCode(); got != status {
		tm.t.Fatalf("exit status %d, want %d:\n%s", got, status, tm.text())
	}
	if *tm.modes() != *tm.cooked {
		tm.t.Error("the terminal was left in raw mode")
	}
	tm.wantModesOff()
	return tm
}

func (tm *terminal) wantModesOff() {
	tm.t.Helper()
	raw := tm.raw()
	for on, off := range map[string]string{
		ansi.HideCursor: ansi.ShowCursor, ansi.ResetModeAutoWrap: ansi.SetModeAutoWrap,
		ansi.SetModeFocusEvent: ansi.ResetModeFocusEvent, ansi.SetModeMouseNormal: ansi.ResetModeMouseNormal,
		ansi.SetModeAltScreenSaveCursor: ansi.ResetModeAltScreenSaveCursor,
		ansi.SetModeBracketedPaste:      ansi.ResetModeBracketedPaste, "\x1b[>4;1m": "\x1b[>4m",
	} {
		if strings.LastIndex(raw, on) > strings.LastIndex(raw, off) {
			tm.t.Errorf("%q is still in force", on)
		}
	}
	wantEqual(tm.t, strings.Count(raw, "\x1b[<u"), strings.Count(raw, "\x1b[>1u"))
}

// wantOnce fails unless each text is there exactly once.
func wantOnce(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if n := strings.Count(got, text); n != 1 {
			t.Fatalf("%q is there %d times:\n%s", text, n, got)
		}
	}
}
