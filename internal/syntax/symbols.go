//go:build cgo

package syntax

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"hx/internal/text"
)

// A Symbol is a definition.
type Symbol struct {
	Name string
	// Kind is the name of the query's capture, such as function or field.
	Kind string
	// Owner names the type, class or module that it belongs to, if any.
	Owner string
	// Signature is its heading, on one line.
	Signature string
	// Line and End are its first and last line, from 1, with its decorators.
	Line, End int
	// Depth counts the symbols around it.
	Depth int
}

type definition struct {
	Symbol
	start, end, nameAt, pattern uint
}

// Symbols returns the file's definitions, in order.
func (t *Tree) Symbols() []Symbol {
	query := t.language.query()
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	var found []definition
	matches := cursor.Matches(query, t.tree.RootNode(), t.src)
	for match := matches.Next(); match != nil; match = matches.Next() {
		found = append(found, t.define(match, query.CaptureNames()))
	}
	slices.SortFunc(found, func(a, b definition) int {
		return cmp.Or(cmp.Compare(a.nameAt, b.nameAt), cmp.Compare(a.pattern, b.pattern))
	})
	found = slices.CompactFunc(found, func(a, b definition) bool { return a.nameAt == b.nameAt })

	symbols := make([]Symbol, len(found))
	var around []definition
	for i, d := range found {
		// Names declared together, as in "a, b int", share one definition.
		around = slices.DeleteFunc(around, func(outer definition) bool {
			return outer.end <= d.start || outer.start == d.start
		})
		if d.Depth = len(around); d.Depth > 0 {
			d.Owner = around[d.Depth-1].Name
		}
		symbols[i], around = d.Symbol, append(around, d)
	}
	return symbols
}

func (t *Tree) define(match *sitter.QueryMatch, captures []string) definition {
	d := definition{pattern: match.PatternIndex}
	var whole, name sitter.Node
	for _, c := range match.Captures {
		switch capture := captures[c.Index]; capture {
		case "name":
			name = c.Node
		case "owner":
			d.Owner = bareName(c.Node.Utf8Text(t.src))
		default:
			whole, d.Kind = c.Node, capture
		}
	}
	d.Name, d.nameAt = bareName(name.Utf8Text(t.src)), name.StartByte()
	d.start, d.end = whole.StartByte(), whole.EndByte()
	d.Signature = t.heading(&whole, &name)

	end := whole.EndPosition()
	d.Line, d.End = int(whole.StartPosition().Row)+1, int(end.Row)+1
	if end.Column == 0 && d.End > d.Line {
		d.End--
	}
	if t.language.decorator != "" {
		for n := whole.PrevNamedSibling(); n != nil && n.Kind() == t.language.decorator; n = n.PrevNamedSibling() {
			d.Line = int(n.StartPosition().Row) + 1
		}
	}
	return d
}

// bareName reduces a type such as *Tree[K, V] or &'a mut Vec<T> to its name.
func bareName(s string) string {
	if i := strings.IndexAny(s, "[<"); i > 0 {
		s = s[:i]
	}
	return strings.Trim(s[strings.LastIndexAny(s, " :")+1:], "*&#()")
}

// heading returns the text from the start of the name's line to the body.
func (t *Tree) heading(whole, name *sitter.Node) string {
	const longest = 160
	start := name.StartByte() - name.StartPosition().Column
	if name.StartPosition().Column > longest { // minified
		start = whole.StartByte()
	}
	rest := t.src[start:min(whole.EndByte(), start+4*longest)]
	body := whole.ChildByFieldName("body")
	if value := whole.ChildByFieldName("value"); value != nil {
		body = value.ChildByFieldName("body")
	}
	if body != nil && body.StartByte() > start {
		rest = rest[:min(body.StartByte()-start, uint(len(rest)))]
	} else {
		rest, _, _ = bytes.Cut(rest, []byte("\n"))
	}
	line := strings.Join(strings.Fields(strings.ToValidUTF8(string(rest), "\ufffd")), " ")
	return text.Brief(strings.TrimRight(line, " {:;"), longest)
}
