package dialog

import (
	"fmt"
	"strings"
	"testing"

	"hx/internal/frontend/tui/editor"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

var plain = &theme.Theme{}

// press sends keys, of which those of one character also type it.
func press(d Dialog, keys ...string) (done bool) {
	for _, key := range keys {
		in := Input{Key: key}
		if len(key) == 1 {
			in.Text = key
		} else if key == "backspace" {
			in.Edit = editor.Backspace
		}
		done = d.Handle(in)
	}
	return done
}

func show(d Dialog, rows int) string {
	return strings.Join(d.Panel(plain, 40, rows).Draw(plain, 40), "\n")
}

func TestPickerNarrowsByLabelThenDetail(t *testing.T) {
	var picked string
	item := func(label, detail string) Item {
		return Item{Label: label, Detail: detail, Pick: func() { picked = label }}
	}
	p := NewPicker("Pick", "", []Item{item("/context", "what a turn costs"), item("/cost", ""), item("/quit", "")})
	press(p, "c", "o", "s", "t")
	if got := show(p, 10); strings.Contains(got, "/quit") || !strings.Contains(got, "› /cost") {
		t.Errorf("got\n%s", got)
	}
	if press(p, "z", "enter") {
		t.Error("enter closed a picker with nothing to pick")
	}
	if !press(p, "backspace", "down", "enter") || picked != "/context" {
		t.Errorf("picked %q", picked)
	}
}

func TestOnlyEnterAnswersAGuardedQuestion(t *testing.T) {
	var answer string
	q := &Question{Guarded: true, Options: []Option{
		{Label: "Yes", Pick: func() { answer = "yes" }},
		{Label: "No", Say: func(message string) { answer = message }},
	}}
	if press(q, "y", "1", "space", "2") || answer != "" {
		t.Fatalf("a character answered %q", answer)
	}
	if !press(q, "enter", "1", "x", "enter") || answer != "1x" {
		t.Errorf("the message was %q", answer)
	}
}

func TestEveryLineOfALongBodyCanBeReached(t *testing.T) {
	q := &Question{Options: []Option{{Label: "Yes"}}, Body: func(*theme.Theme, int) (rows []string) {
		for i := range 50 {
			rows = append(rows, fmt.Sprintf("line %d.", i))
		}
		return rows
	}}
	seen := show(q, 9)
	if !q.Clipped() || !strings.Contains(seen, "43 more lines") {
		t.Fatalf("got\n%s", seen)
	}
	for range 7 {
		press(q, "pgdown")
		seen += show(q, 9)
	}
	for i := range 50 {
		if !strings.Contains(seen, fmt.Sprintf("line %d.", i)) {
			t.Errorf("line %d was never shown", i)
		}
	}
}

func TestASecretIsNeverShown(t *testing.T) {
	var got string
	f := &Field{Placeholder: "key", Secret: true, Submit: func(s string) bool { got = s; return true }}
	f.Handle(Input{Text: " sk-secret\n"})
	if shown := show(f, 5); strings.Contains(shown, "secret") {
		t.Errorf("got\n%s", shown)
	}
	if !press(f, "enter") || got != "sk-secret" {
		t.Errorf("submitted %q", got)
	}
}

func TestDialogsFitAnyWindowAndShowEscapesInert(t *testing.T) {
	long := strings.Repeat("語 \x1b[2J word ", 20)
	items := []Item{{Label: long, Detail: long}, {Label: "b", Current: true}, {Label: long}}
	options := []Option{{Label: long, Detail: long}, {Label: long, Checked: new(true)}}
	for _, d := range []Dialog{
		NewPicker(long, "", items),
		&Question{Title: long, Body: Text(long), Options: options},
		&Field{Title: long, Body: Text(long), Placeholder: long},
	} {
		for _, width := range []int{8, 40, 200} {
			for _, height := range []int{2, 5, 30} {
				rows := d.Panel(plain, width, height).Draw(plain, width)
				if len(rows) > height+2 {
					t.Errorf("%T takes %d of %d rows", d, len(rows)-2, height)
				}
				for _, row := range rows {
					if styled.Width(row) > width || strings.Contains(row, "\x1b") {
						t.Errorf("%T at width %d: %q", d, width, row)
					}
				}
			}
		}
	}
}
