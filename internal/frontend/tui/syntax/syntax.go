// Package syntax colours source code a line at a time.
//
// A grammar-based highlighter needs the whole text, and would colour a streaming
// block again for each new line. Here one small [State] is all that a line needs
// from those before it, so finished lines never change and the cost is linear.
package syntax

import (
	"strings"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// A State says which comment or string is open at the start of a line. Text
// starts in the zero state.
type State uint8

// A region runs between two delimiters.
type region struct {
	open, close string
	traits      trait
}

type trait uint16

// What sets a region or a language apart.
const (
	comment   trait = 1 << iota // the region is a comment, not a string
	multiline                   // it may cross lines
	raw                         // a backslash escapes nothing in it
	character                   // it holds one character, or else is no region: Rust's 'a

	caseless // keywords match in any letter case
	capitals // a capitalised name is a type
	dollars  // $name is a variable
	keys     // a name or string before ':' or '=' is a key
	dashes   // names hold '-', and a comment starts only at the start of a word
	tags     // a name after '<' is a tag
	patch    // lines are coloured whole, by their first character
)

// Line colours one line, and returns the state for the next. A nil language
// leaves it plain.
func (l *Language) Line(th *theme.Theme, state State, line string) ([]styled.Span, State) {
	switch {
	case l == nil:
		return []styled.Span{styled.S(th.Markdown.CodeBlock, line)}, 0
	case l.traits&patch != 0:
		return []styled.Span{styled.S(patchStyle(th, line), line)}, 0
	}
	s := scanner{Language: l, th: th, line: line, state: state}
	for s.at < len(line) {
		from := s.at
		space := s.state == 0 && line[from] == ' ' // it needs no colour of its own
		style := s.token()
		if last := len(s.spans) - 1; last >= 0 && (s.spans[last].Style == style || space) {
			s.spans[last].Text = line[from-len(s.spans[last].Text) : s.at]
		} else {
			s.spans = append(s.spans, styled.S(style, line[from:s.at]))
		}
	}
	return s.spans, s.state
}

func patchStyle(th *theme.Theme, line string) theme.Style {
	switch {
	case strings.HasPrefix(line, "+"):
		return th.Diff.Added
	case strings.HasPrefix(line, "-"):
		return th.Diff.Removed
	case strings.HasPrefix(line, "@@"):
		return th.Diff.Hunk
	}
	return th.Diff.Context
}

type scanner struct {
	*Language
	th    *theme.Theme
	line  string
	at    int
	state State
	spans []styled.Span
}

// token steps over one token and returns its style.
func (s *scanner) token() theme.Style {
	if s.state > 0 {
		return s.inside(int(s.state) - 1)
	}
	rest, colors := s.line[s.at:], &s.th.Syntax
	switch c := rest[0]; {
	case c == ' ' || c == '\t':
		s.at++
		return s.th.Markdown.CodeBlock
	case '0' <= c && c <= '9':
		s.skip(func(c byte) bool { return s.inName(c) || c == '.' })
		return colors.Number
	case isLetter(c):
		return s.name()
	case c == '$' && s.traits&dollars != 0:
		s.at++
		s.skip(func(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' })
		return colors.Type
	case c == '\\':
		if s.at++; len(rest) > 1 && rest[1] <= '~' {
			s.at++
		}
		return colors.Operator
	}
	for i, r := range s.regions {
		if s.opens(r) {
			s.at += len(r.open)
			return s.inside(i)
		}
	}
	if s.at++; strings.IndexByte("()[]{},.;", rest[0]) >= 0 {
		return colors.Punctuation
	}
	return colors.Operator
}

func (s *scanner) opens(r region) bool {
	rest, ok := strings.CutPrefix(s.line[s.at:], r.open)
	switch {
	case !ok:
		return false
	case r.traits&character != 0:
		if rest == "" || rest[0] == '\\' {
			return rest != ""
		}
		cluster, _ := styled.Cluster(rest)
		return strings.HasPrefix(rest[len(cluster):], r.close)
	case s.traits&dashes != 0 && s.at > 0 && r.close == "":
		return s.line[s.at-1] == ' ' || s.line[s.at-1] == '\t'
	}
	return true
}

// inside steps to the end of a region, or of the line.
func (s *scanner) inside(index int) theme.Style {
	r := s.regions[index]
	if s.state = 0; r.traits&multiline != 0 {
		s.state = State(index + 1)
	}
	for s.at < len(s.line) {
		if r.close != "" && strings.HasPrefix(s.line[s.at:], r.close) {
			s.at, s.state = s.at+len(r.close), 0
			break
		}
		if s.line[s.at] == '\\' && r.traits&(raw|comment) == 0 {
			s.at++
		}
		s.at = min(s.at+1, len(s.line))
	}
	switch {
	case r.traits&comment != 0:
		return s.th.Syntax.Comment
	case s.beforeValue():
		return s.th.Syntax.Function
	}
	return s.th.Syntax.String
}

func (s *scanner) name() theme.Style {
	from, colors := s.at, &s.th.Syntax
	s.skip(s.inName)
	name, before := s.line[from:s.at], s.line[:from]
	if s.traits&caseless != 0 {
		name = strings.ToLower(name)
	}
	class := s.words[name]
	switch {
	case s.beforeValue():
		return colors.Function
	case s.traits&tags != 0 && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return colors.Keyword
	case class != 0 && (strings.HasSuffix(before, ".") || s.traits&dashes != 0 && strings.HasSuffix(before, "-")):
		// A field or an option may have a keyword's name.
	case class == keyword:
		return colors.Keyword
	case class == typeName:
		return colors.Type
	case class == constant:
		return colors.Number
	}
	switch {
	case strings.HasPrefix(s.line[s.at:], "("):
		return colors.Function
	case s.traits&capitals != 0 && 'A' <= name[0] && name[0] <= 'Z':
		return colors.Type
	}
	return colors.Variable
}

// beforeValue reports whether the token that just ended is a key.
func (s *scanner) beforeValue() bool {
	if s.traits&keys == 0 {
		return false
	}
	rest := strings.TrimLeft(s.line[s.at:], " ")
	return strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "://")
}

func (s *scanner) skip(while func(byte) bool) {
	for s.at < len(s.line) && while(s.line[s.at]) {
		s.at++
	}
}

func (s *scanner) inName(c byte) bool {
	return isLetter(c) || '0' <= c && c <= '9' || c == '-' && s.traits&dashes != 0
}

// isLetter takes every byte past ASCII for a letter, so no token ends inside a
// character.
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c > 0x7f }
