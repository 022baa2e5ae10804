package walk

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hx/internal/base/testenv"
)

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	dir := testenv.TempDir(t)
	testenv.WriteFiles(t, dir, files)
	return dir
}

func expect(t *testing.T, root string, opts Options, want ...string) {
	t.Helper()
	var mu sync.Mutex
	var got []string
	err := Files(t.Context(), root, opts, func(path string, _ fs.DirEntry) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, strings.TrimPrefix(path, root+"/"))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(got)
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("files (-want +got):\n%s", d)
	}
}

func TestAgreesWithGit(t *testing.T) {
	git := testenv.Program(t, "git")
	files := map[string]string{}
	for _, dir := range []string{"", "a/", "a/b/", "a/b/c/", "b/", "b/a/", ".github/"} {
		for _, name := range []string{"x.go", "x.log", "y1", "{z}", "#n", "!n", "sp "} {
			files[dir+name] = ""
		}
	}
	dir := project(t, files)
	run := func(args ...string) string {
		out, err := exec.Command(git, append([]string{"-C", dir}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	run("init", "-q")
	lines := []string{"*.log", "!*.log", "a", "a/", "/a", "!a", "b/", "/b/", "a/b", "a/*", "a/**", "!a/b/", "**/c", "**/b/x.go",
		"a/**/y1", "*", "!*/", "!*.go", "y[0-9]", "y[!0-9]", "y[[:digit:]]", "x.?o", "{z}", "#n", `\#n`, `\!n`, `sp\ `, "y1  ",
		"x.go/", "/x.go", "*/x.go", "a/**/", "[", "", "!", "/", "**", "x**"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		rules := map[string]string{}
		for _, name := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			for range 1 + random.IntN(3) {
				rules[name] += lines[random.IntN(len(lines))] + "\n"
			}
		}
		testenv.WriteFiles(t, dir, rules)
		want := strings.FieldsFunc(run("ls-files", "-zo", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if slices.Sort(want); len(want) == 0 {
			want = nil
		}
		if expect(t, dir, Options{}, want...); t.Failed() {
			t.Fatalf("rules: %q", rules)
		}
	}
}

func TestIgnoreFileFromWindows(t *testing.T) {
	dir := project(t, map[string]string{".gitignore": "\ufeffa\r\nb/\r\n", "a": "", "b/x": "", "c": ""})
	expect(t, dir, Options{}, ".gitignore", "c")
}

func TestStartingBelowTheRepository(t *testing.T) {
	dir := project(t, map[string]string{
		".git/HEAD": "", ".gitignore": "*.log\n/src/gen\nvendor/\n",
		"src/a.go": "", "src/a.log": "", "src/gen/b.go": "", "vendor/v/c.log": "",
	})
	expect(t, dir+"/src", Options{}, "a.go")
	expect(t, dir+"/vendor/v", Options{}, "c.log")
}

func TestNestedRepositoryHasItsOwnRules(t *testing.T) {
	dir := project(t, map[string]string{
		".gitignore": "*.log\n", "sub/a.log": "", "sub/b.tmp": "",
		"sub/.git": "gitdir: ../.git/worktrees/sub\n", ".git/worktrees/sub/commondir": "../..\n", ".git/info/exclude": "*.tmp\n",
	})
	expect(t, dir, Options{}, ".gitignore", "sub/a.log")
}

func TestUsersOwnIgnoreFile(t *testing.T) {
	dir := project(t, map[string]string{".git/HEAD": "", "a.swp": "", "b.bak": ""})
	testenv.WriteFiles(t, os.Getenv("HOME"), map[string]string{".config/git/ignore": "*.swp\n", "mine": "*.bak\n"})
	expect(t, dir, Options{}, "b.bak")
	testenv.WriteFiles(t, os.Getenv("HOME"), map[string]string{".gitconfig": "[core]\n\texcludesFile = ~/mine\n"})
	expect(t, dir, Options{}, "a.swp")
	testenv.WriteFiles(t, os.Getenv("HOME"), map[string]string{
		".gitconfig": "[include]\npath = always\n[includeIf \"gitdir:/elsewhere/\"]\npath = never\n",
		"always":     "[core]\nexcludesFile = ~/mine\n",
		"never":      "[core]\nexcludesFile = ~/other\n",
	})
	expect(t, dir, Options{}, "a.swp")
}

func TestOptionsAndLinks(t *testing.T) {
	dir := project(t, map[string]string{".ignore": "out\n", "out/a": "", "skip/b": "", "closed/c": "", "open/d": ""})
	if err := os.Symlink(dir, filepath.Join(dir, "loop")); err != nil {
		t.Fatal(err)
	}
	var ignored string
	expect(t, dir, Options{
		Skip:    func(path string) bool { return path == dir+"/skip" },
		Enter:   func(path string) bool { return path != dir+"/closed" },
		Ignored: func(path string, _ fs.DirEntry) { ignored = path },
	}, ".ignore", "loop", "open/d")
	if ignored != dir+"/out" {
		t.Errorf("told of %q as ignored", ignored)
	}
}

func TestEndsEarly(t *testing.T) {
	dir := project(t, map[string]string{"a/1": "", "b/2": ""})
	for give, want := range map[error]error{fs.SkipAll: nil, fs.ErrInvalid: fs.ErrInvalid} {
		if err := Files(t.Context(), dir, Options{}, func(string, fs.DirEntry) error { return give }); !errors.Is(err, want) {
			t.Errorf("visit gave %v and Files %v", give, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Files(ctx, dir, Options{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled walk gave %v", err)
	}
}

func FuzzRules(f *testing.F) {
	f.Add("*.log\n!a/**/b/\n\\#x\\ \n[[:digit:]]{", "a/b")
	f.Fuzz(func(_ *testing.T, content, path string) {
		(&scope{prefix: "/", rules: parseRules(content)}).ignores("/"+path, filepath.Base(path), true)
	})
}
