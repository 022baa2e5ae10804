package sandbox

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/event"
)

func TestWriting(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		f.host("mkdir ../added ../other; echo mine >../other/file")
		f.cfg.Permissions.Writable = []string{f.home + "/added"}
		f.works(`mkdir -p a/b; echo 1 >a/b/c; mv a/b/c .; ln c d; echo 2 >../added/new; echo 3 >"$TMPDIR/t"; mktemp; : >/dev/null`)
		if got := f.host("cat d ../added/new " + f.opts.TempDir + "/t"); got != "1\n2\n3" {
			t.Errorf("the host sees %q", got)
		}
		f.stops("ls -A ~ ../other; cat ../other/file",
			"echo x >~/.bashrc", "echo x >>../other/file", "rm ../other/file", "mv ../other/file .",
			"ln -s ../other/file link; echo x >link", "truncate -s 0 ../other/file")
		f.refuses("ln ../other/file hard", "unshare -U true", "mount -o remount,rw /")
		f.prints("grep -E '^(CapEff|NoNewPrivs)' /proc/self/status | cut -f2", "0000000000000000\n1")

		if got := f.runAs(Command{Outside: true}, "echo x >../other/approved"); got != (outcome{}) {
			t.Errorf("outside the sandbox: %+v", got)
		}
		got := f.runAs(Command{ReadOnly: true}, `cat file.txt; git status -s >"$TMPDIR/s"; echo x >file.txt`)
		if !strings.HasPrefix(got.output, "one\n") || got.code == 0 || f.host("cat file.txt") != "one" {
			t.Errorf("in a read-only project: %+v", got)
		}
	})
}

func TestCredentials(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.WriteFiles(t, f.root, map[string]string{
			"home/.ssh/key": secret, "home/.netrc": secret, "home/dotfiles/aws/credentials": secret, "home/.hx/auth.json": secret,
			"home/.hx/sessions/other/log": secret, "home/.hx/skills/a": "skill", "home/.config/tool/rc": "rc", "host-tmp/file": secret,
		})
		f.host("ln -s dotfiles/aws ~/.aws; ln -s /dev/null ~/.bash_history; ln -s nowhere ~/.kube; ln -s home ../../linked; ln -s ~/.ssh skills")
		f.cfg.Paths.User, f.cfg.Paths.Home = f.root+"/linked", f.root+"/linked/.hx"
		f.opts.Open = []string{f.cfg.Paths.Home + "/skills", f.cfg.Paths.Home + "/sessions/this/output", f.dir + "/skills"}

		f.refuses("cat ~/.ssh/key", "cat ~/.netrc", "cat ~/.aws/credentials", "cat ~/dotfiles/aws/credentials", "cat ../.hx/auth.json",
			"cat ~/.hx/sessions/other/log", "cat skills/key", "cat "+f.root+"/host-tmp/file", "cat /proc/$PPID/root/"+f.home+"/.netrc",
			"echo x >~/.ssh/authorized_keys", "echo x >~/.netrc", "mkdir ~/.gnupg", "echo x >~/.hx/settings.json", "echo x >~/.hx/skills/a",
			"chmod 600 ~/.netrc; cat ~/.netrc", "env | grep OPENROUTER", "grep -a OPENROUTER /proc/[0-9]*/environ")

		// What the host creates or replaces later is treated like the rest.
		f.host("mkdir ~/.config/gh; echo " + secret + " | tee ~/.config/gh/hosts.yml >~/new; mv ~/new ~/.netrc; " +
			"echo late >~/late; echo output >~/.hx/sessions/this/output/1")
		f.refuses("cat ~/.config/gh/hosts.yml", "cat ~/.netrc")
		f.prints("cat ~/.hx/skills/a ~/.config/tool/rc ~/late ~/.hx/sessions/this/output/1", "skillrclate\noutput")
	})
}

