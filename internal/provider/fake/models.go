package fake

import (
	"slices"
	"strconv"

	"hx/internal/llm"
)

func defaultModels() []llm.Model {
	return []llm.Model{
		{
			ID: "anthropic/claude-sonnet-4.5", Name: "Claude Sonnet 4.5", Window: 200_000, MaxOutput: 64_000, Images: true,
			Price: &llm.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75}, Efforts: []string{"low", "medium", "high"},
		},
		{
			ID: "openai/gpt-5.5", Name: "GPT-5.5", Window: 272_000, MaxOutput: 128_000, Images: true,
			Price:   &llm.Price{Input: 5, Output: 30, CacheRead: 0.5},
			Efforts: []string{"low", "medium", "high", "xhigh"}, DefaultEffort: "medium",
		},
		{ID: "example/text-only", Name: "Text Only", Window: 32_000, Price: &llm.Price{Input: 0.1, Output: 0.4}},
	}
}

// SetModels replaces the models that the server lists. An id is the service's
// own, without hx's route.
func (s *Server) SetModels(models ...llm.Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models = models
}

// listing answers GET /models as the service that r is meant for would.
func (s *Server) listing(r *Request) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, describe := "data", openRouterModel
	switch {
	case r.under(Codex):
		key, describe = "models", codexModel
	case r.under(Compatible):
		describe = func(m llm.Model) object { return object{"id": m.ID, "max_model_len": m.Window} }
	case r.Header.Get("Anthropic-Version") != "":
		describe = anthropicModel
	}
	list := []object{}
	for _, m := range s.models {
		list = append(list, describe(m))
	}
	return object{key: list}
}

func modalities(m llm.Model) []string {
	if m.Images {
		return []string{"text", "image"}
	}
	return []string{"text"}
}

func openRouterModel(m llm.Model) object {
	pricing := object{"prompt": "-1", "completion": "-1", "discount": 0}
	if p := m.Price; p != nil {
		for key, price := range map[string]float64{
			"prompt": p.Input, "completion": p.Output, "input_cache_read": p.CacheRead, "input_cache_write": p.CacheWrite,
		} {
			pricing[key] = strconv.FormatFloat(price/1e6, 'f', 12, 64)
		}
	}
	entry := object{
		"id": m.ID, "name": m.Name, "context_length": m.Window, "pricing": pricing,
		"top_provider":         object{"max_completion_tokens": m.MaxOutput},
		"architecture":         object{"input_modalities": modalities(m)},
		"supported_parameters": []string{"tools"},
	}
	if m.Efforts != nil {
		highestFirst := slices.Clone(m.Efforts)
		slices.Reverse(highestFirst)
		entry["reasoning"] = object{"supported_efforts": highestFirst, "default_effort": m.DefaultEffort}
	}
	return entry
}

func codexModel(m llm.Model) object {
	levels := []object{}
	for _, effort := range m.Efforts {
		levels = append(levels, object{"effort": effort})
	}
	return object{
		"slug": m.ID, "display_name": m.Name, "visibility": "list", "context_window": m.Window,
		"input_modalities": modalities(m), "supported_reasoning_levels": levels, "default_reasoning_level": m.DefaultEffort,
	}
}

func anthropicModel(m llm.Model) object {
	supported := func(yes bool) object { return object{"supported": yes} }
	efforts := supported(m.Efforts != nil)
	for _, effort := range m.Efforts {
		efforts[effort] = supported(true)
	}
	return object{
		"id": m.ID, "display_name": m.Name, "max_input_tokens": m.Window, "max_tokens": m.MaxOutput,
		"capabilities": object{
			"image_input": supported(m.Images), "effort": efforts,
			"thinking": object{"types": object{"adaptive": supported(m.Efforts != nil), "enabled": supported(m.Efforts == nil)}},
		},
	}
}
