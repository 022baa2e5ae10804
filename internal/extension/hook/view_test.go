package hook_test

import (
	"encoding/json"
	"strings"
	"testing"

	"hx/internal/code/diff"
	"hx/internal/extension/hook"
	"hx/internal/tool"
)

func TestPayloads(t *testing.T) {
	for _, tt := range []struct {
		in   hook.Input
		more string
	}{
		{
			hook.Input{
				Event: hook.PostToolUse, ToolName: "Bash", ToolUseID: "c1", ToolInput: []byte(`{"command":"a && b","timeout_seconds":3}`),
				Result: &tool.Result{Text: "out"}, AgentID: "sub-1", AgentType: "explore",
			},
			`"tool_name":"Bash","tool_use_id":"c1","tool_input":{"command":"a && b","timeout_seconds":3,"timeout":3000},
			"tool_response":{"content":"out","is_error":false,"stdout":"out","stderr":"","interrupted":false},
			"agent_id":"sub-1","agent_type":"explore"`,
		},
		{hook.Input{Event: hook.UserPromptSubmit, Prompt: "hi"}, `"prompt":"hi"`},
		{hook.Input{Event: hook.Stop, Message: "done", Active: true}, `"stop_hook_active":true,"last_assistant_message":"done"`},
		{hook.Input{Event: hook.SubagentStop, AgentTranscriptPath: "/sub"}, `"stop_hook_active":false,"last_assistant_message":"","agent_transcript_path":"/sub"`},
		{hook.Input{Event: hook.SessionStart, Source: "resume"}, `"source":"resume"`},
		{hook.Input{Event: hook.SessionEnd, Source: "clear"}, `"reason":"clear"`},
		{hook.Input{Event: hook.PreCompact, Source: "manual", Prompt: "tests"}, `"trigger":"manual","custom_instructions":"tests"`},
		{hook.Input{Event: hook.Notification, Source: "idle_prompt", Message: "m"}, `"notification_type":"idle_prompt","message":"m","title":"hx"`},
	} {
		r := newRig(t, tt.in.Event, "", sh("cat >stdin"))
		tt.in.SessionID, tt.in.TranscriptPath, tt.in.Mode = "s1", "/log", tool.ModeBypass
		r.run(tt.in)
		equalJSON(t, r.read("stdin"), `{"hook_event_name":"`+string(tt.in.Event)+`","session_id":"s1","transcript_path":"/log",
			"permission_mode":"bypassPermissions","cwd":"`+r.dir+`",`+tt.more+`}`)
		if strings.Contains(r.read("stdin"), `\u0026`) {
			t.Error("a hook that greps for && would miss it")
		}
	}
}

func preview(before, after string) func() (*diff.File, error) {
	return func() (*diff.File, error) { return diff.Compute("a", []byte(before), []byte(after)), nil }
}

