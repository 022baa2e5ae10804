package transcript

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/colorprofile"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hx/internal/code/diff"
	"hx/internal/event"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/llm"
	"hx/internal/tool"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	m.Run()
}

var replied = event.Reply{Stop: llm.StopEnd}

func play(events ...event.Event) *Transcript {
	t := New(&theme.Theme{})
	for _, e := range events {
		t.Apply(e)
	}
	return t
}

func start(name, title string) event.ToolStart {
	return event.ToolStart{ID: name + title, Name: name, Title: title}
}

func ran(name, title string, result tool.Result) []event.Event {
	return []event.Event{start(name, title), event.ToolEnd{ID: name + title, Result: result}}
}

func numbered(n int) (s string) {
	for i := range n {
		s += fmt.Sprintln("line", i+1)
	}
	return s
}

func check(t *testing.T, lines []string, want string) {
	t.Helper()
	if diff := cmp.Diff(want, strings.Join(lines, "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestConversation(t *testing.T) {
	tr := play(slices.Concat(
		[]event.Event{event.Prompt{Text: "fix it", Images: []string{"a.png"}}, event.Reasoning{Text: "**Plan** first"}, event.Text{Text: "On *it*."}, replied},
		ran("Read", "a.go", tool.Result{Text: "package a", Detail: tool.Detail{Summary: "1 line"}}),
		ran("Grep", "x", tool.Result{Text: "a.go", Detail: tool.Detail{Summary: "1 match"}}),
		ran("Read", "b.go", tool.Result{Text: "no such file", IsError: true}),
		ran("Edit", "a.go", tool.Result{Detail: tool.Detail{Diff: diff.Compute("a.go", []byte("a\n--b\nc\n"), []byte("a\n++b\nc\n"))}}),
		ran("TodoWrite", "", tool.Result{Detail: tool.Detail{Todos: []tool.Todo{{Content: "one", Status: tool.Completed}, {Content: "two"}}}}),
		[]event.Event{
			start("Bash", "make"), event.ToolEnd{ID: "Bashmake", Result: tool.Result{Text: numbered(9)}, Took: 1520 * time.Millisecond},
			start("mcp__db__drop", "t"), event.ToolEnd{ID: "mcp__db__dropt", Result: tool.Result{Text: "Denied."}, Refused: true},
			event.Notice{Level: event.Warning, Text: "Careful."}, event.Compacted{Summary: "a\nb", Before: 9000, After: 10},
		})...)
	tr.ExpandHint = "^o"
	check(t, tr.Drain(50), `
❯ fix it
  ▣ a.png

∴ Plan first

On it.

✓ Read a.go  1 line
✓ Grep x  1 match

✗ Read b.go
  │ no such file

✓ Edit a.go  +1 -1
  1   a
  2 - --b
  2 + ++b
  3   c

✓ Todos
  ✓ one
  ○ two

✓ Bash make  1.5s
  │ … 4 more lines · ^o
  │ line 5
  │ line 6
  │ line 7
  │ line 8
  │ line 9

⊘ db: drop t  not run
  │ Denied.

! Careful.

≡ Compacted the context from 9k to 10 tokens
  … 2 more lines · ^o`)
	check(t, tr.Drain(50), "")
	if whole := tr.Tail(50, 99, true); !slices.Contains(whole, "  │ line 1") || !slices.Contains(whole, "  │ package a") {
		t.Errorf("expanded: %q", whole)
	}
	if tr.LastReply() != "On *it*." || len(tr.Todos()) != 2 {
		t.Errorf("reply %q, todos %v", tr.LastReply(), tr.Todos())
	}
}

func TestRunningCalls(t *testing.T) {
	tr := play(start("Bash", "make"), event.ToolOutput{ID: "Bashmake", Text: numbered(7)}, start("Task", "explore"))
	for _, name := range []string{"a", "b", "c", "d"} {
		for _, e := range ran("Read", name, tool.Result{Detail: tool.Detail{Summary: "2 lines"}}) {
			tr.Apply(event.Sub{ID: "Taskexplore", Event: e})
		}
	}
	tr.Frame = 1
	check(t, tr.Drain(40), "")
	check(t, tr.Live(40, 9, false), `  │ line 5
  │ line 6
  │ line 7

⠙ Task explore
  │ … 1 earlier call
  │ ✓ Read b  2 lines
  │ ✓ Read c  2 lines
  │ ✓ Read d  2 lines`)
	tr.EndTurn()
	check(t, tr.Live(40, 9, false), "")
}

func TestParallelCallsKeepTheirOrder(t *testing.T) {
	tr := play(start("Read", "a"), start("Read", "b"), event.ToolEnd{ID: "Readb"})
	check(t, tr.Live(40, 9, false), "\n⠋ Read a\n✓ Read b")
	tr.Apply(event.ToolEnd{ID: "Reada"})
	check(t, tr.Drain(40), "\n✓ Read a\n✓ Read b")
}

func TestNothingSplitsABlockOfCode(t *testing.T) {
	tr := play(event.Text{Text: "```\none\ntw"}, event.Reply{Stop: llm.StopLength}, event.Notice{Text: "Going on."})
	check(t, tr.Live(12, 9, false), "tw\n\n· Going on.")
	tr.Apply(event.Text{Text: "o, wider than the window\n```\nDone."})
	tr.Apply(replied)
	check(t, tr.Drain(12), "\n╭───────────\none\ntwo, wider than the window\n╰───────────\n\n· Going on.\n\nDone.")
}

func TestChangedWordsAreMarked(t *testing.T) {
	th := &theme.Theme{Diff: theme.Diff{AddedWord: "\x1b[1m", RemovedWord: "\x1b[2m"}}
	f := diff.Compute("a.go", []byte("total := price * qty\nsomething else\n"), []byte("wholly new\ntotal := price * the count\n"))
	check(t, Diff(th, f, 40), "1 - total := price * \x1b[2mqty\x1b[m\n2 - something else\n1 + wholly new\n2 + total := price * \x1b[1mthe count\x1b[m")
}

func TestCommandIsShownWhole(t *testing.T) {
	check(t, Command(&theme.Theme{}, "ls  \x1b[8m\r\nrm -rf   x", 8), "ls  ␛[8m\n␍\nrm -rf  \n x")
}

// At any width, any events give inert lines that fit, and drawing them again
// gives what was drained.
func TestAnyEvents(t *testing.T) {
	sgr := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	pieces := []string{"word ", "\n", "\n\n", "日本語", "\x1b]0;x\a", "\x1b[2J", "\r", "\t", "\u202e", "- ", "|a|\n|-|\n", strings.Repeat("x", 90)}
	words := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		tr := New(theme.Builtin("dark", colorprofile.TrueColor))
		width := rapid.IntRange(16, 100).Draw(t, "width")
		var drained, seen []string
		for range 15 {
			s, id := words.Draw(t, "text"), rapid.SampledFrom([]string{"Bash", "Read", "Task", "\x1b[2J"}).Draw(t, "tool")
			tr.Apply(rapid.SampledFrom([]event.Event{
				event.Prompt{Text: s, Images: []string{s}}, event.Text{Text: strings.ReplaceAll(s, "\t", "")}, event.Reasoning{Text: s}, replied,
				event.Notice{Text: s}, event.Compacted{Summary: "s" + strings.ReplaceAll(s, "\t", "")},
				event.ToolStart{ID: id, Name: id, Title: s}, event.ToolOutput{ID: id, Text: s},
				event.Sub{ID: id, Event: event.ToolStart{Name: id, Title: s}},
				event.ToolEnd{ID: id, Result: tool.Result{Text: s, Detail: tool.Detail{Summary: s}}},
				event.ToolEnd{ID: id, Result: tool.Result{Detail: tool.Detail{Diff: diff.Compute("a.go", []byte(s), []byte("a"+s+"b"))}}},
				event.ToolEnd{ID: id, Result: tool.Result{Detail: tool.Detail{Todos: []tool.Todo{{Content: s}}}}},
			}).Draw(t, "event"))
			drained = append(drained, tr.Drain(width)...)
			seen = append(seen, tr.Live(width, 30, false)...)
		}
		for _, line := range slices.Concat(drained, seen, tr.Tail(width, 999, true)) {
			if styled.Width(line) > width || strings.ContainsAny(sgr.ReplaceAllString(line, ""), "\x1b\a\r\n\t\u202e") {
				t.Fatalf("line %q", line)
			}
		}
		if again := tr.Tail(width, len(drained), false); !slices.Equal(again, drained) {
			t.Fatal(cmp.Diff(drained, again))
		}
	})
}

