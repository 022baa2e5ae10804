package e2e

import (
	"encoding/base64"
	"fmt"
	"image/color"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"hx/internal/base/testenv"
	"hx/internal/provider/fake"
)

// essay returns Markdown of n paragraphs, and words that each occur once in it.
func essay(n int) (markdown string, marks []string) {
	for i := range n {
		first, last := fmt.Sprintf("Start%03d", i), fmt.Sprintf("end%03d.", i)
		markdown += first + strings.Repeat(" some **ordinary** words", 4) + " " + last + "\n\n"
		marks = append(marks, first, last)
	}
	return markdown, marks
}

func TestStreamedTurnReachesTheScrollbackOnce(t *testing.T) {
	for _, width := range []int{40, 80, 200} {
		t.Run(fmt.Sprint(width), func(t *testing.T) {
			reply, marks := essay(30)
			reply += "| name | size |\n|---|---|\n| cell語 | 12 |\n\n```go\nfunc last() {}\n```\n"
			w := newChat(t, call("Read", `{"file_path":"notes.txt"}`), fake.Reply{Text: reply, Chunk: 40, Pace: 1})
			w.write(map[string]string{"notes.txt": "a note\n"})
			tm := w.attach(w.command(), width, 16, color.Black).see(idle)
			tm.send("tell me", enter).see("func last() {}", idle)

			wantOnce(t, tm.text(), append(marks, "tell me", "notes.txt", "cell語", "\nfunc last() {}\n", idle)...)
			wantLacks(t, tm.text(), "**", "```", "interrupts")
			wantLacks(t, tm.raw(), ansi.SetModeAltScreenSaveCursor)

			tm.send(ctrl('d')).exits(0)
			wantOnce(t, tm.text(), append(marks, "hx resume")...)
			wantLacks(t, tm.text(), idle)

			// Between start-up and exit, nothing is written outside a synchronized frame.
			frames := strings.Split(tm.raw(), ansi.ResetModeSynchronizedOutput)
			for _, frame := range frames[1 : len(frames)-1] {
				if !strings.HasPrefix(frame, ansi.SetModeSynchronizedOutput) {
					t.Fatalf("unsynchronized output: %q", frame)
				}
			}

			again := w.attach(w.command("resume"), width, 16, color.Black).see("func last() {}", idle)
			again.send("x").see("❯ x")
			wantOnce(t, again.text(), append(marks, "tell me", "notes.txt")...)
		})
	}
}

// The emulator cuts its rows, where tmux wraps them.
func TestNarrowingLeavesFinishedLinesAlone(t *testing.T) {
	for _, paragraphs := range []int{1, 20} {
		t.Run(fmt.Sprint(paragraphs), func(t *testing.T) {
			reply, _ := essay(paragraphs)
			w := newChat(t, say(reply+"The end."))
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", `echo earlier; exec "$0" go`, binary)
			cmd.Dir, cmd.Env = w.dir, w.env
			tm := w.attach(cmd, 80, 24, color.Black).see("The end.", idle)
			for width := 79; width >= 30; width-- {
				tm.resize(width, 24)
			}
			rule := strings.Repeat("─", 30)
			tm.send("x").see("The end.\n\n" + rule + "\n❯ x\n" + rule + "\n")
			wantOnce(t, tm.text(), "earlier", "Start000", "The end.", "❯ x")
			wantEqual(t, strings.Count(tm.text(), "Start"), paragraphs)
		})
	}
}

func TestFullscreenPinsThePromptAndScrolls(t *testing.T) {
	reply, marks := essay(30)
	w := newChat(t, say(reply))
	w.settings(`{"tui": {"fullscreen": true}}`)
	tm := w.interact().see(idle)
	wantContains(t, strings.Split(tm.visible(), "\n")[20], idle)

	tm.send("first prompt", enter).see("end029.", idle)
	wantLacks(t, tm.visible(), "Start000")
	tm.send(pageUp).see("lines below").gone("end029.")
	tm.send("\x1b[1;5A").see("first prompt", "Start000")
	tm.send("\x1b[1;5F").see("end029.")
	tm.send("\x1b[<64;1;1M").see("3 lines below")

	tm.send("/fullscreen", enter).see(marks...)
	wantOnce(t, tm.text(), marks...)
	tm.send("/fullscreen", enter).gone("lines below").send(ctrl('d')).exits(0)
	wantOnce(t, tm.text(), marks...)
}

