package proc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// start runs cmd until it has printed a line. The reader ends only when cmd and
// all its descendants are gone, since they share the pipe.
func start(t *testing.T, cmd *exec.Cmd) (*Process, io.Reader) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	p, err := Start(cmd)
	w.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	out := bufio.NewReader(r)
	if _, err := out.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return p, out
}

func TestStop(t *testing.T) {
	for name, test := range map[string]struct {
		script, output string
		code           int
	}{
		"TERM comes first":  {`trap 'echo bye; exit 7' TERM; echo up; while :; do sleep 0.05; done`, "bye\n", 7},
		"KILL follows":      {`trap '' TERM; echo up; sleep 600`, "", 137},
		"another group":     {`set -m; sleep 600 & echo up; wait`, "", 143},
		"a stopped process": {`sleep 600 & kill -STOP $!; echo up; exec sleep 600`, "", 143},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, out := start(t, exec.Command("bash", "-c", test.script))
			p.Stop()
			if rest, _ := io.ReadAll(out); string(rest) != test.output || p.ExitCode() != test.code {
				t.Errorf("got %q and status %d, want %q and %d", rest, p.ExitCode(), test.output, test.code)
			}
		})
	}
}

func TestStopReachesWhatAFinishedProgramLeft(t *testing.T) {
	p, out := start(t, exec.Command("sh", "-c", "sleep 600 & echo up"))
	if err := p.Wait(); err != nil {
		t.Fatal(err)
	}
	sessions.sweep()
	if !p.Lingers() || !p.Active() {
		t.Fatal("the session was forgotten while it held a process")
	}
	p.Stop()
	if _, err := io.ReadAll(out); err != nil || p.Active() {
		t.Fatalf("still active, or %v", err)
	}
}

func TestRun(t *testing.T) {
	var out strings.Builder
	cmd := exec.Command("sh", "-c", "sleep 600 & echo done")
	cmd.Stdout = &out
	if err := Run(t.Context(), cmd); err != nil || out.String() != "done\n" {
		t.Errorf("with a daemon on the pipe: %q, %v", &out, err)
	}
	Terminate(cmd.Process.Pid)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, exec.Command("sleep", "600")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestTheWatchdogFindsAProgramThatWasNotYetListed(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	p, out := start(t, exec.Command("sh", "-c", "sleep 600 & echo up; wait"))
	watchdog := exec.Command("sh", "-c", "exec 3<<END\n\n\n"+p.cmd.Env[len(p.cmd.Env)-1]+"\nEND\n"+watchdogScript)
	_ = watchdog.Run() // its status means nothing
	if _, err := io.ReadAll(out); err != nil || p.ExitCode() != 143 {
		t.Fatalf("status %d, %v", p.ExitCode(), err)
	}
}

func TestChildrenDieWithAKilledParent(t *testing.T) {
	t.Parallel()
	if os.Getenv("PROC_TEST_PARENT") != "" {
		for _, script := range []string{"set -m; sleep 600 &", "trap '' TERM; sleep 600 & exec sleep 600"} {
			cmd := exec.Command("bash", "-c", script)
			cmd.Stdout = os.Stdout
			p, err := Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			if strings.HasSuffix(script, "&") {
				<-p.Done()
			}
		}
		os.Stdout.WriteString("up\n")
		t.Fatal(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "PROC_TEST_PARENT=1")
	p, out := start(t, parent)
	if _, err := io.ReadAll(out); err != nil || p.ExitCode() != 137 {
		t.Fatalf("status %d, %v", p.ExitCode(), err)
	}
}
