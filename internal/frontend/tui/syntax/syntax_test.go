package syntax

import (
	"strings"
	"testing"

	"hx/internal/frontend/tui/theme"
)

// labels is a theme whose styles name their roles.
var labels = &theme.Theme{
	Syntax: theme.Syntax{Comment: "c", Keyword: "k", Function: "f", String: "s", Number: "n", Type: "t"},
	Diff:   theme.Diff{Added: "+", Removed: "-"},
}

func mark(name, source string) string {
	var b strings.Builder
	var state State
	for line := range strings.SplitSeq(source, "\n") {
		spans, next := Lookup(name).Line(labels, state, line)
		state = next
		for _, span := range spans {
			if word := strings.TrimRight(span.Text, " "); span.Style != "" {
				span.Text = string(span.Style) + "‹" + word + "›" + span.Text[len(word):]
			}
			b.WriteString(span.Text)
		}
		b.WriteString("\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func TestLine(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"go", `func f(n int) { x.type = "a\"//" } // 1`, `k‹func› f‹f›(n t‹int›) { x.type = s‹"a\"//"› } c‹// 1›`},
		{"cmd/main.GO", "`a\n if\\` 0x1F", "s‹`a›\ns‹ if\\`› n‹0x1F›"},
		{"rust", `&'a Foo<'a> '日' '\n'`, `&'a t‹Foo›<'a> s‹'日' '\n'›`},
		{"py", "'''a\nb''' if None", "s‹'''a›\ns‹b'''› k‹if› n‹None›"},
		{"sh", "echo $A a#b --done \\' # it's\nfi", "echo t‹$A› a#b --done \\' c‹# it's›\nk‹fi›"},
		{"sh", "it's\nfi", "its‹'s›\nk‹fi›"},
		{"json", `{"a": "b", "c": null}`, `{f‹"a"›: s‹"b"›, f‹"c"›: n‹null›}`},
		{"yaml", "runs-on: http://x", "f‹runs-on›: http://x"},
		{"sql", "SELECT a -- b", "k‹SELECT› a c‹-- b›"},
		{"html", `<a href="x">it's</a>`, `<k‹a› f‹href›=s‹"x"›>it's</k‹a›>`},
		{"diff", "+a\n-b\n c", "+‹+a›\n-‹-b›\n c"},
		{"Dockerfile", "FROM x", "k‹FROM› x"},
		{"unknown", `if "a"`, `if "a"`},
	} {
		if got := mark(c.name, c.source); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func FuzzLineKeepsTheText(f *testing.F) {
	f.Add(`/* a */ "b\`)
	f.Add("$ '\\ \\日 <!-- `")
	f.Fuzz(func(t *testing.T, line string) {
		for name := range byName() {
			var state State
			for range 2 {
				spans, next := Lookup(name).Line(labels, state, line)
				var b strings.Builder
				for _, span := range spans {
					b.WriteString(span.Text)
				}
				if state = next; b.String() != line {
					t.Fatalf("%s: %q became %q", name, line, b.String())
				}
			}
		}
	})
}
