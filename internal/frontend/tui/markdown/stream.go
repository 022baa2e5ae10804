// Package markdown draws a model's reply while it streams.
//
// Markdown's parsers want the whole document, so the block structure is read
// here, a line at a time, and only the text within a block goes to goldmark. A
// finished [Block] never changes, and how the text was cut into deltas makes no
// difference to it. Unlike in CommonMark, a line break in a paragraph is kept,
// and HTML is shown as text.
package markdown

import (
	"bytes"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/frontend/tui/syntax"
	"hx/internal/frontend/tui/theme"
)

// These bound the open text, which is parsed again for every frame. A paragraph
// is closed at its first line break past maxParagraph, and a line of prose is
// broken at a space before maxLine.
const (
	maxParagraph = 2 << 10
	maxLine      = 4 << 10
	maxDepth     = 12
)

// Render draws a whole document.
func Render(th *theme.Theme, source string, width int) []string {
	var s Stream
	var rows []string
	for _, b := range append(s.Write(source), s.Close()...) {
		rows = append(rows, b.Rows(th, width, 0)...)
	}
	return rows
}

// A Stream cuts Markdown into blocks as it arrives. Its zero value is ready.
type Stream struct {
	partial []byte // the line that has not ended yet
	broken  bool   // partial is the rest of a line that was too long

	containers []container // outermost first
	paragraph  string
	table      *table
	fence      fence

	begun, gap bool // a block has been made; a blank row is due
	done       []Block
}

// A container is a quote or a list item.
type container struct {
	marker string // ">" for a quote; else the item's bullet or number
	indent int    // the column of an item's content, within its parent
	used   bool   // a block has shown its marker
}

// A fence is an open block of code.
type fence struct {
	marks    string
	indent   int
	language *syntax.Language
	state    syntax.State
}

// Write takes the next piece of text, and returns the blocks that it finished.
func (s *Stream) Write(delta string) []Block {
	for delta != "" {
		piece, rest, ended := strings.Cut(delta, "\n")
		s.partial, delta = append(s.partial, piece...), rest
		for len(s.partial) > maxLine && s.fence.marks == "" {
			head := text.Head(string(s.partial[:maxLine+1]), maxLine)
			if space := strings.LastIndexByte(head, ' '); space > maxLine/2 {
				head = head[:space+1]
			}
			if s.line(head); s.paragraph != "" {
				s.closeLeaf()
			}
			s.partial, s.broken = s.partial[len(head):], true
		}
		if ended {
			s.endLine()
		}
	}
	done := s.done
	s.done = nil
	return done
}

func (s *Stream) endLine() {
	s.line(string(bytes.TrimSuffix(s.partial, []byte("\r"))))
	s.partial, s.broken = s.partial[:0], false
}

// Close ends the document and returns its last blocks. The stream can then take
// another.
func (s *Stream) Close() []Block {
	if len(s.partial) > 0 {
		s.endLine()
	}
	s.closeLeaf()
	done := s.done
	*s = Stream{}
	return done
}

// Open returns the unfinished blocks as they stand.
func (s *Stream) Open() []Block {
	c := *s
	c.containers = slices.Clone(s.containers)
	if s.table != nil {
		c.table = s.table.clone()
	}
	// Only a line of code can be longer, and only its end can be in sight.
	if extra := len(c.partial) - maxLine; extra > 0 {
		c.partial, c.fence.language = c.partial[extra:], nil
	}
	if len(c.partial) > 0 {
		c.endLine()
	}
	c.fence = fence{}
	return c.Close()
}

// line takes one line.
func (s *Stream) line(line string) {
	if s.broken && s.fence.marks == "" {
		if line = strings.TrimSpace(line); line != "" {
			s.prose(line)
		}
		return
	}
	rest, matched := s.continues(line)
	if s.fence.marks != "" && matched == len(s.containers) {
		s.code(rest)
		return
	}
	_, _, opens := opensContainer(rest, s.paragraph != "" && matched == len(s.containers))
	// Text with too little indentation still belongs to an open paragraph.
	lazy := s.paragraph != "" && !opens && !startsLeaf(rest)
	if matched < len(s.containers) && !lazy || opens {
		s.closeLeaf()
		s.containers = s.containers[:matched]
	}
	for opens && len(s.containers) < maxDepth {
		c, inner, ok := opensContainer(rest, false)
		if !ok {
			break
		}
		s.containers, rest = append(s.containers, c), inner
	}
	s.leaf(rest, opens)
}