func TestCostDoesNotGrowWithHistory(t *testing.T) {
	tr := play()
	grow := func(steps int) (allocations float64) {
		for range steps {
			for _, e := range ran("Bash", "make", tool.Result{Text: strings.Repeat("some output\n", 400)}) {
				tr.Apply(e)
			}
			tr.DrainLast(80, 0)
		}
		return testing.AllocsPerRun(3, func() { tr.Drain(80); tr.Live(80, 40, false); tr.Tail(80, 40, false) })
	}
	if early, late := grow(50), grow(5000); late > early*1.2 {
		t.Errorf("a frame makes %v allocations early, and %v late", early, late)
	}
	if tr.kept > maxKept || !strings.Contains(tr.Tail(80, 1<<20, false)[0], "/trace") {
		t.Errorf("%d bytes are kept", tr.kept)
	}
}

func TestHugeResultsStayCompact(t *testing.T) {
	line, lines := strings.Repeat("x", 5<<20), strings.Repeat("x\n", 100_000)
	for _, s := range []string{line, lines} {
		f := &diff.File{Hunks: []diff.Hunk{{Lines: strings.Fields(strings.ReplaceAll(s, "x\n", "+x\n"))}}}
		tr := play(slices.Concat(
			[]event.Event{event.Prompt{Text: s}, event.Reasoning{Text: s}},
			ran("Bash", s, tool.Result{Text: s}), ran("Other", "", tool.Result{Text: s}), ran("Edit", "", tool.Result{Detail: tool.Detail{Diff: f}}))...)
		if got := tr.Drain(80); len(got) > 100 || strings.Count(strings.Join(got, "\n"), "more line") != 5 {
			t.Errorf("%d lines:\n%s", len(got), strings.Join(got[:min(len(got), 100)], "\n"))
		}
	}
}
