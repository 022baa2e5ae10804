package theme

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"

	"hx/internal/base/testenv"
)

func TestProfilesUseOnlyTheirColours(t *testing.T) {
	for profile, forbidden := range map[colorprofile.Profile]string{
		colorprofile.NoTTY:   `\x1b`,
		colorprofile.ASCII:   `\x1b\[\d\d`,
		colorprofile.ANSI:    `[34]8;`,
		colorprofile.ANSI256: `[34]8;2;`,
	} {
		for _, name := range Names(t.TempDir()) {
			if all := fmt.Sprint(*Builtin(name, profile)); regexp.MustCompile(forbidden).MatchString(all) {
				t.Errorf("%s under %v: %q", name, profile, all)
			}
		}
	}
}

func TestMeaningSurvivesWithoutColour(t *testing.T) {
	th := Builtin("dark", colorprofile.ASCII)
	if slices.Contains([]Style{th.Selected, th.Error, th.Prompt, th.Diff.AddedWord}, "") {
		t.Errorf("%+v", th)
	}
}

func TestUsersFiles(t *testing.T) {
	home := t.TempDir()
	testenv.WriteFiles(t, home, map[string]string{
		"themes/Paper.JSON": "\ufeff// mine\r\n" + `{"vars": {"ink": "#102030"}, "export": {"pageBg": "#FFFFFF"},
			"colors": {"Accent": " INK", "success": null, "error": "ansi_bright_red", "scrollbarThumb": "ink",}}`,
		"themes/dark.json":   `{"colors": {"success": "ansi_default"}}`,
		"themes/role.json":   `{"colors": {"acent": "#000000"}}`,
		"themes/colour.json": `{"colors": {"accent": "#12345g"}}`,
		"themes/broken.json": `{"colors": `,
	})
	paper, err := Load(home, "paper", colorprofile.TrueColor)
	if err != nil {
		t.Fatal(err)
	}
	if paper.Accent != "\x1b[38;2;16;32;48m" || paper.ToolArgs != paper.Accent || paper.Error != "\x1b[91m" {
		t.Errorf("paper: %+v", paper)
	}
	if paper.Success != Builtin("light", colorprofile.TrueColor).Success {
		t.Error("a role that is left out does not come from the light theme")
	}
	if dark, err := Load(home, "dark", colorprofile.TrueColor); err != nil || dark.Success != "" {
		t.Errorf("the file does not shadow the built-in theme: %v", err)
	}
	for name, want := range map[string]string{
		"role": `no role "acent": did you mean accent?`, "colour": `accent: "#12345g" is not a colour`, "broken": "broken.json:",
		"../themes/dark": "use dark, light, ansi, broken, colour, paper, role",
	} {
		if _, err := Load(home, name, colorprofile.TrueColor); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestEveryRoleIsDocumented(t *testing.T) {
	page, err := os.ReadFile(testenv.RepositoryFile(t, "docs/themes.md"))
	if err != nil {
		t.Fatal(err)
	}
	for role := range builtinColors("dark", colorprofile.TrueColor) {
		if !strings.Contains(string(page), "`"+role+"`") {
			t.Errorf("docs/themes.md does not name %s", role)
		}
	}
}
