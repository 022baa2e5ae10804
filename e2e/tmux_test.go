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

// resize returns once hx has drawn its rules and its status bar at the last of the
// widths, with no piece of the old ones left.
func (x *tmux) resize(height int, widths ...int) {
	x.w.t.Helper()
	// After a round trip through hx, no frame is on its way.
	x.do("send-keys", "#")
	x.see("❯ #")
	var burst []string
	for _, width := range widths {
		burst = append(burst, "resize-window", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), ";")
	}
	x.do(burst...)
	rule := "\n" + strings.Repeat("─", widths[len(widths)-1]) + "\n"
	pane := x.see(rule+"❯", "sonnet-4.5\n")
	if strings.Count(pane, "\n─") != 2 || strings.Count(pane, "sonnet-4.5") != 1 {
		x.w.t.Fatalf("pieces are left over at %v:\n%s", widths, pane)
	}
	x.do("send-keys", "BSpace")
}

func TestResizingInTmux(t *testing.T) {
	prose, marks := essay(25)
	code := "echo " + strings.Repeat("one long line ", 12) + "end"
	reply, release := held(fake.Reply{Text: prose + "```sh\n" + code + "\n```\n\nStill writing"})
	w := newChat(t, reply)
	x := w.tmux(100, 30, "seq -f 'earlier%g.' 60; "+binary+"; echo exited; read line")
	x.see(idle)
	x.resize(30, 90, 80, 70)
	wantOnce(t, x.see(idle), "earlier1.", "earlier60.", "/help", idle)

	marks = append(marks, "earlier1.", "earlier60.", "/help", "\n"+code+"\n", "Still writing")
	x.do("send-keys", "go", "Enter")
	x.see("Still writing")
	x.resize(30, 90, 120)
	x.resize(20, 100, 80, 60, 40)
	wantOnce(t, x.see("interrupts"), append(marks, "interrupts")...)

	release()
	x.see(idle)
	x.resize(40, 80, 200)
	x.do("send-keys", "C-o")
	x.see("collapses")
	x.do("resize-window", "-x", "90", ";", "send-keys", "C-o")
	x.resize(40, 60)
	x.do("send-keys", "C-d")
	wantOnce(t, x.see("exited"), marks...)
}

func TestNarrowingTmuxPushesNothingIntoItsHistoryTwice(t *testing.T) {
	var words []string
	for i := range 250 {
		words = append(words, fmt.Sprintf("w%03d", i))
	}
	reply, release := held(fake.Reply{Text: strings.Join(words, " ")})
	x := newChat(t, reply).tmux(200, 24, binary)
	x.see(idle)
	x.resize(24, 45) // with the prompt at the top of the pane
	x.resize(24, 100)

	x.do("send-keys", "go", "Enter")
	x.see("w249")
	x.resize(24, 45) // with a paragraph that then no longer fits
	release()
	wantOnce(t, x.see(idle), words...)
}
