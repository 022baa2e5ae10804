package tui

import (
	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/theme"
)

// loadTheme applies a theme, or leaves the present one and says why.
func (u *ui) loadTheme(name string) bool {
	th, err := theme.Load(u.chat.Config.Paths.Home, name, u.colors)
	if u.fail(err) {
		return false
	}
	u.theme = th
	u.transcript.SetTheme(th)
	u.screen.forget()
	return true
}

// matchBackground follows the terminal's colour, unless the user has chosen a theme.
func (u *ui) matchBackground(light bool) {
	if light && !u.themeChosen && u.theme.Name != "light" {
		u.loadTheme("light")
	}
	u.screen.themed = true
	u.screen.forget()
}

func (u *ui) pickTheme(name string) {
	set := func(name string) {
		if u.loadTheme(name) {
			u.themeChosen = true
			u.save(u.theme.Name, "theme")
			u.say("The theme is %s.", u.theme.Name)
		}
	}
	if name != "" {
		set(name)
		return
	}
	var items []dialog.Item
	for _, name := range theme.Names(u.chat.Config.Paths.Home) {
		items = append(items, dialog.Item{Label: name, Current: name == u.theme.Name, Pick: func() { set(name) }})
	}
	u.open(dialog.NewPicker("Theme", "", items))
}
