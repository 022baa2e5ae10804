package protect

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hx/internal/base/look"
	"hx/internal/base/testenv"
	"hx/internal/config"
)

// script runs shell commands in a new directory, with a git that knows no user.
func script(t *testing.T, commands string) (dir string, run func(commands string)) {
	t.Helper()
	testenv.Program(t, "git")
	dir = testenv.TempDir(t)
	run = func(commands string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", commands)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	testenv.WriteFiles(t, dir, map[string]string{
		".gitconfig": "[user]\nname=Test\nemail=test@example.com\n[protocol \"file\"]\nallow=always\n",
	})
	run(`repo() { git init -q $1; echo a >$1/a; git -C $1 add a; git -C $1 commit -qm a; }; ` + commands)
	return dir, run
}

func TestPaths(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	dir, _ := script(t, `repo lib; repo app; cd app
		git submodule -q add ../lib vendor/lib; git worktree add -q ../linked
		git config core.hooksPath .husky/_; git config include.path ../shared.gitconfig
		git config --global core.hooksPath .githooks
		touch check.sh; ln -s ../../check.sh .git/hooks/pre-push`)
	for project, want := range map[string][]string{
		"app": {
			"app/.hx", "app/.mcp.json", "app/.git/config", "app/.git/hooks", "app/.git/commondir", "app/.git/config.worktree",
			"app/.husky", "app/.githooks", "app/shared.gitconfig", "app/check.sh", "app/vendor/lib/.git",
			"app/.git/modules/vendor/lib/config", "app/.git/modules/vendor/lib/hooks", "app/.git/worktrees/linked/commondir",
		},
		"":       {".bashrc", ".gitconfig"},
		"linked": {"linked/.git", "linked/.husky", "app/.git/config", "app/.git/hooks", "app/.git/worktrees/linked/config.worktree"},
	} {
		root := filepath.Join(dir, project)
		paths := Paths(nil, config.Paths{User: dir, Dir: root, Root: root})
		has := func(name string) bool {
			return slices.ContainsFunc(paths, func(p Path) bool { return p.Name == filepath.Join(dir, name) })
		}
		for _, name := range want {
			if !has(name) {
				t.Errorf("in %s, %s is not protected", project, name)
			}
		}
		if has("app/.git") || has("app/.git/index") {
			t.Errorf("in %s, commits could not be made", project)
		}
	}
}

// Real git says whether each repository runs its program.
func TestGitProgram(t *testing.T) {
	const mark = `'touch $HOME/ran; cat'`
	for name, test := range map[string]struct{ setup, dir, want string }{
		"plain":            {setup: `git config core.sshCommand ` + mark + `; git config core.fsmonitor false; git config alias.x '!echo "\"a\" ;b"'`},
		"plain submodule":  {setup: `repo sub; git add sub`},
		"fsmonitor":        {setup: `git config core.FSMonitor ` + mark, want: "core.fsmonitor"},
		"in a directory":   {setup: `mkdir -p d/.git; git config core.fsmonitor ` + mark, dir: "d", want: "core.fsmonitor"},
		"diff driver":      {setup: `echo '* diff=x' >.gitattributes; git config diff.x.textconv ` + mark, want: "diff.*.textconv"},
		"filter":           {setup: `echo '* filter=x' >.gitattributes; git config filter.x.clean ` + mark, want: "filter.*.clean"},
		"included":         {setup: `git config include.path ../more; git config -f more diff.external ` + mark, want: "diff.external"},
		"old syntax":       {setup: `echo '* diff=x' >.gitattributes; echo '[diff.x] textconv="touch $HOME/ran; cat"' >>.git/config`, want: "configuration that hx cannot read"},
		"hook":             {setup: `h=.git/hooks/post-index-change; echo 'touch $HOME/ran' >$h; chmod +x $h; echo b >b; git add b; touch -t 200001010000 b`, want: "post-index-change hook"},
		"submodule":        {setup: `repo sub; git add sub; git -C sub config core.fsmonitor ` + mark, want: "core.fsmonitor"},
		"compressed index": {setup: `repo sub; git add sub; git update-index --index-version 4; git -C sub config core.fsmonitor ` + mark, want: "core.fsmonitor"},
		"split index":      {setup: `git update-index --split-index; rm a; repo a; git -c splitIndex.maxPercentChange=100 add a; git -C a config core.fsmonitor ` + mark, want: "core.fsmonitor"},
		"embedded":         {setup: `cp -R .git bare; git config -f bare/config core.worktree ..; git config -f bare/config core.fsmonitor ` + mark, dir: "bare", want: "core.fsmonitor"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, run := script(t, "repo app; cd app; echo changed >a; "+test.setup)
			dir := filepath.Join(home, "app", test.dir)
			if got := GitProgram(dir, home); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			run("rm -f ran; cd " + dir + "; git status || true; git diff || true")
			if ran := exists(home, "ran"); ran != (test.want != "") {
				t.Errorf("git ran the program: %v", ran)
			}
		})
	}
}

// A read that went past the Look would leave a kept list out of date.
func TestKeptPathsFollowTheRepository(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	home, run := script(t, "repo lib; repo app; repo other")
	root := filepath.Join(home, "app")
	var nested Nested
	var kept look.Kept[[]Path]
	list := func(at *look.Look) []Path { return nested.Paths(at, config.Paths{User: home, Dir: root, Root: root}) }
	for _, change := range []string{
		"git config include.path ../shared",
		"git config -f shared core.hooksPath .githooks",
		"git config --global core.hooksPath .global",
		"touch one two; ln -s one hop; ln -s ../../hop .git/hooks/pre-push",
		"ln -sf two hop",
		"git worktree add -q ../linked",
		"echo /elsewhere/.git >.git/worktrees/linked/gitdir",
		"git submodule -q add ../lib vendor/lib",
		"git -C vendor/lib config core.hooksPath hooks",
		"cp -R ../lib inner; git add inner 2>/dev/null",
		"mv inner/.git store; ln -s store way; echo 'gitdir: ../way' >inner/.git",
		"rm way; ln -s ../other/.git way",
		"touch HEAD; mkdir refs",
		"echo ../../lib/.git >.git/commondir",
	} {
		time.Sleep(look.ClockTick) // newer files are never relied on
		before := kept.Get(list)
		run("cd app; " + change)
		if got, want := kept.Get(list), list(new(look.Look)); !slices.Equal(got, want) || slices.Equal(got, before) {
			t.Fatalf("after %s:\n got %v\nwant %v", change, got, want)
		}
	}
}
