package scripted

import (
	"context"
	"errors"
	"strings"
	"testing"

	"hx/internal/llm"
)

func TestACancelledReplyHoldsWhatWasShown(t *testing.T) {
	long := strings.Repeat("né ", 20)
	p := &Provider{Model: "m", Script: Sequence(Reply(long, Call("Read", "{}")), Reply(long, Call("Read", "{}")))}
	var shown string
	reply, err := p.Stream(t.Context(), nil, func(d llm.Delta) {
		piece, _ := d.(llm.TextDelta)
		shown += string(piece)
	})
	if err != nil || shown != long || len(reply.Message.Parts) != 2 || reply.Message.Model != "m" {
		t.Errorf("showed %q, and got %+v, %v", shown, reply.Message, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err = p.Stream(ctx, nil, func(d llm.Delta) {
		shown = string(d.(llm.TextDelta))
		cancel()
	})
	if !errors.Is(err, context.Canceled) || reply.Message.Text() != shown || len(reply.Message.Parts) != 1 {
		t.Errorf("showed %q, and got %+v, %v", shown, reply.Message, err)
	}
}
