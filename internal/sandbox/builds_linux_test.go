package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hx/internal/base/testenv"
)

// plantGoModule leaves a module in the user's real cache, and nowhere else.
func plantGoModule(f *fixture) {
	testenv.Program(f.t, "go")
	testenv.WriteFiles(f.t, f.home, map[string]string{
		"lib/go.mod":                            "module example.com/lib\n",
		"lib/lib.go":                            "package lib\n\nconst Answer = 42\n",
		"origin/example.com/lib/@v/v1.0.0.mod":  "module example.com/lib\n",
		"origin/example.com/lib/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"project/go.mod":                        "module app\n\ngo 1.22\n\nrequire example.com/lib v1.0.0\n",
	})
	f.host(`(cd ~/lib; git init -q; git add .; git commit -qm lib
		git archive --prefix=example.com/lib@v1.0.0/ -o ~/origin/example.com/lib/@v/v1.0.0.zip HEAD)
		go telemetry off; GOPROXY=file://$HOME/origin GOSUMDB=off go mod download example.com/lib; rm -rf ~/origin ~/.cache; go env -w GOPROXY=off`)
}

// The backends share one project, so the standard library is compiled once.
func TestGoTestWithAColdCache(t *testing.T) {
	t.Parallel()
	f := newFixture(t, backend{})
	plantGoModule(f)
	const realCaches = "find ~/go ~/.cache 2>&1 || true"
	before := f.host(realCaches)
	for name, b := range testBackends() {
		testenv.WriteFiles(t, f.dir, map[string]string{"app_test.go": fmt.Sprintf(`package app
			import ("testing"; "example.com/lib")
			func TestAnswer(t *testing.T) { t.Log(%q, lib.Answer, t.TempDir()) }`, name)})
		f.backend = b
		if got := f.works("CGO_ENABLED=0 GOGC=800 GOMAXPROCS=1 go test -p 2 -vet=off -gcflags='all=-N -l -dwarf=false' -ldflags=-w -v"); !strings.Contains(got, name+" 42") {
			t.Errorf("%s: %s", name, got)
		}
		f.stop()
	}
	if f.host(realCaches) != before {
		t.Error("the real caches were written to")
	}
}

func TestRealCachesStayUntouched(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.WriteFiles(t, f.home, map[string]string{".cargo/config.toml": "registry", ".cargo/credentials.toml": secret, ".npm/entry": "real"})
		f.prints(`for d in "$CARGO_HOME" "$npm_config_cache" "$UV_CACHE_DIR" "$XDG_CACHE_HOME"; do mkdir -p "$d"; echo private >"$d/entry"; done
			cat "$CARGO_HOME/config.toml"`, "registry")
		f.refuses(`cat "$CARGO_HOME/credentials.toml"`)
		if got := f.host("ls ~/.cargo; cat ~/.npm/entry"); got != "config.toml\ncredentials.toml\nreal" {
			t.Errorf("the real caches have %q", got)
		}
		// A second session at the same time, and then a later one.
		first := f.box
		f.box = nil
		f.works(`echo x >"$npm_config_cache/other"`)
		f.stop()
		first.Close()
		f.prints(`cat "$npm_config_cache/entry"`, "private")
	})
}

func TestBubblewrapWithoutOverlays(t *testing.T) {
	f := newFixture(t, testBackends()["bubblewrap"])
	withBwrap(t, f, `[[ "$*" != *--overlay* ]] || { echo "bwrap: Unknown option --overlay-src" >&2; exit 1; }`)
	plantGoModule(f)
	f.works(`go mod download; test -e "$GOMODCACHE/example.com/lib@v1.0.0/lib.go"; test "$GOMODCACHE" != ~/go/pkg/mod`)
}

func TestNpm(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		testenv.Program(t, "npm")
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/npm" {
				t.Error("npm looked for its own update, which would have asked about the registry")
			}
			if r.URL.Path == "/answer" {
				fmt.Fprintf(w, `{"name":"answer","dist-tags":{"latest":"1.0.0"},
					"versions":{"1.0.0":{"name":"answer","version":"1.0.0","dist":{"tarball":"http://%s/answer.tgz"}}}}`, r.Host)
				return
			}
			http.ServeFile(w, r, filepath.Join(f.home, "answer.tgz"))
		}))
		defer registry.Close()
		testenv.WriteFiles(t, f.home, map[string]string{
			".npmrc":               "registry=" + registry.URL + "\naudit=false\nfund=false\n",
			"package/package.json": `{"name":"answer","version":"1.0.0"}`,
			"package/index.js":     "module.exports = 'forty-two'",
			"project/package.json": `{"scripts":{"test":"node -p 'require(\"answer\")'"}}`,
		})
		f.host("tar -C ~ -czf ~/answer.tgz package")
		f.cfg.Permissions.AllowPorts = []int{port(registry.Listener.Addr().String())}
		f.prints("unset CI; npm install --silent answer && npm test --silent", "forty-two")
	})
}

// BenchmarkCommand compares a whole command in each backend with one in none.
func BenchmarkCommand(b *testing.B) {
	for _, name := range []string{"none", "bubblewrap", "landlock", "bubblewrap-deny-20000-files"} {
		b.Run(name, func(b *testing.B) {
			backendName, _, large := strings.Cut(name, "-")
			f := newFixture(b, testBackends()[backendName])
			if large {
				f.host("for d in {1..200}; do mkdir $d; touch $d/{1..100}; done; touch .env")
				f.opts.DeniedReads = []string{f.dir + "/**/.env"}
			}
			if name == "none" {
				f.cfg.Permissions.Sandbox = false
				f.box = New(f.cfg, f.opts)
			}
			f.works("true")
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				p, err := f.box.Start(b.Context(), Command{Args: []string{"bash", "-c", ":"}, Dir: f.dir, Env: append(f.env(), "SHELL=/bin/sh"), Foreign: true})
				if err != nil || p.Wait() != 0 || f.box.Review(b.Context(), p, "") != "" {
					b.Fatal(err)
				}
				times = append(times, time.Since(began))
			}
			// On a busy machine the mean measures the scheduler.
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/10].Microseconds()), "µs-p10")
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "µs-p50")
		})
	}
}
