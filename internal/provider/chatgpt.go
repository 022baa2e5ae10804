package provider

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"hx/internal/auth"
	"hx/internal/llm"
	"hx/internal/provider/responses"
	"hx/internal/provider/wire"
)

func (r *Router) codex() *route {
	endpoint, route := r.keyed(auth.Codex, "HX_CODEX_BASE_URL", "https://chatgpt.com/backend-api/codex", bearer)
	endpoint.Credential = r.codexCredential
	route.complete = true
	account := route.source
	route.source = func() string { return digest(account() + r.cfg.Models.CodexClientVersion) }
	route.assume = func(id string) entry {
		e := assumed(id)
		e.Subscription, e.Efforts = true, []string{"low", "medium", "high", "xhigh"}
		return e
	}
	for _, name := range r.cfg.Models.CodexModels {
		route.extra = append(route.extra, route.assume(route.prefix+strings.TrimPrefix(name, route.prefix)))
	}
	route.open = func(e entry) llm.Provider {
		return responses.New(responses.Options{Endpoint: endpoint, Model: route.name(e), Reasons: true, ChatGPT: true})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		var list struct{ Models []codexModel }
		err := endpoint.Call(ctx, "models?client_version="+url.QueryEscape(r.cfg.Models.CodexClientVersion), nil, &list)
		if err == nil && len(list.Models) == 0 {
			err = fmt.Errorf("%s lists no models; try a higher models.codex_client_version", route.title)
		}
		slices.SortStableFunc(list.Models, func(a, b codexModel) int { return a.Priority - b.Priority })
		var entries []entry
		for _, m := range list.Models {
			entries = append(entries, m.entry(route.prefix))
		}
		return entries, err
	}
	return route
}

func (r *Router) codexCredential(ctx context.Context, rejected string) (wire.Credential, error) {
	token, err := r.keys.Codex(ctx, rejected)
	if err != nil {
		return wire.Credential{}, err
	}
	header := http.Header{"Authorization": {"Bearer " + token.Access}}
	header.Set("Chatgpt-Account-Id", token.AccountID)
	header.Set("Originator", r.cfg.Models.ClientName)
	return wire.Credential{Header: header, Secret: token.Access, Fix: "run `hx auth login " + auth.Codex + "`"}, nil
}

type codexModel struct {
	Slug, Visibility string
	Name             string `json:"display_name"`
	Priority         int
	Window           int          `json:"context_window"`
	Inputs           []string     `json:"input_modalities"`
	DefaultEffort    string       `json:"default_reasoning_level"`
	Levels           []codexLevel `json:"supported_reasoning_levels"`
}

type codexLevel struct{ Effort string }

func (m codexModel) entry(prefix string) entry {
	return entry{Hidden: m.Visibility != "list" && m.Visibility != "", Model: llm.Model{
		ID: prefix + m.Slug, Name: m.Name, Window: m.Window, Subscription: true,
		Images:        m.Inputs == nil || slices.Contains(m.Inputs, "image"),
		Efforts:       effortsWhere(func(effort string) bool { return slices.Contains(m.Levels, codexLevel{effort}) }),
		DefaultEffort: m.DefaultEffort,
	}}
}
