package theme

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"

	"hx/internal/base/text"
	"hx/internal/config"
)

// Names lists the built-in themes and the files in home's themes directory.
func Names(home string) []string {
	names := []string{"dark", "light", "ansi"}
	for _, name := range slices.Sorted(maps.Keys(files(home))) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// files maps the names of the user's themes, in lower case, to their paths.
func files(home string) map[string]string {
	dir := filepath.Join(home, "themes")
	entries, _ := os.ReadDir(dir) // most users have no such directory
	paths := map[string]string{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(strings.ToLower(entry.Name()), ".json"); ok && !strings.HasPrefix(name, ".") {
			paths[name] = filepath.Join(dir, entry.Name())
		}
	}
	return paths
}

// Load returns the named theme. A file in home's themes directory shadows a
// built-in theme.
func Load(home, name string, profile colorprofile.Profile) (*Theme, error) {
	name = strings.ToLower(name)
	path, ok := files(home)[name]
	if !ok {
		if names := Names(home); !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no theme %q: use %s", name, strings.Join(names, ", "))
		}
		return Builtin(name, profile), nil
	}
	var f file
	if err := config.ReadJSON(path, &f); err != nil {
		return nil, err
	}
	colors, err := f.resolve(profile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return build(name, colors, profile), nil
}

// A file is a user's theme.
type file struct {
	Dark   *bool              `json:"dark"`
	Vars   map[string]string  `json:"vars"`
	Colors map[string]*string `json:"colors"`
	Export map[string]string  `json:"export"`
}

// resolve lays the file's colours over those of the built-in theme that suits
// its background.
func (f file) resolve(profile colorprofile.Profile) (map[string]string, error) {
	// The Python program's files name these too; it drew more of the screen.
	unused := strings.Fields(`background borderAccent borderMuted surface panel mdCodeBlockBg scrollbarTrack scrollbarThumb
		customMessageBg customMessageText customMessageLabel toolPendingBg toolSuccessBg toolErrorBg searchMatchText searchMatchBg`)
	colors := builtinColors(f.base(), profile)
	roles := append(slices.Sorted(maps.Keys(colors)), unused...)
	own := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(f.Colors)) {
		i := slices.IndexFunc(roles, func(role string) bool { return strings.EqualFold(role, written) })
		if i < 0 {
			return nil, fmt.Errorf("there is no role %q: did you mean %s? `hx docs themes` lists them", written, text.Nearest(written, roles))
		}
		role := roles[i]
		if f.Colors[written] == nil {
			continue
		}
		own[role] = f.lookup(*f.Colors[written])
		if _, ok := parseColor(own[role]); !ok {
			return nil, fmt.Errorf("%s: %q is not a colour: use #rrggbb, a name such as ansi_red, or a key of vars", role, own[role])
		}
	}
	for role, from := range map[string]string{"info": "mdLink", "toolDiffHunk": "mdLink", "userMessageText": "text", "toolArgs": "accent"} {
		if value, ok := own[from]; ok {
			colors[role] = value
		}
	}
	maps.Copy(colors, own)
	return colors, nil
}

func (f file) lookup(value string) string {
	for _, name := range append([]string{value}, slices.Sorted(maps.Keys(f.Vars))...) {
		if v, ok := f.Vars[name]; ok && strings.EqualFold(name, strings.TrimSpace(value)) {
			return v
		}
	}
	return value
}

func (f file) base() string {
	dark, background := true, f.Export["pageBg"]
	if c := f.Colors["background"]; c != nil {
		background = cmp.Or(*c, background)
	}
	if f.Dark != nil {
		dark = *f.Dark
	} else if c, ok := parseColor(f.lookup(background)); ok && c != nil {
		r, g, b, _ := c.RGBA()
		dark = 0.2126*float64(r)+0.7152*float64(g)+0.0722*float64(b) < 0xffff/2
	}
	if dark {
		return "dark"
	}
	return "light"
}
