package complete

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hx/internal/base/testenv"
)

func TestPathsRankByNameAndDepth(t *testing.T) {
	dir := testenv.TempDir(t)
	testenv.WriteFiles(t, dir, map[string]string{
		".gitignore": "build/\n", "build/main.o": "", "secret.main": "", "README.md": "",
		"cmd/app/main.go": "", "domain.go": "", "main/util.go": "", "m/a/i/n.txt": "", "Überblick.md": "",
	})
	paths := IndexPaths(t.Context(), dir, func(path string) bool { return strings.HasSuffix(path, "secret.main") })
	for query, want := range map[string][]string{
		"main":    {"main/", "main/util.go", "cmd/app/main.go", "domain.go", "m/a/i/n.txt"},
		"cmd/":    {"cmd/app/", "cmd/app/main.go"},
		"./readm": {"README.md"},
		"üb":      {"Überblick.md"},
		"zzz":     nil,
	} {
		if d := cmp.Diff(want, paths.Match(query, 10)); d != "" {
			t.Errorf("%s:\n%s", query, d)
		}
	}
	if got := paths.Match("main", 2); !cmp.Equal(got, []string{"main/", "main/util.go"}) {
		t.Errorf("the best two are %v", got)
	}
}

func TestEveryWordOfAQueryMustMatch(t *testing.T) {
	set := NewSet([]string{"anthropic/claude-opus-4.5", "anthropic/claude-sonnet-4", "anthropic/claude-sonnet-4.5"})
	if got := set.Rank("4.5 Sonnet", 3); !cmp.Equal(got, []int{2}) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkMatchAmong100000Paths(b *testing.B) {
	var all []string
	for i := range 100_000 {
		all = append(all, fmt.Sprintf("services/team%d/internal/module%d/handler_%d.go", i%40, i%900, i))
	}
	paths := NewPaths(all)
	for _, query := range []string{"h", "handler_777", "tm3hndl"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				paths.Match(query, 50)
			}
		})
	}
}
