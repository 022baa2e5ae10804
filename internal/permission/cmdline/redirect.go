package cmdline

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirects records the files that a statement opens, and returns the text of
// its standard input if that is a here-document, or else Unknown.
func (a *analyzer) redirects(list []*syntax.Redirect) (input string) {
	input = Unknown
	for _, r := range list {
		if r.N != nil && !number(r.N.Value) {
			a.evaluates = true
			a.opaque(r) // {name}> assigns a variable
		}
		text := Unknown
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			text = a.document(r)
		case syntax.WordHdoc:
			text = a.value(r.Word)
		default:
			a.redirect(r)
		}
		if r.N == nil && strings.HasPrefix(r.Op.String(), "<") {
			input = text
		} else if r.N != nil && r.N.Value == "0" {
			input = Unknown
		}
	}
	return input
}

func (a *analyzer) document(r *syntax.Redirect) string {
	quoted := strings.ContainsAny(a.text(r.Word), `'"\`)
	if a.endsUnclearly(r, quoted) {
		a.doubt("it is unclear where its here-document ends")
	}
	if r.Hdoc == nil {
		return ""
	}
	a.scan(r.Hdoc)
	text := r.Hdoc.Lit()
	if text == "" || !quoted && strings.Contains(text, `\`) {
		return Unknown
	}
	return text
}

// endsUnclearly reports whether bash may end a here-document sooner than the
// parser did. It also sees the marker inside ${ }, across a continued line,
// and before the ) of a substitution.
func (a *analyzer) endsUnclearly(r *syntax.Redirect, quoted bool) bool {
	start, end := int(r.Pos().Offset()), int(r.ClosePos.Offset())
	if !r.ClosePos.IsValid() || !quoted && strings.Contains(a.span(start, end), "\\\n") {
		return true
	}
	marker := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(a.text(r.Word))
	nested := strings.Contains(a.span(0, start), "(")
	for line := range strings.Lines(a.span(start, end)) {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), marker); ok && (rest == "\n" || nested && strings.Contains(rest, ")")) {
			return true
		}
	}
	return false
}

func (a *analyzer) redirect(r *syntax.Redirect) {
	for _, word := range a.words([]*syntax.Word{r.Word}) {
		duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
		switch name := word.Text; {
		case duplicates && (name == "-" || number(name)), device(name):
		case !Known(name), strings.HasPrefix(name, "/dev/tcp/"), strings.HasPrefix(name, "/dev/udp/"):
			a.opaque(r)
			fallthrough
		default:
			if r.Op == syntax.RdrIn {
				a.file(Read, name)
			} else {
				a.file(Redirect, name)
			}
		}
	}
}

func device(name string) bool {
	return slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, name)
}

func number(s string) bool {
	_, err := strconv.ParseUint(s, 10, 32)
	return err == nil
}
