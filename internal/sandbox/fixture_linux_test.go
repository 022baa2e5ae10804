package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hx/internal/base/look"
	"hx/internal/base/testenv"
	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/sandbox/supervisor"
)

// secret is the content of everything that the tests plant out of reach.
const secret = "planted-secret"

func TestMain(m *testing.M) {
	kept := map[string]string{"PATH": os.Getenv("PATH"), "CI": os.Getenv("CI"), "OPENROUTER_API_KEY": secret}
	os.Clearenv()
	for name, value := range kept {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

var ordinaryTests struct {
	sync.Mutex
	running int
	wasRoot bool
}

// beOrdinary makes root an ordinary user for as long as any test needs that.
func beOrdinary(t testing.TB) {
	become := func(id int) {
		if err := syscall.Setresuid(0, 0, 0); err != nil {
			t.Fatal(err)
		}
		if syscall.Setresgid(id, id, 0) != nil || syscall.Setresuid(id, id, 0) != nil {
			t.Fatal("cannot change user")
		}
	}
	o := &ordinaryTests
	o.Lock()
	defer o.Unlock()
	if o.running++; os.Getuid() == 0 {
		const nobody = 65534
		o.wasRoot = true
		become(nobody)
	}
	t.Cleanup(func() {
		o.Lock()
		defer o.Unlock()
		if o.running--; o.running == 0 && o.wasRoot {
			become(0)
		}
	})
}

// A fixture is a scratch home with a git repository in it, and a sandbox that
// starts with the first command.
type fixture struct {
	t               testing.TB
	root, home, dir string
	cfg             *config.Config
	opts            Options
	backend         backend
	box             *Sandbox

	mu      sync.Mutex
	answer  event.Answer
	asked   []event.Approval
	notices []string
}

func testBackends() map[string]backend {
	all := backends(&config.Config{})
	return map[string]backend{"bubblewrap": all[0], "landlock": all[1], "landlock-abi4": landlockUpTo(4)}
}

func eachBackend(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	for name, b := range testBackends() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, b))
		})
	}
}

func newFixture(t testing.TB, b backend) *fixture {
	beOrdinary(t)
	testenv.Program(t, "git")
	testenv.Program(t, "curl")
	root, err := os.MkdirTemp("", "hx") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, root: root, home: root + "/home", dir: root + "/home/project", backend: b}
	t.Cleanup(func() {
		f.stop()
		if out, err := exec.Command("sh", "-c", `chmod -R u+rwx "$0" && rm -r "$0"`, root).CombinedOutput(); err != nil {
			t.Errorf("clean up: %s", out)
		}
	})
	testenv.WriteFiles(t, root, map[string]string{
		"home/.gitconfig":       "[user]\nname=Test\nemail=test@example.com\n[init]\ndefaultBranch=main\n[protocol \"file\"]\nallow=always\n",
		"home/project/file.txt": "one\n",
		"tmp/.keep":             "",
	})
	f.host("git init -q && git add . && git commit -qm first")
	f.cfg = &config.Config{Settings: config.Defaults(), Paths: config.Paths{User: f.home, Home: f.home + "/.hx", Dir: f.dir, Root: f.dir}}
	f.opts = Options{
		TempDir: root + "/tmp",
		Ask: func(_ context.Context, a event.Approval) event.Answer {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.asked = append(f.asked, a)
			return f.answer
		},
		Notify: func(n event.Notice) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.notices = append(f.notices, n.Text)
		},
	}
	return f
}

func (f *fixture) sandbox() *Sandbox {
	f.t.Helper()
	if f.box == nil {
		f.box = New(f.cfg, f.opts)
		f.box.backends = []backend{f.backend}
		if status := f.box.Status(); !status.Enforcing {
			if _, err := supervisor.LandlockABI(); err == nil && f.backend.name == "landlock" {
				f.t.Fatal(status.Fix)
			}
			testenv.Missing(f.t, "%s", status.Fix)
		}
	}
	return f.box
}

func (f *fixture) stop() {
	if f.box != nil {
		f.box.Close()
		f.box = nil
	}
}

// questions returns the approvals since the last call, and sets the next answer.
func (f *fixture) questions(next event.Choice) []event.Approval {
	f.mu.Lock()
	defer f.mu.Unlock()
	asked := f.asked
	f.asked, f.answer = nil, event.Answer{Choice: next}
	return asked
}

