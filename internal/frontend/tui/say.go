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

// short writes a path under the user's home directory with a tilde.
func (u *ui) short(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", u.chat.Config.Paths.User+"/"); ok {
		return strings.TrimSuffix("~/"+rest, "/")
	}
	return path
}
