package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

// RepositoryFile returns the absolute path of a file in hx's own repository.
func RepositoryFile(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatalf("no go.mod above the test's directory (%v)", err)
	return ""
}

// InStep checks that change leaves a file of the repository as it is. With
// -update it rewrites the file instead.
func InStep(t testing.TB, name string, change func(old string) string) {
	t.Helper()
	path := RepositoryFile(t, name)
	old, _ := os.ReadFile(path) // a missing file is out of date
	switch want := change(string(old)); {
	case *update:
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case string(old) != want:
		t.Errorf("%s is out of date: run this test with -update", name)
	}
}

// TableInStep is [InStep] for the Markdown table that has the same first line.
func TableInStep(t testing.TB, name, table string) {
	t.Helper()
	InStep(t, name, func(old string) string {
		head, _, _ := strings.Cut(table, "\n")
		before, rest, _ := strings.Cut(old, head)
		_, after, _ := strings.Cut(rest, "\n\n")
		return before + table + "\n" + after
	})
}
