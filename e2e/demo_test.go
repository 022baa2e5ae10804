package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"hx/internal/base/testenv"
)

func TestDemoNeedsOnlyBashAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bin, tmp := t.TempDir(), t.TempDir()
	if err := os.Symlink(testenv.Program(t, "bash"), filepath.Join(bin, "bash")); err != nil {
		t.Fatal(err)
	}
	w.env = append(w.env, "HX_OPENROUTER_API_KEY=", "PATH="+bin, "TMPDIR="+tmp, "HX_PERMISSION_MODE=plan")
	w.settings(`{"permissions": {"deny": ["Bash"]}}`)

	out := w.run("demo").ok().stdout
	wantContains(t, out, "scripted demo", "FAIL  ten items get the discount", "+   if (($2 >= 10)); then", "ok    cents below ten", "All four tests pass")
	wantLacks(t, out, "\x1b")
	wantEqual(t, len(w.server.Requests()), 0)
	for _, dir := range []string{w.dir, filepath.Join(w.home, ".hx", "sessions")} {
		left, _ := os.ReadDir(dir)
		wantEqual(t, len(left), 0)
	}
	left, _ := filepath.Glob(filepath.Join(tmp, "hx-demo-*"))
	wantEqual(t, len(left), 0)
}

func TestDemoInTheInterface(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	tm := w.interact("demo").see("scripted demo")
	tm.see("cd ~/your/project && hx", idle)
	wantOnce(t, tm.text(), "All four tests pass", "FAIL  cents below ten", "│ Function │")
	tm.send("/diff", enter).see("Changes  1 file  +2 -2")
	tm.send("and now?", enter).see("I am only a script", idle)
	tm.send(ctrl('d')).exits(0)
	wantEqual(t, len(w.server.Requests()), 0)
}
