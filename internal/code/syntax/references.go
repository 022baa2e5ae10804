//go:build cgo

package syntax

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"
)

// A Reference is a line on which a name is used.
type Reference struct {
	Line   int // from 1
	Text   []byte
	Offset int // of the name in Text
}

// References returns the lines on which name is an identifier, and so neither
// in a comment or string nor part of a longer word.
func References(ctx context.Context, path string, src []byte, name string) []Reference {
	var offsets []int
	if filepath.Ext(path) == ".go" {
		offsets = goIdentifiers(src, name)
	} else {
		offsets = treeIdentifiers(ctx, languageOf(path), src, name)
	}
	var found []Reference
	line, counted, end := 1, 0, 0
	for _, offset := range offsets {
		if offset < end {
			continue // on the line just listed
		}
		line, counted = line+bytes.Count(src[counted:offset], []byte("\n")), offset
		start := bytes.LastIndexByte(src[:offset], '\n') + 1
		text, _, _ := bytes.Cut(src[start:], []byte("\n"))
		found, end = append(found, Reference{line, bytes.TrimSuffix(text, []byte("\r")), offset - start}), start+len(text)
	}
	return found
}

func treeIdentifiers(ctx context.Context, l *language, src []byte, name string) (offsets []int) {
	tree := parse(ctx, l, src)
	if tree == nil {
		return nil
	}
	defer tree.Close()
	root := tree.RootNode()
	for at := 0; ctx.Err() == nil; {
		i := bytes.Index(src[at:], []byte(name))
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(name)
		node := root.DescendantForByteRange(uint(start), uint(at))
		// A private name in JavaScript starts with #.
		if node != nil && node.ChildCount() == 0 && strings.Contains(node.Kind(), "identifier") && strings.TrimPrefix(node.Utf8Text(src), "#") == name {
			offsets = append(offsets, start)
		}
	}
	return offsets
}
