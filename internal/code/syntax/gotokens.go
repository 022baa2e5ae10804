//go:build cgo

package syntax

import (
	"go/scanner"
	"go/token"
	"iter"
	"math"
	"path/filepath"
)

// Go's tokens do not depend on the parse, and are many times quicker to get.

type goToken struct {
	offset int
	kind   token.Token
	word   string
}

func goTokens(src []byte) iter.Seq[goToken] {
	return func(yield func(goToken) bool) {
		var s scanner.Scanner
		file := token.NewFileSet().AddFile("", -1, len(src))
		s.Init(file, src, nil, 0)
		for {
			if pos, kind, word := s.Scan(); kind == token.EOF || !yield(goToken{file.Offset(pos), kind, word}) {
				return
			}
		}
	}
}

func goIdentifiers(src []byte, name string) (offsets []int) {
	for t := range goTokens(src) {
		if t.kind == token.IDENT && t.word == name {
			offsets = append(offsets, t.offset)
		}
	}
	return offsets
}

// MayDefine is false for a file in which [Symbols] would surely not find name. It
// rules out the Go files that have it only as a parameter, a local or a use in a
// function, which for a common name is nearly all.
func MayDefine(path string, src []byte, name string) bool {
	if filepath.Ext(path) != ".go" {
		return true
	}
	const none = math.MaxInt
	depth, inFunc, typeAt := 0, false, none // typeAt is the depth of a type in a function
	for t := range goTokens(src) {
		// Starting afresh at the margin keeps a missing bracket from hiding the rest.
		if t.kind.IsKeyword() && (t.offset == 0 || src[t.offset-1] == '\n') {
			depth, inFunc, typeAt = 0, t.kind == token.FUNC, none
		}
		switch t.kind {
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			if depth--; depth < typeAt {
				typeAt = none
			}
		case token.TYPE, token.INTERFACE:
			typeAt = min(typeAt, depth)
		case token.SEMICOLON:
			if inFunc = inFunc && depth > 0; depth <= typeAt {
				typeAt = none
			}
		case token.IDENT:
			if t.word == name && (!inFunc || depth <= 0 || typeAt != none) {
				return true
			}
		}
	}
	return false
}
