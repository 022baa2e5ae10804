//go:build cgo

package syntax

import (
	"embed"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
	golang "github.com/tree-sitter/tree-sitter-go/bindings/go"
	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// Available reports whether this build has tree-sitter.
const Available = true

// In a query, @name is the symbol's name, @owner the type that it belongs to
// if it is not nested in that, and any other capture is the whole definition,
// named for its kind. Where two patterns give one name, the first wins.
//
//go:embed queries
var queries embed.FS

var languages = []*language{
	{extensions: []string{".go"}, grammar: golang.Language, queries: []string{"go"}},
	{extensions: []string{".py", ".pyi"}, grammar: python.Language, queries: []string{"python"}, decorator: "decorator"},
	{extensions: []string{".rs"}, grammar: rust.Language, queries: []string{"rust"}, decorator: "attribute_item"},
	{extensions: []string{".js", ".jsx", ".mjs", ".cjs"}, grammar: javascript.Language, queries: []string{"ecmascript", "javascript"}},
	{extensions: []string{".ts", ".mts", ".cts"}, grammar: typescript.LanguageTypescript, queries: []string{"ecmascript", "typescript"}, decorator: "decorator"},
	{extensions: []string{".tsx"}, grammar: typescript.LanguageTSX, queries: []string{"ecmascript", "typescript"}, decorator: "decorator"},
}

type language struct {
	extensions []string
	grammar    func() unsafe.Pointer
	queries    []string
	// decorator is a kind of node that belongs to the definition after it.
	decorator string

	once     sync.Once
	compiled *sitter.Query
}

func languageOf(path string) *language {
	extension := strings.ToLower(filepath.Ext(path))
	for _, l := range languages {
		if slices.Contains(l.extensions, extension) {
			return l
		}
	}
	return nil
}

// Knows reports whether a file is in a language that this package parses.
func Knows(path string) bool { return languageOf(path) != nil }

// query is compiled on first use, which takes far longer than a parse.
func (l *language) query() *sitter.Query {
	l.once.Do(func() {
		var source []byte
		for _, name := range l.queries {
			part, _ := queries.ReadFile("queries/" + name + ".scm")
			source = append(source, part...)
		}
		var err *sitter.QueryError
		if l.compiled, err = sitter.NewQuery(sitter.NewLanguage(l.grammar()), string(source)); err != nil {
			panic(err) // the queries are part of the program
		}
	})
	return l.compiled
}
