package theme

import (
	"image/color"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A palette is the few colours from which a built-in theme makes its roles. An
// empty one is the terminal's own.
type palette struct {
	muted, dim, line, card, selected              string
	violet, blue, teal, green, amber, orange, red string
	added, addedWord, removed, removedWord        string
}

func builtinPalette(name string, profile colorprofile.Profile) palette {
	switch {
	// The nearest of sixteen colours is often a grey, so hues are picked by name.
	case name == "ansi" || profile == colorprofile.ANSI:
		return palette{
			violet: "ansi_magenta", blue: "ansi_blue", teal: "ansi_cyan", green: "ansi_green",
			amber: "ansi_yellow", orange: "ansi_yellow", red: "ansi_red",
		}
	case name == "light":
		p := palette{
			muted: "#575d6e", dim: "#747a8c", line: "#c9ccd6", card: "#efeef6", selected: "#e2dcf8",
			violet: "#6b3fd4", blue: "#1d62c9", teal: "#0b7a80", green: "#1f7a3d",
			amber: "#8f6400", orange: "#b3500e", red: "#c4283c",
			added: "#e3f6e7", addedWord: "#b2e6bf", removed: "#fdeaec", removedWord: "#f7bfc6",
		}
		if profile == colorprofile.ANSI256 {
			p.card, p.added, p.addedWord, p.removed, p.removedWord = "#eeeeee", "#d7ffd7", "#afffaf", "#ffd7d7", "#ffafaf"
		}
		return p
	}
	p := palette{
		muted: "#a3a8bb", dim: "#7b8196", line: "#434859", card: "#292a38", selected: "#3a3459",
		violet: "#b69cff", blue: "#7db4ff", teal: "#62d3d0", green: "#86d993",
		amber: "#eec776", orange: "#f7a878", red: "#ff8591",
		added: "#1a3326", addedWord: "#275c3a", removed: "#3d2028", removedWord: "#702c3a",
	}
	// Among 256 colours no green or red is dark enough to lie behind code.
	if profile == colorprofile.ANSI256 {
		p.card, p.selected, p.line = "#303030", "#444444", "#4e4e4e"
		p.added, p.addedWord, p.removed, p.removedWord = "", "#005f00", "", "#5f0000"
	}
	return p
}

// builtinColors returns a colour for every role that a theme can set.
func builtinColors(name string, profile colorprofile.Profile) map[string]string {
	p := builtinPalette(name, profile)
	return map[string]string{
		"text": "", "muted": p.muted, "dim": p.dim, "accent": p.violet, "info": p.blue,
		"success": p.green, "warning": p.amber, "error": p.red,
		"border":     p.line,
		"selectedBg": p.selected, "bashMode": p.orange,
		"userMessageText": "", "userMessageBg": p.card, "thinkingText": p.dim,
		"toolTitle": "", "toolArgs": p.blue, "toolOutput": p.muted,

		"toolDiffAdded": p.green, "toolDiffRemoved": p.red, "toolDiffContext": p.muted, "toolDiffHunk": p.dim,
		"toolDiffAddedBg": p.added, "toolDiffAddedWordBg": p.addedWord,
		"toolDiffRemovedBg": p.removed, "toolDiffRemovedWordBg": p.removedWord,

		"mdHeading": p.violet, "mdLink": p.blue, "mdLinkUrl": p.dim, "mdCode": p.teal,
		"mdCodeBlock": "", "mdCodeBlockBorder": p.line, "mdQuote": p.muted, "mdQuoteBorder": p.line,
		"mdHr": p.line, "mdListBullet": p.violet,

		"syntaxComment": p.dim, "syntaxKeyword": p.violet, "syntaxFunction": p.blue, "syntaxVariable": "",
		"syntaxString": p.green, "syntaxNumber": p.orange, "syntaxType": p.teal,
		"syntaxOperator": p.muted, "syntaxPunctuation": p.muted,
	}
}

// parseColor reads a colour's name. The terminal's default is a nil colour.
func parseColor(name string) (c color.Color, ok bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" || name == "ansi_default" {
		return nil, true
	}
	if hex, ok := strings.CutPrefix(name, "#"); ok && len(hex) == 6 {
		n, err := strconv.ParseUint(hex, 16, 24)
		return color.RGBA{R: uint8(n >> 16), G: uint8(n >> 8), B: uint8(n), A: 0xff}, err == nil
	}
	hue, named := strings.CutPrefix(name, "ansi_")
	hue, bright := strings.CutPrefix(hue, "bright_")
	n := slices.Index([]string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}, hue)
	if !named || n < 0 {
		return nil, false
	}
	if bright {
		n += 8
	}
	return ansi.BasicColor(n), true
}

func colorStyle(name string, background bool, profile colorprofile.Profile) Style {
	c, _ := parseColor(name)
	if c == nil || profile < colorprofile.ANSI {
		return ""
	}
	if background {
		return Style(ansi.Style{}.BackgroundColor(profile.Convert(c)).String())
	}
	return Style(ansi.Style{}.ForegroundColor(profile.Convert(c)).String())
}
