package tui

import (
	"slices"
	"time"

	"hx/internal/frontend/tui/dialog"
	"hx/internal/tool"
)

// cycleDelay is how long a mode must stay chosen to take effect.
const cycleDelay = 800 * time.Millisecond

// A cycle is a mode that is shown but not yet in force, so that passing through
// bypass grants nothing to a running turn.
type cycle struct {
	mode    tool.Mode
	settled alarm
}

func describeMode(mode tool.Mode) string {
	switch mode {
	case tool.ModePlan:
		return "reads only"
	case tool.ModeAcceptEdits:
		return "edits freely, asks before commands"
	case tool.ModeBypass:
		return "edits and runs commands without asking"
	}
	return "asks before edits and commands"
}

func (u *ui) cycleMode() {
	if !u.cycle.settled.on() {
		u.cycle.mode = u.bar.Mode
	}
	u.cycle.mode = tool.Modes[(slices.Index(tool.Modes, u.cycle.mode)+1)%len(tool.Modes)]
	u.cycle.settled.set(cycleDelay)
	u.flash = string(u.cycle.mode) + ": " + describeMode(u.cycle.mode)
}

func (u *ui) settleMode() {
	if u.cycle.settled.on() {
		u.cycle.settled.off()
		u.setMode(u.cycle.mode)
	}
}

func (u *ui) setMode(mode tool.Mode) {
	u.bar.Mode = mode
	u.fail(u.chat.SetMode(mode))
	if mode != tool.ModePlan {
		u.withdraw(u.planChoice)
	}
}

func (u *ui) pickMode(name string) {
	set := func(mode tool.Mode) {
		u.setMode(mode)
		u.say("The mode is %s: hx %s.", mode, describeMode(mode))
	}
	if name != "" {
		if mode, err := tool.ParseMode(name); !u.fail(err) {
			set(mode)
		}
		return
	}
	var items []dialog.Item
	for _, mode := range tool.Modes {
		items = append(items, dialog.Item{
			Label: string(mode), Detail: describeMode(mode), Current: mode == u.bar.Mode, Pick: func() { set(mode) },
		})
	}
	u.open(dialog.NewPicker("Mode", "", items))
}
