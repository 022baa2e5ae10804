package fspath

import (
	"os"
	"path/filepath"
	"testing"

	"hx/internal/base/testenv"
)

func TestResolve(t *testing.T) {
	dir := testenv.TempDir(t)
	testenv.WriteFiles(t, dir, map[string]string{"a/b/file": ""})
	for link, target := range map[string]string{"deep": "a/b", "dangling": "a/new/file", "absolute": dir + "/a/later", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"deep/file": "a/b/file", "deep/x/y": "a/b/x/y", "deep/../x": "a/x",
		"dangling": "a/new/file", "absolute/x": "a/later/x", "loop": "loop",
	} {
		if got := Resolve(dir + "/" + path); got != filepath.Join(dir, want) {
			t.Errorf("Resolve(%s) = %s, want %s", path, got, want)
		}
	}
}

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		want      bool
	}{{"/a", "/a", true}, {"/a", "/a/b", true}, {"/a", "/ab", false}, {"/", "/a", true}, {"/a/b", "/a", false}, {"", "/a", false}} {
		if got := Within(c.dir, c.path); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.dir, c.path, got)
		}
	}
}
