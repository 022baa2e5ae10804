package provider

import (
	"slices"

	"hx/internal/llm"
)

// An entry is a model, together with what its route needs to know about it.
type entry struct {
	llm.Model
	Route string `json:"route,omitempty"`
	// Tiers replace the price for long prompts. The last that applies wins.
	Tiers []tier `json:"tiers,omitempty"`
	// Guessed means that no list gave the window.
	Guessed bool `json:"guessed,omitempty"`
	// Hidden models work by id, but are not offered.
	Hidden bool `json:"hidden,omitempty"`

	// Adaptive is for Anthropic, UIDs and Router for Devin.
	Adaptive bool              `json:"adaptive,omitempty"`
	UIDs     map[string]string `json:"uids,omitempty"`
	Router   bool              `json:"router,omitempty"`
	// Server is the program that serves a model of the user's own, if known.
	Server string `json:"server,omitempty"`

	unlisted bool // its route's list lacks it
	probed   bool // its local server has answered
	loaded   bool // Ollama has it in memory, so the window is the real one
}

// A tier is the price of a request with more than Above tokens in its prompt.
type tier struct {
	Above int        `json:"above"`
	Price *llm.Price `json:"price"`
}

func (e entry) sameID(other entry) bool { return e.ID == other.ID }

// assumed describes a model that nothing else does. It may be sent anything,
// since its server will say what it cannot take.
func assumed(id string) entry {
	return entry{Model: llm.Model{ID: id, Images: true, Efforts: llm.Efforts()}, Guessed: true}
}

// price sets the cost of u, unless the server has given it.
func (e entry) price(u llm.Usage) llm.Usage {
	price := e.Price
	for _, t := range e.Tiers {
		if u.Prompt() > t.Above {
			price = t.Price
		}
	}
	switch {
	case e.Subscription:
		u.Cost, u.Unpriced = 0, false
	case u.Unpriced && price != nil:
		u.Cost, u.Unpriced = Cost(*price, u), false
	}
	return u
}

// Cost returns what u costs at a price, in US dollars. Where the price has no
// rate for the cache, those tokens cost what any input does.
func Cost(price llm.Price, u llm.Usage) float64 {
	if price.CacheRead == 0 {
		price.CacheRead = price.Input
	}
	return (float64(u.Input)*price.Input + float64(u.Output)*price.Output +
		float64(u.CacheRead)*price.CacheRead + float64(u.CacheWrite)*max(price.CacheWrite, price.Input)) / 1e6
}

// effortsWhere returns the efforts that a model offers, or nil if there are none.
func effortsWhere(offered func(effort string) bool) []string {
	var list []string
	for _, effort := range llm.Efforts() {
		if offered(effort) {
			list = append(list, effort)
		}
	}
	return list
}

// ClampEffort returns the effort that is sent when one is asked of model: the
// highest on offer that is no higher, or else the lowest. A wish for some
// reasoning is never met with none. Empty leaves the choice to the model.
func ClampEffort(model llm.Model, effort string) string {
	ladder := llm.Efforts()
	wanted, chosen := slices.Index(ladder, effort), ""
	if wanted < 0 {
		return ""
	}
	for _, offer := range model.Efforts {
		if chosen == "" || slices.Index(ladder, offer) <= wanted || chosen == "none" && wanted > 0 {
			chosen = offer
		}
	}
	return chosen
}
