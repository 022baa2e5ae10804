//go:build !cgo

package syntax

import (
	"context"
	"path/filepath"
)

// Available reports whether this build has tree-sitter.
const Available = false

func treeErrors(context.Context, string, []byte) []Error { return nil }

// Knows reports whether [Errors] knows a file's language.
func Knows(path string) bool { return filepath.Ext(path) == ".go" }
