//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hx/internal/provider/fake"
)

const (
	dummyKey = "sk-dummy-0123456789abcdefghij"
	model    = "anthropic/claude-sonnet-4.5"
)

// An agent says how to run one program, and how to call its tools.
type agent struct {
	name, npm string
	// program is a glob under node_modules, or without npm a name on PATH. installed
	// leads from there to the directory that counts as its size, if that is more
	// than the one file.
	program, installed string
	// runtime runs the program, if it is not native.
	runtime string

	print, resume, interactive []string
	// configure returns the environment, and the files for the home directory.
	configure func(url, project string) (env []string, files map[string]string)

	shell func(command string) fake.Reply
	read  func(path string) fake.Reply
	edit  func(path, from, to string) fake.Reply
}

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // only literals are encoded
	}
	return string(data)
}

func call(name string, args object) fake.Reply {
	return fake.Reply{Calls: []fake.Call{{Name: name, Args: encode(args)}}}
}

func bashCall(command string) fake.Reply { return call("Bash", object{"command": command}) }

func readCall(path string) fake.Reply { return call("Read", object{"file_path": path}) }

func editCall(path, from, to string) fake.Reply {
	return call("Edit", object{"file_path": path, "old_string": from, "new_string": to})
}

// agents starts with hx, which runs as users get it: sandbox, checkpoints and
// log on. The peers run without a sandbox.
var agents = []*agent{{
	name:  "hx",
	print: []string{"--mode", "bypass", "-p"}, resume: []string{"--mode", "bypass", "--continue", "-p"},
	configure: func(url, _ string) ([]string, map[string]string) {
		return []string{"HX_OPENROUTER_BASE_URL=" + url, "HX_OPENROUTER_API_KEY=" + dummyKey}, nil
	},
	shell: bashCall, read: readCall, edit: editCall,
}, {
	name: "Claude Code", npm: "@anthropic-ai/claude-code", program: "@anthropic-ai/claude-code-linux-*/claude",
	print:  []string{"--dangerously-skip-permissions", "-p"},
	resume: []string{"--dangerously-skip-permissions", "--continue", "-p"},
	configure: func(url, project string) ([]string, map[string]string) {
		return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
			map[string]string{".claude.json": encode(object{
				"hasCompletedOnboarding": true,
				"customApiKeyResponses":  object{"approved": []string{dummyKey[len(dummyKey)-20:]}},
				"projects":               object{project: object{"hasTrustDialogAccepted": true}},
			})}
	},
	shell: bashCall, read: readCall, edit: editCall,
}, {
	name: "Codex", npm: "@openai/codex", program: "@openai/codex-linux-*/vendor/*/bin/codex", installed: "../..",
	print: []string{"exec"}, resume: []string{"exec", "resume", "--last"}, interactive: []string{"--no-daemon"},
	configure: func(url, project string) ([]string, map[string]string) {
		return []string{"MOCK_KEY=" + dummyKey}, map[string]string{".codex/config.toml": fmt.Sprintf(`
model = "gpt-5.5"
model_provider = "mock"
notice.model_migrations."gpt-5.5" = "gpt-6-sol"
approval_policy = "never"
sandbox_mode = "danger-full-access"
projects.%q.trust_level = "trusted"
model_providers.mock = {name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses"}
`, project, url)}
	},
	shell: execCommand,
	read:  func(path string) fake.Reply { return execCommand("cat " + path) },
	edit:  applyPatch,
}, {
	name: "opencode", npm: "opencode-ai", program: "opencode-linux-*64/bin/opencode",
	print: []string{"run"}, resume: []string{"run", "--continue"},
	configure: func(url, _ string) (env []string, files map[string]string) {
		for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
			env = append(env, "OPENCODE_DISABLE_"+name+"=1")
		}
		return env, map[string]string{".config/opencode/opencode.json": encode(object{
			"model": "openrouter/" + model, "permission": "allow",
			"provider": object{"openrouter": object{"options": object{"baseURL": url, "apiKey": dummyKey}}},
		})}
	},
	shell: func(command string) fake.Reply { return call("bash", object{"command": command, "description": "run"}) },
	read:  func(path string) fake.Reply { return call("read", object{"filePath": path}) },
	edit: func(path, from, to string) fake.Reply {
		return call("edit", object{"filePath": path, "oldString": from, "newString": to})
	},
}, {
	name: "pi", npm: "@earendil-works/pi-coding-agent", program: "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
	installed: "../../../../..", runtime: "node",
	print: []string{"-p"}, resume: []string{"--continue", "-p"},
	configure: func(url, _ string) ([]string, map[string]string) {
		return []string{"PI_OFFLINE=1"}, map[string]string{
			".pi/agent/settings.json": encode(object{"defaultProvider": "openrouter", "defaultModel": model}),
			".pi/agent/models.json": encode(object{"providers": object{"openrouter": object{
				"baseUrl": url, "apiKey": dummyKey,
				"models": []object{{"id": model, "api": "openai-completions", "contextWindow": 1_000_000}},
			}}}),
		}
	},
	shell: func(command string) fake.Reply { return call("bash", object{"command": command}) },
	read:  func(path string) fake.Reply { return call("read", object{"path": path}) },
	edit: func(path, from, to string) fake.Reply {
		return call("edit", object{"path": path, "edits": []object{{"oldText": from, "newText": to}}})
	},
}, {
	// Not every release of Crush can resume without its interface.
	name: "Crush", program: "crush", print: []string{"run", "--quiet"},
	configure: func(url, project string) ([]string, map[string]string) {
		chosen := object{"provider": "mock", "model": model}
		return nil, map[string]string{"crush/init": "", ".config/crush/crush.json": encode(object{
			"models": object{"large": chosen, "small": chosen},
			"providers": object{"mock": object{
				"type": "anthropic", "base_url": url, "api_key": dummyKey,
				"models": []object{{"id": model, "name": "Sonnet", "context_window": 1_000_000, "default_max_tokens": 8000}},
			}},
			"options": object{
				"disable_provider_auto_update": true, "disable_metrics": true,
				"data_directory": filepath.Join(project, "../home/crush"), // where init says not to offer an AGENTS.md
			},
		})}
	},
	shell: func(command string) fake.Reply { return call("bash", object{"command": command, "description": "run"}) },
	read:  func(path string) fake.Reply { return call("view", object{"file_path": path}) },
	edit: func(path, from, to string) fake.Reply {
		return call("edit", object{"file_path": path, "old_string": from, "new_string": to})
	},
}}

