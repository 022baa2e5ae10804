package keys

import (
	"path/filepath"
	"strings"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/frontend/tui/editor"
)

func load(t *testing.T, content string) (*Map, string) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"keybindings.json": content})
	m, problems := Load(filepath.Join(dir, "keybindings.json"))
	return m, strings.Join(problems, "\n")
}

func TestEveryListedKeyIsBoundToItsAction(t *testing.T) {
	m := Default()
	for _, group := range m.Groups {
		for _, b := range group.Bindings {
			for _, key := range b.Keys {
				if normal, ok := normalize(key); !ok || normal != key || m.Lookup(key).Action != b.Action {
					t.Errorf("%s: %s reads as %s and does %s", b.Action, key, normal, m.Lookup(key).Action)
				}
			}
		}
	}
}

func TestFileReplacesDefaults(t *testing.T) {
	m, problems := load(t, "\ufeff{ // mine\r\n"+`
		"app.commands": "Ctrl+L", "app.model.select": ["ctrl+p", "shift+control+f5"],
		"tui.editor.undo": "alt+circumflex_accent", "app.suspend": [], "app.clear": null, "app.selection.copy": "ctrl+c",
	}`)
	if problems != "" {
		t.Error(problems)
	}
	for key, want := range map[string]Action{"ctrl+l": Palette, "ctrl+p": PickModel, "ctrl+shift+f5": PickModel, "ctrl+z": "", "ctrl+_": "", "ctrl+c": Clear} {
		if got := m.Lookup(key).Action; got != want {
			t.Errorf("%s does %q, want %q", key, got, want)
		}
	}
	if m.Lookup("alt+^").Edit != editor.Undo || m.Hint(Palette, "opens") != "ctrl+l opens" || m.Hint(Suspend, "stops") != "" {
		t.Error("the editor or the hints do not follow the file")
	}
}

func TestFaultsAreReportedAndNotFatal(t *testing.T) {
	for content, want := range map[string]string{
		`{"app.comands": "f2"}`:        "did you mean app.commands?",
		`{"app.commands": "ctl+k"}`:    `"ctl+k" is not a key`,
		`{"app.commands": 3}`:          "must be a key or a list",
		`{"app.todos.toggle": "home"}`: "home is bound to both tui.editor.cursorLineStart and app.todos.toggle",
		`{"app.commands" "f2"}`:        "keybindings.json:1:",
	} {
		m, problems := load(t, content)
		if !strings.Contains(problems, want) || m.Lookup("ctrl+p").Action != Palette {
			t.Errorf("%s: got %q, want %q and the defaults", content, problems, want)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{"", "+", "ctrl++", "Shift + Alt+PageUp", "f25"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		if key, ok := normalize(written); ok {
			if again, _ := normalize(key); again != key {
				t.Errorf("%q became %q and then %q", written, key, again)
			}
		}
	})
}
