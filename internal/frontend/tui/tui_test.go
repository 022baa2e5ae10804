package tui

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"hx/internal/app"
	"hx/internal/base/testenv"
	"hx/internal/event"
	"hx/internal/frontend/term"
	"hx/internal/llm"
)

// testUI returns an interface, without its loop, on a terminal that nobody watches.
func testUI(t testing.TB) *ui {
	home := testenv.TempDir(t)
	for name, value := range map[string]string{
		"HOME": home, "HX_HOME": filepath.Join(home, ".hx"), "TMPDIR": home, "TERM": "xterm-256color",
		"HX_THEME": "dark", "HX_SANDBOX": "false", "HX_MODEL": "example/model",
	} {
		t.Setenv(name, value)
	}
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(io.Discard, master) })

	u := newUI(t.Context(), Options{})
	if u.chat, err = u.openConversation(app.Options{Dir: home, Offline: true}); err != nil {
		t.Fatal(err)
	}
	if u.term, err = term.Open(slave, slave); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		fmt.Fprint(master, "\x1b[?62c") // the answer that Close waits for
		u.term.Close()
		slave.Close()
		reading.Wait()
		master.Close()
		if err := u.chat.close("other"); err != nil {
			t.Error(err)
		}
	})
	u.setUp()
	u.chat.work.Wait()
	return u
}

func (u *ui) converse(messages int) {
	for range messages / 2 {
		u.apply(event.Prompt{Text: "a question"})
		u.apply(event.Text{Text: "An **answer**."})
		u.apply(event.Reply{Stop: llm.StopEnd})
	}
	u.paint()
}

func (u *ui) typeAndErase() {
	u.press(term.Key{Name: "x", Text: "x"})
	u.paint()
	u.press(term.Key{Name: "backspace"})
	u.paint()
}

func TestAFrameCostsTheSameAfter5000Messages(t *testing.T) {
	for _, fullscreen := range []bool{false, true} {
		u := testUI(t)
		u.screen.fullscreen = fullscreen
		step := func() {
			u.converse(2)
			u.typeAndErase()
		}
		u.converse(50)
		early := testing.AllocsPerRun(20, step)
		u.converse(5000)
		if late := testing.AllocsPerRun(20, step); late > early*1.2 {
			t.Errorf("with fullscreen %v, allocations grew from %.0f to %.0f", fullscreen, early, late)
		}
	}
}

func BenchmarkTwoKeys(b *testing.B) {
	u := testUI(b)
	u.converse(5000)
	for b.Loop() {
		u.typeAndErase()
	}
}

func TestTheEditorKeepsItsCaretInAnyWindow(t *testing.T) {
	u := testUI(t)
	u.editor.Insert(strings.Repeat("many words ", 50) + "@")
	u.images = make([]llm.Image, 5)
	u.pose(approvalAsk(event.Approval{Tool: "Bash", Subject: "true"}, nil))
	for _, width := range []int{1, 2, 5, 40} {
		for _, height := range []int{1, 3, 6, 24} {
			rows, cursor := u.footer(term.Size{Width: width, Height: height})
			if len(rows) > max(height, 3) || cursor == nil || cursor.Row >= len(rows) {
				t.Errorf("%d by %d: %d rows, with the caret at %v", width, height, len(rows), cursor)
			}
		}
	}
}

func TestAnApprovalThatHasNotBeenPaintedCannotBeAnswered(t *testing.T) {
	u := testUI(t)
	var answer event.Answer
	u.pose(approvalAsk(event.Approval{Tool: "Bash", Subject: "true"}, func(a event.Answer) { answer = a }))
	if u.press(term.Key{Name: "enter"}); answer.Allowed() {
		t.Fatal("a key that was typed ahead allowed it")
	}
	u.paint()
	if u.press(term.Key{Name: "enter"}); answer.Choice != event.Once {
		t.Errorf("got %v", answer)
	}
}

func TestAPanicInTheBackgroundReachesTheGoroutineThatRestoresTheTerminal(t *testing.T) {
	u := testUI(t)
	u.spawn(&u.work, func() func() { panic("out of order") })
	u.work.Wait()
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "out of order") || !strings.Contains(got, "tui_test.go") {
			t.Errorf("got %s", got)
		}
	}()
	u.deliver()
}

func TestDroppedImages(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"a b.PNG": "", "c.jpg": "", "d.txt": ""})
	spaced, plain := dir+"/a b.PNG", dir+"/c.jpg"
	for pasted, want := range map[string][]string{
		spaced + "\n":                  {spaced},
		"'" + spaced + "' " + plain:    {spaced, plain},
		"file://" + dir + "/a%20b.PNG": {spaced},
		plain + " is wrong":            nil,
		dir + "/d.txt":                 nil,
		dir + "/missing.png":           nil,
		"/$(touch " + dir + "/made)":   nil,
	} {
		if got := droppedImages(pasted); !cmp.Equal(got, want) {
			t.Errorf("%q: got %q", pasted, got)
		}
	}
	if _, err := os.Stat(dir + "/made"); err == nil {
		t.Error("a paste ran a command")
	}
}

func TestSpilledTextIsNotPrintedAgain(t *testing.T) {
	var s spill
	s.add([]string{"", "one two", "\x1b[1m語\x1b[m four"})
	wrapped := func() []string { return []string{"", "one two 語", "four five", "six"} }
	if got := s.skip(wrapped()); !cmp.Equal(got, []string{"five", "six"}) {
		t.Errorf("live: %q", got)
	}
	got := append(s.finish(wrapped()[:2]), s.finish(wrapped()[2:])...)
	if got = append(got, s.finish([]string{"one two"})...); !cmp.Equal(got, []string{"five", "six", "one two"}) {
		t.Errorf("finished: %q", got)
	}

	s.add([]string{"⠋ Bash make"})
	if got := append(s.skip([]string{"⠙ Bash make"}), s.skip([]string{"⠋ Bash make"})...); len(got) != 2 {
		t.Errorf("text that has changed: %q", got)
	}
}

func TestAMentionSaysThatItWaitsForTheFiles(t *testing.T) {
	u := testUI(t)
	u.editor.Insert("@")
	u.complete(true) // the list cannot arrive, since no loop takes it in
	if hints := u.hints(); len(hints) != 1 || !strings.Contains(hints[0], "Listing") {
		t.Errorf("hints: %q", hints)
	}
}