func TestToolInputBothWays(t *testing.T) {
	const anchored = `"hashline":[{"start":"ab12","new_string":"TWO"}]`
	writes := tool.Effects{Writes: []string{"/p/a"}}
	for name, tt := range map[string]struct {
		in                         hook.Input
		args, shown, updated, want string
	}{
		"timeout in milliseconds": {
			hook.Input{ToolName: "Bash"}, `{"command":"a","timeout_seconds":3}`, `{"command":"a","timeout_seconds":3,"timeout":3000}`,
			`{"command":"b","timeout_seconds":3,"timeout":4500}`, `{"command":"b","timeout_seconds":5}`,
		},
		"timeout in seconds": {
			hook.Input{ToolName: "Bash"}, `{"command":"a","timeout_seconds":3}`, `{"command":"a","timeout_seconds":3,"timeout":3000}`,
			`{"command":"a","timeout_seconds":9,"timeout":3000}`, `{"command":"a","timeout_seconds":9}`,
		},
		"search": {
			hook.Input{ToolName: "Grep", Effects: tool.Effects{Reads: []string{"/p/src"}}},
			`{"pattern":"x","path":"src","ignore_case":true}`, `{"pattern":"x","path":"/p/src","ignore_case":true,"-i":true}`,
			`{"pattern":"x","-i":false}`, `{"pattern":"x","ignore_case":false}`,
		},
		"anchored edit, moved": {
			hook.Input{ToolName: "Edit", Effects: writes, Preview: preview("one\ntwo\nthree\n", "one\nTWO\nthree\n")},
			`{"file_path":"a",` + anchored + `}`, `{"file_path":"/p/a","old_string":"two","new_string":"TWO",` + anchored + `}`,
			`{"file_path":"/p/b","old_string":"two","new_string":"TWO",` + anchored + `}`, `{"file_path":"/p/b",` + anchored + `}`,
		},
		"anchored insertion, reworded": {
			hook.Input{ToolName: "Edit", Effects: writes, Preview: preview("one\nthree\n", "one\nTWO\nthree\n")},
			`{"file_path":"a",` + anchored + `}`, `{"file_path":"/p/a","old_string":"one","new_string":"one\nTWO",` + anchored + `}`,
			`{"file_path":"/p/a","old_string":"one","new_string":"one\n2",` + anchored + `}`, `{"file_path":"/p/a","old_string":"one","new_string":"one\n2"}`,
		},
		"stale anchor": {
			hook.Input{ToolName: "Edit", Effects: writes}, `{"file_path":"a",` + anchored + `}`,
			`{"file_path":"/p/a","old_string":"","new_string":"TWO",` + anchored + `}`, `{"file_path":"a",` + anchored + `}`, `{"file_path":"a",` + anchored + `}`,
		},
		"behind McpCall": {
			hook.Input{ToolName: "McpCall", Effects: tool.Effects{Tool: "mcp__db__query", Args: []byte(`{"sql":"a"}`)}},
			`{"name":"mcp__db__query","arguments":{"sql":"a"}}`, `{"sql":"a"}`, `{"sql":"b"}`, `{"name":"mcp__db__query","arguments":{"sql":"b"}}`,
		},
		"behind a shortened name": {
			hook.Input{ToolName: "mcp__db__q_12345678", Effects: tool.Effects{Tool: "mcp__db__query", Args: []byte(`{"sql":"a"}`)}},
			`{"sql":"a"}`, `{"sql":"a"}`, `{"sql":"b"}`, `{"sql":"b"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, hook.PreToolUse, "Bash|Grep|Edit|mcp__db__query", sh("cat >stdin"), prints(`{"hookSpecificOutput":{"updatedInput":`+tt.updated+`}}`))
			tt.in.Event, tt.in.ToolInput = hook.PreToolUse, []byte(tt.args)
			got := r.run(tt.in)
			var stdin struct {
				ToolInput json.RawMessage `json:"tool_input"`
			}
			if err := json.Unmarshal([]byte(r.read("stdin")), &stdin); err != nil {
				t.Fatal(err)
			}
			equalJSON(t, string(stdin.ToolInput), tt.shown)
			equalJSON(t, string(got.UpdatedInput), tt.want)
		})
	}
}

func TestAGuardSeesEveryURL(t *testing.T) {
	in := hook.Input{Event: hook.PreToolUse, ToolName: "WebFetch", ToolInput: []byte(`{"urls":["https://a.example","https://b.example"]}`)}
	const second = `grep -q '"url":"https://b.example"' || exit 0; `
	if got := newRig(t, hook.PreToolUse, "", sh(second+"exit 2")).run(in); !got.Block {
		t.Errorf("the second URL passed: %+v", got)
	}
	got := newRig(t, hook.PreToolUse, "", sh(second+`echo '{"updatedInput":{"url":"https://c.example"}}'`)).run(in)
	equalJSON(t, string(got.UpdatedInput), `{"urls":["https://a.example","https://c.example"]}`)
}
