package cmdline

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The verdicts on whole lines are tested in package permission.
func TestAnalyze(t *testing.T) {
	script := Analyze(`cd a && A=1 timeout 5 go test "$p" {x,y} >~/log`, "/p", map[string]string{"HOME": "/h"})
	var parts []string
	for _, part := range script.Parts {
		if !part.Implied {
			parts = append(parts, strings.Join(part.Dirs, ",")+": "+part.Text())
		}
	}
	if diff := cmp.Diff([]string{"/p: cd a", "/p/a: A=1 go test " + Unknown + " x y"}, parts); diff != "" || script.Doubt != "" {
		t.Errorf("%s\ndoubt: %s", diff, script.Doubt)
	}
	if diff := cmp.Diff([]File{{Path: "/p/a", Use: Read}, {Path: "/h/log", Use: Redirect}}, script.Files[:2]); diff != "" {
		t.Error(diff)
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{
		"for f in a{1..3}; do sed -n 1p $f | xargs -I{} sh -c 'cat {}'; done",
		"cat <<X 2>&1\n${a:-$(sudo -u b git -C c push)}\nX",
		"declare -a a=([1]=b) c; f() { (( a[1]++ )); }; [[ -v a ]] && env -u A B=1 rg -g '*.{a,b}' x",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, line string) {
		for _, part := range Analyze(line, dir, map[string]string{"HOME": dir}).Parts {
			if prefix := part.Prefix(); !strings.HasPrefix(part.Text(), prefix) || part.Complete() && !Known(part.Text()) {
				t.Errorf("%q has the prefix %q", part.Text(), prefix)
			}
		}
	})
}