func execCommand(command string) fake.Reply { return call("exec_command", object{"cmd": command}) }

// applyPatch calls Codex's free-form tool, which only Codex has.
func applyPatch(path, from, to string) fake.Reply {
	var stream strings.Builder
	for _, event := range []object{
		{"type": "response.created", "response": object{"id": "resp_1"}},
		{"type": "response.output_item.done", "item": object{
			"type": "custom_tool_call", "name": "apply_patch", "call_id": "patch_" + strings.ReplaceAll(to, " ", "_"),
			"input": fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, from, to),
		}},
		{"type": "response.completed", "response": object{"id": "resp_1"}},
	} {
		fmt.Fprintf(&stream, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
	return fake.Reply{Raw: stream.String()}
}

// present returns hx and the chosen peers that are installed, with their paths.
func present(opts options) []*agent {
	agents[0].program = hxBinary()
	found := []*agent{agents[0]}
	for _, a := range agents[1:] {
		if !opts.agents.MatchString(a.name) {
			continue
		}
		path, err := a.locate(opts.peers)
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s is left out: %v\n", a.name, err)
			continue
		}
		a.program = path
		found = append(found, a)
	}
	return found
}

func (a *agent) locate(peers string) (string, error) {
	if a.npm == "" {
		path, err := exec.LookPath(a.program)
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(path)
	}
	paths, _ := filepath.Glob(filepath.Join(a.prefix(peers), "node_modules", a.program)) // the patterns are valid
	if len(paths) == 0 {
		return "", fmt.Errorf("it is not installed in %s, or cannot be read", peers)
	}
	return paths[0], nil
}

func (a *agent) prefix(peers string) string { return filepath.Join(peers, filepath.Base(a.npm)) }

// eachFile visits the files that count as the agent's installation.
func (a *agent) eachFile(visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(filepath.Join(a.program, a.installed), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return visit(path, info)
	})
}

func (a *agent) command(args ...string) *exec.Cmd {
	if a.runtime != "" {
		return exec.Command(a.runtime, append([]string{a.program}, args...)...)
	}
	return exec.Command(a.program, args...)
}
