package term

import (
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	xterm "golang.org/x/term"

	"hx/internal/frontend/term/rescue"
)

// The two ways of asking for keys such as shift+enter are kitty's and xterm's.
// Kitty keeps its setting for each screen.
const (
	pushKeys = "\x1b[>1u"
	popKeys  = "\x1b[<u"

	modesOn  = ansi.SetModeBracketedPaste + ansi.SetModeFocusEvent + "\x1b[>4;1m" + pushKeys
	modesOff = ansi.ResetModeBracketedPaste + ansi.ResetModeFocusEvent + "\x1b[>4m" + popKeys
	allOff   = modesOff + ansi.ResetStyle + ansi.SetModeAutoWrap + ansi.ShowCursor

	// Nearly every terminal answers the last, which tells that no more is coming.
	questions = ansi.RequestCursorPositionReport + ansi.RequestBackgroundColor + ansi.RequestPrimaryDeviceAttributes

	alternateOn  = ansi.SetModeAltScreenSaveCursor + ansi.CursorHomePosition + pushKeys
	alternateOff = popKeys + ansi.ResetModeAltScreenSaveCursor

	mouseOn  = ansi.SetModeMouseNormal + ansi.SetModeMouseExtSgr
	mouseOff = ansi.ResetModeMouseNormal + ansi.ResetModeMouseExtSgr
)

// SetScreen chooses the main or the alternate screen for the next frame. With
// mouse set, the alternate screen reports the wheel; the main one never does.
func (t *Terminal) SetScreen(fullscreen, mouse bool) {
	if t.cooked == nil || !t.steady() {
		return
	}
	if mouse = mouse && fullscreen; mouse != t.mouse {
		t.mouse = mouse
		t.buf.WriteString(either(mouse, mouseOn, mouseOff))
	}
	if fullscreen == t.fullscreen {
		return
	}
	t.fullscreen, t.alternate = fullscreen, painter{}
	if fullscreen {
		t.inline.erase(&t.buf)
	}
	t.buf.WriteString(either(fullscreen, alternateOn, alternateOff))
	t.expectCrash()
	if !fullscreen && t.size != t.inline.size {
		t.write(t.take())
		t.locate()
	}
}

// Fullscreen reports whether the alternate screen is in use.
func (t *Terminal) Fullscreen() bool { return t.fullscreen }

func either[T any](on bool, yes, no T) T {
	if on {
		return yes
	}
	return no
}

// acquire enters raw mode, on the screen that was in use before.
func (t *Terminal) acquire() error {
	t.expectCrash()
	rescue.Start(t.in, t.out)
	err := t.makeRaw()
	if err != nil {
		return err
	}
	if t.reader, err = startReader(int(t.in.Fd()), t.events); err != nil {
		return err
	}
	t.write(modesOn + questions + either(t.fullscreen, alternateOn, "") + either(t.mouse, mouseOn, ""))
	t.probing.start(t, answerDelay)
	t.size, t.cursorShown, t.starting = t.measure(), true, true
	t.inline = painter{size: t.size, top: t.size.Height - 1}
	return nil
}

// expectCrash tells how to leave the present screen.
func (t *Terminal) expectCrash() {
	rescue.SetReset(either(t.fullscreen, mouseOff+alternateOff, eraseDown) + allOff + ansi.ResetModeSynchronizedOutput)
}

// release gives the terminal back as it was found.
func (t *Terminal) release() {
	defer rescue.Stop()
	if t.cooked == nil {
		return
	}
	t.settling.cancel()
	t.locating.cancel()
	if t.reader != nil {
		t.reader.stop()
		t.reader = nil
	}
	t.buf.WriteString(either(t.mouse, mouseOff, "") + either(t.fullscreen, alternateOff, ""))
	t.inline.erase(&t.buf)
	t.alternate = painter{}
	t.write(t.take() + allOff)
	_ = xterm.Restore(int(t.in.Fd()), t.cooked) // fails only if the terminal is gone
	t.cooked = nil
}

// hadGuest is set from [Terminal.Run] until the next key, since a signal may be
// noticed only after it has ended the other program.
var hadGuest atomic.Bool

// MeantForGuest reports whether a signal comes from a key, such as ctrl+c, that
// was pressed in a program to which the terminal was lent.
func MeantForGuest(s os.Signal) bool {
	return hadGuest.Load() && (s == syscall.SIGINT || s == syscall.SIGQUIT)
}

// Run lends the terminal to a program, such as an editor, until it exits.
func (t *Terminal) Run(cmd *exec.Cmd) error {
	hadGuest.Store(true)
	t.release()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.in, t.out, t.out
	t.lent.Store(true)
	err := cmd.Run()
	t.lent.Store(false)
	if err := t.acquire(); err != nil {
		return err
	}
	return err
}

// Suspend stops the process as ctrl+z does in a shell. A [Resize] follows when
// it continues. With no shell to return to, Suspend does nothing.
func (t *Terminal) Suspend() {
	if isJob() {
		t.release()
		stopJob()
	}
}

// isJob reports whether a shell has made the process a job that it can continue.
func isJob() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != unix.Getpgrp()
}

// stopJob sends SIGSTOP: once a Go program has asked for SIGTSTP, that signal no
// longer stops it.
func stopJob() {
	if isJob() {
		// A child that stops before its exec would keep this process from stopping.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		_ = syscall.Kill(0, syscall.SIGSTOP) // a process may always signal itself
	}
}

func (t *Terminal) resume() Event {
	// In the background, as after bg or kill, touching the terminal would stop the
	// process again.
	if front, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP); err == nil && front != unix.Getpgrp() {
		return nil
	}
	// After a SIGSTOP from outside, nothing was released, but the shell has put
	// its own settings back.
	restore := t.makeRaw
	if t.cooked == nil {
		restore = t.acquire
	}
	if restore() != nil {
		return Hangup{}
	}
	return Resize{}
}