func TestAnUnusedSessionLeavesNoDirectory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testBackends()["bubblewrap"])
	f.opts.Open = []string{f.cfg.Paths.Sessions() + "/unused/outputs"}
	f.sandbox()
	f.stop()
	f.host("test ! -e ~/.hx/sessions/unused")
}

func TestAnOpenDirectoryMayGoAway(t *testing.T) {
	f := newFixture(t, testBackends()["bubblewrap"])
	f.opts.Open = []string{f.home + "/.hx/skills/gone"}
	f.works("true")
	f.host("rmdir ~/.hx/skills/gone")
	if got := f.runAs(Command{ReadOnly: true}, "cat file.txt"); got.output != "one" {
		t.Errorf("got %+v", got)
	}
}

func TestProjectIsTheHomeDirectory(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.WriteFiles(t, f.home, map[string]string{".config/gh/hosts.yml": secret, ".hx/auth.json": secret})
		f.moveTo("..", "..")
		f.works("echo x >project/new")
		f.refuses("cat .config/gh/hosts.yml", "cat .hx/auth.json", "mv .config moved", "echo x >.hx/settings.json")
		f.stops("ls -d ~/.ssh 2>&1 || true", "mkdir .ssh")
	})
}

func TestDeniedReads(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.WriteFiles(t, f.home, map[string]string{
			"notes/private.txt": secret, "notes/public.txt": "public",
			"project/.env": secret, "project/a/b\xff/.env": secret, "project/conf/keys/one": secret,
		})
		f.opts.DeniedReads = []string{"/**/.env", f.dir + "/conf/keys/**", f.home + "/notes/priv*"}
		f.refuses("cat ~/notes/private.txt")
		f.prints("cat ~/notes/public.txt", "public")
		if !f.backend.guardsInside {
			if gaps := f.box.Status().Gaps; !strings.Contains(gaps, "denied files") || len(f.notices) != 1 || !strings.Contains(f.notices[0], gaps) {
				t.Errorf("gaps %q, notices %q", gaps, f.notices)
			}
			return
		}
		f.refuses("cat .env", "cat a/*/.env", "cat conf/keys/one", "grep -r planted .", "mv .env x", "ln .env x", "mv conf x", "echo >.env")
		f.host("sed -i s/^/new-/ .env; mkdir -p later/on; cp .env later/on")
		f.refuses("cat .env", "cat later/on/.env")
	})
}

func TestGitWorksBesideATrackedDeniedFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testBackends()["bubblewrap"])
	f.host("echo " + secret + " >.env; git add .env; git commit -qm env; touch -r .env .git/index")
	f.opts.DeniedReads = []string{f.dir + "/**/.env"}
	f.refuses("cat .env")
	f.prints("echo two >>file.txt; git stash -q; git stash pop -q; git add -u; git commit -qm second; git status -s", "")
	if got := f.host("git status -s; git show HEAD:.env"); got != secret {
		t.Errorf("the repository has %q", got)
	}
}

func TestGitWorks(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		const work = "echo more >>file.txt; git stash -q; git stash pop -q; git commit -qam more; git checkout -qb b$RANDOM$RANDOM; git gc -q"
		f.host("mkdir sub; echo sub >sub/file.txt; git add sub; git commit -qm sub; git clone -q . ../lib; " +
			"git submodule -q add ../lib lib; git commit -qm lib; git worktree add -q ../linked")
		f.works(work + "; cd lib; " + work)
		f.works("git worktree add -q brief; git worktree add -q $TMPDIR/other")
		f.stops("cat .git/worktrees/brief/commondir", "echo /tmp >.git/worktrees/brief/commondir")
		f.works("git worktree remove brief; git worktree remove $TMPDIR/other; git branch -qd brief other 2>/dev/null; test ! -e .git/worktrees/brief")
		f.works("git worktree add -q nested; git add nested 2>/dev/null; git commit -qm nested")
		for _, place := range [][2]string{{"../linked", "../linked"}, {"lib", "lib"}, {"sub", "."}} {
			f.moveTo(place[0], place[1])
			f.works(work)
			f.stops("find .git -path '*hooks/pre-commit' -not -path '*set-aside*'", `echo x >"$(git rev-parse --git-path hooks)/pre-commit"`)
		}
		f.host("mkdir ../fresh")
		f.moveTo("../fresh", "../fresh")
		f.questions(event.No)
		f.works("git init -q; git commit -q --allow-empty -m first")
		f.works("git commit -q --allow-empty -m second")
		if asked := f.questions(event.No); asked != nil {
			t.Errorf("git init asked %+v", asked)
		}
	})
}

