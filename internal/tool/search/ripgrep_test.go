package search

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hx/internal/base/testenv"
	"hx/internal/tool"
)

func goSource(t testing.TB) string {
	out, err := exec.Command(testenv.Program(t, "go"), "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(out)), "src"))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSameMatchesAsRipgrep(t *testing.T) {
	rg := testenv.Program(t, "rg")
	// This package's tests are full of text beyond ASCII.
	env := &tool.Env{Dir: filepath.Join(goSource(t), "strings"), Cap: tool.Cap{Chars: 1 << 30, Lines: 1 << 30}}
	atoms := []string{"func", "return", "Index", "err", "string", "rune", "if ", "s", "i", `\(`, `\)`, `\.`, ", ", " := ", "☺", "α",
		`\w`, `\w+`, `\W`, `\d+`, `\s`, `\s*`, `\S+`, ".", "[a-f]", "[A-Z][a-z]+", `[^\w\s]`, `\pL`, `\bs`, `e\b`, `"`}
	random := rand.New(rand.NewPCG(7, 8))
	// locations reduces path:line:text to path:line.
	locations := func(out string) (list []string) {
		for l := range strings.Lines(out) {
			if parts := strings.SplitN(l, ":", 3); len(parts) == 3 {
				list = append(list, strings.TrimPrefix(parts[0], "./")+":"+parts[1])
			}
		}
		slices.Sort(list)
		return list
	}
	matching := 0
	for range 200 {
		args := grepArgs{Pattern: generate(random, atoms, random.IntN(3)), IgnoreCase: random.IntN(3) == 0, Glob: "{strings,replace}*.go"}
		args.Pattern = []string{"", "", "", "^", `^\s*`}[random.IntN(5)] + args.Pattern + []string{"", "", "", "$"}[random.IntN(4)]
		cmd := exec.Command(rg, "--no-config", "-n", map[bool]string{false: "-s", true: "-i"}[args.IgnoreCase], "-g", args.Glob, "-e", args.Pattern, ".")
		cmd.Dir = env.Dir
		out, err := cmd.Output()
		if err != nil && cmd.ProcessState.ExitCode() != 1 {
			t.Fatalf("rg %q: %v", args.Pattern, err)
		}
		want, got := locations(string(out)), locations(mustRun(t, env, "Grep", args))
		if !slices.Equal(want, got) {
			t.Errorf("%+v (-rg +Grep):\n%s", args, cmp.Diff(want, got))
		}
		matching += min(len(want), 1)
	}
	if matching < 100 {
		t.Errorf("only %d of the patterns match anything", matching)
	}
}

// BenchmarkGrep searches Go's own source with Grep and with ripgrep in turn.
func BenchmarkGrep(b *testing.B) {
	rg := testenv.Program(b, "rg")
	env := &tool.Env{Dir: goSource(b), Cap: tool.Cap{Chars: 25000, Lines: 2000}}
	cpu := func() time.Duration {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	for _, expr := range []string{"ErrShortWrite", "Mutex", "error", "xyz", "(?i)deadline", "(?i)todo", "TODO|FIXME|XXX", "(?i)mutex|channel|socket",
		`func \w+Handler\(`, `^\s*[A-Z]{12,}\b`, `\w{40}`, `[a-z]+[0-9]{4}[a-z]`, `\d+\.\d+\.\d+`} {
		b.Run(expr, func(b *testing.B) {
			var wall, used [2]time.Duration
			for b.Loop() {
				start, before := time.Now(), cpu()
				mustRun(b, env, "Grep", grepArgs{Pattern: expr})
				wall[0], used[0] = wall[0]+time.Since(start), used[0]+cpu()-before

				cmd := exec.Command(rg, "--no-config", "--hidden", "-n", "-e", expr, ".")
				cmd.Dir, start = env.Dir, time.Now()
				if _, err := cmd.Output(); err != nil {
					b.Fatal(err)
				}
				wall[1], used[1] = wall[1]+time.Since(start), used[1]+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(float64(wall[0].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(used[0].Milliseconds())/float64(b.N), "cpu-ms")
			b.ReportMetric(wall[0].Seconds()/wall[1].Seconds(), "wall/rg")
			b.ReportMetric(used[0].Seconds()/used[1].Seconds(), "cpu/rg")
		})
	}
}