func TestExpandingLeavesTheScrollbackAlone(t *testing.T) {
	tm := newChat(t, bash("seq 1001 1015"), say("Counted.")).interact("--mode", "bypass", "go").see("Counted.", idle)
	wantLacks(t, tm.text(), "│ 1006")
	tm.send(ctrl('o')).see("│ 1006", "collapses")
	tm.send(esc).gone("collapses").see("Counted.", idle)
	wantLacks(t, tm.text(), "│ 1006")
	wantOnce(t, tm.text(), "seq 1001 1015")
}

func TestEscapeCodesAreShownInert(t *testing.T) {
	const attack = "\x1b]52;c;ZXZpbA==\a\x1b[2J"
	w := newChat(t, call("Read", `{"file_path":"bad.txt"}`), say("reply "+attack+" done"))
	w.write(map[string]string{"bad.txt": attack, "name" + attack: ""})
	tm := w.interact().send("@name").see("name␛").send(ctrl('u')).paste("pasted " + attack).see("pasted ␛")
	tm.send(enter).see("reply ␛", idle).send(ctrl('o')).see("collapses")
	wantLacks(t, tm.raw(), "\x1b]52", "\x1b[2J")
}

func TestCopySendsTheReplyAsItWasWritten(t *testing.T) {
	reply := "```sh\necho " + strings.Repeat("long ", 30) + "\n```"
	tm := newChat(t, say(reply)).interact("go").see("long long", idle).send(ctrl('x')).see("Copied")
	wantContains(t, tm.raw(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(reply)))
}

func TestThemeFollowsTheTerminalUnlessChosen(t *testing.T) {
	w := newChat(t)
	tm := w.attach(w.command(), 80, 24, color.White).see(idle)
	tm.until("the light theme", func() bool { return strings.Contains(tm.raw(), "38;2;107;63;212") })
	tm.send("/theme", enter).see("› light").send("ansi", enter).see("The theme is ansi").send(ctrl('d')).exits(0)

	tm = w.attach(w.command(), 80, 24, color.White).see(idle)
	wantLacks(t, tm.raw(), "38;2;")
}

func TestSignalsAndExitKeysRestoreTheTerminalInMidReply(t *testing.T) {
	for name, c := range map[string]struct {
		stop   func(*terminal)
		status int
	}{
		"TERM":   {func(tm *terminal) { _ = tm.cmd.Process.Signal(syscall.SIGTERM) }, 143},
		"INT":    {func(tm *terminal) { _ = tm.cmd.Process.Signal(syscall.SIGINT) }, 130},
		"QUIT":   {func(tm *terminal) { _ = tm.cmd.Process.Signal(syscall.SIGQUIT) }, 131},
		"ctrl+c": {func(tm *terminal) { tm.send(ctrl('c'), ctrl('c'), ctrl('c')) }, 0},
		"/q":     {func(tm *terminal) { tm.send("/q", enter) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newChat(t, fake.Reply{Text: "half a reply", Stall: make(chan struct{})})
			w.settings(`{"tui": {"fullscreen": true}}`)
			tm := w.interact("go").see("half a reply")
			c.stop(tm)
			wantOnce(t, tm.exits(c.status).text(), "half a reply")
		})
	}
}

func TestSuspendGivesTheShellItsTerminalBack(t *testing.T) {
	w := newChat(t)
	shell := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "--norc", "--noediting", "-i")
	w.env = append(w.env, "PS1=shell$ ", "HISTFILE=", "EDITOR=kill -TSTP 0; echo edited >")
	shell.Dir, shell.Env = w.dir, w.env
	tm := w.attach(shell, 80, 24, color.Black).see("shell$").send(binary, "\n").see(idle)

	tm.send("draft").see("❯ draft").send(ctrl('z')).see("Stopped")
	tm.wantModesOff()
	wantLacks(t, tm.text(), "draft")
	tm.send("fg\n").see("❯ draft").send(" two").see("❯ draft two")

	// An editor that suspends itself takes hx with it.
	tm.send(ctrl('g')).until("a second stop", func() bool { return strings.Count(tm.text(), "Stopped") == 2 })
	tm.send("fg\n").see("❯ edited")
	tm.send(ctrl('c'), ctrl('c')).gone("❯").until("the shell", func() bool { return strings.Count(tm.text(), "shell$") == 4 })
	tm.send("exit\n").exits(0)
}

func TestInterfaceNeedsATerminal(t *testing.T) {
	wantContains(t, newChat(t).run("hello").exits(2).stderr, "needs a terminal", "-p")
}
