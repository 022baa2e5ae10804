// Package scripted is a model that runs in process and says what it is told
// to, for the demo and for tests.
package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// A Script plays the model. A reply that comes with an error is a partial one.
type Script func(*llm.Request) (*llm.Reply, error)

// A Provider streams a script's replies.
type Provider struct {
	Script Script
	// Model is recorded as the author of each message.
	Model string
	// Pace is the pause before each delta.
	Pace time.Duration
}

const deltaSize = 16

// Stream implements [llm.Provider].
func (p *Provider) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	planned, failure := p.Script(req)
	if planned == nil {
		return nil, failure
	}
	reply := *planned
	reply.Stop = cmp.Or(reply.Stop, llm.StopEnd)
	reply.Message = &llm.Message{Role: llm.Assistant, Model: cmp.Or(planned.Message.Model, p.Model)}
	for _, part := range planned.Message.Parts {
		var err error
		switch v := part.(type) {
		case llm.Text:
			v.Text, err = p.play(ctx, v.Text, func(s string) { emit(llm.TextDelta(s)) })
			if err != nil && v.Text != "" {
				reply.Message.Parts = append(reply.Message.Parts, v)
			}
		case llm.Reasoning:
			_, err = p.play(ctx, v.Text, func(s string) { emit(llm.ReasoningDelta(s)) })
		case llm.ToolCall:
			emit(llm.CallDelta{Name: v.Name, Bytes: len(v.Args)})
		}
		if err != nil {
			return &reply, err
		}
		reply.Message.Parts = append(reply.Message.Parts, part)
	}
	return &reply, failure
}

// play shows s piece by piece, and returns as much as it has shown.
func (p *Provider) play(ctx context.Context, s string, show func(string)) (string, error) {
	for shown := 0; shown < len(s); {
		if p.Pace > 0 {
			select {
			case <-time.After(p.Pace):
			case <-ctx.Done():
			}
		}
		if err := ctx.Err(); err != nil {
			return s[:shown], err
		}
		piece := text.Head(s[shown:], deltaSize)
		show(piece)
		shown += len(piece)
	}
	return s, nil
}

// Sequence gives the replies in order, and fails any further request.
func Sequence(replies ...*llm.Reply) Script {
	var asked atomic.Int64
	return func(*llm.Request) (*llm.Reply, error) {
		if n := int(asked.Add(1)); n <= len(replies) {
			return replies[n-1], nil
		}
		return nil, errors.New("the script has no more replies")
	}
}

// Reply returns a reply that says something, unless that is empty, and then
// makes the calls.
func Reply(say string, calls ...llm.ToolCall) *llm.Reply {
	m := &llm.Message{Role: llm.Assistant}
	if say != "" {
		m.Parts = append(m.Parts, llm.Text{Text: say})
	}
	for _, call := range calls {
		m.Parts = append(m.Parts, call)
	}
	return &llm.Reply{Message: m}
}

// Call returns a call with a new id. Its arguments are a JSON object.
func Call(name, args string) llm.ToolCall {
	return llm.ToolCall{ID: "call_" + rand.Text(), Name: name, Args: json.RawMessage(args)}
}
