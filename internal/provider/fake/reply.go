package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// A Script plays the model. It may block, and runs concurrently when requests do.
type Script func(*Request) Reply

// A Reply is what the server answers.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	Stop            llm.Stop
	// Usage, if zero, follows the request's size, with a cache that hits when
	// the request extends an earlier one. With Estimated set, none is sent.
	Usage  llm.Usage
	Header http.Header
	// Receipt names the reply at OpenRouter's /generation, which gives its Usage.
	Receipt string

	// Status fails the request with Error, and with Code as the error's type.
	// An Error without a Status comes in the stream, after the content.
	Status      int
	Error, Code string
	// Cut ends the stream after the content, with no finish.
	Cut bool
	// Stall holds the stream after the content until the channel yields, the
	// client leaves or the server closes.
	Stall <-chan struct{}

	// Chunk is the size of a delta in bytes, and Pace the pause after each.
	Chunk int
	Pace  time.Duration
	// Raw is sent as the whole body.
	Raw string
	// Sent is called once the last byte has been written.
	Sent func()
}

// A Call is a tool call. Args is sent as it stands, and may be malformed.
type Call struct {
	Name, Args string
	// ID is made up if empty.
	ID string
}

// Sequence gives the replies in order, and refuses any further request.
func Sequence(replies ...Reply) Script {
	var asked atomic.Int64
	return func(*Request) Reply {
		if n := int(asked.Add(1)); n <= len(replies) {
			return replies[n-1]
		}
		return Reply{Status: http.StatusBadRequest, Error: "the script has no more replies"}
	}
}

func withIDs(calls []Call) []Call {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].ID = cmp.Or(calls[i].ID, "call_"+rand.Text())
	}
	return calls
}

// A stream writes the events of one reply.
type stream struct {
	w            http.ResponseWriter
	reply        Reply
	gone, closed <-chan struct{}
}

func (s *stream) write(text string) {
	_, _ = io.WriteString(s.w, text) // a client that has gone needs no answer
}

func (s *stream) flush() { s.w.(http.Flusher).Flush() }

func (s *stream) data(v any) {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	s.write("data: " + string(data) + "\n\n")
}

func (s *stream) event(kind string, fields object) {
	fields["type"] = kind
	s.write("event: " + kind + "\n")
	s.data(fields)
}

// pieces yields the deltas of content, at the reply's pace.
func (s *stream) pieces(content string) iter.Seq[string] {
	size := max(cmp.Or(s.reply.Chunk, 256), 4)
	return func(yield func(string) bool) {
		for content != "" {
			piece := text.Head(content, size)
			content = content[len(piece):]
			if !yield(piece) || s.reply.Pace > 0 && !wait(s, time.After(s.reply.Pace)) {
				return
			}
		}
	}
}

// finishes applies the reply's faults once its content is out, and reports
// whether the stream goes on to a proper end.
func (s *stream) finishes(fail func()) bool {
	if s.reply.Stall != nil && !wait(s, s.reply.Stall) {
		return false
	}
	if s.reply.Error != "" {
		fail()
		return false
	}
	return !s.reply.Cut
}

func wait[T any](s *stream, c <-chan T) bool {
	s.flush()
	select {
	case <-c:
		return true
	case <-s.gone:
	case <-s.closed:
	}
	return false
}
