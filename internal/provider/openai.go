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

func (r *Router) openAI() *route {
	endpoint, route := r.keyed(auth.OpenAI, "HX_OPENAI_BASE_URL", "https://api.openai.com/v1", bearer)
	route.twin = func(name string) string { return "openai/" + name }
	// OpenAI's list has only names, so they must tell.
	route.assume = func(id string) entry {
		e := assumed(id)
		if e.Efforts = []string{"none", "low", "medium", "high", "xhigh"}; !reasons(route.name(e)) {
			e.Efforts = nil
		}
		return e
	}
	route.open = func(e entry) llm.Provider {
		return responses.New(responses.Options{Endpoint: endpoint, Model: route.name(e), Reasons: reasons(route.name(e))})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		var list struct{ Data []struct{ ID string } }
		err := endpoint.Call(ctx, "models", nil, &list)
		var entries []entry
		for _, m := range list.Data {
			e := route.assume(route.prefix + m.ID)
			e.Hidden = containsAny(m.ID, "embedding", "whisper", "tts", "dall-e", "image", "audio", "realtime", "transcribe",
				"moderation", "sora", "davinci", "babbage", "instruct", "search")
			entries = append(entries, e)
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.ID, b.ID) })
		return entries, err
	}
	return route
}

// reasons reports whether name is that of one of OpenAI's reasoning models.
func reasons(name string) bool {
	name = name[strings.LastIndexByte(name, '/')+1:]
	from := func(prefix string, least byte) bool {
		rest, ok := strings.CutPrefix(name, prefix)
		return ok && rest != "" && least <= rest[0] && rest[0] <= '9'
	}
	return (from("gpt-", '5') || from("o", '1') || strings.Contains(name, "codex")) && !strings.Contains(name, "-chat")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func (r *Router) codex() *route {
	endpoint, route := r.keyed(auth.Codex, "HX_CODEX_BASE_URL", "https://chatgpt.com/backend-api/codex", bearer)
	endpoint.Credential = r.codexCredential
	route.complete = true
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
