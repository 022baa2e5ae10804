//go:build cgo

package syntax

/*
#include <stddef.h>
void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));
*/
import "C"

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"hx/internal/base/text"
)

// The bindings send every allocation from C through Go and back to malloc,
// which is slow. This restores the direct call.
var directMalloc sync.Once

// parse parses what it can of src, errors or not. It returns nil for an unknown
// language, and when ctx ends. The caller closes the tree.
func parse(ctx context.Context, l *language, src []byte) *sitter.Tree {
	if l == nil {
		return nil
	}
	directMalloc.Do(func() { C.ts_set_allocator(nil, nil, nil, nil) })
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(l.grammar())); err != nil {
		panic(err) // the grammars are part of the program
	}
	// The bindings copy and keep each piece, so pieces are small. That also
	// lets a cancelled parse end early, as if the file did.
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		if offset >= len(src) || ctx.Err() != nil {
			return nil
		}
		return src[offset:min(offset+4096, len(src))]
	}, nil, nil)
	if ctx.Err() != nil {
		tree.Close()
		return nil
	}
	return tree
}

func treeErrors(ctx context.Context, path string, src []byte) []Error {
	tree := parse(ctx, languageOf(path), src)
	if tree == nil {
		return nil
	}
	defer tree.Close()
	if !tree.RootNode().HasError() {
		return nil
	}
	var found []Error
	cursor := tree.Walk()
	defer cursor.Close()
	for stack := []sitter.Node{*tree.RootNode()}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		// An error that holds another is only the parser's way back from it.
		depth := len(stack)
		for _, child := range slices.Backward(node.Children(cursor)) {
			if child.HasError() || child.IsError() {
				stack = append(stack, child)
			}
		}
		if len(stack) == depth {
			found = append(found, describe(&node, src))
		}
	}
	return found
}

func describe(node *sitter.Node, src []byte) Error {
	at := node.StartPosition()
	e := Error{Line: int(at.Row) + 1, Column: int(at.Column) + 1}
	if node.IsMissing() {
		e.Message = fmt.Sprintf("syntax error: missing %q", node.Kind())
	} else {
		line, _, _ := bytes.Cut(src[node.StartByte():node.EndByte()], []byte("\n"))
		e.Message = "syntax error at or after: " + text.Brief(string(line), 60)
	}
	return e
}
