// Package e2e tests the built binary as a user runs it, against a strict model
// server on loopback. Each test has its own home, project and environment.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"hx/internal/base/testenv"
	_ "hx/internal/cli" // so that a change to hx voids go test's cached results
	"hx/internal/provider/fake"
)

// binary is the path of hx, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hx-e2e-")
	if err == nil {
		err = errors.Join(os.Chmod(dir, 0o755), build(dir)) // some tests run it as another user
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

func build(dir string) error {
	binary = filepath.Join(dir, "hx")
	cmd := exec.Command("go", "build", "-ldflags=-w", "-race="+strconv.FormatBool(racing()), "-o", binary, "hx/cmd/hx")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build hx: %w\n%s", err, out)
	}
	return nil
}

// racing reports whether the tests, and so the binary, run the race detector.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// testKey is the API key that hx is given.
const testKey = "sk-or-test-0123456789abcdef"

// A world is a user's machine: a home, a project and a model.
type world struct {
	t *testing.T
	// home holds .hx. dir is the project, which lies outside it.
	home, dir string
	server    *model
	// env is the whole environment. A later entry wins.
	env []string
}

// A model is a server that keeps the request for a title out of a test's way.
// That comes at no set time, so it takes no reply from the script and is not
// among the Requests. Unless title is set it is refused, and so changes neither
// the screen nor the bill.
type model struct {
	*fake.Server
	title atomic.Pointer[string]
}

func startModel(script fake.Script) *model {
	m := &model{}
	m.Server = fake.Start(func(r *fake.Request) fake.Reply {
		if !forTitle(r) {
			return script(r)
		} else if title := m.title.Load(); title != nil {
			return say(*title)
		}
		return fake.Reply{Status: http.StatusBadRequest, Error: "no title"}
	})
	return m
}

func forTitle(r *fake.Request) bool {
	return len(r.Tools) == 0 && strings.Contains(r.System, "a title")
}

func (m *model) Requests() []*fake.Request { return slices.DeleteFunc(m.Server.Requests(), forTitle) }

// newWorld returns a world whose model gives these replies in order.
func newWorld(t *testing.T, replies ...fake.Reply) *world {
	t.Helper()
	return newScriptedWorld(t, fake.Sequence(replies...))
}

func newScriptedWorld(t *testing.T, script fake.Script) *world {
	t.Helper()
	root := testenv.TempDir(t)
	w := &world{t: t, home: filepath.Join(root, "home"), dir: filepath.Join(root, "project"), server: startModel(script)}
	tmp := filepath.Join(root, "tmp")
	for _, dir := range []string{w.home, w.dir, tmp} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	w.env = []string{
		"HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + tmp, "LANG=C.UTF-8",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"HX_OPENROUTER_BASE_URL=" + w.server.URL, "HX_OPENROUTER_API_KEY=" + testKey,
	}
	t.Cleanup(func() {
		w.server.Close()
		for i, r := range w.server.Server.Requests() {
			if r.Refused != nil {
				t.Errorf("the server refused request %d: %v", i, r.Refused)
			}
		}
	})
	w.listModels()
	return w
}

// listModels caches the catalogue, which hx would otherwise fetch while the test
// runs. A test that signs in to another route calls it again.
func (w *world) listModels() {
	w.t.Helper()
	w.run("models").ok()
}

// firstRun makes the world one in which hx has never run.
func (w *world) firstRun() {
	w.t.Helper()
	if err := os.RemoveAll(filepath.Join(w.home, ".hx")); err != nil {
		w.t.Fatal(err)
	}
}

// write creates files in the project.
func (w *world) write(files map[string]string) {
	w.t.Helper()
	testenv.WriteFiles(w.t, w.dir, files)
}

// writeHome creates files in the home directory, such as ".hx/settings.json".
func (w *world) writeHome(files map[string]string) {
	w.t.Helper()
	testenv.WriteFiles(w.t, w.home, files)
}

func (w *world) settings(json string) {
	w.t.Helper()
	w.writeHome(map[string]string{".hx/settings.json": json})
}

// read returns a file of the project, or "<missing>".
func (w *world) read(name string) string {
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		return "<missing>"
	}
	return string(data)
}

// git runs git in the project.
func (w *world) git(args ...string) {
	w.t.Helper()
	cmd := exec.Command(testenv.Program(w.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = w.dir, w.env
	if out, err := cmd.CombinedOutput(); err != nil {
		w.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// commit makes the project a repository that holds all its files.
func (w *world) commit() {
	w.t.Helper()
	w.git("init", "-q", "-b", "main")
	w.git("add", "-A")
	w.git("commit", "-q", "--allow-empty", "-m", "start")
}

// command returns hx, ready to start in the project. It is killed with the test.
func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), binary, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

// An outcome is what a finished run left.
type outcome struct {
	t              *testing.T
	stdout, stderr string
	status         int
}

// run runs hx to its end, with no input.
func (w *world) run(args ...string) outcome {
	w.t.Helper()
	return w.start(w.command(args...))()
}

// start starts cmd, and returns a function that waits for its outcome.
func (w *world) start(cmd *exec.Cmd) (wait func() outcome) {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	return func() outcome {
		_ = cmd.Wait() // the status says it all
		return outcome{w.t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// exits ends the test unless the run had this status.
func (o outcome) exits(status int) outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Fatalf("exit status %d, want %d\nstdout: %s\nstderr: %s", o.status, status, o.stdout, o.stderr)
	}
	return o
}

func (o outcome) ok() outcome {
	o.t.Helper()
	return o.exits(0)
}

// request returns the nth request that the model got; -1 is the last.
func (w *world) request(n int) *fake.Request {
	w.t.Helper()
	requests := w.server.Requests()
	if n < 0 {
		n += len(requests)
	}
	if n < 0 || n >= len(requests) {
		w.t.Fatalf("no request %d among %d", n, len(requests))
	}
	return requests[n]
}

// results returns the tool results that the nth request brought, joined.
func (w *world) results(n int) string {
	w.t.Helper()
	var texts []string
	for _, r := range w.request(n).Results() {
		texts = append(texts, r.Text)
	}
	return strings.Join(texts, "\n")
}

// say is a reply that ends the turn.
func say(text string) fake.Reply { return fake.Reply{Text: text} }

// call is a reply with one call, whose arguments are JSON.
func call(name, args string) fake.Reply {
	return fake.Reply{Calls: []fake.Call{{Name: name, Args: args}}}
}

// bash is a reply that runs a command.
func bash(command string) fake.Reply { return call("Bash", fmt.Sprintf(`{"command":%q}`, command)) }

func wantContains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in:\n%s", want, got)
		}
	}
}

func wantLacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			t.Errorf("unwanted %q in:\n%s", s, got)
		}
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
