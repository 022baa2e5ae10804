// Package mcp connects to Model Context Protocol servers and offers their tools.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hx/internal/auth"
	"hx/internal/base/text"
	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/tool"
)

const (
	// firstWait is how long after Start the first request may wait for servers.
	firstWait = 5 * time.Second
	// maxDirect is the most bytes of definitions that go into every request.
	maxDirect = 20_000
)

// Options are a hub's collaborators. Each may be nil.
type Options struct {
	// Notify tells the user of a server's trouble. It is called from the hub's
	// goroutines, and never after Close.
	Notify func(event.Notice)
	// Offers reports whether the rules let the model know of a tool.
	Offers func(name string) bool
}

// A Hub is the servers of one session. It is safe for concurrent use.
type Hub struct {
	cfg      *config.Config
	opts     Options
	keys     *auth.Store
	servers  []*server // by name
	deadline time.Time
	// announced means that the user has been told which servers are late.
	announced atomic.Bool

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start begins to connect to the servers in cfg, and returns at once.
func Start(cfg *config.Config, opts Options) *Hub {
	h := &Hub{cfg: cfg, opts: opts, keys: auth.Open(cfg.Paths.Home), deadline: time.Now().Add(firstWait)}
	h.life, h.stop = context.WithCancel(context.Background())
	for _, name := range slices.Sorted(maps.Keys(cfg.MCP)) {
		h.servers = append(h.servers, &server{hub: h, name: name, spec: cfg.MCP[name], prefix: "mcp__" + llm.PlainName(name) + "__"})
	}
	for _, s := range h.servers {
		s.attempt()
	}
	return h
}

// Close disconnects, and ends the servers that the hub started.
func (h *Hub) Close() {
	h.stop()
	for _, s := range h.servers {
		s.attempt() // once this returns, the server starts no further goroutine
	}
	h.running.Wait()
}

func (h *Hub) notify(format string, args ...any) {
	if h.opts.Notify != nil && h.life.Err() == nil {
		h.opts.Notify(event.Notice{Level: event.Warning, Text: text.Inert(fmt.Sprintf(format, args...))})
	}
}

// Wait returns once every server is ready or has failed, or when ctx ends.
func (h *Hub) Wait(ctx context.Context) {
	for _, s := range h.servers {
		s.wait(ctx)
	}
}

// Tools returns the tools to offer, in a fixed order. It waits for servers
// until five seconds after Start. McpSearch and McpCall stand in for the tools
// that are too large, too odd or too late to be offered one by one.
func (h *Hub) Tools(ctx context.Context) []tool.Tool {
	limited, cancel := context.WithDeadline(ctx, h.deadline)
	defer cancel()
	h.Wait(limited)

	announce := ctx.Err() == nil && !h.announced.Swap(true)
	var behind []string
	var tools []tool.Tool
	for _, s := range h.Status() {
		if s.State == Connecting {
			behind = append(behind, llm.PlainName(s.Name))
			if announce {
				h.notify("MCP server %s is slow to start; its tools will load on demand.", s.Name)
			}
		} else if n := s.Tools - len(s.direct); n > 0 {
			behind = append(behind, fmt.Sprintf("%s (%s)", llm.PlainName(s.Name), text.Count(n, "tool")))
		}
		// Advice rides on a tool, so that it is frozen with the tools and reaches
		// only an agent that has them. One that reads is offered in every mode.
		bearer := max(slices.IndexFunc(s.direct, func(r *remote) bool { return r.readOnly }), 0)
		for i, r := range s.direct {
			offered := r.tool()
			if i == bearer && s.advice != "" {
				offered.Description += "\n\n" + s.advice
			}
			if !slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == offered.Name }) {
				tools = append(tools, offered)
			}
		}
	}
	if len(behind) > 0 {
		tools = append(tools, h.searchTool(behind), h.callTool())
	}
	return tools
}

// Lookup returns a tool that an earlier run of the session offered, waiting for
// its server if need be. The error is meant for the model.
func (h *Hub) Lookup(ctx context.Context, name string) (tool.Tool, error) {
	switch name {
	case searchName:
		return h.searchTool(nil), nil
	case callName:
		return h.callTool(), nil
	}
	r, err := h.resolve(ctx, name)
	if err != nil {
		return tool.Tool{}, err
	}
	return r.tool(), nil
}

// known returns the tool of that name among those that have been listed, or nil.
func (h *Hub) known(name string) *remote {
	for _, s := range h.servers {
		for _, r := range s.listed() {
			if r.name == name || r.spec.Name == name {
				return r
			}
		}
	}
	return nil
}

func (h *Hub) resolve(ctx context.Context, name string) (*remote, error) {
	if r := h.known(name); r != nil {
		return r, nil
	}
	for _, s := range h.servers {
		if strings.HasPrefix(name, text.Head(s.prefix, llm.MaxName-hashLength)) {
			if err := s.refresh(ctx); err != nil {
				return nil, err
			}
		}
	}
	if r := h.known(name); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("no MCP server has a tool named %q", name)
}

// State is how a server is doing.
type State string

// The states.
const (
	Connecting State = "connecting"
	Ready      State = "ready"
	SignedOut  State = "needs sign-in"
	// Failed servers are tried again when one of their tools is called.
	Failed State = "failed"
)

// Status describes one server. Its strings are safe to print.
type Status struct {
	Name string
	// Target is its command or address, and Source is the file that names it.
	Target, Source string
	State          State
	// Problem says why it is not ready.
	Problem string
	Tools   int
	// Tokens is about what its tools' definitions weigh. They are in every
	// request, unless OnDemand is set.
	Tokens   int
	OnDemand bool

	direct []*remote
	advice string
}

// Status describes the servers, by name.
func (h *Hub) Status() []Status {
	all := make([]Status, len(h.servers))
	size := 0
	for i, s := range h.servers {
		status, tools := s.status()
		status.Tokens, size = llm.EstimateText(len(status.advice)), size+len(status.advice)
		for _, r := range tools {
			status.Tokens += llm.EstimateTools(r.spec)
			if r.direct {
				status.direct = append(status.direct, r)
				size += len(r.spec.Name) + len(r.spec.Description) + len(r.spec.Schema)
			}
		}
		all[i] = status
	}
	for i := range all {
		if size > maxDirect {
			all[i].direct, all[i].OnDemand = nil, true
		}
	}
	return all
}
