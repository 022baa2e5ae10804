package devin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hx/internal/provider/devin/devinpb"
)

// config builds a family's member from entries such as "Effort=High", where the
// value 1 turns a switch on.
func config(uid, family string, entries ...string) *devinpb.Config {
	c := &devinpb.Config{Uid: uid, Label: uid, Images: true, Family: &devinpb.Family{Label: family}}
	for _, entry := range entries {
		key, name, _ := strings.Cut(entry, "=")
		value := &devinpb.Family_Value{Name: name}
		if name == "1" {
			value.Order = 1
		}
		c.Family.Entries = append(c.Family.Entries, &devinpb.Family_Entry{Key: key, Value: value})
	}
	return c
}

func TestFold(t *testing.T) {
	with := func(c *devinpb.Config, change func(*devinpb.Config)) *devinpb.Config {
		change(c)
		return c
	}
	const sol = "GPT-5.6 Sol"
	var got []string
	for _, m := range fold([]*devinpb.Config{
		config("sol-x", sol, "Reasoning Effort=X-High", "Fast Mode="),
		with(config("sol-l", sol, "reasoning_effort=Low"), func(c *devinpb.Config) { c.Family.IsDefault, c.Window = true, 272_000 }),
		with(config("sol-n", sol, "Effort=No Thinking"), func(c *devinpb.Config) {
			c.Info = &devinpb.Config_Info{Features: &devinpb.Config_Features{}}
		}),
		config("sol-l2", sol, "Effort=Low"),
		config("sol-fh", sol, "Effort=High", "Fast Mode=1"),
		config("sol-mfh", sol, "Fast Mode=1", "1M Context=1", "Effort=High"),
		config("gpt-5-6-sol-fast", ""),
		config("opus-plain", "Opus", "Effort=High", "Thinking="),
		config("opus", "Opus", "Effort=High", "Thinking=1"),
		config("haiku-plain", "Haiku", "Effort=None"),
		with(config("adaptive", sol, "Effort=Max"), func(c *devinpb.Config) { c.Info = &devinpb.Config_Info{Display: devinpb.Display_DISPLAY_ROUTER} }),
		config("swe-1-6", ""),
		with(config("swe-1-6", ""), func(c *devinpb.Config) { c.Label = "repeated" }),
		with(config("off", ""), func(c *devinpb.Config) { c.Disabled = true }),
		with(config("internal", ""), func(c *devinpb.Config) { c.Info = &devinpb.Config_Info{Display: devinpb.Display_DISPLAY_INTERNAL} }),
		config("", ""),
	}) {
		got = append(got, fmt.Sprintf("%s %q %v default=%s high=%s %d images=%t router=%t", m.ID, m.Name, m.Efforts, m.uid(""), m.uid("high"), m.Window, m.Images, m.Router))
	}
	want := []string{
		`devin/adaptive "adaptive" [] default=adaptive high=adaptive 200000 images=true router=true`,
		`devin/gpt-5-6-sol "GPT-5.6 Sol" [none low xhigh] default=sol-l high=sol-l 272000 images=false router=false`,
		`devin/gpt-5-6-sol-1m-fast "GPT-5.6 Sol 1M Fast" [high] default=sol-mfh high=sol-mfh 200000 images=true router=false`,
		`devin/gpt-5-6-sol-fast "GPT-5.6 Sol Fast" [high] default=sol-fh high=sol-fh 200000 images=true router=false`,
		`devin/haiku-plain "haiku-plain" [] default=haiku-plain high=haiku-plain 200000 images=true router=false`,
		`devin/opus "Opus" [none high] default=opus-plain high=opus 200000 images=true router=false`,
		`devin/sol-l2 "sol-l2" [] default=sol-l2 high=sol-l2 200000 images=true router=false`,
		`devin/swe-1-6 "swe-1-6" [] default=swe-1-6 high=swe-1-6 200000 images=false router=false`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyCatalogueIsAFailure(t *testing.T) {
	c, server := start(t)
	server.Configs = nil
	if _, err := c.Models(t.Context()); err == nil || !strings.Contains(err.Error(), "no models") {
		t.Errorf("got %v", err)
	}
}