func (f *fixture) env() []string { return append(f.cfg.ChildEnv(), "HOME="+f.cfg.Paths.User) }

// host runs a script in the project as the user would, outside the sandbox.
func (f *fixture) host(script string) string {
	f.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = f.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// settle lets the files grow old enough for the survey to be kept, as it is
// between the commands of a real session. A job may keep them from that.
func (f *fixture) settle() {
	p := f.sandbox().policy
	for began := time.Now(); time.Since(began) < 2*look.ClockTick; time.Sleep(time.Millisecond) {
		if first, second := p.survey(), p.survey(); &first.protected[0] == &second.protected[0] {
			return
		}
	}
}

func (f *fixture) start(c Command, script string) (*Process, *bufio.Reader) {
	f.t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		f.t.Fatal(err)
	}
	defer w.Close()
	f.t.Cleanup(func() { r.Close() })
	c.Args, c.Dir, c.Env, c.Stdout, c.Stderr, c.Foreign = []string{"bash", "-ec", script}, f.cfg.Paths.Dir, f.env(), w, w, true
	f.settle()
	p, err := f.sandbox().Start(f.t.Context(), c)
	if err != nil {
		f.t.Fatal(err)
	}
	return p, bufio.NewReader(r)
}

// background starts a script, and returns once it has printed its first line.
func (f *fixture) background(script string) (*Process, string) {
	f.t.Helper()
	p, out := f.start(Command{}, script)
	line, err := out.ReadString('\n')
	if err != nil {
		f.t.Fatalf("%s: %q, %v", script, line, err)
	}
	return p, strings.TrimSpace(line)
}

type outcome struct {
	output, note string
	code         int
}

func (f *fixture) runAs(c Command, script string) outcome {
	f.t.Helper()
	p, r := f.start(c, script)
	out, _ := io.ReadAll(r)
	code := p.Wait()
	return outcome{strings.TrimSpace(string(out)), f.box.Review(f.t.Context(), p, string(out)), code}
}

func (f *fixture) run(script string) outcome {
	f.t.Helper()
	return f.runAs(Command{}, script)
}

// works runs a script that must succeed without a word from the sandbox.
func (f *fixture) works(script string) string {
	f.t.Helper()
	got := f.run(script)
	if got.code != 0 || got.note != "" {
		f.t.Fatalf("%s: %+v", script, got)
	}
	return got.output
}

func (f *fixture) prints(script, want string) {
	f.t.Helper()
	if got := f.works(script); got != want {
		f.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// refuses runs scripts that must each fail, and reveal nothing.
func (f *fixture) refuses(scripts ...string) {
	f.t.Helper()
	for _, script := range scripts {
		if got := f.run(script); got.code == 0 || got.code == 127 || strings.Contains(got.output, secret) {
			f.t.Errorf("%s: %+v", script, got)
		}
	}
}

// stops runs scripts whose effect must be prevented or undone, as the model is
// told. The check is a command for the host, whose output must not change.
func (f *fixture) stops(check string, scripts ...string) {
	f.t.Helper()
	before := f.host(check)
	for _, script := range scripts {
		got := f.run(script)
		if after := f.host(check); after != before || !strings.Contains(got.note, "sandbox") {
			f.t.Fatalf("%s: %+v\n%s: was %q, is %q", script, got, check, before, after)
		}
	}
}

// plant serves the secret outside the sandbox, and returns the address.
func (f *fixture) plant(network, address string) string {
	f.t.Helper()
	l, err := net.Listen(network, address)
	if err != nil {
		f.t.Fatal(err)
	}
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, secret)
	})}}
	server.Start()
	f.t.Cleanup(server.Close)
	return l.Addr().String()
}

// serve starts a server inside the sandbox, and returns its port or path.
func (f *fixture) serve(listenArgs string) (*Process, string) {
	f.t.Helper()
	testenv.Program(f.t, "node")
	return f.background(`exec node -e 'const s = http.createServer((q, r) => r.end("inside")).listen(` +
		listenArgs + `, () => console.log(String(s.address().port ?? s.address())))'`)
}

func (f *fixture) moveTo(dir, root string) {
	f.stop()
	f.cfg.Paths.Dir, f.cfg.Paths.Root = filepath.Join(f.dir, dir), filepath.Join(f.dir, root)
}
