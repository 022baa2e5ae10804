package hook

import (
	"bytes"
	"cmp"
	"encoding/json"

	"hx/internal/base/text"
	"hx/internal/code/diff"
	"hx/internal/tool"
)

// Input says what is happening. Each event uses the fields that concern it.
type Input struct {
	Event                     Event
	SessionID, TranscriptPath string
	// Dir is the project directory.
	Dir  string
	Mode tool.Mode
	// The Agent fields are set inside a subagent, and for SubagentStop.
	AgentID, AgentType, AgentTranscriptPath string

	// ToolName and ToolInput are the call's own, as the model wrote them.
	ToolName  string
	ToolInput json.RawMessage
	ToolUseID string
	Effects   tool.Effects
	// Preview is the call's; it is used only to show hooks an anchored edit.
	Preview func() (*diff.File, error)
	Result  *tool.Result

	// Prompt is the user's text, or the focus of a compaction.
	Prompt string
	// Source is what the matcher sees for the events that are not about a tool
	// or an agent: why a session starts or ends, what triggered a compaction, or
	// the type of a notification.
	Source string
	// Message is a notification's text, or the reply that ends the turn.
	Message string
	// Active means that a hook has already prolonged this turn.
	Active bool

	envFile string
}

func (in *Input) toolName() string { return cmp.Or(in.Effects.Tool, in.ToolName) }

// An object is a JSON object whose members hx mostly passes through.
type object map[string]any

// payload returns what a hook reads on its standard input.
func (in *Input) payload(v *view) []byte {
	mode := string(in.Mode)
	if in.Mode == tool.ModeBypass {
		mode = "bypassPermissions"
	}
	p := object{
		"hook_event_name": in.Event, "session_id": in.SessionID, "transcript_path": in.TranscriptPath,
		"cwd": cmp.Or(in.Effects.Dir, in.Dir), "permission_mode": mode,
	}
	if in.AgentType != "" {
		p["agent_id"], p["agent_type"] = in.AgentID, in.AgentType
	}
	switch in.Event {
	case PreToolUse, PostToolUse:
		p["tool_name"], p["tool_input"], p["tool_use_id"] = in.toolName(), v.shown, in.ToolUseID
		if in.Result != nil {
			p["tool_response"] = in.response(v)
		}
	case UserPromptSubmit:
		p["prompt"] = in.Prompt
	case Stop, SubagentStop:
		p["stop_hook_active"], p["last_assistant_message"] = in.Active, in.Message
		if in.Event == SubagentStop {
			p["agent_transcript_path"] = in.AgentTranscriptPath
		}
	case SessionStart:
		p["source"] = in.Source
	case SessionEnd:
		p["reason"] = in.Source
	case PreCompact:
		p["trigger"], p["custom_instructions"] = in.Source, in.Prompt
	case Notification:
		p["notification_type"], p["message"], p["title"] = in.Source, in.Message, "hx"
	}
	return append(text.JSON(p), '\n')
}

func (in *Input) response(v *view) object {
	response := object{"content": in.Result.Text, "is_error": in.Result.IsError}
	switch in.toolName() {
	case "Bash":
		response["stdout"], response["stderr"], response["interrupted"] = in.Result.Text, "", false
	case "Write", "Edit":
		response["filePath"], response["success"] = v.shown["file_path"], !in.Result.IsError
	}
	return response
}

// decode keeps numbers exact, and returns an empty object for anything else.
func decode(raw json.RawMessage) object {
	var o object
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil || o == nil {
		return object{}
	}
	return o
}
