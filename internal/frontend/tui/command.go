package tui

import (
	"fmt"
	"slices"
	"strings"

	"hx/internal/agent"
	"hx/internal/base/text"
	"hx/internal/extension/skill"
	"hx/internal/frontend/tui/dialog"
)

// A command is a built-in slash command.
type command struct {
	name, args, help string
	run              func(u *ui, args string)
	aliases          []string
	// waits marks one that is queued while hx is busy. The others run at once.
	waits bool
}

// commands is the one list behind completion, the palette, /help and the manual.
func commands() []command {
	return []command{
		{name: "model", args: "[query]", help: "choose the model", run: (*ui).pickModel},
		{name: "models", args: "refresh", help: "fetch the model lists again", run: (*ui).refreshModels},
		{name: "effort", args: "[level]", help: "set how hard the model reasons", run: (*ui).pickEffort},
		{name: "mode", args: "[name]", help: "set what runs without asking", run: (*ui).pickMode},
		{name: "context", help: "show what fills the window", run: (*ui).showContext},
		{name: "cost", help: "show the bill, and each cache miss", run: (*ui).showCost, aliases: []string{"usage"}},
		{name: "compact", args: "[focus]", help: "replace older turns with a summary", run: (*ui).compact, waits: true},
		{name: "clear", help: "start a new session", run: (*ui).clear, waits: true, aliases: []string{"new"}},
		{name: "resume", args: "[id]", help: "reopen an earlier session", run: (*ui).resume, waits: true},
		{name: "rewind", help: "take back the conversation, the files or both", run: (*ui).rewind, waits: true, aliases: []string{"undo"}},
		{name: "fork", help: "go on in a copy of this session", run: (*ui).fork, waits: true},
		{name: "diff", help: "show what this session changed", run: (*ui).showDiff},
		{name: "title", args: "[text]", help: "name this session", run: (*ui).retitle},
		{name: "queue", args: "[steer N|clear]", help: "list, steer or drop queued messages", run: (*ui).manageQueue},
		{name: "todos", help: "show or hide the todo list", run: (*ui).toggleTodos},
		{name: "jobs", args: "[kill ID]", help: "list or end background commands", run: (*ui).manageJobs},
		{name: "copy", help: "copy the last reply", run: (*ui).copyReply},
		{name: "trace", args: "[path]", help: "write this session as an HTML page", run: (*ui).writeTrace},
		{name: "init", help: "draft or improve AGENTS.md", run: (*ui).draftInstructions, waits: true},
		{name: "prompt", help: "show the system prompt", run: (*ui).showPrompt},
		{name: "permissions", help: "show the rules and the sandbox", run: (*ui).showPermissions},
		{name: "trust", help: "review what this project's files ask for", run: (*ui).trust, waits: true},
		{name: "skills", help: "list the skills and custom commands", run: (*ui).showSkills},
		{name: "agents", help: "list the subagents", run: (*ui).showAgents},
		{name: "mcp", help: "list the MCP servers and their token cost", run: (*ui).showMCP},
		{name: "hooks", help: "list the hooks", run: (*ui).showHooks},
		{name: "configure", help: "change the settings and the API key", run: (*ui).configure},
		{name: "login", args: "[route]", help: "sign in, or save an API key", run: (*ui).login},
		{name: "logout", args: "[route]", help: "remove a saved credential", run: (*ui).logout},
		{name: "theme", args: "[name]", help: "choose the colours", run: (*ui).pickTheme},
		{name: "fullscreen", help: "switch between the scrollback and the full screen", run: (*ui).toggleFullscreen},
		{name: "mouse", help: "switch wheel scrolling on the full screen", run: (*ui).toggleMouse},
		{name: "help", help: "list the commands and keys", run: (*ui).showHelp},
		{name: "quit", help: "exit", run: func(u *ui, _ string) { u.done = true }, aliases: []string{"exit", "q"}},
	}
}

// findCommand returns the built-in command that a line calls, or nil.
func findCommand(line string) (*command, string) {
	if name, args, ok := skill.SplitCommand(line); ok {
		name = strings.ToLower(name)
		for _, c := range commands() {
			if c.name == name || slices.Contains(c.aliases, name) {
				return &c, args
			}
		}
	}
	return nil, ""
}

// checkCommand keeps a mistyped command from being paid for as a prompt.
func (u *ui) checkCommand(line string) error {
	builtIn, args := findCommand(line)
	if builtIn != nil && builtIn.args == "" && args != "" {
		return fmt.Errorf("/%s takes no arguments: to send this as a message, start it with a space", builtIn.name)
	}
	if name, unknown := u.chat.Library.Unknown(line); unknown && builtIn == nil {
		return fmt.Errorf("there is no command /%s: did you mean /%s?", name, text.Nearest(name, names(u.offers())))
	}
	return nil
}

// offers returns the built-in commands and then the user's, which have no run.
func (u *ui) offers() []command {
	offers := commands()
	for _, c := range u.chat.Library.Commands {
		if shadow, _ := findCommand("/" + c.Name); shadow == nil {
			offers = append(offers, command{name: c.Name, args: c.Hint, help: text.Brief(c.Description, 200)})
		}
	}
	return offers
}

func names(commands []command) (names []string) {
	for _, c := range commands {
		names = append(names, c.name)
	}
	return names
}

func (c command) usage() string { return strings.TrimSpace("/" + c.name + " " + c.args) }

// palette runs a command without touching the draft. A custom command that takes
// arguments goes to the editor instead.
func (u *ui) palette() {
	var items []dialog.Item
	for _, c := range u.offers() {
		items = append(items, dialog.Item{Label: "/" + c.name, Detail: c.help, Pick: func() {
			if c.run == nil && c.args != "" {
				u.editor.SetText("/" + c.name + " " + u.editor.Text())
			} else {
				u.send(agent.Input{Text: "/" + c.name}, false)
			}
		}})
	}
	u.open(dialog.NewPicker("Commands", "", items))
}

func (u *ui) showHelp(string) {
	list := listing{title: "Commands"}
	for _, c := range u.offers() {
		list.add(c.usage(), c.help)
	}
	u.show(list)
	for _, group := range u.keys.Groups {
		list := listing{title: group.Title}
		for _, b := range group.Bindings {
			if len(b.Keys) > 0 {
				list.add(strings.Join(b.Keys[:min(len(b.Keys), 2)], ", "), b.Help)
			}
		}
		if group.Title == u.keys.Groups[0].Title {
			list.add("@", "complete a path")
			list.add("!", "run a command, with no model turn")
		}
		u.show(list)
	}
}
