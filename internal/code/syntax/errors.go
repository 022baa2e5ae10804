// Package syntax parses source files, for their symbols and their syntax errors.
//
// It uses tree-sitter, which needs cgo. Without cgo it only checks Go.
package syntax

import (
	"context"
	"errors"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
)

// MaxFile is the size of the largest file that is parsed. A tree takes some
// thirty times as much memory as its source.
const MaxFile = 8 << 20

// An Error is a place where a file does not parse. Line and Column count from 1.
type Error struct {
	Line, Column int
	Message      string
}

// Errors returns the syntax errors of a file in a known language.
func Errors(ctx context.Context, path string, src []byte) []Error {
	if len(src) > MaxFile {
		return nil
	}
	if filepath.Ext(path) != ".go" {
		return treeErrors(ctx, path, src)
	}
	// Tree-sitter's grammar lags behind Go, and would reject new(1).
	_, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	var found []Error
	for _, e := range list {
		found = append(found, Error{e.Pos.Line, e.Pos.Column, e.Msg})
	}
	return found
}
