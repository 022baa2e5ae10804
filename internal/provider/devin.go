package provider

import (
	"context"
	"slices"

	"hx/internal/auth"
	"hx/internal/llm"
	"hx/internal/provider/devin"
)

func (r *Router) devinRoute() *route {
	_, route := r.keyed(auth.Devin, "HX_DEVIN_BASE_URL", devin.BaseURL, bearer)
	entries := func(models []devin.Model) []entry {
		list := make([]entry, len(models))
		for i, m := range models {
			list[i] = entry{Model: m.Model, UIDs: m.UIDs, Router: m.Router}
		}
		return list
	}
	route.standIns = entries(devin.StandIns())
	route.assume = func(id string) entry {
		e := entry{Model: llm.Model{ID: id, Images: true, Subscription: true}, Guessed: true}
		if i := slices.IndexFunc(route.standIns, e.sameID); i >= 0 {
			return route.standIns[i]
		}
		return e
	}
	route.open = func(e entry) llm.Provider {
		return r.devin.Provider(devin.Model{Model: e.Model, UIDs: e.UIDs, Router: e.Router})
	}
	route.list = func(ctx context.Context, _ string) ([]entry, error) {
		models, err := r.devin.Models(ctx)
		return entries(models), err
	}
	// The id of a model with several depths means nothing to the service.
	route.needsList = true
	return route
}
