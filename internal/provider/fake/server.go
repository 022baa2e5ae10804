// Package fake is a model server on loopback, for tests and benchmarks. It
// speaks Chat Completions, Messages and Responses, chosen by the end of the
// path, and refuses what the real services refuse.
package fake

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"hx/internal/llm"
)

// [Server.URL] stands for OpenRouter, Anthropic and OpenAI. With one of these
// after it, it stands for another service.
const (
	Compatible = "/compatible" // a plain Chat Completions server
	Codex      = "/codex"      // the ChatGPT backend
)

// A Server answers requests from a [Script].
type Server struct {
	// URL is the base URL.
	URL string

	http   *httptest.Server
	script Script
	lean   bool
	closed chan struct{}
	close  sync.Once

	mu       sync.Mutex
	requests []*Request
	models   []llm.Model

	receipts sync.Map // of llm.Usage
}

// Start starts a server that checks and keeps every request.
func Start(script Script) *Server { return start(script, false) }

// StartLean starts a server for timing a client. It neither checks nor keeps
// requests, and decodes one only if the script calls [Request.Decode].
func StartLean(script Script) *Server { return start(script, true) }

func start(script Script, lean bool) *Server {
	s := &Server{script: script, lean: lean, closed: make(chan struct{}), models: defaultModels()}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close ends stalled replies and stops the server.
func (s *Server) Close() {
	s.close.Do(func() { close(s.closed) })
	s.http.Close()
}

// Requests returns the requests for a reply so far, refused ones included.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Drain returns the requests so far and forgets them, for a long run.
func (s *Server) Drain() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// A format is one wire format.
type format interface {
	decode(r *Request) error
	check(r *Request) error
	stream(out *stream, r *Request, reply Reply)
	failure(reply Reply) any
}

func formatOf(path string) format {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return chat{}
	case strings.HasSuffix(path, "/messages"):
		return messages{}
	case strings.HasSuffix(path, "/responses"):
		return responses{}
	}
	return nil
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	r := &Request{Path: hr.URL.Path, Header: hr.Header, Client: hr.RemoteAddr, format: formatOf(hr.URL.Path)}
	if hr.Method == http.MethodGet && strings.HasSuffix(r.Path, "/models") {
		writeJSON(w, http.StatusOK, s.listing(r))
		return
	}
	if usage, ok := s.receipts.Load(hr.URL.Query().Get("id")); ok && strings.HasSuffix(r.Path, "/generation") {
		u := usage.(llm.Usage)
		writeJSON(w, http.StatusOK, object{"data": object{
			"total_cost": u.Cost, "native_tokens_prompt": u.Prompt(), "native_tokens_cached": u.CacheRead, "native_tokens_completion": u.Output,
		}})
		return
	}
	if hr.Method != http.MethodPost || r.format == nil {
		http.NotFound(w, hr)
		return
	}
	body := bytes.NewBuffer(make([]byte, 0, max(hr.ContentLength, 0)+bytes.MinRead))
	if _, err := io.Copy(body, hr.Body); err != nil {
		return
	}
	r.Body, r.Arrived = body.Bytes(), time.Now()

	reply := s.answer(r)
	if reply.Receipt != "" {
		s.receipts.Store(reply.Receipt, reply.Usage)
		w.Header().Set("X-Generation-Id", reply.Receipt)
	}
	for name, values := range reply.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	switch {
	case reply.Status != 0 && reply.Raw != "":
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Raw) // a client that has gone needs no answer
	case reply.Status != 0:
		writeJSON(w, reply.Status, r.format.failure(reply))
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		out := &stream{w: w, reply: reply, gone: hr.Context().Done(), closed: s.closed}
		if reply.Raw != "" {
			out.write(reply.Raw)
		} else {
			r.format.stream(out, r, reply)
		}
		out.flush()
	}
	if reply.Sent != nil {
		reply.Sent()
	}
}

func (s *Server) answer(r *Request) Reply {
	usage := llm.Usage{Input: 10}
	if !s.lean {
		if r.Refused = r.Decode(); r.Refused == nil {
			r.Refused = r.format.check(r)
		}
		usage = s.keep(r)
		if r.Refused != nil {
			return Reply{Status: http.StatusBadRequest, Error: r.Refused.Error()}
		}
	}
	reply := s.script(r)
	if reply.Usage == (llm.Usage{}) {
		usage.Output = 1 + llm.EstimateText(len(reply.Text)+len(reply.Reasoning)) + 20*len(reply.Calls)
		usage.Cost = (3*float64(usage.Input) + 0.3*float64(usage.CacheRead) + 15*float64(usage.Output)) / 1e6
		reply.Usage = usage
	}
	reply.Calls = withIDs(reply.Calls)
	return reply
}

// keep records r and counts its prompt, of which a recent request that it
// extends is read from the cache.
func (s *Server) keep(r *Request) llm.Usage {
	const remembered = 32
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := llm.Usage{Input: r.tokens()}
	for _, prev := range slices.Backward(s.requests[max(len(s.requests)-remembered, 0):]) {
		if prev.Refused == nil && r.Extends(prev) == nil {
			usage.CacheRead = prev.tokens()
			usage.Input -= usage.CacheRead
			break
		}
	}
	s.requests = append(s.requests, r)
	return usage
}

// An object is a piece of a response.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // a client that has gone needs no answer
}
