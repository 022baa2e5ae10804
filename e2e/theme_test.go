package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestUsersThemeColoursTheFirstReply(t *testing.T) {
	w := newChat(t, say("## A heading"))
	w.env = append(w.env, "COLORTERM=truecolor", "HX_THEME=sea")
	w.writeHome(map[string]string{".hx/themes/sea.json": `{"vars": {"sea": "#010203"}, "colors": {"mdHeading": "sea"}}`})
	tm := w.interact("hello").see("A heading", idle)
	wantContains(t, tm.raw(), "\x1b[38;2;1;2;3m\x1b[1mA heading")
}

func TestBrokenThemeIsNamedAndHxGoesOn(t *testing.T) {
	w := newChat(t)
	w.env = append(w.env, "HX_THEME=sea")
	w.writeHome(map[string]string{".hx/themes/sea.json": `{"colors": {"acent": "#010203"}}`})
	w.interact().see(`"acent"`, idle)
}

func TestWithoutColourALongLineOfCodeIsWrittenAsItIs(t *testing.T) {
	line := "  " + strings.Repeat("call(an_argument); ", 20) + "end"
	w := newChat(t, say("1. Run:\n   ```js\n   "+line+"\n   ```\nThat is all."))
	w.env = append(w.env, "COLORTERM=truecolor", "NO_COLOR=1")
	tm := w.interact("hello").see("That is all.", idle)
	// It goes to the scrollback only once the terminal has told its background.
	raw := tm.until("the line in one piece", func() bool { return strings.Contains(tm.raw(), line+"\r\n") }).raw()
	wantEqual(t, regexp.MustCompile(`\x1b\[(3\d|4\d|9\d|10\d)[;m]`).FindString(raw), "")
}
