package provider

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"hx/internal/auth"
	"hx/internal/llm"
	"hx/internal/provider/anthropic"
)

func (r *Router) anthropic() *route {
	endpoint, route := r.keyed(auth.Anthropic, "HX_ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1", anthropicHeader)
	route.idle, route.needsLimit = idleChatty, true
	route.assume = func(id string) entry { return claude(assumed(id)) }
	route.twin = func(name string) string { return "anthropic/" + claudeName(name) }
	route.open = func(e entry) llm.Provider {
		return anthropic.New(anthropic.Options{Endpoint: endpoint, Model: route.name(e), Adaptive: e.Adaptive, Eager: true})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		var list struct{ Data []anthropicModel }
		err := endpoint.Call(ctx, "models?limit=1000", nil, &list)
		var entries []entry
		for _, m := range list.Data {
			entries = append(entries, m.over(route.assume(route.prefix+m.ID)))
		}
		return entries, err
	}
	return route
}

func anthropicHeader(key string) http.Header {
	header := http.Header{"Anthropic-Version": {anthropic.Version}}
	if key != "" {
		header.Set("X-Api-Key", key)
	}
	return header
}

type capability struct{ Supported bool }

type anthropicModel struct {
	ID           string
	Name         string `json:"display_name"`
	Window       int    `json:"max_input_tokens"`
	MaxOutput    int    `json:"max_tokens"`
	Capabilities *struct {
		Images   capability `json:"image_input"`
		Thinking struct {
			Types struct{ Adaptive, Enabled capability }
		}
		Effort map[string]capability
	}
}

// over returns e with all that the list says of it.
func (m anthropicModel) over(e entry) entry {
	e.Name, e.Guessed = m.Name, m.Window == 0
	e.Window, e.MaxOutput = cmp.Or(m.Window, e.Window), cmp.Or(m.MaxOutput, e.MaxOutput)
	if can := m.Capabilities; can != nil {
		e.Images, e.Adaptive, e.Efforts = can.Images.Supported, can.Thinking.Types.Adaptive.Supported, nil
		if e.Adaptive {
			e.Efforts = effortsWhere(func(effort string) bool { return can.Effort[effort].Supported })
		} else if can.Thinking.Types.Enabled.Supported {
			e.Efforts = budgetEfforts()
		}
	}
	return e
}

// budgetEfforts are on offer for a model that thinks within a budget of tokens.
func budgetEfforts() []string { return []string{"none", "low", "medium", "high"} }

var claudeID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`claude-([a-z]+)-(\d)(?:[-.](\d))?\b`)
})

// claudeName returns a name such as claude-opus-5.5 for any id of that model, or "".
func claudeName(id string) string {
	m := claudeID().FindStringSubmatch(id)
	if m == nil {
		return ""
	}
	return strings.TrimSuffix("claude-"+m[1]+"-"+m[2]+"."+m[3], ".")
}

// claude adds what Anthropic has published about the model, if e is one of
// theirs. Their list has no prices, and the first request cannot wait for it.
func claude(e entry) entry {
	family, version, ok := strings.Cut(strings.TrimPrefix(claudeName(e.ID), "claude-"), "-")
	if !ok {
		return e
	}
	if e.Adaptive = version >= "4.6"; e.Adaptive {
		e.Window, e.MaxOutput = 1_000_000, 128_000
		e.Efforts = []string{"low", "medium", "high", "xhigh", "max"}
		if version == "4.6" {
			e.Efforts = []string{"low", "medium", "high", "max"}
		}
	} else if e.Efforts = budgetEfforts(); version == "4.5" {
		e.MaxOutput = 64_000
	}
	// The prices are as of December 2026.
	price := func(input, output, cached float64) *llm.Price {
		return &llm.Price{Input: input, Output: output, CacheRead: cached, CacheWrite: input * 1.25}
	}
	switch family + "-" + version {
	case "fable-5.2":
		e.Price = price(8, 40, 0.2)
	case "fable-5.1", "mythos-5.1":
		e.Price = price(10, 50, 0.25)
	case "fable-5", "mythos-5":
		e.Price = price(10, 50, 1)
	case "opus-5.5":
		e.Price = price(4, 20, 0.2)
	case "opus-4.5", "opus-4.6", "opus-4.7", "opus-4.8", "opus-5":
		e.Price = price(5, 25, 0.5)
	case "sonnet-5.5":
		e.Price = price(2, 10, 0.1)
	case "sonnet-5":
		e.Price = price(2, 10, 0.2)
	case "sonnet-4", "sonnet-4.5", "sonnet-4.6":
		e.Price = price(3, 15, 0.3)
	case "haiku-5.5":
		e.Price, e.Tiers = price(0.1, 0.5, 0.01), []tier{{100_000, price(0.5, 2.5, 0.05)}}
	case "haiku-4.5":
		e.Price = price(1, 5, 0.1)
	}
	return e
}