// continues strips the marks of the containers that a line goes on in, and
// counts them.
func (s *Stream) continues(line string) (rest string, matched int) {
	for i, c := range s.containers {
		indent, content := indentation(line)
		switch {
		case c.marker == ">" && indent < 4 && strings.HasPrefix(content, ">"):
			line = strings.TrimPrefix(content[1:], " ")
		case c.marker != ">" && (content == "" || indent >= c.indent):
			line = dedent(line, c.indent)
		case c.marker != ">" && indent >= 2 && s.fence.marks == "":
			// Models often indent by two under "1.", where CommonMark wants three.
			line, s.containers[i].indent = content, indent
		default:
			return line, i
		}
	}
	return line, len(s.containers)
}

// leaf takes what is left of a line inside its containers.
func (s *Stream) leaf(line string, opened bool) {
	indent, content := indentation(line)
	content = strings.TrimRight(content, " \t")
	if level := underline(content); level > 0 && s.paragraph != "" && indent < 4 {
		title := s.paragraph
		s.paragraph = ""
		s.heading(level, title)
		return
	}
	if startsLeaf(line) {
		s.closeLeaf()
	}
	level, title := heading(content)
	marks, info := opensFence(content)
	switch {
	case content == "" && opened:
		s.emit(Block{kind: prose})
	case content == "":
		s.gap = true
	case marks != "":
		name, _, _ := strings.Cut(strings.NewReplacer(",", " ", ":", " ").Replace(info), " ")
		s.fence = fence{marks: marks, indent: indent, language: syntax.Lookup(name)}
		s.emit(Block{kind: fenceTop, text: info})
	case indent >= 4 && s.paragraph == "" && s.table == nil:
		s.emit(Block{kind: code, text: dedent(line, 4)})
	case level > 0:
		s.heading(level, title)
	case isRule(content):
		s.emit(Block{kind: rule})
	case s.table != nil && strings.Contains(content, "|"):
		s.table.add(splitRow(content))
	case !s.opensTable(content):
		s.prose(content)
	}
}

func (s *Stream) prose(line string) {
	if s.table != nil || len(s.paragraph) > maxParagraph {
		s.closeLeaf()
	}
	if s.paragraph != "" {
		s.paragraph += "\n"
	}
	s.paragraph += line
}

func (s *Stream) heading(level int, title string) {
	s.gap = true
	s.emit(Block{kind: title1 + kind(min(level, 3)-1), text: title})
}

// code takes a line inside a fence.
func (s *Stream) code(line string) {
	f := &s.fence
	indent, content := indentation(line)
	if indent < f.indent+4 && strings.HasPrefix(content, f.marks) && strings.TrimRight(strings.TrimLeft(content, f.marks[:1]), " \t") == "" {
		s.closeLeaf()
		return
	}
	line = dedent(line, f.indent)
	s.emit(Block{kind: code, text: line, language: f.language, state: f.state})
	_, f.state = f.language.Line(&plain, f.state, line)
}

// opensTable starts a table if the line underlines the paragraph's last as one.
func (s *Stream) opensTable(line string) bool {
	if s.paragraph == "" {
		return false
	}
	start := strings.LastIndexByte(s.paragraph, '\n') + 1
	t := newTable(s.paragraph[start:], line)
	if t == nil {
		return false
	}
	s.paragraph = s.paragraph[:max(start-1, 0)]
	s.closeLeaf()
	s.table = t
	return true
}

func (s *Stream) closeLeaf() {
	switch {
	case s.paragraph != "":
		s.emit(Block{kind: prose, text: s.paragraph})
	case s.table != nil:
		s.emit(Block{kind: grid, table: s.table})
	case s.fence.marks != "":
		s.emit(Block{kind: fenceBottom})
	}
	s.paragraph, s.table, s.fence = "", nil, fence{}
}

func (s *Stream) emit(b Block) {
	b.Apart = s.gap && s.begun
	s.gap, s.begun = false, true
	// Code is drawn without a margin, unless a marker would be lost.
	fresh := len(s.containers) > 0 && !s.containers[len(s.containers)-1].used
	if b.kind != code && b.kind != fenceBottom && (b.kind != fenceTop || fresh) {
		b.margin = slices.Clone(s.containers)
		for i := range s.containers {
			s.containers[i].used = true
		}
	}
	s.done = append(s.done, b)
}

// InCode reports whether a block of code is open.
func (s *Stream) InCode() bool { return s.fence.marks != "" }
