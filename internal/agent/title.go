package agent

import (
	"cmp"
	"context"
	"strings"

	"hx/internal/base/text"
	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
)

const (
	titlePrompt = "Give this coding session a title of at most six words. Answer with the title alone."
	titleInput  = 2000 // bytes of the first prompt
	titleOutput = 500  // tokens, since some models cannot answer without reasoning
	titleLength = 60
)

// Entitle names the session with one small request, unless it has a name. It
// may run beside a turn. On failure the first prompt stays as the title.
func (a *Agent) Entitle(ctx context.Context) {
	meta, prompts := a.session.Meta(), a.session.Prompts()
	if meta.TitlePinned || meta.TitledAt > 0 || len(prompts) == 0 {
		return
	}
	id := cmp.Or(a.opts.Config.Models.TitleModel, a.Status().Model.ID)
	model := a.describe(ctx, id)
	provider, err := a.opts.Models.Open(ctx, id)
	if err != nil {
		return
	}
	request := &llm.Request{
		Session: meta.ID + "-title", System: titlePrompt, MaxTokens: titleOutput,
		Messages: []*llm.Message{llm.UserText("<session>\n" + text.Head(prompts[0].Text, titleInput) + "\n</session>")},
	}
	if len(model.Efforts) > 0 {
		request.Effort = model.Efforts[0]
	}
	reply, err := a.send(ctx, exchange{purpose: session.ForTitle, provider: provider, model: model, request: request})
	if err != nil {
		return
	}
	title := text.Brief(strings.Trim(text.HeadLines(strings.TrimSpace(reply.Message.Text()), 1), "\"'`*#. \n"), titleLength)
	err = a.session.Describe(func(m *session.Meta) {
		if !m.TitlePinned {
			m.Title, m.TitledAt = cmp.Or(title, m.Title), len(prompts)
		}
	})
	if err != nil {
		a.notify(event.Warning, err.Error())
	}
	a.announce()
}

// SetTitle gives the session the user's own title.
func (a *Agent) SetTitle(title string) error {
	defer a.announce()
	return a.session.Describe(func(m *session.Meta) { m.Title, m.TitlePinned = text.Brief(title, 4*titleLength), true })
}
