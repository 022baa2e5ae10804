//go:build !cgo

package syntax

import "context"

// Available reports whether this build has tree-sitter.
const Available = false

func treeErrors(context.Context, string, []byte) []Error { return nil }
