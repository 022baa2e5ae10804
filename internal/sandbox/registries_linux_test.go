package sandbox

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"hx/internal/base/testenv"
	"hx/internal/event"
)

// registry serves ~/registry on a port that commands may reach, and returns its URL.
func (f *fixture) registry() string {
	server := httptest.NewServer(http.FileServer(http.Dir(f.home + "/registry")))
	f.t.Cleanup(server.Close)
	f.cfg.Permissions.AllowPorts = []int{port(server.Listener.Addr().String())}
	return server.URL
}

// builds runs a script that fetches from the registry, and then one in a later
// session that has only the cache. Neither may ask, or write in the home directory.
func (f *fixture) builds(first, offline, want string) {
	f.t.Helper()
	const home = "find ~ -name .hx -prune -o -name project -prune -o -type f -print | sort"
	before := f.host(home)
	f.prints(first, want)
	f.stop()
	f.cfg.Permissions.AllowPorts = nil
	f.prints(offline, want)
	if asked, after := f.questions(event.No), f.host(home); asked != nil || after != before {
		f.t.Errorf("asked %v; the home directory had\n%s\nand has\n%s", asked, before, after)
	}
}

func TestCargo(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		if f.host("cargo --version 2>/dev/null || true") == "" { // rustup's stand-in needs the real home directory
			testenv.Missing(t, "no cargo that works without rustup is on PATH")
		}
		url := f.registry()
		testenv.WriteFiles(t, f.home, map[string]string{
			"registry/answer-1.0.0/Cargo.toml": "[package]\nname = 'answer'\nversion = '1.0.0'\nedition = '2021'\n",
			"registry/answer-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;",
			"registry/config.json":             fmt.Sprintf(`{"dl": "%s/{crate}.crate"}`, url),
			".cargo/config.toml":               fmt.Sprintf("[source.crates-io]\nreplace-with = 'local'\n[source.local]\nregistry = 'sparse+%s/'\n", url),
			"project/Cargo.toml":               "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nanswer = '1'\n[profile.dev]\ndebug = false\n",
			"project/src/main.rs":              `fn main() { println!("{}", answer::ANSWER) }`,
		})
		sum, _, _ := strings.Cut(f.host("cd ~/registry; tar -czf answer.crate answer-1.0.0; sha256sum answer.crate"), " ")
		testenv.WriteFiles(t, f.home, map[string]string{
			"registry/an/sw/answer": fmt.Sprintf(`{"name":"answer","vers":"1.0.0","deps":[],"features":{},"cksum":%q}`, sum),
		})
		f.builds("cargo run -q", "cargo run -q --offline", "42")
	})
}

func TestUv(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.Program(t, "uv")
		var wheel bytes.Buffer
		archive := zip.NewWriter(&wheel)
		err := archive.AddFS(fstest.MapFS{
			"answer.py":                     {Data: []byte("ANSWER = 42\n")},
			"answer-1.0.dist-info/METADATA": {Data: []byte("Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n")},
			"answer-1.0.dist-info/WHEEL":    {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")},
			"answer-1.0.dist-info/RECORD":   {Data: []byte("answer.py,,\n")},
		})
		if err != nil || archive.Close() != nil {
			t.Fatal("cannot make a wheel:", err)
		}
		testenv.WriteFiles(t, f.home, map[string]string{
			"registry/answer/answer-1.0-py3-none-any.whl": wheel.String(),
			".config/uv/uv.toml":                          fmt.Sprintf("index-url = %q\npython-downloads = 'never'\n", f.registry()),
			"project/pyproject.toml":                      "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['answer']\n",
			"project/app.py":                              "import answer\nprint(answer.ANSWER)\n",
		})
		f.builds("uv run -q app.py", "rm -r .venv; uv run -q --offline app.py", "42")
	})
}
