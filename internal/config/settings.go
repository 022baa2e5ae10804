// Package config finds, layers and saves hx's settings.
package config

import "hx/internal/tool"

// Settings is the result of all layers.
type Settings struct {
	Theme        string              `json:"theme"`
	QuietStartup bool                `json:"quiet_startup"`
	Models       Models              `json:"models"`
	Providers    map[string]Provider `json:"providers"`
	Permissions  Permissions         `json:"permissions"`
	Context      Context             `json:"context"`
	Bash         Bash                `json:"bash"`
	Prompt       Prompt              `json:"prompt"`
	TUI          TUI                 `json:"tui"`
	Tools        Tools               `json:"tools"`
	LSP          map[string]LSP      `json:"lsp"`
	Hooks        Hooks               `json:"hooks"`
}

// Models chooses the models and bounds their use.
type Models struct {
	Model           string   `json:"model"`
	SubagentModel   string   `json:"subagent_model"`
	TitleModel      string   `json:"title_model"`
	MaxTokens       int      `json:"max_tokens"`
	Temperature     *float64 `json:"temperature"`
	ReasoningEffort string   `json:"reasoning_effort"`
	MaxCost         float64  `json:"max_cost"`

	CodexModels        []string `json:"codex_models"`
	CodexClientVersion string   `json:"codex_client_version"`
	ClientName         string   `json:"client_name"`
}

// A Provider is a model server of the user's own.
type Provider struct {
	API           string `json:"api"`
	BaseURL       string `json:"base_url"`
	APIKeyEnv     string `json:"api_key_env"`
	ContextWindow int    `json:"context_window"`
}

// Permissions holds the rules and the sandbox's policy.
type Permissions struct {
	Mode         tool.Mode `json:"mode"`
	Allow        []string  `json:"allow"`
	Ask          []string  `json:"ask"`
	Deny         []string  `json:"deny"`
	Sandbox      bool      `json:"sandbox"`
	AllowNetwork bool      `json:"allow_network"`
	AllowDomains []string  `json:"allow_domains"`
	AllowPorts   []int     `json:"allow_ports"`
	Writable     []string  `json:"writable"`
	Unsandboxed  []string  `json:"unsandboxed"`
}

// Context governs what fills the model's window.
type Context struct {
	CompactAt         float64 `json:"compact_at"`
	KeepRecentTurns   int     `json:"keep_recent_turns"`
	ToolOutputCharCap int     `json:"tool_output_char_cap"`
	ToolOutputLineCap int     `json:"tool_output_line_cap"`
	GitNotices        bool    `json:"git_notices"`
}

// Bash configures the shell tool.
type Bash struct {
	TimeoutSeconds    int    `json:"timeout_seconds"`
	MaxTimeoutSeconds int    `json:"max_timeout_seconds"`
	Shell             string `json:"shell"`
}

// Prompt replaces or extends the system prompt.
type Prompt struct {
	System string   `json:"system"`
	Append []string `json:"append"`
}

// TUI configures the terminal interface.
type TUI struct {
	EnterWhileBusy string `json:"enterWhileBusy"`
	Fullscreen     bool   `json:"fullscreen"`
}

// Tools configures the built-in tools.
type Tools struct {
	Hashline bool `json:"hashline"`
}

// An LSP is a language server. In a file, false stands for Disabled.
type LSP struct {
	Command    string   `json:"command"`
	Args       []string `json:"args"`
	Extensions []string `json:"extensions"`
	Disabled   bool     `json:"-"`
}

// Hooks maps an event's name to its hooks.
type Hooks map[string][]HookGroup

// A HookGroup is the hooks that share a matcher.
type HookGroup struct {
	Matcher string `json:"matcher"`
	Hooks   []Hook `json:"hooks"`
}

// A Hook is one program to run.
type Hook struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Timeout float64  `json:"timeout"`
	If      string   `json:"if"`
	Async   bool     `json:"async"`
}

// Defaults returns the lowest layer.
func Defaults() Settings {
	return Settings{
		Models:      Models{Model: "anthropic/claude-sonnet-4.5", CodexClientVersion: "0.160.0", ClientName: "hx"},
		Permissions: Permissions{Mode: tool.ModeDefault, Sandbox: true},
		Context: Context{
			CompactAt: 0.80, KeepRecentTurns: 6, ToolOutputCharCap: 25000, ToolOutputLineCap: 2000, GitNotices: true,
		},
		Bash:  Bash{TimeoutSeconds: 120, MaxTimeoutSeconds: 600, Shell: "bash"},
		TUI:   TUI{EnterWhileBusy: "queue"},
		Tools: Tools{Hashline: true},
	}
}
