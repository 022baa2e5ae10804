package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hx/internal/base/testenv"
	"hx/internal/provider/fake"
)

type listedSession struct {
	ID      string `json:"session_id"`
	Title   string
	Prompts int `json:"prompt_count"`
}

func (w *world) sessions() (listed []listedSession) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(w.run("sessions", "--all", "--json").ok().stdout), &listed); err != nil {
		w.t.Fatal(err)
	}
	return listed
}

func (w *world) wantGrowingRequests() {
	w.t.Helper()
	requests := w.server.Requests()
	for i := 1; i < len(requests); i++ {
		if err := requests[i].Extends(requests[i-1]); err != nil {
			w.t.Fatalf("request %d: %v", i, err)
		}
	}
}

func TestResumeExtendsTheSameRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		fake.Reply{Reasoning: "Hm <é>.", Calls: []fake.Call{{Name: "Read", Args: `{ "file_path": "a.txt" }`}}}, say("one"),
		say("two"), bash("pwd"), say("three"),
	)
	w.write(map[string]string{"a.txt": "caf\xe9 <&>\n"})
	w.run("-p", "first", "--model", "openai/gpt-5.5", "--mode", "bypass").ok()
	w.write(map[string]string{"AGENTS.md": "written later"})
	w.run("-p", "second", "-c").ok()

	elsewhere := w.command("-p", "third", "--resume", w.sessions()[0].ID[:12])
	elsewhere.Dir = w.home
	wantContains(t, w.start(elsewhere)().ok().stderr, "in this session")
	wantContains(t, w.results(4), w.dir)
	wantEqual(t, w.request(4).Model, "openai/gpt-5.5")
	w.wantGrowingRequests()
	wantEqual(t, fmt.Sprint(w.sessions()[0].Title, w.sessions()[0].Prompts), "first3")
}

func TestASessionOpenElsewhereMustBeForked(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan struct{}), make(chan struct{})
	w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
		if strings.Contains(r.Last().Text, "aside") {
			return say("forked")
		}
		close(arrived)
		return fake.Reply{Text: "slow", Stall: release}
	})
	wait := w.start(w.command("-p", "first"))
	<-arrived
	wantContains(t, w.run("-p", "aside", "-c").exits(1).stderr, "open in another hx", "--fork")
	wantContains(t, w.run("rewind").ok().stdout, "first")
	wantContains(t, w.run("rewind", "--to", "1", "--yes").exits(1).stderr, "open in another hx")
	w.run("-p", "aside", "-c", "--fork").ok()
	close(release)
	wait().ok()
	wantEqual(t, len(w.sessions()), 2)
	wantContains(t, string(w.request(1).Body), "first")
}

func TestKilledAtRandomPointsLosesNoFinishedStep(t *testing.T) {
	t.Parallel()
	kills := 200
	if racing() {
		kills = 30
	}
	w, rng := newWorld(t), rand.New(rand.NewPCG(1, 2))
	var steps atomic.Int64
	var last *fake.Request
	for i := range kills {
		args := []string{"-p", "go", "--mode", "acceptEdits", "--no-sandbox", "--continue"}
		if i%20 == 0 { // a new session now and then keeps the requests small
			args, last = args[:len(args)-1], nil
		}
		ready, arrived := context.WithCancel(t.Context())
		server := fake.Start(func(*fake.Request) fake.Reply {
			arrived()
			n := steps.Add(1)
			return fake.Reply{Text: "On.", Calls: []fake.Call{
				{Name: "Write", Args: fmt.Sprintf(`{"file_path":"f%d","content":"%[1]d"}`, n)},
				{Name: "Read", Args: fmt.Sprintf(`{"file_path":"f%d"}`, n)},
			}}
		})
		cmd := w.command(args...)
		cmd.Env = append(slices.Clip(cmd.Env), "HX_OPENROUTER_BASE_URL="+server.URL)
		wait, exited := w.start(cmd), make(chan outcome, 1)
		go func() {
			exited <- wait()
			arrived()
		}()
		<-ready.Done()
		time.Sleep(time.Duration(rng.IntN(4000)) * time.Microsecond) // this picks the point, and waits for nothing
		_ = cmd.Process.Kill()                                       // the status shows whether it had ended
		(<-exited).exits(-1)
		server.Close()

		// What was once sent had finished, so it must be sent ever after.
		for _, r := range server.Requests() {
			if r.Refused != nil {
				t.Fatalf("run %d: %v", i, r.Refused)
			}
			if last != nil {
				if err := r.Extends(last); err != nil {
					t.Fatalf("run %d: %v", i, err)
				}
			}
			last = r
		}
	}
}

func TestAFullDiskDamagesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("one"), call("Read", `{"file_path":"big.txt"}`), say("three"))
	w.write(map[string]string{"big.txt": strings.Repeat("a line of some length to read\n", 700)})
	w.run("-p", "first").ok()

	// A limit on the size of files fails a write part of the way, as a full disk does.
	cmd := w.command()
	cmd.Path = testenv.Program(t, "bash")
	cmd.Args = []string{"bash", "-c", `ulimit -f 16; exec "$0" -p second -c`, binary}
	wantContains(t, w.start(cmd)().exits(1).stderr, "cannot save the session", "file too large")

	wantEqual(t, w.run("-p", "third", "-c").ok().stdout, "three\n")
	w.wantGrowingRequests()
	log, err := os.ReadFile(filepath.Join(w.home, ".hx/sessions", w.sessions()[0].ID, "transcript.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(log)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("damaged line: %.80s", line)
		}
	}
}

func TestRewindCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		call("Write", `{"file_path":"kept.txt","content":"kept"}`), say("one"),
		bash("rm -rf src && echo hx > shared.txt && mkdir new && echo hx > new/made.txt"), say("two"),
		say("three"),
	)
	w.write(map[string]string{"src/a.go": "committed", "shared.txt": "start"})
	w.commit()
	w.write(map[string]string{"src/untracked.go": "never committed"})
	w.run("-p", "first", "--mode", "bypass").ok()
	w.run("-p", "second", "-c", "--mode", "bypass").ok()
	w.write(map[string]string{"shared.txt": "the user's"})

	wantContains(t, w.run("rewind").ok().stdout, "  1  ", "first", "  2  ", "second")
	wantContains(t, w.run("rewind", "--to", "3").exits(2).stderr, "2 prompts")
	preview := w.run("rewind", "--to", "2").exits(2)
	wantContains(t, preview.stdout, "recreate  src/untracked.go  (changed while a command ran)", "delete    new/made.txt", "leave     shared.txt", "do not come back")
	wantContains(t, preview.stderr, "--yes")
	wantEqual(t, w.read("src/a.go"), "<missing>")

	state := func() string {
		return strings.Join([]string{w.read("src/untracked.go"), w.read("new/made.txt"), w.read("shared.txt"), w.read("kept.txt")}, "|")
	}
	w.run("rewind", "--to", "2", "--yes").ok()
	wantEqual(t, state(), "never committed|<missing>|the user's|kept")
	w.run("rewind", "--undo", "--yes").ok()
	wantEqual(t, state(), "<missing>|hx\n|the user's|kept")
	w.run("rewind", "--to", "2", "--yes").ok()
	wantEqual(t, state(), "never committed|<missing>|the user's|kept")

	w.run("-p", "third", "-c").ok()
	wantLacks(t, string(w.request(-1).Body), "rm -rf src")
}

func TestPythonSessionResumes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("back"))
	dir := filepath.Join(w.home, ".hx/sessions/20260801-101500-0a1b2c3d")
	if err := os.CopyFS(dir, os.DirFS("../internal/session/testdata/python")); err != nil {
		t.Fatal(err)
	}
	wantContains(t, w.run("-p", "go on", "--resume", "202608").exits(2).stderr, "/project, which is gone", "--cwd")
	w.run("-p", "go on", "--resume", "202608", "--cwd", ".").ok()
	wantContains(t, string(w.request(0).Body), "What happened so far.", "Now the tests.", w.dir, `"TodoWrite"`)
	wantEqual(t, w.sessions()[0].Prompts, 3)
}

func TestFiftyAtOnceShareOneHome(t *testing.T) {
	t.Parallel()
	w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
		if len(r.Results()) > 0 {
			return say("done")
		}
		name, _, _ := strings.Cut(r.Last().Text, "!")
		return call("Write", fmt.Sprintf(`{"file_path":%q,"content":%[1]q}`, name))
	})
	const settings = "// mine\n{\"permissions\": {\"mode\": \"acceptEdits\"}}\n"
	w.settings(settings)
	w.env = append(w.env, "HX_OPENROUTER_API_KEY=")
	setKey := func(name string) *exec.Cmd {
		cmd := w.command("auth", "set", name)
		cmd.Stdin = strings.NewReader(testKey + "\n")
		return cmd
	}
	w.start(setKey("openrouter"))().ok()

	var waits []func() outcome
	for i := range 50 {
		waits = append(waits, w.start(w.command("-p", fmt.Sprint("job", i, "!"))))
		if i%25 == 0 {
			waits = append(waits, w.start(setKey([]string{"openai-api", "anthropic-api"}[i/25])))
		}
	}
	for _, wait := range waits {
		wait().ok()
	}
	for i := range 50 {
		wantEqual(t, w.read(fmt.Sprint("job", i)), fmt.Sprint("job", i))
	}
	wantEqual(t, len(w.sessions()), 50)
	wantEqual(t, w.read("../home/.hx/settings.json"), settings)
	wantEqual(t, strings.Count(w.read("../home/.hx/auth.json"), testKey), 3)
}

func TestClearForgetsWhatWasRead(t *testing.T) {
	w := newChat(t, call("Read", `{"file_path":"a.txt"}`), say("One."), call("Write", `{"file_path":"a.txt","content":"new"}`), say("Two."))
	w.write(map[string]string{"a.txt": "old"})
	tm := w.interact("--mode", "acceptEdits", "first").see("One.", idle)
	tm.send("/clear", enter).see("new session").send("second", enter).see("Two.", idle)
	wantContains(t, w.lastPrompt().Results[0].Text, "have not read it")
	wantEqual(t, w.read("a.txt"), "old")
}
