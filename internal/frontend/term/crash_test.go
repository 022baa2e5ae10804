//go:build cgo

package term

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

func TestAnyCrashRestoresTheTerminalAndIsReportedThere(t *testing.T) {
	const variable = "HX_TEST_CRASH"
	var recurse func()
	recurse = func() { recurse() }
	crashes := map[string]func(){
		"panic: out of order":                         func() { panic("out of order") },
		"fatal error: sync: unlock of unlocked mutex": new(sync.Mutex).Unlock,
		"fatal error: stack overflow":                 func() { debug.SetMaxStack(1 << 20); recurse() },
	}
	if crash := crashes[os.Getenv(variable)]; crash != nil {
		term, err := Open(os.Stdin, os.Stdout)
		if err != nil {
			t.Fatal(err)
		}
		term.SetScreen(true, true)
		term.Paint(Frame{Live: []string{"no cursor"}})
		go crash()
		select {}
	}

	for report := range crashes {
		_, slave, output := open(t)
		before, _ := xterm.GetState(int(slave.Fd()))
		cmd := exec.Command(os.Args[0], "-test.run", t.Name())
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{variable + "=" + report}, slave, slave, slave
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("%s: %v", report, err)
		}
		if after, _ := xterm.GetState(int(slave.Fd())); *after != *before {
			t.Errorf("%s: the terminal is still raw", report)
		}
		_, last, _ := strings.Cut(output(), "no cursor")
		reset, trace, _ := strings.Cut(last, report+"\r\n")
		for _, want := range []string{mouseOff, alternateOff, modesOff, ansi.ShowCursor} {
			if !strings.Contains(reset, want) || !strings.Contains(trace, "crash_test.go") {
				t.Errorf("%q lacks %q and then the report", last, want)
			}
		}
	}
}
