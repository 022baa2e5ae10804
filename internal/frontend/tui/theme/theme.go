// Package theme gives each role on the screen a style that the terminal can show.
package theme

import "github.com/charmbracelet/colorprofile"

// A Style is the escape sequences that turn a look on. The zero value is plain
// text, and adding two styles lays the second over the first.
type Style string

// Render returns s in the style. s must not hold styled text itself.
func (st Style) Render(s string) string {
	if st == "" || s == "" {
		return s
	}
	return string(st) + s + "\x1b[m"
}

// A Theme is a style for every role. Its zero value writes no escape sequences.
type Theme struct {
	Name string

	Bold, Italic, Underline, Strike Style

	// Text, Muted and Dim are three weights of ordinary text.
	Text, Muted, Dim Style
	Accent           Style
	// Info is the second accent, for what is neither good nor bad.
	Info                    Style
	Success, Warning, Error Style

	Border Style
	// Selected is the background of the chosen row of a list.
	Selected Style
	// Shell marks a command that the user types after "!".
	Shell Style

	// Prompt is the user's own message, background included.
	Prompt   Style
	Thinking Style

	ToolTitle, ToolArgs, ToolOutput Style

	Diff     Diff
	Markdown Markdown
	Syntax   Syntax
}

// Diff styles a change to a file.
type Diff struct {
	Added, Removed, Context, Hunk Style
	// The backgrounds of changed lines, which are empty without enough colours.
	AddedLine, RemovedLine Style
	// The marks on the words that changed.
	AddedWord, RemovedWord Style
}

// Markdown styles a reply.
type Markdown struct {
	Heading, Link, URL, Code, CodeBlock, Fence, Quote, QuoteBar, Rule, Bullet Style
}

// Syntax styles source code.
type Syntax struct {
	Comment, Keyword, Function, Variable, String, Number, Type, Operator, Punctuation Style
}

// Builtin returns the built-in theme "dark", "light" or "ansi"; any other name
// gives "dark".
func Builtin(name string, profile colorprofile.Profile) *Theme {
	return build(name, builtinColors(name, profile), profile)
}

// build turns a colour for each role, by the names that files use, into styles.
func build(name string, colors map[string]string, profile colorprofile.Profile) *Theme {
	if profile <= colorprofile.NoTTY {
		return &Theme{Name: name}
	}
	const bold, faint, italic, underline, reverse, strike Style = "\x1b[1m", "\x1b[2m", "\x1b[3m", "\x1b[4m", "\x1b[7m", "\x1b[9m"
	fg := func(role string) Style { return colorStyle(colors[role], false, profile) }
	bg := func(role string) Style { return colorStyle(colors[role], true, profile) }
	// Where a colour is missing, an attribute keeps the meaning.
	or := func(color, attribute Style) Style {
		if color == "" {
			return attribute
		}
		return color
	}
	return &Theme{
		Name: name,
		Bold: bold, Italic: italic, Underline: underline, Strike: strike,

		Text: fg("text"), Muted: fg("muted"), Dim: or(fg("dim"), faint),
		Accent: or(fg("accent"), bold), Info: fg("info"),
		Success: fg("success"), Warning: or(fg("warning"), bold), Error: or(fg("error"), bold),

		Border:   or(fg("border"), faint),
		Selected: or(bg("selectedBg"), reverse),
		Shell:    or(fg("bashMode"), bold),

		Prompt:   fg("userMessageText") + or(bg("userMessageBg"), bold),
		Thinking: or(fg("thinkingText"), faint) + italic,

		ToolTitle: fg("toolTitle") + bold, ToolArgs: fg("toolArgs"), ToolOutput: or(fg("toolOutput"), faint),

		Diff: Diff{
			Added: fg("toolDiffAdded"), Removed: fg("toolDiffRemoved"),
			Context: fg("toolDiffContext"), Hunk: or(fg("toolDiffHunk"), faint),
			AddedLine: bg("toolDiffAddedBg"), RemovedLine: bg("toolDiffRemovedBg"),
			AddedWord: or(bg("toolDiffAddedWordBg"), reverse), RemovedWord: or(bg("toolDiffRemovedWordBg"), reverse),
		},
		Markdown: Markdown{
			Heading: fg("mdHeading") + bold, Link: fg("mdLink") + underline, URL: or(fg("mdLinkUrl"), faint),
			Code: or(fg("mdCode"), bold), CodeBlock: fg("mdCodeBlock"), Fence: or(fg("mdCodeBlockBorder"), faint),
			Quote: fg("mdQuote") + italic, QuoteBar: fg("mdQuoteBorder"),
			Rule: or(fg("mdHr"), faint), Bullet: fg("mdListBullet"),
		},
		Syntax: Syntax{
			Comment: or(fg("syntaxComment"), faint), Keyword: or(fg("syntaxKeyword"), bold),
			Function: fg("syntaxFunction"), Variable: fg("syntaxVariable"), String: fg("syntaxString"),
			Number: fg("syntaxNumber"), Type: fg("syntaxType"),
			Operator: fg("syntaxOperator"), Punctuation: fg("syntaxPunctuation"),
		},
	}
}
