package tui

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"hx/internal/event"
	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

func (u *ui) say(format string, args ...any) {
	u.transcript.Apply(event.Notice{Text: fmt.Sprintf(format, args...)})
}

func (u *ui) warn(message string) {
	u.transcript.Apply(event.Notice{Level: event.Warning, Text: message})
}

// fail shows an error, and reports whether there was one.
func (u *ui) fail(err error) bool {
	if err != nil {
		u.transcript.Apply(event.Notice{Level: event.Error, Text: sentence(err.Error())})
	}
	return err != nil
}

// sentence gives a phrase its capital, unless it starts with a name such as hx,
// a path or a setting.
func sentence(s string) string {
	word, _, _ := strings.Cut(s, " ")
	if word == "" || word == "hx" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return s
	}
	first, n := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[n:]
}

// print adds a block to the transcript.
func (u *ui) print(block dialog.Block) { u.transcript.Add(block) }

// printLink leaves a URL or a path for the terminal to wrap, so that it can be
// clicked or copied at any width.
func (u *ui) printLink(link string) {
	u.print(func(th *theme.Theme, _ int) []string {
		return styled.Break(math.MaxInt, styled.S(th.Markdown.Link, link))
	})
}

func (u *ui) show(l listing) { u.print(l.rows) }

// A listing is names with their descriptions, under a title.
type listing struct {
	title   string
	entries []entry
	// empty stands in when there are no entries.
	empty string
}

type entry struct{ name, about, problem string }

func (l *listing) add(name, about string) {
	l.entries = append(l.entries, entry{name: name, about: about})
}

// flag adds a warning to the last entry.
func (l *listing) flag(problem string) { l.entries[len(l.entries)-1].problem = problem }

// rows sets the descriptions in a column, or under a name that reaches into it.
func (l listing) rows(th *theme.Theme, width int) (rows []string) {
	if l.title != "" {
		rows = styled.Wrap(width, styled.S(th.Bold, l.title))
	}
	if len(l.entries) == 0 && l.empty != "" {
		return append(rows, styled.Indent(dialog.Text(l.empty)(th, width-2), "  ", "  ")...)
	}
	column := 4
	for _, e := range l.entries {
		if end := styled.Width(e.name) + 4; end <= width*2/5 {
			column = max(column, end)
		}
	}
	for _, e := range l.entries {
		rows = append(rows, styled.Indent(styled.Wrap(width-2, styled.S(th.Info, e.name)), "  ", "  ")...)
		var about []string
		for _, span := range []styled.Span{styled.S(th.Muted, e.about), styled.S(th.Warning, e.problem)} {
			if span.Text != "" {
				about = append(about, styled.Wrap(width-column, span)...)
			}
		}
		first := strings.Repeat(" ", column)
		rest := first
		if last := len(rows) - 1; len(about) > 0 && styled.Width(rows[last])+2 <= column {
			first, rows = styled.Pad(rows[last], column, ""), rows[:last]
		}
		rows = append(rows, styled.Indent(about, first, rest)...)
	}
	return rows
}

// short writes a path under the user's home directory with a tilde.
func (u *ui) short(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", u.chat.Config.Paths.User+"/"); ok {
		return strings.TrimSuffix("~/"+rest, "/")
	}
	return path
}
