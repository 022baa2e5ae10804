package tui

import (
	"context"
	"strings"

	"hx/internal/frontend/tui/complete"
	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/keys"
)

const (
	menuRows    = 8
	menuMatches = 50
)

// A menu completes the word before the caret: a command after "/", or a path
// after "@".
type menu struct {
	dialog.List
	word string // that the items are for
	// dismissed is the word for which esc closed the menu.
	dismissed string

	paths    complete.Paths
	indexing bool
}

func (m *menu) open() bool { return len(m.Items) > 0 }

// completable returns the word that ends at the caret, if the menu can complete it.
func (u *ui) completable() string {
	before := u.editor.BeforeCaret()
	if strings.HasPrefix(before, "/") && !strings.Contains(before, " ") && u.editor.HasPrefix(before) {
		return before
	}
	at := strings.LastIndex(" "+before, " @")
	if at < 0 || u.editor.HasPrefix("!") {
		return ""
	}
	word := before[at:]
	if quotes := strings.Count(word, `"`); quotes == 1 && word[1] == '"' || quotes == 0 && !strings.Contains(word, " ") {
		return word
	}
	return ""
}

// complete brings the menu up to date with the editor. It opens only if mayOpen.
func (u *ui) complete(mayOpen bool) {
	m, word := &u.menu, u.completable()
	if word != m.dismissed {
		m.dismissed = ""
	}
	switch {
	case word == m.word:
	case word == "" || word == m.dismissed || !mayOpen:
		m.List, m.word = dialog.List{}, ""
	case word[0] == '/':
		m.List, m.word = dialog.List{Items: u.matchCommands(word)}, word
	default:
		if !strings.HasPrefix(m.word, "@") {
			u.indexPaths()
		}
		m.List, m.word = dialog.List{Items: u.matchPaths(word)}, word
	}
}

// indexPaths lists the files afresh for each "@". The last list serves meanwhile.
func (u *ui) indexPaths() {
	if u.menu.indexing {
		return
	}
	u.menu.indexing = true
	hidden := u.chat.Policy.Hidden(u.bar.Mode)
	u.background(func(ctx context.Context, c *conversation) func() {
		paths := complete.IndexPaths(ctx, c.Config.Paths.Dir, hidden)
		return func() {
			m := &u.menu
			// The rows must not move under a selection that the user has made.
			if m.paths, m.indexing = paths, false; strings.HasPrefix(m.word, "@") && m.Selected == 0 {
				m.Items = u.matchPaths(m.word)
			}
		}
	})
}

func (u *ui) matchPaths(word string) (items []dialog.Item) {
	for _, path := range u.menu.paths.Match(strings.TrimPrefix(word[1:], `"`), menuMatches) {
		// A directory stays open, so that its contents come next.
		start, end := "@", " "
		if strings.Contains(path, " ") {
			start, end = `@"`, `" `
		}
		if strings.HasSuffix(path, "/") {
			end = ""
		}
		items = append(items, dialog.Item{Label: path, Pick: func() { u.editor.Complete(len(word), start+path+end) }})
	}
	return items
}

func (u *ui) matchCommands(word string) (items []dialog.Item) {
	offers := u.offers()
	query := word[1:]
	if c, _ := findCommand(word); c != nil {
		query = c.name // so that an alias such as /q finds its command first
	}
	for _, i := range complete.NewSet(names(offers)).Rank(query, len(offers)) {
		o := offers[i]
		items = append(items, dialog.Item{Label: o.usage(), Detail: o.help, Pick: func() { u.editor.Complete(len(word), "/"+o.name+" ") }})
	}
	return items
}

func (u *ui) toMenu(in dialog.Input, action keys.Action) bool {
	m := &u.menu
	switch {
	case !m.open():
		return false
	case in.Key == "up" || in.Key == "ctrl+p":
		m.Move(-1)
	case in.Key == "down" || in.Key == "ctrl+n":
		m.Move(1)
	case action == keys.Interrupt:
		m.List, m.word, m.dismissed = dialog.List{}, "", m.word
	case action == keys.Complete:
		m.Items[m.Selected].Pick()
	case action == keys.Submit:
		// Enter also runs a command, and sends a message whose path was typed in full.
		item := m.Items[m.Selected]
		sends := m.word[0] == '/' || m.word[1:] == item.Label
		item.Pick()
		return !sends
	default:
		return false
	}
	return true
}
