package tui

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"hx/internal/config"
	"hx/internal/frontend/tui/dialog"
)

// configure lists the settings in force; picking one changes it.
func (u *ui) configure(string) {
	cfg := u.chat.Config
	var items []dialog.Item
	add := func(label, key, value string, change func()) {
		if origin := cfg.Origin(key, ""); os.Getenv(origin) != "" {
			value += " · $" + origin + " wins at start-up"
		}
		items = append(items, dialog.Item{Label: label, Detail: value, Pick: change})
	}
	flip := func(label, key string, now, next any, change func()) {
		add(label, key, fmt.Sprint(now), func() {
			change()
			u.save(next, key)
			u.say("%s is %v.", key, next)
		})
	}
	add("Model", "models.model", u.bar.Model.ID, func() { u.pickModel("") })
	add("Reasoning effort", "models.reasoning_effort", cmp.Or(u.bar.Effort, "the model's own"), func() { u.pickEffort("") })
	add("Mode", "permissions.mode", string(u.bar.Mode), func() { u.pickMode("") })
	add("Theme", "theme", u.theme.Name, func() { u.pickTheme("") })

	busy := "steer"
	if cfg.TUI.EnterWhileBusy == busy {
		busy = "queue"
	}
	flip("Enter while busy", "tui.enterWhileBusy", cfg.TUI.EnterWhileBusy, busy, func() { cfg.TUI.EnterWhileBusy = busy })
	flip("Full screen", "tui.fullscreen", u.screen.fullscreen, !u.screen.fullscreen, func() { u.toggleFullscreen("") })
	flip("Quiet start-up", "quiet_startup", cfg.QuietStartup, !cfg.QuietStartup, func() { cfg.QuietStartup = !cfg.QuietStartup })

	credentials, err := u.chat.Keys.Status()
	u.fail(err)
	for _, c := range credentials {
		state := "not set"
		if len(c.Keys) > 0 {
			state = c.Keys[0].Masked() + " from " + c.Keys[0].Source
			if !c.Keys[0].Saved() && c.TakesKey {
				state += ", which wins over a saved key"
			}
		}
		add(c.Title, "", state, func() { u.login(c.Name) })
	}
	u.open(dialog.NewPicker("Settings", "", items))
}

func (u *ui) toggleFullscreen(string) {
	u.screen.fullscreen = !u.screen.fullscreen
	u.screen.follow()
}

func (u *ui) toggleMouse(string) {
	if u.screen.mouse = !u.screen.mouse; u.screen.mouse {
		u.say("On the full screen the wheel scrolls. Most terminals select text while shift or option is held.")
	} else {
		u.say("The mouse is the terminal's, on the full screen too.")
	}
}

// save writes a setting to the user's file, and says if something overrides that.
func (u *ui) save(value any, key string) {
	cfg := u.chat.Config
	path := cfg.Paths.UserSettings()
	if u.fail(config.Set(path, value, strings.Split(key, ".")...)) {
		return
	}
	if origin := cfg.Origin(key, ""); origin != "" && !strings.HasPrefix(origin, path) && !strings.HasPrefix(origin, "--") {
		u.warn(fmt.Sprintf("%s sets %s too, and wins when hx starts.", u.short(origin), key))
	}
}
