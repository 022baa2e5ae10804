package headless

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
	"hx/internal/tool"
)

// report writes the JSON formats, in the shapes of Claude Code's, so that
// scripts written for that keep working.
type report struct {
	out    *output
	stream bool
	app    *app.App

	announced bool
	calls     map[string]event.ToolStart
	denials   []denial
	turns     int
	answer    string
	cutOff    bool
	stop      *string
	requests  []session.Request
}

type header struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype,omitempty"`
	SessionID string `json:"session_id"`
	UUID      string `json:"uuid"`
}

type initLine struct {
	header
	Cwd            string      `json:"cwd"`
	Model          string      `json:"model"`
	Tools          []string    `json:"tools"`
	MCPServers     []mcpServer `json:"mcp_servers"`
	PermissionMode string      `json:"permissionMode"`
	SlashCommands  []string    `json:"slash_commands"`
}

type mcpServer struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

type messageLine struct {
	header
	Message         message `json:"message"`
	ParentToolUseID *string `json:"parent_tool_use_id"`
}

type resultLine struct {
	header
	IsError           bool                  `json:"is_error"`
	Result            *string               `json:"result,omitempty"`
	Errors            []string              `json:"errors,omitempty"`
	DurationMS        int64                 `json:"duration_ms"`
	DurationAPIMS     int64                 `json:"duration_api_ms"`
	NumTurns          int                   `json:"num_turns"`
	StopReason        *string               `json:"stop_reason"`
	TotalCostUSD      float64               `json:"total_cost_usd"`
	CostIncomplete    bool                  `json:"cost_incomplete,omitempty"`
	Usage             *usage                `json:"usage"`
	ModelUsage        map[string]modelUsage `json:"modelUsage"`
	PermissionDenials []denial              `json:"permission_denials"`
}

type modelUsage struct {
	Input      int     `json:"inputTokens"`
	Output     int     `json:"outputTokens"`
	CacheRead  int     `json:"cacheReadInputTokens"`
	CacheWrite int     `json:"cacheCreationInputTokens"`
	Cost       float64 `json:"costUSD"`
}

type denial struct {
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
}

// emit takes in an event. parent is the Task call that it belongs to, if any.
func (r *report) emit(e event.Event, parent string) {
	switch e := e.(type) {
	case event.Sub:
		r.emit(e.Event, e.ID)
	case event.Activity:
		r.announce()
	case event.Reply:
		m := replyMessage(e)
		if parent == "" {
			if !r.cutOff {
				r.answer = ""
			}
			r.turns, r.answer, r.stop = r.turns+1, r.answer+e.Message.Text(), m.StopReason
			r.cutOff = e.Stop != llm.StopEnd && *m.StopReason != "tool_use"
		}
		r.message(m, parent)
	case event.ToolStart:
		r.calls[parent+e.ID] = e // two conversations may use one id
	case event.ToolEnd:
		if call := r.calls[parent+e.ID]; e.Refused {
			r.denials = append(r.denials, denial{call.Name, call.ID, call.Args})
		}
		delete(r.calls, parent+e.ID)
		if r.announced { // else it is part of the prompt, and no message called it
			r.message(resultMessage(e), parent)
		}
	}
}

// announce writes the first line, once the tools are known.
func (r *report) announce() {
	if r.announced || !r.stream || r.app == nil {
		return
	}
	r.announced = true
	status := r.app.Status()
	line := initLine{
		header: r.header("system", "init"), Cwd: r.app.Config.Paths.Dir, Model: status.Model.ID,
		PermissionMode: string(status.Mode), Tools: []string{}, MCPServers: []mcpServer{}, SlashCommands: []string{},
	}
	if status.Mode == tool.ModeBypass {
		line.PermissionMode = "bypassPermissions"
	}
	if env := r.app.Session.Environment(); env != nil {
		for _, t := range env.Tools {
			line.Tools = append(line.Tools, t.Name)
		}
	}
	for _, server := range r.app.MCP.Status() {
		line.MCPServers = append(line.MCPServers, mcpServer{server.Name, string(server.State)})
	}
	for _, c := range r.app.Library.Commands {
		line.SlashCommands = append(line.SlashCommands, c.Name)
	}
	r.write(line)
}

func (r *report) message(m message, parent string) {
	if !r.stream {
		return
	}
	line := messageLine{header: r.header(string(m.Role), ""), Message: m}
	if parent != "" {
		line.ParentToolUseID = &parent
	}
	r.write(line)
}

func (r *report) finish(err error, took time.Duration) {
	r.announce()
	u := total(r.requests)
	line := resultLine{
		header: r.header("result", subtype(err)), IsError: err != nil, DurationMS: took.Milliseconds(),
		NumTurns: r.turns, StopReason: r.stop, TotalCostUSD: u.Cost, CostIncomplete: u.Unpriced, Usage: newUsage(u),
		ModelUsage: map[string]modelUsage{}, PermissionDenials: append([]denial{}, r.denials...),
	}
	if err == nil {
		line.Result = &r.answer
	} else {
		line.Errors = []string{err.Error()}
	}
	for _, req := range r.requests {
		m, u := line.ModelUsage[req.Model], req.Usage
		line.ModelUsage[req.Model] = modelUsage{m.Input + u.Input, m.Output + u.Output, m.CacheRead + u.CacheRead, m.CacheWrite + u.CacheWrite, m.Cost + u.Cost}
		line.DurationAPIMS += req.Latency.Milliseconds()
	}
	r.write(line)
}

func subtype(err error) string {
	switch {
	case err == nil:
		return "success"
	case errors.Is(err, agent.ErrMaxTurns):
		return "error_max_turns"
	case errors.Is(err, agent.ErrMaxCost):
		return "error_max_budget_usd"
	}
	return "error_during_execution"
}

func (r *report) header(kind, subtype string) header {
	h := header{Type: kind, Subtype: subtype, UUID: uuid.NewString()}
	if r.app != nil {
		h.SessionID = r.app.Session.ID()
	}
	return h
}

func (r *report) write(line any) {
	enc := json.NewEncoder(r.out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(line) // the output keeps its own error
}
