package session

import (
	"maps"
	"slices"

	"hx/internal/llm"
	"hx/internal/tool"
)

// history is everything that follows from a list of entries. Resume, rewind
// and compaction all get their state by folding entries through add.
type history struct {
	entries []*Entry
	// live is the entries that the model still sees.
	live  []*Entry
	todos []tool.Todo
	plan  string
	// sincePlan counts the prompts that have followed it.
	sincePlan int
	// begun is the text of the replies that the next one goes on from.
	begun string

	// The rest follows from live alone.
	context Context
	seen    map[string]string
	told    map[string]string
	tokens  int
	counted bool // tokens rests on a server's count, which covers the prefix
}

func foldHistory(entries []*Entry) *history {
	h := &history{}
	h.restart(nil)
	for _, e := range entries {
		h.add(e)
	}
	return h
}

func (h *history) add(e *Entry) {
	h.entries = append(h.entries, e)
	if e.Call != nil && e.Call.Detail.Todos != nil {
		h.todos = e.Call.Detail.Todos
	}
	h.notePlan(e)
	switch {
	case e.unsent:
	case e.Summary:
		h.restart(append([]*Entry{e}, h.live[min(e.hides, len(h.live)):]...))
	default:
		h.show(e)
		if e.Context > 0 {
			h.tokens, h.counted = e.Context, true
		}
	}
}

// planPrompts is how many prompts a plan outlasts, unless todos are still open.
const planPrompts = 6

func (h *history) notePlan(e *Entry) {
	switch {
	case e.CutOff:
		h.begun += e.Message.Text()
	case e.Plan:
		h.plan, h.begun, h.sincePlan = h.begun+e.Message.Text(), "", 0
	case e.Message.Role == llm.Assistant:
		h.begun = ""
	case e.ByUser():
		h.begun = ""
		open := slices.ContainsFunc(h.todos, func(t tool.Todo) bool { return t.Status != tool.Completed })
		if h.sincePlan++; h.sincePlan > planPrompts && !open && !e.Steered {
			h.plan = ""
		}
	}
}

func (h *history) restart(live []*Entry) {
	h.live, h.context, h.tokens, h.counted = nil, Context{}, 0, false
	h.seen, h.told = map[string]string{}, map[string]string{}
	for _, e := range live {
		h.show(e)
	}
}

func (h *history) show(e *Entry) {
	h.live = append(h.live, e)
	h.context.Add(e.Message)
	h.tokens += llm.Estimate(e.Message)
	maps.Copy(h.seen, e.Seen)
	maps.Copy(h.told, e.Told)
}

// forget frees the compacted entries, apart from the user's own. They remain in
// the log, which a rewind reads again.
func (h *history) forget() {
	blank := &Entry{Message: &llm.Message{}, unsent: true}
	live := make(map[*Entry]bool, len(h.live))
	for _, e := range h.live {
		live[e] = true
	}
	h.entries = slices.Clone(h.entries)
	for i, e := range h.entries {
		if !live[e] && !e.ByUser() {
			h.entries[i] = blank
		}
	}
}
