// Package keys is the one list of what keys do. The bindings, /help, the hints
// and the manual all come from it, and keybindings.json overrides it.
package keys

import "hx/internal/frontend/tui/editor"

// An Action is a binding's name in keybindings.json.
type Action string

// The actions that the interface carries out or names in a hint.
const (
	Submit     Action = "tui.input.submit"
	Steer      Action = "tui.input.steer"
	NewLine    Action = "tui.input.newLine"
	Complete   Action = "tui.input.complete"
	PasteImage Action = "tui.input.pasteImage"
	External   Action = "tui.input.externalEditor"
	Up         Action = "tui.editor.cursorUp"
	Undo       Action = "tui.editor.undo"

	Interrupt Action = "app.interrupt"
	Clear     Action = "app.clear"
	Exit      Action = "app.exit"
	Suspend   Action = "app.suspend"
	CycleMode Action = "app.mode.cycle"
	Palette   Action = "app.commands"
	PickModel Action = "app.model.select"
	Todos     Action = "app.todos.toggle"
	Expand    Action = "app.tools.expand"
	CopyReply Action = "app.message.copy"

	PageUp         Action = "app.transcript.pageUp"
	PageDown       Action = "app.transcript.pageDown"
	Top            Action = "app.transcript.top"
	Bottom         Action = "app.transcript.bottom"
	PreviousPrompt Action = "app.transcript.previousPrompt"
	NextPrompt     Action = "app.transcript.nextPrompt"
)

// A Binding gives an action its keys.
type Binding struct {
	Action Action
	Keys   []string
	Help   string
	// Edit is what the editor does, for an action of its own.
	Edit editor.Action
}

// A Group is the bindings under one heading of the help.
type Group struct {
	Title    string
	Bindings []Binding
}

func defaults() []Group {
	bind := func(action Action, help string, keys ...string) Binding {
		return Binding{Action: action, Keys: keys, Help: help}
	}
	edit := func(name Action, edit editor.Action, help string, keys ...string) Binding {
		return Binding{Action: "tui.editor." + name, Keys: keys, Help: help, Edit: edit}
	}
	return []Group{
		{"Keys", []Binding{
			bind(Submit, "send; queue while busy", "enter"),
			bind(Steer, "steer the running turn", "alt+enter"),
			bind(NewLine, "new line", "ctrl+j", "shift+enter"),
			bind(Complete, "complete; open a folded paste", "tab"),
			bind(Interrupt, "interrupt; twice when idle rewinds", "esc"),
			bind(Clear, "interrupt, else clear; twice exits", "ctrl+c"),
			bind(Exit, "exit when empty, else delete", "ctrl+d"),
			bind(CycleMode, "next mode", "shift+tab"),
			bind(Palette, "command palette", "ctrl+p"),
			bind(PickModel, "model picker", "ctrl+l"),
			bind(Expand, "expand tool output", "ctrl+o", "ctrl+r"),
			bind(Todos, "show or hide the todo list", "ctrl+t"),
			bind(CopyReply, "copy the last reply", "ctrl+x"),
			bind(PasteImage, "attach the clipboard's image", "ctrl+v"),
			bind(External, "edit in $EDITOR", "ctrl+g"),
			bind(Suspend, "suspend", "ctrl+z"),
		}},
		{"Scrolling on the full screen", []Binding{
			bind(PageUp, "page up", "pgup"),
			bind(PageDown, "page down", "pgdown"),
			bind(Top, "top", "ctrl+home"),
			bind(Bottom, "bottom", "ctrl+end"),
			bind(PreviousPrompt, "previous prompt", "ctrl+up", "ctrl+shift+up"),
			bind(NextPrompt, "next prompt", "ctrl+down", "ctrl+shift+down"),
		}},
		{"Editing", []Binding{
			edit("cursorLeft", editor.Left, "left", "ctrl+b", "left"),
			edit("cursorRight", editor.Right, "right", "ctrl+f", "right"),
			edit("cursorUp", editor.Up, "up, then older prompts", "up"),
			edit("cursorDown", editor.Down, "down, then newer prompts", "down", "ctrl+n"),
			edit("cursorWordLeft", editor.WordLeft, "word left", "alt+b", "alt+left", "ctrl+left"),
			edit("cursorWordRight", editor.WordRight, "word right", "alt+f", "alt+right", "ctrl+right"),
			edit("cursorLineStart", editor.LineStart, "start of the line", "ctrl+a", "home"),
			edit("cursorLineEnd", editor.LineEnd, "end of the line", "ctrl+e", "end"),
			edit("cursorStart", editor.Start, "start of the text", "alt+<"),
			edit("cursorEnd", editor.End, "end of the text", "alt+>"),
			edit("deleteCharBackward", editor.Backspace, "delete backward", "backspace", "ctrl+h", "shift+backspace"),
			edit("deleteCharForward", editor.Delete, "delete forward", "delete"),
			edit("deleteWordBackward", editor.KillWordLeft, "cut the word before", "alt+backspace", "ctrl+backspace"),
			edit("deleteWordForward", editor.KillWordRight, "cut the word after", "alt+d"),
			edit("deleteFieldBackward", editor.KillFieldLeft, "cut back to a space", "ctrl+w"),
			edit("deleteToLineStart", editor.KillLineStart, "cut to the start of the line", "ctrl+u"),
			edit("deleteToLineEnd", editor.KillLineEnd, "cut to the end of the line", "ctrl+k"),
			edit("transpose", editor.Transpose, "swap two characters", "alt+t"),
			edit("yank", editor.Yank, "paste the last cut", "ctrl+y"),
			edit("yankPop", editor.YankPop, "then the cut before it", "alt+y"),
			edit("undo", editor.Undo, "undo", "ctrl+_", "ctrl+-"),
			edit("redo", editor.Redo, "redo", "alt+_", "ctrl+shift+z"),
		}},
	}
}
