package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"hx/internal/base/testenv"
	"hx/internal/provider/fake"
)

// A tmux is a server of the test's own, with one pane.
type tmux struct {
	w   *world
	dir string // of its socket, whose path must be short
}

func (w *world) tmux(width, height int, command string) *tmux {
	dir, err := os.MkdirTemp("", "hx-tmux-") // the test's own has too long a path
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { os.RemoveAll(dir) })
	x := &tmux{w, dir}
	x.do("-f", os.DevNull, "new-session", "-d", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), command)
	w.t.Cleanup(func() { x.do("kill-server") })
	return x
}

func (x *tmux) do(args ...string) string {
	x.w.t.Helper()
	cmd := exec.Command(testenv.Program(x.w.t, "tmux"), append([]string{"-u", "-L", "hx"}, args...)...)
	cmd.Dir, cmd.Env = x.w.dir, append([]string{"TMUX_TMPDIR=" + x.dir, "SHELL=/bin/sh"}, x.w.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		x.w.t.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// see waits for the history and the pane to hold the texts, and returns them with
// wrapped lines joined, as a copy would. tmux tells nobody of a change.
func (x *tmux) see(texts ...string) string {
	x.w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		pane := trimRows(x.do("capture-pane", "-p", "-J", "-S", "-"))
		if holdsAll(pane, texts) {
			return pane
		}
		if time.Now().After(deadline) {
			x.w.t.Fatalf("waited in vain for %q:\n%s", texts, pane)
		}
	}
}

// resize returns once hx has drawn its rules and its status bar at the last of the widths.
func (x *tmux) resize(height int, widths ...int) {
	x.w.t.Helper()
	var burst []string
	for _, width := range widths {
		burst = append(burst, "resize-window", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), ";")
	}
	x.do(burst...)
	x.see("\n"+strings.Repeat("─", widths[len(widths)-1])+"\n", "sonnet-4.5\n")
}

func TestResizingInTmux(t *testing.T) {
	prose, marks := essay(25)
	code := "echo " + strings.Repeat("one long line ", 12) + "end"
	reply, release := held(fake.Reply{Text: prose + "```sh\n" + code + "\n```\n\nStill writing"})
	w := newChat(t, reply)
	x := w.tmux(100, 30, "seq -f 'earlier%g.' 60; "+binary+"; echo exited; read line")
	x.see(idle)

	// While all that hx has printed is on the screen, the shell's history survives.
	x.resize(30, 90, 80, 70)
	wantOnce(t, x.see(idle), "earlier1.", "earlier60.", "/help", idle)

	x.do("send-keys", "go", "Enter")
	x.see("Still writing")
	x.resize(30, 90, 120)
	wantOnce(t, x.see("Still writing"), append(marks, "earlier1.", "Still writing", "interrupts")...)
	x.resize(20, 100, 80, 60, 40)
	wantOnce(t, x.see("Still writing"), append(marks, "Still writing")...)

	release()
	x.see(idle)
	x.resize(40, 80, 200)
	wantOnce(t, x.see(idle), append(marks, "\n"+code+"\n", idle)...)
	x.resize(40, 60)
	x.do("send-keys", "C-d")
	wantOnce(t, x.see("exited"), append(marks, "\n"+code+"\n", "Still writing")...)
}