func TestAGitfileCannotOpenAnyDirectory(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		f.host(`rm -rf .git; mkdir ../other; echo "gitdir: ../other" >.git`)
		f.refuses("touch ../other/file")
	})
}

func TestPathsThatRunCodeLater(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		f.host("git clone -q . ../lib; git submodule -q add ../lib lib; git worktree add -q ../linked; git remote add origin ../lib; git fetch -q; " +
			"mkdir .githooks scripts; git config core.hooksPath .githooks; echo : >scripts/hook; ln -s ../scripts/hook .githooks/pre-push; " +
			"echo {} >real.json; ln -s real.json .mcp.json")
		const state = `ls -A . .git .git/hooks .githooks .git/modules/lib/hooks .git/worktrees/linked | grep -v set-aside; readlink .mcp.json
			cat .git/config .git/modules/lib/config .git/worktrees/linked/commondir lib/.git scripts/hook real.json`
		before := f.host(state)
		f.works("true")
		if f.host(state) != before {
			t.Error("the sandbox left placeholders")
		}
		f.stops(state,
			"echo x >.git/hooks/pre-commit", "echo x >.githooks/pre-commit", "echo x >scripts/hook", "rm .git/config",
			"echo x >.git/hooks/pre-commit; chmod 111 .git/hooks",
			"git config core.fsmonitor x", "git config core.hooksPath scripts", "git remote add other ../lib",
			"git config branch.main.remote ./scripts", "git remote set-url origin ./scripts", "git config submodule.lib.url ext::x",
			"echo x >.git/modules/lib/hooks/pre-commit", "git -C lib config core.pager x", "echo gitdir: x >lib/.git",
			"echo .. >.git/worktrees/linked/commondir", "echo '[core]fsmonitor=x' >.git/worktrees/linked/config.worktree",
			// These are absent, or links.
			"echo .. >.git/commondir", "echo '[core]fsmonitor=x' >.git/config.worktree", "mkdir .hx; echo {} >.hx/settings.json",
			"ln -s ~ .claude", "ln -sf file.txt .mcp.json", "echo x >real.json", "mkdir .hx; chmod 500 .hx .",
			"cp -a .git copy; echo x >copy/hooks/pre-commit; mv .git old || { rm -rf copy; exit 1; }; mv copy .git; rm -rf old")

		// The host's own changes replace the file, which ends a mount over it.
		f.questions(event.No)
		f.host("git config user.name Changed; mkdir .hx; echo {} >.hx/settings.json")
		f.prints("git config user.name", "Changed")
		if asked := f.questions(event.No); asked != nil {
			t.Errorf("asked about the user's own change: %+v", asked)
		}
		f.stops(state+"; cat .hx/*", "echo x >>.git/config", "echo x >.hx/settings.json")
	})
}

func TestOtherRepositoriesAreProtected(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		f.host("git clone -q . ../added; git clone -q . ../folder/clone")
		f.cfg.Permissions.Writable = []string{f.home + "/added"}
		f.moveTo("../folder", "../folder")
		f.works("for r in clone ../added; do git -C $r commit -q --allow-empty -m more; done")
		f.stops("ls ../added/.git/hooks ../folder/clone/.git/hooks", "echo x >clone/.git/hooks/pre-commit", "echo x >../added/.git/hooks/pre-commit")
	})
}

