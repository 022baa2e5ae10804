package proc

import (
	"fmt"
	"os/exec"
	"testing"

	"hx/internal/base/testenv"
)

func TestBeforeFindsTheStartOfAPipeline(t *testing.T) {
	testenv.Program(t, "ps")
	// The second stage names itself once the first has started for good.
	cmd := exec.Command("sh", "-c", `cat - | sh -c 'read line; echo $$; read line' | cat`)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	var pid int
	fmt.Fprintln(in)
	if _, err := fmt.Fscan(out, &pid); err != nil {
		t.Fatal(err)
	}
	if got := before(pid); len(got) != 1 || fmt.Sprint(got[0].args) != "[cat -]" {
		t.Errorf("in a pipeline: %v", got)
	}
	if got := before(cmd.Process.Pid); got != nil {
		t.Errorf("started by a program that is no shell: %v", got)
	}
}
