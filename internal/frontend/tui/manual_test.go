package tui

import (
	"fmt"
	"strings"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/frontend/tui/keys"
)

func TestManualListsTheCommandsAndKeysAsTheyAre(t *testing.T) {
	table := "| Slash command | Does |\n|---|---|\n"
	for _, c := range commands() {
		usage := strings.Join(append([]string{strings.ReplaceAll(c.usage(), "|", `\|`)}, c.aliases...), "`, `/")
		table += fmt.Sprintf("| `%s` | %s |\n", usage, c.help)
	}
	testenv.TableInStep(t, "docs/interface.md", table)

	for _, group := range keys.Default().Groups {
		table = fmt.Sprintf("| %s | Does | Action |\n|---|---|---|\n", group.Title)
		for _, b := range group.Bindings {
			table += fmt.Sprintf("| `%s` | %s | `%s` |\n", strings.Join(b.Keys, "`, `"), b.Help, b.Action)
		}
		testenv.TableInStep(t, "docs/keys.md", table)
	}
}
