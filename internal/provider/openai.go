package provider

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"hx/internal/auth"
	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/provider/responses"
)

func (r *Router) openAI() *route {
	endpoint, route := r.keyed(auth.OpenAI, "HX_OPENAI_BASE_URL", "https://api.openai.com/v1", bearer)
	route.twin = func(name string) string { return "openai/" + name }
	route.assume = func(id string) entry { return gpt(assumed(id), strings.TrimPrefix(id, route.prefix)) }
	route.open = func(e entry) llm.Provider {
		return responses.New(responses.Options{Endpoint: endpoint, Model: route.name(e), Reasons: reasons(route.name(e))})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		var list struct{ Data []struct{ ID string } }
		err := endpoint.Call(ctx, "models", nil, &list)
		var entries []entry
		for _, m := range list.Data {
			e := route.assume(route.prefix + m.ID)
			e.Hidden = text.ContainsAny(m.ID, "embedding", "whisper", "tts", "dall-e", "image", "audio", "realtime", "transcribe",
				"moderation", "sora", "davinci", "babbage", "instruct", "search")
			entries = append(entries, e)
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.ID, b.ID) })
		return entries, err
	}
	return route
}

// gptName finds a model's name without its date, and its version if it has one.
var gptName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^((?:gpt-([\d.]+))?.*?)(?:-\d{4}-\d\d-\d\d)?$`)
})

// gpt adds what OpenAI has published about a model. Their list has only names.
func gpt(e entry, name string) entry {
	m := gptName().FindStringSubmatch(name)
	name, version := m[1], m[2]
	e.Efforts = effortsWhere(func(effort string) bool { return reasons(name) && gptOffers(name, version, effort) })

	const longPrompt = 272_000
	known, ok := gptPrices()[name]
	if !ok {
		return e
	}
	price := llm.Price{Input: known.input, Output: known.output, CacheRead: known.cached}
	if version >= "5.6" {
		price.CacheWrite = price.Input * 1.25
	}
	e.Price, e.Guessed = &price, false
	// The window is the limit on the prompt, which leaves out the longest reply.
	switch {
	case version >= "5.4":
		long := llm.Price{Input: price.Input * 2, Output: price.Output * 1.5, CacheRead: price.CacheRead * 2, CacheWrite: price.CacheWrite * 2}
		e.Window, e.MaxOutput, e.Tiers = 922_000, 128_000, []tier{{longPrompt, &long}}
	case version >= "5":
		e.Window, e.MaxOutput = longPrompt, 128_000
	case version == "4.1":
		e.Window = 1_000_000
	case version == "4":
		e.Window = 128_000
	}
	return e
}

// gptOffers reports whether a reasoning model takes an effort. It refuses any other.
func gptOffers(name, version, effort string) bool {
	switch effort {
	case "none":
		return version >= "5.1" && version < "6" && !text.ContainsAny(name, "codex", "-pro")
	case "minimal":
		return version == "5" && !text.ContainsAny(name, "codex", "-pro")
	case "xhigh":
		return version >= "5.2"
	case "max":
		return version >= "5.6"
	}
	return true
}

type gptPrice struct{ input, output, cached float64 }

// gptPrices are as of December 2026.
func gptPrices() map[string]gptPrice {
	return map[string]gptPrice{
		"gpt-6.3-astra": {8, 40, 0.4},
		"gpt-6.2-astra": {8, 40, 0.4},
		"gpt-6.2-sol":   {2, 10, 0.1},
		"gpt-6.1-sol":   {2, 10, 0.1},
		"gpt-6.1-terra": {1, 5, 0.05},
		"gpt-6-astra":   {10, 50, 1},
		"gpt-6-sol":     {2, 10, 0.2},
		"gpt-6-luna":    {0.1, 0.5, 0.01},
		"gpt-5.6-sol":   {4, 20, 0.4},
		"gpt-5.6-terra": {2, 12, 0.2},
		"gpt-5.6-luna":  {0.2, 1.2, 0.02},
		"gpt-5.5":       {5, 30, 0.5},
		"gpt-5.4":       {2.5, 15, 0.25},
		"gpt-5":         {1.25, 10, 0.125},
		"gpt-5-mini":    {0.25, 2, 0.025},
		"gpt-5-nano":    {0.05, 0.4, 0.005},
		"gpt-4.1":       {2, 8, 0.5},
		"gpt-4o-mini":   {0.15, 0.6, 0.075},
		"o3":            {2, 8, 0.5},
	}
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
