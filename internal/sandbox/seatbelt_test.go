package sandbox

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"hx/internal/base/testenv"
	"hx/internal/config"
)

// permits evaluates a profile's rules for files, in which the last match decides.
func permits(profile, operation, path string) (allowed bool) {
	statement := regexp.MustCompile(`(?m)^\((allow|deny) ([a-z* -]+) \((subpath|literal|regex) "((?:[^"\\]|\\.)*)"\)\)$`)
	for _, m := range statement.FindAllStringSubmatch(profile, -1) {
		argument := strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(m[4])
		matches := path == argument
		switch m[3] {
		case "subpath":
			matches = matches || strings.HasPrefix(path, strings.TrimSuffix(argument, "/")+"/")
		case "regex":
			matches = regexp.MustCompile(argument).MatchString(path)
		}
		for named := range strings.FieldsSeq(m[2]) {
			if matches && strings.HasPrefix(operation, strings.TrimSuffix(named, "*")) {
				allowed = m[1] == "allow"
			}
		}
	}
	return allowed
}

func TestSeatbeltProfile(t *testing.T) {
	root := testenv.TempDir(t)
	const project = `home/a") (allow default) ("\`
	testenv.WriteFiles(t, root, map[string]string{
		project + "/.git/HEAD": "", project + "/.git/config": "", project + "/.git/hooks/pre-push": "", "home/.ssh/key": "", "tmp/file": "",
	})
	dir, home := root+"/"+project, root+"/home"
	cfg := &config.Config{Paths: config.Paths{User: home, Home: home + "/.hx", Dir: dir, Root: dir}}
	p := newPolicy(cfg, Options{TempDir: root + "/tmp", Open: []string{home + "/.hx/skills"}})
	profile := func(readOnly, network bool) string {
		return seatbeltProfile(p.view(readOnly, p.survey()), network, p.credentials, []string{"/**/.env"})
	}
	for path, want := range map[string]string{
		"/usr/bin/git": "r-", home + "/.zshrc": "r-", root + "/tmp/new": "rw", p.cacheDir() + "/new": "rw",
		dir + "/new": "rw", dir + "/.git/index": "rw", dir + "/.git/config": "r-", dir + "/.git/hooks/new": "r-", dir + "/a/.env": "--",
		dir + "/.git/commondir": "r-", dir + "/.hx/settings.json": "r-", "/private/var/tmp/sh-thd-1": "rw", "/private/var/tmp/other": "r-",
		home + "/.ssh/key": "--", home + "/.aws/made-later": "--", home + "/.hx/auth.json": "--", home + "/.hx/skills/a": "r-",
	} {
		read, write := permits(profile(false, false), "file-read-data", path), permits(profile(false, false), "file-write-data", path)
		if read != (want[0] == 'r') || write != (want[1] == 'w') {
			t.Errorf("%s: read %v, write %v, want %s", path, read, write, want)
		}
	}
	if permits(profile(false, false), "file-write-unlink", dir+"/.git") {
		t.Error(".git can be renamed")
	}
	if permits(profile(true, false), "file-write-data", dir+"/new") || !permits(profile(true, false), "file-write-data", root+"/tmp/new") {
		t.Error("the read-only profile is wrong")
	}
	for _, line := range []string{"(deny process-info*)\n(allow process-info* (target same-sandbox))", `(deny sysctl-read (sysctl-name-prefix "kern.procargs"))`} {
		if !strings.Contains(profile(false, true), line) {
			t.Errorf("without %s, commands can read hx's environment", line)
		}
	}
	if found := regexp.MustCompile(`dirhelper|membership`).FindString(profile(false, true)); found != "" {
		t.Errorf("with %s, mktemp leaves TMPDIR", found)
	}
	for _, network := range []bool{false, true} {
		bare := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(profile(false, network), "S")
		if !strings.HasPrefix(bare, "(version 1)\n(deny default)\n") || strings.Contains(bare, "allow default") ||
			strings.Count(bare, "(") != strings.Count(bare, ")") || strings.Contains(profile(false, network), `remote ip "*:*"`) != network {
			t.Errorf("with network %v:\n%s", network, bare)
		}
	}
}

func TestGlobRegexAgreesWithGlobs(t *testing.T) {
	paths := strings.Fields(`/p/.env /p/xenv /p/a/b/.env /p/.env/x /q/.env /p/a.pem /p/a/b.pem /p/a.key /p/k1 /p/kx /p/s /p/s/t /p/st /p/[x] /p/é`)
	for glob := range strings.FieldsSeq(`/p/**/.env /**/.env /p/*.pem /p/*.{pem,key} /p/k[0-9] /p/k[!0-9] /p/k? /p/s/** /p/\[x\] /p/é`) {
		for _, path := range paths {
			want := doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
			if got := regexp.MustCompile(globRegex(glob)).MatchString(path); got != want {
				t.Errorf("%s as %s on %s: %v", glob, globRegex(glob), path, got)
			}
		}
	}
}

func FuzzQuoteScheme(f *testing.F) {
	f.Add(`a") (allow default) ("\`)
	literal := regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"$`)
	f.Fuzz(func(t *testing.T, s string) {
		if quoted := quoteScheme(s); !literal.MatchString(quoted) {
			t.Errorf("not one string: %s", quoted)
		}
	})
}
