package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/frontend/tui/dialog"
	"hx/internal/llm"
)

// pickModel opens the picker at once, and fills it when the lists have loaded. A
// query that is a model's whole id needs no picker.
func (u *ui) pickModel(query string) {
	p := dialog.NewPicker("Model: window, and price in/out per million tokens", query, nil)
	p.Loading = true
	u.open(p)
	u.background(func(ctx context.Context, c *conversation) func() {
		if strings.HasPrefix(query, "ollama") {
			_, _ = c.Router.Model(ctx, "ollama/") // the router lists that server only once it has been named
		}
		models, err := c.Router.Models(ctx, false)
		return func() {
			u.fail(err)
			if slices.Contains(u.dialogs, dialog.Dialog(p)) && slices.ContainsFunc(models, func(m llm.Model) bool { return m.ID == query }) {
				u.close(p)
				u.setModel(query)
				return
			}
			p.Other = func(id string) dialog.Item {
				return dialog.Item{Label: id, Detail: "not listed: use this id as it is", Pick: func() { u.setModel(id) }}
			}
			p.SetItems(u.modelItems(models))
		}
	})
}

func (u *ui) modelItems(models []llm.Model) (items []dialog.Item) {
	for _, m := range models {
		items = append(items, dialog.Item{
			Label: m.ID, Detail: describeModel(m), Current: m.ID == u.bar.Model.ID, Pick: func() { u.setModel(m.ID) },
		})
	}
	return items
}

// describeModel gives the window and the prices per million tokens.
func describeModel(m llm.Model) string {
	price := "price unknown"
	switch p := m.Price; {
	case m.Subscription:
		price = "subscription"
	case p == nil:
	case p.Input == 0 && p.Output == 0:
		price = "free"
	case p.CacheRead > 0:
		price = fmt.Sprintf("$%.4g/$%.4g · cached $%.4g", p.Input, p.Output, p.CacheRead)
	default:
		price = fmt.Sprintf("$%.4g/$%.4g · no cache", p.Input, p.Output)
	}
	return fmt.Sprintf("%6s  %s", text.Tokens(m.Window), price)
}

// setModel switches at once, so that a prompt sent next goes to the new model.
func (u *ui) setModel(id string) {
	if u.fail(u.chat.SetModel(u.chat.ctx, id)) {
		return
	}
	u.bar.Status = u.chat.Status()
	u.say("The model is %s, here and in new sessions.", id)
	u.save(id, "models.model")
}

func (u *ui) refreshModels(args string) {
	if args != "" && args != "refresh" {
		u.pickModel(args)
		return
	}
	u.flash = "Fetching the model lists…"
	u.background(func(ctx context.Context, c *conversation) func() {
		models, err := c.Router.Models(ctx, true)
		c.DescribeModel(ctx)
		return func() {
			u.flash = ""
			if !u.fail(err) || len(models) > 0 {
				u.say("%s on offer: /model picks one.", text.Count(len(models), "model"))
			}
		}
	})
}

func (u *ui) pickEffort(level string) {
	model := u.bar.Model
	set := func(level string) {
		if !u.fail(u.chat.SetEffort(level)) {
			u.say("The reasoning effort is %s.", cmp.Or(level, "the model's own"))
		}
	}
	switch level = strings.ToLower(level); {
	case level == "default":
		set("")
	case len(model.Efforts) == 0:
		u.say("%s has no reasoning efforts to choose from.", model.ID)
	case slices.Contains(model.Efforts, level):
		set(level)
	case level != "":
		u.fail(fmt.Errorf("%s has no effort %q: use %s or default", model.ID, level, strings.Join(model.Efforts, ", ")))
	default:
		items := []dialog.Item{{Label: "default", Detail: model.DefaultEffort, Current: u.bar.Effort == "", Pick: func() { set("") }}}
		for _, level := range model.Efforts {
			items = append(items, dialog.Item{Label: level, Current: level == u.bar.Effort, Pick: func() { set(level) }})
		}
		u.open(dialog.NewPicker("Reasoning effort", "", items))
	}
}
