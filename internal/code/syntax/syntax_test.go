//go:build cgo

package syntax

import (
	"context"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestLanguages(t *testing.T) {
	// The lines on which fetch is an identifier.
	for name, lines := range map[string][]int{
		"store.go": {11, 20, 27}, "store.py": {18, 25, 32}, "store.rs": {4, 21, 22},
		"store.js": {5, 16, 20}, "store.ts": {4, 17, 26}, "view.tsx": {1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name)
			for _, ending := range []string{"\n", "\r\n"} {
				src := []byte(strings.ReplaceAll(string(read(t, path)), "\n", ending))
				symbols, _ := Symbols(t.Context(), path, src)
				var outline strings.Builder
				for _, s := range symbols {
					fmt.Fprintf(&outline, "%s%d-%d %s %s | %s\n", strings.Repeat("  ", s.Depth), s.Line, s.End, s.Kind, strings.TrimPrefix(s.Owner+"."+s.Name, "."), s.Signature)
				}
				if d := cmp.Diff(string(read(t, path+".outline")), outline.String()); d != "" {
					t.Errorf("symbols (-want +got):\n%s", d)
				}
				var got []int
				for _, r := range References(t.Context(), path, src, "fetch") {
					got = append(got, r.Line)
				}
				if !slices.Equal(got, lines) {
					t.Errorf("references on lines %v, want %v", got, lines)
				}
				if found := Errors(t.Context(), path, src); found != nil {
					t.Errorf("errors in good source: %v", found)
				}
			}
		})
	}
}

func TestBrokenFiles(t *testing.T) {
	for path, src := range map[string]string{
		"a.go": "package a\nfunc first() { x := ) }\nfunc last() {}\n",
		"a.py": "def first():\n    x = = 1\ndef last():\n    pass\n",
		"a.ts": "function first() {\n let x = ; }\nfunction last() {}\n",
		"a.rs": "fn first() {\n let x = 1 let y = 2; }\nfn last() {}\n",
	} {
		symbols, broken := Symbols(t.Context(), path, []byte(src))
		if !broken || len(symbols) < 2 || symbols[0].Name != "first" || symbols[len(symbols)-1].Name != "last" {
			t.Errorf("%s: symbols %+v", path, symbols)
		}
		if found := Errors(t.Context(), path, []byte(src)); len(found) == 0 || found[0].Line != 2 {
			t.Errorf("%s: errors %+v, want one on line 2", path, found)
		}
	}
	if found := Errors(t.Context(), "a.txt", []byte("((")); found != nil {
		t.Errorf("errors in plain text: %v", found)
	}
}

func TestCancelledParse(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if symbols, _ := Symbols(ctx, "a.py", []byte("x = 1")); symbols != nil {
		t.Errorf("got %v", symbols)
	}
}

func TestOutlinesAgreeWithGoParser(t *testing.T) {
	var paths []string
	err := filepath.WalkDir(filepath.Join(build.Default.GOROOT, "src")+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths[:200] {
		src := read(t, path)
		symbols, _ := Symbols(t.Context(), path, src)
		var got []string
		for _, s := range symbols {
			if s.Depth == 0 && (s.Kind != "method" || s.Owner != "") && s.Name != "_" {
				got = append(got, fmt.Sprint(s.Name, " ", s.Line, s.End))
			}
		}
		if d := cmp.Diff(declarations(t, src), got); d != "" {
			t.Errorf("%s (-go/parser +tree-sitter):\n%s", path, d)
		}
	}
}

func declarations(t *testing.T, src []byte) (list []string) {
	set := token.NewFileSet()
	file, err := parser.ParseFile(set, "", src, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	add := func(node ast.Node, names ...*ast.Ident) bool {
		for _, name := range names {
			if name.Name != "_" {
				list = append(list, fmt.Sprint(name, " ", set.PositionFor(node.Pos(), false).Line, set.PositionFor(node.End(), false).Line))
			}
		}
		return false
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			return add(n, n.Name)
		case *ast.TypeSpec:
			return add(n, n.Name)
		case *ast.ValueSpec:
			return add(n, n.Names...)
		}
		return true
	})
	return list
}

func TestMayDefineMissesNothing(t *testing.T) {
	const src = `package p
func f(param int, i interface{ Method() }) (result error) {
	local := use(param)
	type Inner struct {
		field int
	}
	type (
		Grouped = int
	)
	return after
}
func (receiver T) g() {}; var (joined = 1)
func unclosed() { if x {
var (
	later = 1
)
`
	symbols, _ := Symbols(t.Context(), "a.go", []byte(src))
	names := strings.Fields("f Method Inner field Grouped g joined later")
	for _, s := range symbols {
		names = append(names, s.Name)
	}
	for _, name := range names {
		if !MayDefine("a.go", []byte(src), name) {
			t.Errorf("%s is ruled out", name)
		}
	}
	for name := range strings.FieldsSeq("param local use after receiver") {
		if MayDefine("a.go", []byte(src), name) {
			t.Errorf("%s is not ruled out", name)
		}
	}
}
