// Package transcript turns a conversation's events into lines for the screen.
//
// What is finished becomes a block, which can be drawn again at any width. What
// is still changing is drawn for every frame. Only a line of code in a reply can
// be wider than the width.
package transcript

import (
	"math"
	"slices"
	"strings"

	"hx/internal/event"
	"hx/internal/frontend/tui/markdown"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/llm"
	"hx/internal/tool"
)

// Past maxKept bytes, [Transcript.Trim] forgets the oldest blocks.
const (
	maxKept       = 16 << 20
	blockOverhead = 256
)

// A Transcript is the conversation as shown. It is not safe for concurrent use.
type Transcript struct {
	// Frame animates the calls that are running.
	Frame int
	// ExpandHint follows the count of lines that a compact view leaves out.
	ExpandHint string

	theme *theme.Theme
	state
}

type state struct {
	blocks  []block
	drained int // how many of them
	kept    int // their size
	forgot  int // how many came before them

	after follows // what the last block was

	thought strings.Builder
	stream  markdown.Stream
	reply   strings.Builder
	// held waits for the end of a block of code, which it would otherwise split.
	held  []block
	calls []*call // from the oldest that is running

	lastReply string
	todos     []tool.Todo
}

// follows decides whether a blank row comes before the next block.
type follows int

const (
	other follows = iota
	prose
	briefCall
)

// A block is a finished part of the transcript.
type block struct {
	size int
	draw func(view) []string
}

// A view is how blocks are to be drawn.
type view struct {
	th       *theme.Theme
	width    int
	expanded bool
	hint     string
	// last, if positive, is how many of a block's final rows can be seen.
	last int
}

// New returns an empty transcript.
func New(th *theme.Theme) *Transcript { return &Transcript{theme: th} }

// SetTheme changes how lines are drawn from now on.
func (t *Transcript) SetTheme(th *theme.Theme) { t.theme = th }

// Clear forgets the conversation.
func (t *Transcript) Clear() { t.state = state{} }

// LastReply returns the Markdown of the newest reply that said something.
func (t *Transcript) LastReply() string {
	if strings.TrimSpace(t.reply.String()) != "" {
		return t.reply.String()
	}
	return t.lastReply
}

// Todos returns the model's current list.
func (t *Transcript) Todos() []tool.Todo { return t.todos }

// Apply takes the next event.
func (t *Transcript) Apply(e event.Event) {
	switch e := e.(type) {
	case event.Prompt:
		t.endReply()
		t.add(other, apart(promptBlock(e)))
	case event.Reasoning:
		t.thought.WriteString(e.Text)
	case event.Text:
		t.endThought()
		t.reply.WriteString(e.Text)
		t.addProse(t.stream.Write(e.Text))
	case event.Reply:
		// A reply that was cut off goes on in the next, perhaps inside a fence.
		if t.endThought(); e.Stop == llm.StopEnd || e.Stop == llm.StopRefusal {
			t.endReply()
		}
	case event.ToolStart:
		if !e.ByUser {
			t.endReply()
		}
		t.calls = append(t.calls, newCall(e))
	case event.ToolOutput:
		if c := t.call(e.ID); c != nil {
			c.progress(e.Text)
		}
	case event.Sub:
		if c := t.call(e.ID); c != nil {
			c.follow(e.Event)
		}
	case event.ToolEnd:
		t.endCall(e)
	case event.Notice:
		t.interject(noticeBlock(e))
	case event.Compacted:
		t.interject(compactedBlock(e))
	}
}

// Add appends a block that draw lays out, now and whenever the width changes.
func (t *Transcript) Add(draw func(th *theme.Theme, width int) []string) {
	const typical = 4 << 10
	t.interject(block{typical, func(v view) []string { return draw(v.th, v.width) }})
}

// EndTurn finishes whatever an interrupted or failed turn left open.
func (t *Transcript) EndTurn() {
	t.endReply()
	for len(t.calls) > 0 {
		t.endCall(event.ToolEnd{ID: t.calls[0].id, Refused: true})
	}
}

func (t *Transcript) add(kind follows, b block) {
	t.blocks, t.after = append(t.blocks, b), kind
	t.kept += b.size + blockOverhead
}

// apart puts a blank row before a block.
func apart(b block) block {
	return block{b.size, func(v view) []string { return append([]string{""}, b.draw(v)...) }}
}

func (t *Transcript) interject(b block) {
	t.held = append(t.held, apart(b))
	t.addProse(nil)
}

