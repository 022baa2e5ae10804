package devin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"hx/internal/auth"
	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

const (
	prefix           = auth.Devin + "/"
	defaultMaxOutput = 64_000
	noEffort         = "none"
)

// A Model is a model together with what it takes to address it.
type Model struct {
	llm.Model
	// UIDs maps each effort to the service's id, as it lists every depth of
	// reasoning as a model of its own. Without any, the id goes as it is.
	UIDs map[string]string `json:"uids,omitempty"`
	// Router means that the service picks a model for each request.
	Router bool `json:"router,omitempty"`
}

func (m Model) uid(effort string) string {
	return cmp.Or(m.UIDs[effort], m.UIDs[m.DefaultEffort], strings.TrimPrefix(m.ID, prefix))
}

// StandIns returns the two models that every seat is known to have, for when
// the account's own list cannot be had.
func StandIns() []Model {
	return []Model{
		describe(&devinpb.Config{Uid: "swe-1-6", Label: "SWE-1.6"}),
		describe(&devinpb.Config{Uid: "swe-1-6-fast", Label: "SWE-1.6 Fast"}),
	}
}

// Models fetches the account's models, sorted by id. An empty list is an error.
func (c *Client) Models(ctx context.Context) (models []Model, err error) {
	err = c.authorized(ctx, func(a access) error {
		query := &devinpb.Query{Metadata: c.metadata(a)}
		query.Metadata.IdeType = ""
		query.Metadata.SupportedDisplays = []devinpb.Display{
			devinpb.Display_DISPLAY_ROUTER, devinpb.Display_DISPLAY_REVIEW, devinpb.Display_DISPLAY_INTERNAL,
			devinpb.Display_DISPLAY_UNCLASSIFIED, devinpb.Display_DISPLAY_NORMAL,
		}
		var catalogue devinpb.Catalogue
		if err := unary(ctx, a.server+devinpb.GetCatalogue, query, &catalogue); err != nil {
			return err
		}
		if models = fold(catalogue.Configs); len(models) == 0 {
			return &llm.Error{Message: "Devin listed no models, as it may for a client that it does not know"}
		}
		return nil
	})
	return models, err
}

// A lane is a family's members that differ only in their depth of reasoning.
type lane struct {
	id, name string
}

type member struct {
	*devinpb.Config
	effort string
}

// fold makes one model of each lane that offers a choice of reasoning, and one
// of each other usable config.
func fold(configs []*devinpb.Config) []Model {
	seen := map[string]bool{}
	lanes := map[string][]member{}
	var order []lane
	models := map[string]Model{}
	for _, config := range configs {
		display := config.GetInfo().GetDisplay()
		if config.Disabled || config.Uid == "" || seen[config.Uid] ||
			display == devinpb.Display_DISPLAY_REVIEW || display == devinpb.Display_DISPLAY_INTERNAL {
			continue
		}
		seen[config.Uid] = true
		model := describe(config)
		models[model.ID] = model
		l, effort := place(config.Family)
		taken := slices.ContainsFunc(lanes[l.id], func(m member) bool { return m.effort == effort })
		if model.Router || l.id == "" || effort == "" || taken {
			continue
		}
		if lanes[l.id] == nil {
			order = append(order, l)
		}
		lanes[l.id] = append(lanes[l.id], member{config, effort})
	}

	folded := map[string]Model{}
	for _, l := range order {
		if members := lanes[l.id]; len(members) > 1 || members[0].effort != noEffort {
			folded[prefix+l.id] = l.model(members)
			for _, m := range members {
				delete(models, prefix+m.Uid)
			}
		}
	}
	maps.Copy(models, folded)
	return slices.SortedFunc(maps.Values(models), func(a, b Model) int { return cmp.Compare(a.ID, b.ID) })
}

func describe(config *devinpb.Config) Model {
	info := config.GetInfo()
	images := config.Images
	if features := info.GetFeatures(); features != nil {
		images = features.Images
	}
	return Model{
		Model: llm.Model{
			ID:        prefix + config.Uid,
			Name:      config.Label,
			Window:    cmp.Or(int(config.Window), llm.DefaultWindow),
			MaxOutput: cmp.Or(int(info.GetMaxOutput()), defaultMaxOutput),
			// These two claim to take images, and ignore them.
			Images:       images && config.Uid != "swe-1-6" && config.Uid != "swe-1-6-fast",
			Subscription: true,
		},
		Router: info.GetIsRouter() || info.GetDisplay() == devinpb.Display_DISPLAY_ROUTER,
	}
}

// place returns a config's lane and its effort there; either may be empty.
func place(family *devinpb.Family) (l lane, effort string) {
	if l = (lane{words(family.GetLabel(), "-"), family.GetLabel()}); l.id == "" {
		return lane{}, ""
	}
	var fast, long, unthinking bool
	for _, entry := range family.Entries {
		on := entry.GetValue().GetOrder() == 1
		switch words(entry.Key, " ") {
		case "fast mode":
			fast = on
		case "1m context":
			long = on
		case "thinking":
			unthinking = !on
		case "effort", "reasoning effort":
			effort = words(entry.GetValue().GetName(), "")
		}
	}
	if long {
		l = lane{l.id + "-1m", l.name + " 1M"}
	}
	if fast {
		l = lane{l.id + "-fast", l.name + " Fast"}
	}
	switch {
	case unthinking || effort == "nothinking":
		return l, noEffort
	case slices.Contains(llm.Efforts(), effort):
		return l, effort
	}
	return l, ""
}

func (l lane) model(members []member) Model {
	chosen := members[max(slices.IndexFunc(members, func(m member) bool { return m.IsDefault || m.Family.IsDefault }), 0)]
	model := describe(chosen.Config)
	model.ID, model.Name, model.DefaultEffort, model.UIDs = prefix+l.id, l.name, chosen.effort, map[string]string{}
	for _, m := range members {
		model.UIDs[m.effort] = m.Uid
		model.Images = model.Images && describe(m.Config).Images
	}
	model.Efforts = slices.DeleteFunc(llm.Efforts(), func(effort string) bool { return model.UIDs[effort] == "" })
	return model
}

// words joins the runs of letters and digits in s, in lower case.
func words(s, separator string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), separator)
}
