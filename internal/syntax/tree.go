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
	"errors"
	"fmt"
	"strings"
	"sync"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"hx/internal/text"
)

// The bindings send every allocation from C through Go and back to malloc,
// which doubles the time of a parse. This restores the direct call.
var directMalloc sync.Once

// A Tree is a parsed file. It is not safe for concurrent use.
type Tree struct {
	tree     *sitter.Tree
	language *language
	src      []byte
}

// Parse parses what it can of src, errors or not. The caller closes the tree.
func Parse(ctx context.Context, path string, src []byte) (*Tree, error) {
	l := languageOf(path)
	if l == nil {
		return nil, errors.New("unknown language")
	}
	directMalloc.Do(func() { C.ts_set_allocator(nil, nil, nil, nil) })
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(l.grammar())); err != nil {
		return nil, err
	}
	// The bindings copy and keep each piece, so pieces are small. That also
	// lets a cancelled parse end early, as if the file did.
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		if offset >= len(src) || ctx.Err() != nil {
			return nil
		}
		return src[offset:min(offset+4096, len(src))]
	}, nil, nil)
	if err := ctx.Err(); err != nil {
		tree.Close()
		return nil, err
	}
	return &Tree{tree, l, src}, nil
}

// Close frees the tree.
func (t *Tree) Close() { t.tree.Close() }

// Broken reports whether part of the file did not parse.
func (t *Tree) Broken() bool { return t.tree.RootNode().HasError() }

// A Reference is a line on which a name is used.
type Reference struct {
	Line   int // from 1
	Text   []byte
	Offset int // of the name in Text
}

// References returns the lines on which name is an identifier, and so neither
// in a comment or string nor part of a longer word.
func (t *Tree) References(name string) []Reference {
	var found []Reference
	root := t.tree.RootNode()
	cursor := root.Walk()
	defer cursor.Close()
	for at := 0; ; {
		i := bytes.Index(t.src[at:], []byte(name))
		if i < 0 {
			return found
		}
		start := at + i
		at = start + len(name)
		// The cursor only moves forward, so a file costs one pass.
		for cursor.Node().EndByte() <= uint(start) && (cursor.GotoNextSibling() || cursor.GotoParent()) {
			continue
		}
		for cursor.Node().StartByte() <= uint(start) && cursor.GotoFirstChildForByte(uint32(start)) != nil {
			continue
		}
		node := cursor.Node()
		if node.StartByte() > uint(start) || !strings.Contains(node.Kind(), "identifier") ||
			strings.TrimPrefix(node.Utf8Text(t.src), "#") != name {
			continue
		}
		lineStart := bytes.LastIndexByte(t.src[:start], '\n') + 1
		line, _, _ := bytes.Cut(t.src[lineStart:], []byte("\n"))
		found = append(found, Reference{int(node.StartPosition().Row) + 1, bytes.TrimSuffix(line, []byte("\r")), start - lineStart})
		at = lineStart + len(line)
	}
}

func treeErrors(ctx context.Context, path string, src []byte) []Error {
	t, err := Parse(ctx, path, src)
	if err != nil {
		return nil
	}
	defer t.Close()
	var found []Error
	cursor := t.tree.Walk()
	defer cursor.Close()
	for stack := []sitter.Node{*t.tree.RootNode()}; len(stack) > 0 && t.Broken(); {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		// An error that holds another is only the parser's way back from it.
		depth := len(stack)
		children := node.Children(cursor)
		for i := len(children) - 1; i >= 0; i-- {
			if children[i].HasError() || children[i].IsError() {
				stack = append(stack, children[i])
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
