package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"hx/internal/auth"
	"hx/internal/llm"
	"hx/internal/provider/chat"
	"hx/internal/provider/wire"
)

func (r *Router) openRouterEndpoint() (*wire.Endpoint, *route) {
	return r.keyed(auth.OpenRouter, "HX_OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1", func(key string) http.Header {
		return http.Header{"Authorization": {"Bearer " + key}, "X-Openrouter-Title": {"hx"}, "X-Openrouter-Categories": {"cli-agent"}}
	})
}

func (r *Router) openRouter() *route {
	endpoint, route := r.openRouterEndpoint()
	route.prefix, route.idle, route.complete = "", idleChatty, true
	route.open = func(e entry) llm.Provider {
		// Other vendors cache by themselves, and a marker may only add a fee.
		vendor, _, _ := strings.Cut(strings.TrimPrefix(e.ID, "~"), "/")
		markers := vendor == "anthropic" || vendor == "qwen" && e.Price != nil && e.Price.CacheWrite > 0
		return chat.New(chat.Options{Endpoint: endpoint, Model: e.ID, OpenRouter: true, Markers: markers})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		var list struct{ Data []openRouterModel }
		err := endpoint.Call(ctx, "models", nil, &list)
		var entries []entry
		for _, m := range list.Data {
			entries = append(entries, m.entry())
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.ID, b.ID) })
		return entries, err
	}
	return route
}

// Settle returns what OpenRouter charged for the request that has this estimate.
// It fails until the service has worked that out.
func (r *Router) Settle(ctx context.Context, estimate llm.Usage) (llm.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var answer struct {
		Data struct {
			Cost       *float64 `json:"total_cost"`
			Upstream   float64  `json:"upstream_inference_cost"`
			BYOK       bool     `json:"is_byok"`
			Prompt     *int     `json:"native_tokens_prompt"`
			Cached     int      `json:"native_tokens_cached"`
			Completion int      `json:"native_tokens_completion"`
		}
	}
	endpoint, _ := r.openRouterEndpoint()
	if err := endpoint.Call(ctx, "generation?id="+url.QueryEscape(estimate.Receipt), nil, &answer); err != nil {
		return estimate, err
	}
	charged, u := answer.Data, estimate
	if charged.Cost == nil {
		return estimate, errors.New("OpenRouter has not priced the request yet")
	}
	if charged.Prompt != nil {
		u = llm.Usage{Input: max(*charged.Prompt-charged.Cached, 0), CacheRead: charged.Cached, Output: charged.Completion}
	}
	u.Cost, u.Unpriced, u.Receipt = *charged.Cost, false, ""
	if charged.BYOK { // the cost is then only OpenRouter's fee
		u.Cost += charged.Upstream
	}
	return u, nil
}

type openRouterModel struct {
	ID, Name string
	Window   int `json:"context_length"`
	Provider struct {
		Window    int `json:"context_length"`
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	}
	Parameters []string `json:"supported_parameters"`
	Pricing    struct {
		rates
		Overrides []struct {
			rates
			Above int  `json:"min_prompt_tokens"`
			From  *int `json:"utc_start"`
		}
	}
	Reasoning struct {
		// Efforts is null for any, and absent for no choice.
		Efforts   json.RawMessage `json:"supported_efforts"`
		Default   string          `json:"default_effort"`
		Mandatory bool
	}
}

// rates are in US dollars per token.
type rates struct {
	Prompt, Completion string
	CacheRead          string `json:"input_cache_read"`
	CacheWrite         string `json:"input_cache_write"`
}

func (m openRouterModel) entry() entry {
	e := entry{Model: llm.Model{
		ID: m.ID, Name: m.Name, Window: cmp.Or(m.Window, m.Provider.Window), MaxOutput: m.Provider.MaxOutput,
		Images: m.Architecture.Inputs == nil || slices.Contains(m.Architecture.Inputs, "image"),
		Price:  m.Pricing.over(rates{}), DefaultEffort: m.Reasoning.Default,
	}}
	e.Hidden = m.Parameters != nil && !slices.Contains(m.Parameters, "tools")
	for _, override := range m.Pricing.Overrides {
		if override.From == nil { // prices by the hour are left to the cost that comes with each reply
			e.Tiers = append(e.Tiers, tier{override.Above, override.over(m.Pricing.rates)})
		}
	}
	offered := string(m.Reasoning.Efforts)
	e.Efforts = effortsWhere(func(effort string) bool {
		return (offered == "null" || strings.Contains(offered, `"`+effort+`"`)) && (effort != "none" || !m.Reasoning.Mandatory)
	})
	return e
}

// over returns the price of r, with its gaps filled from base, or nil if that is unknown.
func (r rates) over(base rates) *llm.Price {
	known := true
	perMillion := func(rate string) float64 {
		n, err := strconv.ParseFloat(rate, 64)
		known = known && err == nil && n >= 0 && n < 1 // a router lists -1
		return math.Round(n*1e12) / 1e6
	}
	price := &llm.Price{
		Input:      perMillion(cmp.Or(r.Prompt, base.Prompt)),
		Output:     perMillion(cmp.Or(r.Completion, base.Completion)),
		CacheRead:  perMillion(cmp.Or(r.CacheRead, base.CacheRead, "0")),
		CacheWrite: perMillion(cmp.Or(r.CacheWrite, base.CacheWrite, "0")),
	}
	if !known {
		return nil
	}
	return price
}
