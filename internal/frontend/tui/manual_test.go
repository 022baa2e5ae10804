package tui

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/frontend/tui/keys"
)

func commandTable() (table string) {
	for _, c := range commands() {
		usage := strings.Join(append([]string{strings.ReplaceAll(c.usage(), "|", `\|`)}, c.aliases...), "`, `/")
		table += fmt.Sprintf("| `%s` | %s |\n", usage, c.help)
	}
	return table
}

func keyTables() (tables string) {
	for i, group := range keys.Default().Groups {
		if i > 0 {
			tables += "\n### " + group.Title + "\n\n"
		}
		tables += "| Key | Does | Action |\n|---|---|---|\n"
		for _, b := range group.Bindings {
			tables += fmt.Sprintf("| `%s` | %s | `%s` |\n", strings.Join(b.Keys, "`, `"), b.Help, b.Action)
		}
	}
	return tables
}

func TestManualListsTheCommandsAndKeysAsTheyAre(t *testing.T) {
	page, err := os.ReadFile(testenv.RepositoryFile(t, "docs/interface.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"|---|---|\n" + commandTable() + "\n", keyTables() + "\n"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/interface.md should hold:\n%s", want)
		}
	}
}
