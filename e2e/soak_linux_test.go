package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hx/internal/llm"
	"hx/internal/provider/fake"
)

var soakSteps = flag.Int("soak", 150, "the number of requests in the soak test")

// chaos plays a model that works, delegates and fails at random.
type chaos struct {
	mu    sync.Mutex
	rng   *rand.Rand
	steps int
	// hang is called when the turn has come to a stop that only Esc will end.
	hang func()
}

func (c *chaos) reply(r *fake.Request) fake.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps++
	if strings.Contains(r.Last().Text, "## Failed attempts") && c.rng.IntN(5) > 0 {
		return say("What happened so far.")
	}
	name := fmt.Sprint("f", c.rng.IntN(20))
	switch c.rng.IntN(60) {
	case 0:
		return fake.Reply{Status: 503, Error: "overloaded", Header: http.Header{"Retry-After": {"0"}}}
	case 1:
		return fake.Reply{Status: 400, Error: "refused"}
	case 2:
		return fake.Reply{Text: "Half a", Cut: true}
	case 3:
		return fake.Reply{Text: "Half a", Error: "upstream went away"}
	case 4:
		return fake.Reply{Text: "Too long", Stop: llm.StopLength}
	case 5:
		return fake.Reply{}
	case 6:
		return call("Write", `{"file_path":`)
	case 7:
		c.hang()
		return fake.Reply{Text: "Stuck", Stall: make(chan struct{})}
	case 8:
		c.hang()
		return bash("sleep 600 & sleep 600")
	case 9:
		return call("Bash", `{"command":"echo job","run_in_background":true}`)
	case 10, 11:
		explore := fake.Call{Name: "Task", Args: `{"subagent_type":"explore","prompt":"look"}`}
		return fake.Reply{Calls: []fake.Call{explore, explore}}
	case 12, 13, 14, 15, 16, 17:
		return say("# Done\n\n| a | b |\n|---|---|\n| 1 | `2` |\n\n```go\nfunc f() {}\n```\n")
	}
	return []fake.Reply{
		bash(fmt.Sprintf("seq %d | tee %s", c.rng.IntN(3000), name)),
		call("Write", fmt.Sprintf(`{"file_path":%q,"content":"%d"}`, name, c.steps)),
		{Reasoning: "Hm.", Calls: []fake.Call{{Name: "Read", Args: fmt.Sprintf(`{"file_path":%q}`, name)}, {Name: "Grep", Args: `{"pattern":"^77"}`}}},
		call("TodoWrite", fmt.Sprintf(`{"todos":[{"content":%q,"status":"pending"}]}`, name)),
	}[c.rng.IntN(4)]
}

// next arms hang for a new turn, and returns the number of steps so far.
func (c *chaos) next(hang func()) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hang = hang
	return c.steps
}

// A footprint is what a process holds.
type footprint struct{ descriptors, descendants, kib int }

func footprintOf(pid int) footprint {
	var f footprint
	dir := fmt.Sprint("/proc/", pid)
	fds, _ := os.ReadDir(dir + "/fd") // a process that has ended holds nothing
	f.descriptors = len(fds)
	status, _ := os.ReadFile(dir + "/status")
	if m := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status); m != nil {
		f.kib, _ = strconv.Atoi(string(m[1]))
	}
	lists, _ := filepath.Glob(dir + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			f.descendants += 1 + footprintOf(id).descendants
		}
	}
	return f
}

func TestSoakLeaksNothing(t *testing.T) {
	t.Parallel()
	model, rng := &chaos{rng: rand.New(rand.NewPCG(1, 2))}, rand.New(rand.NewPCG(3, 4))
	w := newScriptedWorld(t, model.reply)
	w.settings(fmt.Sprintf(`{"providers": {"own": {"base_url": %q, "context_window": 24000}}}`, w.server.URL+fake.Compatible))
	tm := w.interact("--model", "own/m", "--mode", "bypass").send("go")
	pid := tm.cmd.Process.Pid

	var early footprint
	for turn, steps := 0, 0; steps < *soakSteps; turn++ {
		hung, hang := context.WithCancel(t.Context())
		steps = model.next(hang)
		// Once the next prompt is on the screen, this one's turn has begun.
		next := fmt.Sprintf("go %d!", turn)
		tm.send(enter, next).until(next, func() bool { return strings.Contains(tm.visible(), next) })
		if rng.IntN(4) == 0 {
			tm.resize(60+rng.IntN(60), 20+rng.IntN(20))
		}
		pause := time.Duration(rng.IntN(30)) * time.Millisecond // this picks the point, and waits for nothing
		interrupt := context.AfterFunc(hung, func() { time.AfterFunc(pause, func() { _, _ = tm.pty.WriteString(esc) }) })
		tm.until("the end of the turn", func() bool {
			screen := tm.visible()
			return strings.Contains(screen, next) && !strings.Contains(screen, "interrupts") && !strings.Contains(screen, "Stopping")
		})
		interrupt()
		hang()

		for _, r := range w.server.Drain() {
			if r.Refused != nil {
				t.Fatalf("the server refused a request in turn %d: %v", turn, r.Refused)
			}
		}
		if steps <= *soakSteps/4 {
			early = footprintOf(pid)
		}
		if turn%100 == 0 {
			t.Logf("turn %d, step %d: %+v", turn, steps, footprintOf(pid))
		}
	}

	// hx keeps its sandboxes, a few connections, and the transcript for the expanded view.
	late := footprintOf(pid)
	for deadline := time.Now().Add(patience); late.descendants > 5 || late.descriptors > 40; late = footprintOf(pid) {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			t.Fatalf("leaked: %+v, and early on %+v", late, early)
		}
	}
	if allowed := early.kib + 32<<10 + 2**soakSteps; late.kib > allowed && !racing() {
		t.Errorf("memory grew from %d KiB to %d KiB", early.kib, late.kib)
	}
	if err := tm.cmd.Process.Signal(syscall.SIGABRT); err != nil { // which lists the goroutines
		t.Fatal(err)
	}
	<-tm.exited
	_, stacks, _ := strings.Cut(tm.raw(), "SIGABRT")
	goroutines := strings.Count(stacks, "created by ") - strings.Count(stacks, "created by runtime.")
	if t.Logf("%+v, then %+v and %d goroutines", early, late, goroutines); goroutines == 0 || goroutines > 25 {
		t.Errorf("%d goroutines:\n%s", goroutines, stacks)
	}
}
