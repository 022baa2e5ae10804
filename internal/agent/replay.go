package agent

import (
	"slices"
	"strings"
	"time"

	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
	"hx/internal/tool"
)

// Replay returns the events that draw the conversation so far, as it looked.
func (a *Agent) Replay() []event.Event { return Events(a.session.Entries()) }

// Events returns the events that draw entries.
func Events(entries []*session.Entry) []event.Event {
	var events []event.Event
	// Calls that ran together are logged as they end, and shown as they were made.
	var open []llm.ToolCall
	ended := map[string]*session.Entry{}
	showCalls := func() {
		for _, call := range open {
			result := llm.ToolResult{CallID: call.ID, Text: session.Unanswered, IsError: true}
			var record *session.Call
			if e := ended[call.ID]; e != nil {
				results := llm.PartsOf[llm.ToolResult](e.Message)
				result, record = results[slices.IndexFunc(results, func(r llm.ToolResult) bool { return r.CallID == call.ID })], e.Call
			}
			events = append(events, callEvents(call, result, record, false)...)
		}
		open = nil
		clear(ended)
	}

	for _, e := range entries {
		results := llm.PartsOf[llm.ToolResult](e.Message)
		if !e.Shown() {
			continue
		}
		for _, result := range results {
			ended[result.CallID] = e
		}
		if len(results) > 0 {
			continue
		}
		showCalls()
		switch {
		case e.Summary:
			events = append(events, event.Compacted{Summary: summaryOf(e.Message.Text())})
		case e.Call != nil:
			call := llm.ToolCall{ID: e.Time.String(), Name: "Bash", Args: commandArgs(e.Call.Title)}
			events = append(events, callEvents(call, llm.ToolResult{Text: e.Call.Output, IsError: e.Call.Failed}, e.Call, true)...)
		case e.ByUser():
			events = append(events, promptEvent(e))
		case e.Message.Role == llm.Assistant:
			events = append(events, replyEvents(e.Message)...)
			open = llm.PartsOf[llm.ToolCall](e.Message)
		}
	}
	showCalls()
	return events
}

func replyEvents(m *llm.Message) []event.Event {
	var events []event.Event
	for _, part := range m.Parts {
		switch p := part.(type) {
		case llm.Reasoning:
			events = append(events, event.Reasoning{Text: p.Text})
		case llm.Text:
			events = append(events, event.Text{Text: p.Text})
		}
	}
	return append(events, event.Reply{Message: m, Stop: llm.StopEnd})
}

func callEvents(call llm.ToolCall, result llm.ToolResult, record *session.Call, byUser bool) []event.Event {
	if record == nil {
		record = &session.Call{Title: string(call.Args)}
	}
	return []event.Event{
		event.ToolStart{ID: call.ID, Name: call.Name, Title: record.Title, Args: call.Args, ByUser: byUser},
		event.ToolEnd{
			ID: call.ID, Name: call.Name, Refused: record.Refused, Took: time.Duration(record.TookMS) * time.Millisecond,
			Result: tool.Result{Text: result.Text, Images: result.Images, IsError: result.IsError, Detail: record.Detail},
		},
	}
}

// summaryOf returns the model's own part of a handover.
func summaryOf(handover string) string {
	if _, rest, ok := strings.Cut(handover, "<summary>\n"); ok {
		handover, _, _ = strings.Cut(rest, "\n</summary>")
	}
	return handover
}
