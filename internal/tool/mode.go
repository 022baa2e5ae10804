package tool

import (
	"fmt"
	"strings"
)

// Mode is how much tools may do without asking.
type Mode string

// The permission modes.
const (
	ModePlan        Mode = "plan"
	ModeDefault     Mode = "default"
	ModeAcceptEdits Mode = "acceptEdits"
	ModeBypass      Mode = "bypass"
)

// Modes lists the modes from strictest to loosest.
var Modes = []Mode{ModePlan, ModeDefault, ModeAcceptEdits, ModeBypass}

// ParseMode reads a mode's name in any letter case. It also takes Claude
// Code's name for bypass.
func ParseMode(name string) (Mode, error) {
	for _, mode := range Modes {
		if strings.EqualFold(name, string(mode)) {
			return mode, nil
		}
	}
	if strings.EqualFold(name, "bypassPermissions") {
		return ModeBypass, nil
	}
	return "", fmt.Errorf("unknown mode %q: use plan, default, acceptEdits or bypass", name)
}
