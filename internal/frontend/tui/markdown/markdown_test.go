package markdown

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	m.Run()
}

func TestRender(t *testing.T) {
	const bar = "───────────────────────"
	const top, bottom = "╭" + bar, "╰" + bar
	for name, c := range map[string]struct{ source, want string }{
		"paragraphs": {"\n\none two three four five six\nseven\n\n\n\neight\r\n", "one two three four five\nsix\nseven\n\neight"},
		"inline":     {"**a** `*b*` ~~c~~ ~d~ \\* &lt;", "a *b* c ~d~ * <"},
		"names":      {"a_b_c 2 * 3 <T> ~/x", "a_b_c 2 * 3 <T> ~/x"},
		"links":      {"[a](b.c) <http://d> [e](e)", "a (b.c) http://d e"},
		"references": {"[a *b*][1] c[i][j] [0][2]\n[1]: http://d", "a b [1] c[i][j] [0][2]\n[1]: http://d"},
		"headings":   {"x\n# A #\nB\n---\n#no", "x\n\nA\n\nB\n#no"},
		"rule":       {"a\n\n* * *", "a\n\n─" + bar},
		"lists": {
			"Steps:\n1. one two three four five\n  - two\nlazy\n10. ten\n\n    more\n- [x] done\n-",
			"Steps:\n1. one two three four\n   five\n   • two\n     lazy\n10. ten\n\n    more\n☑ done\n•",
		},
		"year":  {"It was in\n1986. Good.", "It was in\n1986. Good."},
		"quote": {"> a\n>\n> - b\n\nc", "│ a\n│\n│ • b\n\nc"},
		"code in a list": {
			"1. Run:\n   ```sh\n   make\n\n     && a line that is wider than the window\n   ```\n2. b",
			"1. Run:\n╭─ sh ──────────────────\nmake\n\n  && a line that is wider than the window\n" + bottom + "\n2. b",
		},
		"fence in a fence": {"````\n```\n# a\n````", top + "\n```\n# a\n" + bottom},
		"unclosed fence":   {"~~~\na", top + "\na\n" + bottom},
		"indented code":    {"a\n\n    b *c*", "a\n\nb *c*"},
		"table": {
			"x\n| a | 日本 |\n|--:|:-:|\n| `1\\|2` | b |\n| c |\ny",
			"x\n╭─────┬──────╮\n│   a │ 日本 │\n├─────┼──────┤\n│ 1|2 │  b   │\n│   c │      │\n╰─────┴──────╯\ny",
		},
		"narrowed table": {
			"a|b\n-|-\nc|one two three four five",
			"╭───┬──────────────────╮\n│ a │ b                │\n├───┼──────────────────┤\n" +
				"│ c │ one two three    │\n│   │ four five        │\n╰───┴──────────────────╯",
		},
		"no columns": {"|\n|\n|a", "|\n|\n|a"},
		"table as records": {
			"a|b|c\n-|-|-\nfirst cell|second cell|x|y|z|too many",
			"a: first cell\nb: second cell\nc: x|y|z|too many",
		},
		"escapes": {"\x1b[2J &#27;[2J\n```\x1b\n\x1b]0;x\a", "␛[2J ␛[2J\n╭─ ␛ ───────────────────\n␛]0;x␇\n" + bottom},
	} {
		if diff := cmp.Diff(c.want, strings.Join(Render(&plain, c.source, 24), "\n")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestStyles(t *testing.T) {
	th := theme.Builtin("dark", colorprofile.TrueColor)
	got := strings.Join(Render(th, "**a _b_** ~~c~~\n```go\n/* x\nfunc */ func\n```", 40), "\n")
	for _, want := range []string{
		(th.Bold + th.Italic).Render("b"), th.Strike.Render("c"),
		th.Syntax.Comment.Render("func */ ") + th.Syntax.Keyword.Render("func"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}

// checkStream streams source in pieces, looking at the open blocks as a frame
// would, and compares the result with drawing it at once.
func checkStream(t rapid.TB, source string, width int, size func() int) {
	th := theme.Builtin("dark", colorprofile.TrueColor)
	var s Stream
	var got []string
	draw := func(blocks []Block) (rows []string) {
		for _, b := range blocks {
			whole := b.Rows(th, width, 0)
			for _, row := range whole {
				if b.kind != code && styled.Width(row) > width || strings.ContainsAny(ansi.Strip(row), "\n\t\r") {
					t.Fatalf("row %q at width %d", row, width)
				}
			}
			if end := b.Rows(th, width, 2); len(whole) > 2 && !slices.Equal(end[len(end)-2:], whole[len(whole)-2:]) {
				t.Fatalf("the last rows are %q, not those of %q", end, whole)
			}
			rows = append(rows, whole...)
		}
		return rows
	}
	for rest := source; rest != ""; {
		n := min(size(), len(rest))
		got, rest = append(got, draw(s.Write(rest[:n]))...), rest[n:]
		draw(s.Open())
	}
	if diff := cmp.Diff(Render(th, source, width), append(got, draw(s.Close())...)); diff != "" {
		t.Fatalf("%s", diff)
	}
}

func TestStreamingAgreesWithOneShot(t *testing.T) {
	pieces := strings.Split("\n,\n,\n\n,\r\n,word ,日本,- ,1. ,  ,\t,> ,# ,```,```go\n,/*,*/,**,`,~~,[a](b),|,| a | b |\n,|-|-|\n,---,\x1b", ",")
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 10, 60).Draw(t, "source"), "")
		checkStream(t, source, rapid.IntRange(1, 50).Draw(t, "width"), func() int { return rapid.IntRange(1, 9).Draw(t, "delta") })
		if shown := strings.Join(Render(&plain, source, 500), "\n"); strings.Count(shown, "word") != strings.Count(source, "word") {
			t.Fatalf("text was lost:\n%s", shown)
		}
	})
	for _, long := range []string{strings.Repeat("a word ", 4000), strings.Repeat("日", 9000), strings.Repeat("<a>"+strings.Repeat(" ", 999), 20)} {
		checkStream(t, long, 80, func() int { return 1999 })
		if got := strings.Join(Render(&plain, long, 80), ""); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(long, " ", "") {
			t.Error("breaking a long line changed its text")
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add("# a\n- b\n  > c\n```go\nx\n```\n|a|b|\n|-|-:|\n|**c**|", 3, 20)
	f.Fuzz(func(t *testing.T, source string, size, width int) {
		checkStream(t, source, 1+width&127, func() int { return 1 + size&31 })
	})
}

// shapes make replies of n parts.
var shapes = map[string]func(n int) string{
	"reply": func(n int) string {
		return strings.Repeat("## Step\n\nSome **bold** text and `code`, long enough to be wrapped once or twice.\n\n"+
			"- an item with a [link](http://x)\n- another\n\n```go\nfunc f(n int) string {\n\treturn \"x\" // y\n}\n```\n\n", n)
	},
	"code":      func(n int) string { return "```go\n" + strings.Repeat("x := f(1, \"two\") // three\n", n) },
	"code line": func(n int) string { return "```json\n" + strings.Repeat(`{"a": [1, 2, 3]}, `, 10*n) },
	"table":     func(n int) string { return "|a|b|\n|-|-|\n" + strings.Repeat("| `one` | two and three |\n", n) },
	"list":      func(n int) string { return "> - a\n" + strings.Repeat(">   - an *item* in a list\n", n) },
	"line":      func(n int) string { return strings.Repeat("a *word* and then some more of them ", 5*n) },
}

// stream draws a frame after each delta, as the interface does at worst.
func stream(th *theme.Theme, source string, delta int) {
	var s Stream
	for chunk := range slices.Chunk([]byte(source), delta) {
		for _, b := range s.Write(string(chunk)) {
			b.Rows(th, 120, 0)
		}
		for _, b := range s.Open() {
			b.Rows(th, 120, 10)
		}
	}
}

func TestCostIsLinear(t *testing.T) {
	allocated := func(source string) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		stream(&plain, source, 1000)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for name, shape := range shapes {
		if ratio := allocated(shape(750)) / allocated(shape(150)); ratio > 7.5 {
			t.Errorf("%s: five times the text takes %.1f times the memory", name, ratio)
		}
	}
}

func BenchmarkStream(b *testing.B) {
	th := theme.Builtin("dark", colorprofile.TrueColor)
	for name, shape := range shapes {
		source := shape(100_000 * 100 / len(shape(100)))
		b.Run(fmt.Sprint(name, " of 100 KB"), func(b *testing.B) {
			for b.Loop() {
				stream(th, source, 20)
			}
		})
	}
}
