package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A busy machine can only delay the quiet second; a timer in hx would prevent it.
func TestNothingRunsAtRest(t *testing.T) {
	tm := newChat(t, say("Done.")).interact("go").see("Done.", idle)
	// A thread's schedstat changes whenever it has run, as it must to write a file.
	work := func() (all string) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", tm.cmd.Process.Pid))
		for _, thread := range threads {
			stat, _ := os.ReadFile(thread)
			all += string(stat)
		}
		return all
	}
	if work() == "" {
		t.Skip("the kernel keeps no scheduler statistics")
	}
	for start := time.Now(); time.Since(start) < patience; {
		before := work()
		if time.Sleep(1100 * time.Millisecond); work() == before {
			tm.send(ctrl('d')).exits(0)
			return
		}
	}
	t.Error("hx never rested for a second")
}
