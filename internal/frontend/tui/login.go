package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hx/internal/auth"
	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

func (u *ui) login(name string) {
	services := auth.Services()
	if name != "" {
		service, err := auth.Lookup(name)
		if u.fail(err) {
			return
		}
		services = []auth.Service{service}
	}
	var options []dialog.Option
	for _, s := range services {
		if s.SignsIn {
			options = append(options, dialog.Option{Label: s.Title, Detail: "sign in with a browser", Pick: func() { u.signIn(s) }})
		}
		if s.TakesKey {
			options = append(options, dialog.Option{Label: s.Title, Detail: "paste a key", Pick: func() { u.askForKey(s) }})
		}
	}
	if len(options) == 1 {
		options[0].Pick()
		return
	}
	u.open(&dialog.Question{Title: "Sign in", Options: options})
}

func (u *ui) askForKey(s auth.Service) {
	u.open(&dialog.Field{
		Title: s.Title + " API key", Placeholder: "Paste the key", Secret: true,
		Body: dialog.Text("It is saved in " + u.short(u.chat.Config.Paths.Home) + "/auth.json, which only you can read."),
		Submit: func(key string) bool {
			if u.fail(u.chat.Keys.SetKey(s.Name, key)) {
				return false
			}
			u.signedIn(s)
			return true
		},
	})
}

// signIn follows a browser sign-in in a dialog, which closes when it ends.
func (u *ui) signIn(s auth.Service) {
	ctx, cancel := context.WithCancel(u.chat.ctx)
	pasted := make(chan string, 1)
	field := &dialog.Field{Title: "Sign in to " + s.Title, Body: dialog.Text("Starting…"), Cancel: cancel}
	field.Submit = func(line string) bool {
		select {
		case pasted <- line:
		default: // the one before is still being checked
		}
		return false
	}
	var link string
	show := func(in auth.Instructions) {
		if in.URL != link {
			link = in.URL
			u.printLink(link)
		}
		if field.Body, field.Placeholder = instructions(in), "Paste here"; in.Code != "" {
			field.Placeholder = ""
		}
	}
	u.open(field)
	u.background(func(_ context.Context, c *conversation) func() {
		defer cancel()
		err := c.Keys.Login(ctx, s.Name, auth.LoginUI{Pasted: pasted, Show: func(in auth.Instructions) { u.later(func() { show(in) }) }})
		return func() {
			if u.close(field); !errors.Is(err, context.Canceled) && !u.fail(err) {
				u.signedIn(s)
			}
		}
	})
}

func instructions(in auth.Instructions) dialog.Block {
	return func(th *theme.Theme, width int) []string {
		rows := styled.Wrap(width, styled.S(th.Text, in.Text))
		if in.Code != "" {
			rows = append(rows, "", styled.Line(width, styled.S(th.Muted, "Code: "), styled.S(th.Accent+th.Bold, in.Code)))
		}
		return append(rows, dialog.Text("The link is above. Waiting for the browser…")(th, width)...)
	}
}

func (u *ui) signedIn(s auth.Service) {
	u.chat.Reconnect()
	u.say("The credential for %s is saved.", s.Title)
	u.noteEnvironmentKey(s)
	switch {
	case s.Name == auth.Tavily:
		u.say("Web search starts with the next session: /clear begins one.")
	case u.chat.Router.Ready(u.bar.Model.ID):
		u.checkModel(func(ctx context.Context, c *conversation) { c.Router.RefreshIfStale(ctx) })
	case s.Name == auth.OpenRouter:
		u.pickModel("")
	default:
		u.pickModel(s.Name + "/")
	}
}

func (u *ui) noteEnvironmentKey(s auth.Service) {
	if key, _ := u.chat.Keys.Key(s.Name); key.Value != "" && !key.Saved() {
		u.warn(fmt.Sprintf("%s is set, and hx uses that for %s. Unset it to change this.", key.Source, s.Title))
	}
}

func (u *ui) logout(name string) {
	signOut := func(s auth.Service) {
		removed, err := u.chat.Keys.Clear(s.Name)
		if u.fail(err) {
			return
		}
		if u.chat.Reconnect(); removed {
			u.say("The credential for %s is removed.", s.Title)
		} else {
			u.say("No credential is saved for %s.", s.Title)
		}
		u.noteEnvironmentKey(s)
	}
	if name != "" {
		if s, err := auth.Lookup(name); !u.fail(err) {
			signOut(s)
		}
		return
	}
	credentials, err := u.chat.Keys.Status()
	u.fail(err)
	var options []dialog.Option
	for _, c := range credentials {
		if i := slices.IndexFunc(c.Keys, auth.Key.Saved); i >= 0 {
			options = append(options, dialog.Option{Label: c.Title, Detail: c.Keys[i].Masked(), Pick: func() { signOut(c.Service) }})
		}
	}
	if len(options) == 0 {
		u.say("No credential is saved.")
		return
	}
	u.open(&dialog.Question{Title: "Remove which credential?", Options: options})
}
