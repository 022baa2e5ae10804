package skill

import (
	"context"
	"strings"
	"testing"
)

func FuzzDocument(f *testing.F) {
	f.Add("---\nname: a\ndescription: >\n  b\ntools: [Read, Bash(x,y)]\n---\n$0 !`echo \"$(x $1)\"` \\$ARGUMENTS[2]", `a "b c"`)
	f.Add("---\n'description': \"a\\\n- b\n---", "'")
	f.Fuzz(func(t *testing.T, content, args string) {
		d, err := parse(content)
		if err != nil {
			return
		}
		if a := newAgent(d); strings.ContainsAny(a.Name+a.Description, "\n\x1b") {
			t.Errorf("%+v would break a line of the index", a)
		}
		quiet := func(context.Context, string) (string, error) { return "", nil }
		if _, err := (&Command{body: d.body}).Expand(t.Context(), args, Gate{quiet, quiet}); err != nil {
			t.Error(err)
		}
	})
}

func TestValuesStayAsWritten(t *testing.T) {
	for written, want := range map[string]string{
		"2024-01-02 # a day": "2024-01-02", "1e3 # many": "1e3", "null # none": "", `"a \/ \ud83d\ude00"`: "a / 😀", `"\x41"`: "A",
	} {
		if d, err := parse("---\nname: " + written + "\n---\n"); err != nil || d.text("name") != want {
			t.Errorf("%s: got %q, %v", written, d.text("name"), err)
		}
	}
}