func (t *Transcript) addProse(blocks []markdown.Block) {
	for _, b := range blocks {
		t.add(prose, proseBlock(b, t.after))
	}
	if !t.stream.InCode() {
		for _, b := range t.held {
			t.add(other, b)
		}
		t.held = nil
	}
}

func proseBlock(b markdown.Block, after follows) block {
	if after != prose {
		b.Apart = true
	}
	return block{b.Size(), func(v view) []string { return b.Rows(v.th, v.width, v.last) }}
}

func (t *Transcript) endThought() {
	if thought := strings.TrimSpace(t.thought.String()); thought != "" {
		t.interject(thoughtBlock(thought))
	}
	t.thought.Reset()
}

func (t *Transcript) endReply() {
	t.endThought()
	t.addProse(t.stream.Close())
	t.lastReply = t.LastReply()
	if t.reply.Reset(); t.after == prose {
		t.after = other
	}
}

// call returns the running call with this id, or nil.
func (t *Transcript) call(id string) *call { return findRunning(t.calls, id) }

// endCall finishes a call. Its block waits for those of the calls before it, so
// that parallel ones keep their places.
func (t *Transcript) endCall(e event.ToolEnd) {
	if c := t.call(e.ID); c != nil {
		if c.finish(e); c.detail.Todos != nil {
			t.todos = c.detail.Todos
		}
	}
	for len(t.calls) > 0 && t.calls[0].outcome != running {
		c, after := t.calls[0], t.after
		t.add(c.kind(), block{c.size(), func(v view) []string { return c.rows(v, after, 0) }})
		t.calls = t.calls[1:]
	}
}

func (t *Transcript) view(width, last int, expanded bool) view {
	return view{th: t.theme, width: width, expanded: expanded, hint: t.ExpandHint, last: last}
}

// Drain returns the lines that have been finished since the last call.
func (t *Transcript) Drain(width int) []string { return t.DrainLast(width, math.MaxInt32) }

// DrainLast is [Transcript.Drain] for only the last n of them.
func (t *Transcript) DrainLast(width, n int) []string {
	lines := tail(t.blocks[t.drained:], t.view(width, n, false))
	t.drained = len(t.blocks)
	t.Trim()
	return lines
}

// Trim bounds the memory that the transcript takes.
func (t *Transcript) Trim() {
	for t.kept > maxKept && len(t.blocks) > 1 {
		t.kept -= t.blocks[0].size + blockOverhead
		t.blocks[0], t.blocks = block{}, t.blocks[1:]
		t.drained, t.forgot = max(t.drained-1, 0), t.forgot+1
	}
}

// Finished counts the blocks, and so tells whether [Transcript.Tail] has changed.
func (t *Transcript) Finished() int { return t.forgot + len(t.blocks) }

// Tail returns the last n finished lines, drained or not. It draws only the
// blocks that they come from.
func (t *Transcript) Tail(width, n int, expanded bool) []string {
	lines := tail(t.blocks, t.view(width, n, expanded))
	if t.forgot > 0 && len(lines) < n {
		note := styled.Line(width, styled.S(t.theme.Dim, "… /trace shows the earlier messages"))
		return append([]string{note}, lines...)
	}
	return lines
}

// Live returns at most the last maxRows lines of what is still changing.
func (t *Transcript) Live(width, maxRows int, expanded bool) []string {
	var open []block
	after := t.after
	for _, b := range t.stream.Open() {
		open, after = append(open, proseBlock(b, after)), prose
	}
	open = append(open, t.held...)
	if thought := strings.TrimSpace(t.thought.String()); thought != "" {
		open, after = append(open, apart(thinkingBlock(thought))), other
	}
	for _, c := range t.calls {
		before := after
		open = append(open, block{draw: func(v view) []string { return c.rows(v, before, t.Frame) }})
		after = c.kind()
	}
	return tail(open, t.view(width, maxRows, expanded))
}

// tail draws the last v.last lines of the blocks.
func tail(blocks []block, v view) []string {
	var lines []string
	for i := len(blocks) - 1; i >= 0 && len(lines) < v.last; i-- {
		rows := blocks[i].draw(v)
		for j := len(rows) - 1; j >= 0 && len(lines) < v.last; j-- {
			lines = append(lines, rows[j])
		}
	}
	slices.Reverse(lines)
	return lines
}

// Spinner returns the glyph for a frame of animation.
func Spinner(frame int) string {
	glyphs := [...]string{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"}
	return glyphs[frame%len(glyphs)]
}
