//go:build live

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestLiveTasks has each model in HX_LIVE_MODELS do three small jobs, with the
// user's own settings and credentials, and judges them by tests. It spends money.
func TestLiveTasks(t *testing.T) {
	ids := strings.Fields(os.Getenv("HX_LIVE_MODELS"))
	if len(ids) == 0 {
		t.Skip("HX_LIVE_MODELS names no model")
	}
	tasks := []struct{ name, prompt, code, judge string }{
		{
			"repair", "The test fails. Fix the code.",
			"func Sum(ns []int) (sum int) {\n\tfor i := 1; i < len(ns); i++ {\n\t\tsum += ns[i]\n\t}\n\treturn sum\n}\n",
			"Sum([]int{1, 2, 3}) == 6 && Sum(nil) == 0",
		},
		{
			"add", "Add the function that the test needs. It reverses a string by characters.", "",
			`Reverse("héllo") == "olléh" && Reverse("") == ""`,
		},
		{
			"rename", "Rename Twice to Double everywhere, so that the test passes.",
			"func Twice(n int) int { return 2 * n }\n\nfunc Quadruple(n int) int { return Twice(Twice(n)) }\n",
			"Double(2) == 4 && Quadruple(2) == 8",
		},
	}
	for _, id := range ids {
		for _, task := range tasks {
			t.Run(id+"/"+task.name, func(t *testing.T) {
				w := newWorld(t)
				w.env = os.Environ()
				judge := map[string]string{
					"job_test.go": "package job\n\nimport \"testing\"\n\nfunc TestJob(t *testing.T) {\n\tif !(" + task.judge + ") {\n\t\tt.Fail()\n\t}\n}\n",
				}
				w.write(judge)
				w.write(map[string]string{"go.mod": "module job\n\ngo 1.22\n", "job.go": "package job\n\n" + task.code})
				w.run("-p", task.prompt, "--model", id, "--mode", "acceptEdits", "--allow", "Bash(go test:*)", "--max-turns", "20", "--max-cost", "1").ok()

				w.write(judge) // in case the model has changed it
				test := exec.CommandContext(t.Context(), "go", "test")
				test.Dir = w.dir
				if out, err := test.CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
	}
}
