package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"

	"hx/internal/auth"
	"hx/internal/base/text"
	"hx/internal/llm"
)

// A Stream is the server-sent events of one reply.
type Stream struct {
	Header http.Header
	// Done means that the server has sent the closing "[DONE]".
	Done bool

	endpoint   *Endpoint
	credential Credential
	cancel     context.CancelFunc
	body       *tap
	lines      *bufio.Reader
	line, data []byte
	reusable   bool
	started    bool
	err        error
}

// Stream posts body and opens the reply, which the caller must close. Whenever
// bytes arrive it emits an empty [llm.TextDelta], as a sign of life.
func (e *Endpoint) Stream(ctx context.Context, path string, header http.Header, body Body, emit func(llm.Delta)) (*Stream, error) {
	if header == nil {
		header = http.Header{}
	}
	header.Set("Accept", "text/event-stream")
	var conn net.Conn
	ctx, cancel := context.WithCancel(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn },
	}))
	resp, credential, err := e.send(ctx, http.MethodPost, path, header, body) //nolint:bodyclose // Close does
	if err != nil {
		cancel()
		return nil, err
	}
	s := &Stream{Header: resp.Header, endpoint: e, credential: credential, cancel: cancel, reusable: !resp.Close}
	s.body = &tap{ReadCloser: resp.Body, conn: conn, emit: emit}
	s.lines = bufio.NewReader(s.body)
	return s, nil
}

// Next decodes the next event into v, and reports whether there was one.
func (s *Stream) Next(v any) bool {
	if s.err != nil || s.Done || !s.readEvent() {
		return false
	}
	s.started = true
	if s.Done = string(s.data) == "[DONE]"; s.Done {
		return false
	}
	if lenient(json.Unmarshal(s.data, v)) != nil {
		s.err = s.endpoint.errorf(llm.Transient, "the reply broke off in a malformed event: %s", s.quote(s.data))
	}
	return s.err == nil
}

// readEvent gathers the data of the next event that has any, in linear time.
// A reader built on a bufio.Scanner, such as go-sse, searches a growing event
// again after each read, and one event may hold many megabytes.
func (s *Stream) readEvent() bool {
	s.data = s.data[:0]
	for {
		var err error
		s.line, err = text.ReadLine(s.lines, s.line, maxBody-len(s.data))
		line := bytes.TrimSpace(bytes.TrimPrefix(s.line, []byte("\ufeff")))
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			s.data = append(s.data, bytes.TrimSpace(value)...)
		}
		switch {
		case errors.Is(err, text.ErrTooLarge):
			s.err = s.endpoint.errorf(llm.Rejected, "an event of the reply is %v of %s", err, text.Bytes(maxBody))
			return false
		case err != nil && !errors.Is(err, io.EOF):
			s.err = s.endpoint.errorf(llm.Transient, "the connection broke during the reply: %v", err)
			return false
		case err != nil || len(line) == 0 && len(s.data) > 0:
			return len(s.data) > 0
		}
	}
}

// Emit shows a delta of the reply. Text that arrived together is shown together,
// which saves a front end much of its work and delays nothing.
func (s *Stream) Emit(delta llm.Delta) { s.body.hold(delta) }

// Failure returns the error that the current event reports.
func (s *Stream) Failure() error { return s.endpoint.failure(0, nil, s.data, s.credential) }

// Broken says why the events ran out before the reply's end.
func (s *Stream) Broken() error {
	head := bytes.TrimSpace(s.body.head)
	switch {
	case s.err != nil:
		return s.err
	case s.started || len(head) == 0 || head[0] == ':' || bytes.HasPrefix(head, []byte("event:")):
		return s.endpoint.errorf(llm.Transient, "the reply ended before it was complete")
	case parseProblem(head).Message != "":
		return s.endpoint.failure(0, s.Header, head, s.credential)
	}
	return s.endpoint.errorf(llm.Rejected, "the answer is not an event stream; check the base URL: %s", s.quote(head))
}

func (s *Stream) quote(data []byte) string {
	return text.Brief(auth.Redact(string(data), s.credential.Secret), 200)
}

// Close ends the stream. The connection can serve the next step only if its
// response has been read to the end, which is worth a short wait.
func (s *Stream) Close() {
	s.body.release()
	if s.reusable {
		limit := time.AfterFunc(100*time.Millisecond, s.cancel)
		_, _ = io.Copy(io.Discard, s.body.ReadCloser) // a failure only costs the connection
		limit.Stop()
	}
	s.body.Close()
	s.cancel()
}

// A tap paces and reports each read, and keeps the start of what was read.
type tap struct {
	io.ReadCloser
	conn net.Conn
	emit func(llm.Delta)
	head []byte
	// waits counts the reads that had to wait for the server; the last did if waited is set.
	waits  int
	waited bool
	// reasoning, and then text, have been decoded since the last read.
	reasoning, text []byte
}

func (t *tap) hold(delta llm.Delta) {
	switch d := delta.(type) {
	case llm.TextDelta:
		t.text = append(t.text, d...)
	case llm.ReasoningDelta:
		if len(t.text) > 0 {
			t.release()
		}
		t.reasoning = append(t.reasoning, d...)
	default:
		t.release()
		t.emit(delta)
	}
}

func (t *tap) release() {
	if len(t.reasoning) > 0 {
		t.emit(llm.ReasoningDelta(t.reasoning))
	}
	if len(t.text) > 0 {
		t.emit(llm.TextDelta(t.text))
	}
	t.text, t.reasoning = t.text[:0], t.reasoning[:0]
}

func (t *tap) Read(p []byte) (int, error) {
	const kept = 4 << 10
	t.release()
	if t.waited && t.waits > eagerWaits {
		gather(t.conn)
	}
	start := time.Now()
	n, err := t.ReadCloser.Read(p)
	if t.waited = time.Since(start) > 100*time.Microsecond; t.waited {
		t.waits++
	}
	t.head = append(t.head, p[:min(n, kept-len(t.head))]...)
	t.emit(llm.TextDelta(""))
	return n, err
}
