package devin

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

// An assembler builds a reply from its frames.
type assembler struct {
	emit           func(llm.Delta)
	text, thinking strings.Builder
	seal           seal
	calls          []*call
	latest         *call
	stop           devinpb.Stop
	usage          *devinpb.ChatResponse_Usage
}

type call struct {
	id, name string
	args     []byte
}

func (a *assembler) add(frame *devinpb.ChatResponse) {
	if frame.Thinking == "" && frame.Text == "" && len(frame.Calls) == 0 {
		a.emit(llm.TextDelta("")) // a sign of life, for the idle timeout
	}
	if frame.Thinking != "" {
		a.thinking.WriteString(frame.Thinking)
		a.emit(llm.ReasoningDelta(frame.Thinking))
	}
	if frame.Text != "" {
		a.text.WriteString(frame.Text)
		a.emit(llm.TextDelta(frame.Text))
	}
	for _, fragment := range frame.Calls {
		a.addCall(fragment)
	}
	a.seal.Signature = cmp.Or(frame.Signature, a.seal.Signature)
	a.seal.Type = cmp.Or(frame.SignatureType, a.seal.Type)
	a.seal.OutputID = cmp.Or(frame.OutputId, a.seal.OutputID)
	a.seal.Redacted = frame.ThinkingRedacted || a.seal.Redacted
	a.stop = cmp.Or(frame.Stop, a.stop)
	a.usage = cmp.Or(frame.Usage, a.usage) // each holds the totals so far
}

func (a *assembler) addCall(fragment *devinpb.Call) {
	if i := slices.IndexFunc(a.calls, func(c *call) bool { return c.id == fragment.Id }); fragment.Id != "" && i >= 0 {
		a.latest = a.calls[i]
	} else if fragment.Id != "" || a.latest == nil {
		a.latest = &call{id: fragment.Id}
		a.calls = append(a.calls, a.latest)
	}
	c := a.latest
	c.name = cmp.Or(c.name, fragment.Name)
	// A fragment is either the next piece or all that has been written so far.
	piece := cmp.Or(fragment.Arguments, fragment.InvalidArguments)
	if len(piece) >= len(c.args) && piece[:len(c.args)] == string(c.args) {
		piece = piece[len(c.args):]
	}
	c.args = append(c.args, piece...)
	a.emit(llm.CallDelta{Name: c.name, Bytes: len(c.args)})
}

// finish returns the reply, given how its stream ended.
func (a *assembler) finish(err error) (*llm.Reply, error) {
	if err == nil && a.stop == devinpb.Stop_STOP_ERROR {
		err = &llm.Error{Kind: llm.Transient, Message: "Devin: the model stopped with an error"}
	}
	message := &llm.Message{Role: llm.Assistant}
	if a.thinking.Len() > 0 || a.seal.Signature != "" {
		opaque, _ := json.Marshal(a.seal) // only strings and a bool
		message.Parts = append(message.Parts, llm.Reasoning{Text: a.thinking.String(), Opaque: string(opaque)})
	}
	if a.text.Len() > 0 {
		message.Parts = append(message.Parts, llm.Text{Text: a.text.String()})
	}
	for _, c := range a.calls {
		message.Parts = append(message.Parts, llm.ToolCall{ID: c.id, Name: c.name, Args: c.args})
	}
	reply := &llm.Reply{Message: message, Stop: llm.StopEnd, Usage: llm.Usage{
		Input: int(a.usage.GetInput()), Output: int(a.usage.GetOutput()),
		CacheRead: int(a.usage.GetCacheRead()), CacheWrite: int(a.usage.GetCacheWrite()),
	}}
	switch a.stop {
	case devinpb.Stop_STOP_MAX_TOKENS:
		reply.Stop = llm.StopLength
	case devinpb.Stop_STOP_CONTENT_FILTER:
		reply.Stop = llm.StopRefusal
	}
	return reply, err
}
