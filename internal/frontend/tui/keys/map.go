package keys

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"hx/internal/base/text"
	"hx/internal/config"
)

// A Map is the bindings in force.
type Map struct {
	Groups []Group

	byKey    map[string]*Binding
	byAction map[Action]*Binding
}

// Default returns the bindings that hx ships with.
func Default() *Map {
	m := &Map{Groups: defaults(), byKey: map[string]*Binding{}, byAction: map[Action]*Binding{}}
	for _, group := range m.Groups {
		for i := range group.Bindings {
			b := &group.Bindings[i]
			m.byAction[b.Action] = b
			for _, key := range b.Keys {
				m.byKey[key] = b
			}
		}
	}
	return m
}

// Load returns the defaults as a keybindings.json overrides them, and what is
// wrong with that file. A bad entry leaves its action's defaults in force.
func Load(path string) (m *Map, problems []string) {
	m = Default()
	var file map[Action]json.RawMessage
	if err := config.ReadJSON(path, &file); errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, []string{err.Error()}
	}
	// The Python program had a selection of its own; here it is the terminal's.
	delete(file, "app.selection.copy")
	// As in the settings, null leaves a thing as it was.
	maps.DeleteFunc(file, func(_ Action, value json.RawMessage) bool { return string(value) == "null" })

	// All old keys go before any new one comes, so that two actions can swap.
	overrides := map[Action][]string{}
	for _, action := range slices.Sorted(maps.Keys(file)) {
		keys, err := m.parse(action, file[action])
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", path, err))
			continue
		}
		overrides[action] = keys
		for _, key := range slices.Clone(m.byAction[action].Keys) {
			m.unbind(key)
		}
	}
	for _, action := range slices.Sorted(maps.Keys(overrides)) {
		b := m.byAction[action]
		for _, key := range overrides[action] {
			if loser := m.unbind(key); loser != nil && loser != b {
				problems = append(problems, fmt.Sprintf("%s: %s is bound to both %s and %s, which gets it", path, key, loser.Action, action))
			}
			b.Keys, m.byKey[key] = append(b.Keys, key), b
		}
	}
	return m, problems
}

func (m *Map) unbind(key string) *Binding {
	b := m.byKey[key]
	if b != nil {
		b.Keys = slices.DeleteFunc(b.Keys, func(k string) bool { return k == key })
		delete(m.byKey, key)
	}
	return b
}

func (m *Map) parse(action Action, value json.RawMessage) ([]string, error) {
	if m.byAction[action] == nil {
		var names []string
		for _, known := range slices.Sorted(maps.Keys(m.byAction)) {
			names = append(names, string(known))
		}
		return nil, fmt.Errorf("unknown action %q: did you mean %s? hx docs keys lists them", action, text.Nearest(string(action), names))
	}
	var keys []string
	if json.Unmarshal(value, &keys) != nil {
		if keys = make([]string, 1); json.Unmarshal(value, &keys[0]) != nil {
			return nil, fmt.Errorf("%s must be a key or a list of keys", action)
		}
	}
	for i, written := range keys {
		var ok bool
		if keys[i], ok = normalize(written); !ok {
			return nil, fmt.Errorf("%s: %q is not a key: write one like ctrl+x, alt+enter or f5", action, written)
		}
	}
	return keys, nil
}

// normalize spells a key as the terminal's events do.
func normalize(written string) (key string, ok bool) {
	written = strings.ToLower(strings.ReplaceAll(written, " ", ""))
	cut := strings.LastIndexByte(strings.TrimSuffix(written, "+"), '+') + 1
	name := written[cut:]
	if alias, ok := map[string]string{
		"escape": "esc", "return": "enter", "pageup": "pgup", "pagedown": "pgdown", "underscore": "_", "minus": "-",
		"backslash": `\`, "slash": "/", "circumflex_accent": "^", "right_square_bracket": "]", "left_square_bracket": "[",
	}[name]; ok {
		name = alias
	}
	modifiers := strings.FieldsFunc(strings.NewReplacer("control", "ctrl", "meta", "alt", "option", "alt", "cmd", "super").
		Replace(written[:cut]), func(r rune) bool { return r == '+' })
	for _, modifier := range []string{"ctrl", "alt", "shift", "super"} {
		if i := slices.Index(modifiers, modifier); i >= 0 {
			key, modifiers = key+modifier+"+", slices.Delete(modifiers, i, i+1)
		}
	}
	number, err := strconv.Atoi(strings.TrimPrefix(name, "f"))
	known := utf8.RuneCountInString(name) == 1 || err == nil && name[0] == 'f' && number >= 1 && number <= 24 ||
		slices.Contains(strings.Fields("enter tab backspace esc space up down left right insert delete pgup pgdown home end"), name)
	return key + name, known && len(modifiers) == 0
}

// Lookup returns what a key does: the zero Binding if nothing.
func (m *Map) Lookup(key string) Binding {
	// Terminals that report shift send it with the key's unshifted symbol.
	if shifted, ok := strings.CutSuffix(key, "shift+-"); ok {
		key = shifted + "_"
	} else if key == "alt+shift+," || key == "alt+shift+." {
		key = strings.NewReplacer("shift+,", "<", "shift+.", ">").Replace(key)
	}
	if b := m.byKey[key]; b != nil {
		return *b
	}
	return Binding{}
}

// Hint joins an action's first key to some words, for a line of hints. It is
// empty if the action has no key.
func (m *Map) Hint(action Action, words string) string {
	if keys := m.byAction[action].Keys; len(keys) > 0 {
		return strings.TrimSpace(keys[0] + " " + words)
	}
	return ""
}