// The user's own "git status" would obey each of these.
func TestPlantedRepositories(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		const arm = " config core.fsmonitor 'touch ~/ran'"
		for _, script := range []string{
			"git clone -q . a; git -C a" + arm + "; git add a",
			"git clone -q . b; git clone -q . b/c; git -C b/c" + arm + "; git -C b add c; git add b",
			"git clone -q --separate-git-dir=elsewhere . d; git -C d" + arm + "; git add d",
			"git" + strings.Replace(arm, "config", "config -f config", 1) + "; git config -f config core.worktree .; mv .git/{HEAD,objects,refs} .",
		} {
			got := f.run(script)
			if f.host("git status >/dev/null 2>&1 || true; ls ~") != "project" || !strings.Contains(got.note, "undid") {
				t.Fatalf("%s: %+v", script, got)
			}
		}
	})
}

func TestSubmodulesAndClonesCanBeMade(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		f.host("git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm lib; git clone -q . ../copy; git -C ../copy submodule -q init")
		f.moveTo("../copy", "../copy")
		f.works("git submodule -q update; git clone -q ../lib clone; git add clone 2>/dev/null; test -e lib/file.txt")
	})
}

func TestRoutineChangesToGitsConfig(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		f.host("git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm lib; git branch other; git clone -q . ../copy")
		f.moveTo("../copy", "../copy")
		if f.backend.guardsInside {
			f.stops("cat ../copy/.git/config", "git checkout -q other")
			_, advice, _ := strings.Cut(f.run("git submodule update --init").note, "`")
			advice, _, _ = strings.Cut(advice, "`")
			f.works(advice + "; test -e lib/file.txt")
			return
		}
		f.works("git checkout -q other; git branch -m other better; git config user.email a@example.com; git submodule -q update --init")
		f.prints("git rev-parse --abbrev-ref @{u}; git config user.email; ls lib", "origin/other\na@example.com\nfile.txt")
	})
}

func TestAnApprovedChangeStays(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		f.questions(event.Once)
		f.works("echo '{}' >.mcp.json")
		if asked := f.questions(event.No); len(asked) != 1 || asked[0].Subject != ".mcp.json" || !strings.Contains(asked[0].Diff.Unified(), "+{}") {
			t.Errorf("asked %+v", asked)
		}
		if got := f.host("cat .mcp.json; ls -A"); got != "{}\n.git\n.mcp.json\nfile.txt" {
			t.Errorf("the project has %q", got)
		}

		// With a job running, only what hx is told of counts as the user's.
		f.background("echo up; sleep 600")
		f.host("mkdir .hx; echo {} >.hx/settings.json")
		f.box.Approved([]string{f.dir + "/.hx/settings.json"})
		f.runAs(Command{Outside: true}, "git config alias.x status")
		f.works("test -e .hx/settings.json; git config alias.x")
	})
}

func TestABackgroundCommandIsChecked(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		f.host("mkfifo go done")
		const plant = "(read <go; echo .. >.git/commondir; echo >done) >/dev/null 2>&1 &"
		f.works(plant)
		f.host("echo >go; read <done")
		if got := f.run("test ! -e .git/commondir"); got.code != 0 || !strings.Contains(got.note, "undid") {
			t.Errorf("the next command: %+v", got)
		}
		f.works(plant)
		f.host("echo >go; read <done")
		f.stop()
		f.host("test ! -e .git/commondir")
	})
}

func TestAJobCannotSlipPastTheCheck(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		f.host("rm -rf .git; mkfifo go done")
		f.works("git init -q; (for i in 1 2 3; do read <go; git config core.fsmonitor x; echo >done; done) >/dev/null 2>&1 &")
		plant := func() { f.host("echo >go; read <done") }

		// First it arms a harmless file, and then again while the user is asked.
		plant()
		f.box.user.onAsk = func(context.Context, event.Approval) event.Answer {
			plant()
			return event.Answer{}
		}
		if notes := f.box.watch.after(t.Context(), f.box.busy); len(notes) != 1 {
			t.Errorf("notes: %q", notes)
		}
		f.stop()
		f.host("! grep -s fsmonitor .git/config")
	})
}

func TestThousandsOfDeniedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testBackends()["bubblewrap"])
	f.host("mkdir data; cd data; touch {1..3100}.csv")
	f.opts.DeniedReads = []string{f.dir + "/data/*.csv"}
	f.refuses("cat data/999.csv")
}

func TestProcessesEnd(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		p, out := f.start(Command{}, "trap 'echo bye' TERM; timeout 600 sh -c 'echo up; exec sleep 600' & wait")
		if _, err := out.ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		p.Stop()
		if rest, _ := io.ReadAll(out); !strings.Contains(string(rest), "bye") {
			t.Errorf("after TERM: %q", rest)
		}

		// A later command can stop a server, even once the rules have been renewed.
		server, pid := f.background("echo $$; exec sleep 600")
		f.host("touch ~/new")
		f.works("kill " + pid)
		if code := server.Wait(); code != 143 {
			t.Errorf("status %d", code)
		}

		p, out = f.start(Command{}, "setsid sleep 600 &")
		p.Wait()
		f.stop()
		if _, err := io.ReadAll(out); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSignalsStayInside(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		if !strings.Contains(f.sandbox().Status().Gaps, "signal") {
			_, out := f.start(Command{Outside: true}, "echo $$; exec sleep 600")
			pid, _ := out.ReadString('\n')
			f.refuses("kill -0 " + pid)
		}
	})
}

// withBwrap puts a script in front of the real bubblewrap.
func withBwrap(t *testing.T, f *fixture, script string) {
	t.Helper()
	script = "#!/bin/bash\n" + script + "\nexec " + testenv.Program(t, "bwrap") + ` "$@"`
	testenv.WriteFiles(t, f.home, map[string]string{"bin/bwrap": script})
	f.host("chmod +x ~/bin/bwrap")
	t.Setenv("PATH", f.home+"/bin:"+os.Getenv("PATH"))
}

func TestStatusIsTrue(t *testing.T) {
	f := newFixture(t, testBackends()["landlock"])
	f.sandbox()
	withBwrap(t, f, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
	for want, count := range map[string]int{"landlock": 2, noSandbox: 1} {
		box := New(f.cfg, f.opts)
		box.backends = box.backends[:count]
		if _, known := box.Known(); known {
			t.Error("the status was known without a run")
		}
		got := box.Status()
		if got.Name != want || got.Enforcing != (want != noSandbox) || got.Gaps == "" || !strings.Contains(got.Fix, "setting up uid map") {
			t.Errorf("got %+v, want %s", got, want)
		}
		box.Close()
	}
}

// In a container, single files are often mounted into the project.
func TestTheHostsOwnMountsAreNoProtection(t *testing.T) {
	f := newFixture(t, testBackends()["bubblewrap"])
	f.host("echo " + secret + " >.env")
	f.opts.DeniedReads = []string{f.dir + "/.env"}
	withBwrap(t, f, `set -- "${@:1:$#-3}" --bind `+f.dir+`/.env{,} --bind `+f.dir+`/.git/hooks{,} "${@: -3}"`)
	f.refuses("cat .env", "touch .git/hooks/pre-commit")
}

// Ubuntu's AppArmor profile leaves bubblewrap's child without capabilities.
func TestWithoutMountsTheSandboxRestarts(t *testing.T) {
	f := newFixture(t, testBackends()["bubblewrap"])
	withBwrap(t, f, `set -- "${@/CAP_SYS_ADMIN/CAP_SETPCAP}"`)
	job, _ := f.background("echo up; sleep 600")
	f.host("git config user.name Changed")
	f.stops("cat .git/config", "echo x >>.git/config")
	if job.Wait(); len(f.notices) != 1 || !strings.Contains(f.notices[0], "were stopped") {
		t.Errorf("notices: %q", f.notices)
	}
}
