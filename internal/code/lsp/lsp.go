// Package lsp tells the model which errors its edits introduce. They come from
// a language server where there is one, and else from a parse.
package lsp

import (
	"context"
	"io"
	"sync"
	"time"

	"hx/internal/base/fspath"
	"hx/internal/code/syntax"
	"hx/internal/config"
	"hx/internal/sandbox"
)

const (
	// serverWait and parseWait are how long an edit waits for its errors.
	serverWait = 1500 * time.Millisecond
	parseWait  = 50 * time.Millisecond
)

// A Checker is safe for concurrent use.
type Checker struct {
	dir    string
	hidden func(path string) bool
	warn   func(string)
	wait   time.Duration
	// connect starts a server. Closing the stream stops it.
	connect func(ctx context.Context, s Server) (io.ReadWriteCloser, error)

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sessions []*session
	parser   queue
	notices  []string
}

// New returns a checker, which starts each server when an edit first needs it.
// Files for which hidden is true are not reported on, nor opened as dependents.
// warn tells the user of a server that has failed.
func New(cfg *config.Config, box *sandbox.Sandbox, hidden func(path string) bool, warn func(string)) *Checker {
	c := &Checker{dir: cfg.Paths.Dir, hidden: hidden, warn: warn, wait: serverWait}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.connect = func(ctx context.Context, s Server) (io.ReadWriteCloser, error) { return launch(ctx, cfg, box, s) }
	c.parser.check = c.parse
	for _, s := range Servers(cfg.LSP) {
		c.sessions = append(c.sessions, newSession(c, s))
	}
	return c
}

// An edit is a change that waits to be checked.
type edit struct {
	path          string
	before, after []byte
	// answer takes the report. It is nil once nobody waits; Checker.mu guards it.
	answer chan string
}

// A queue checks edits in order, in batches, on a goroutine that runs only while
// there are some. Checker.mu guards it.
type queue struct {
	check   func(edits []*edit) (report string, ok bool)
	pending []*edit
	busy    bool
	// behind is set from when an edit stops waiting until the queue is empty.
	// Meanwhile no edit waits, so that a slow start costs one wait, not many.
	behind bool
	broken bool
}

// Check returns the errors that a change to the file has introduced, if they
// are known within a moment. Otherwise they come from [Checker.Notices].
func (c *Checker) Check(ctx context.Context, path string, before, after []byte) string {
	if len(after) > syntax.MaxFile {
		return ""
	}
	for _, s := range c.sessions {
		if s.handles(path) && fspath.Within(c.dir, path) && s.installed() {
			if report, ok := c.submit(ctx, &s.queue, &edit{path: path, before: before, after: after}, c.wait); ok {
				return report
			}
			break
		}
	}
	if !syntax.Knows(path) {
		return ""
	}
	report, _ := c.submit(ctx, &c.parser, &edit{path: path, before: before, after: after}, parseWait)
	return report
}

func (c *Checker) submit(ctx context.Context, q *queue, e *edit, wait time.Duration) (string, bool) {
	answer := make(chan string, 1)
	c.mu.Lock()
	if q.broken || c.ctx.Err() != nil {
		c.mu.Unlock()
		return "", false
	}
	if e.answer = answer; q.behind {
		wait = 0
	}
	if q.pending = append(q.pending, e); !q.busy {
		q.busy = true
		c.running.Go(func() { c.drain(q) })
	}
	c.mu.Unlock()

	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case report, ok := <-answer:
		return report, ok
	case <-timer.C:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case report, ok := <-answer:
		return report, ok
	default:
		e.answer, q.behind = nil, true
		return "", false
	}
}

func (c *Checker) drain(q *queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(q.pending) > 0 {
		edits, report := q.pending, ""
		if q.pending = nil; !q.broken {
			c.mu.Unlock()
			found, ok := q.check(merge(edits))
			c.mu.Lock()
			report, q.broken = found, !ok
		}
		for _, e := range edits {
			switch {
			case e.answer == nil:
			case q.broken:
				close(e.answer)
			default:
				e.answer <- report
				report = ""
			}
		}
		if report != "" {
			c.notices = append(c.notices, lateReport+report)
		}
	}
	q.busy, q.behind = false, false
}

const lateReport = "A check of your earlier edits has finished. "

// merge joins the edits to each file, so that a passing error is not reported.
func merge(edits []*edit) []*edit {
	var merged []*edit
	byPath := map[string]*edit{}
	for _, e := range edits {
		if byPath[e.path] == nil {
			byPath[e.path] = &edit{path: e.path, before: e.before}
			merged = append(merged, byPath[e.path])
		}
		byPath[e.path].after = e.after
	}
	return merged
}

func (c *Checker) parse(edits []*edit) (string, bool) {
	problems := func(path string, src []byte) (list []problem) {
		for _, e := range syntax.Errors(c.ctx, path, src) {
			list = append(list, problem{path, e.Line, e.Column, e.Message})
		}
		return list
	}
	var found []problem
	for _, e := range edits {
		after := problems(e.path, e.after)
		if len(after) > 0 && len(e.before) > 0 {
			after = introduced(problems(e.path, e.before), after)
		}
		// Later errors mostly follow from the first few.
		found = append(found, after[:min(len(after), 3)]...)
	}
	return c.report("New syntax errors", found), true
}

func (c *Checker) notify(notice string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notices = append(c.notices, notice)
}

// Notices returns, once, the errors that were found too late for their edit's
// result. It does not wait.
func (c *Checker) Notices() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	notices := c.notices
	c.notices = nil
	for _, s := range c.sessions {
		if !s.busy && !s.broken {
			if report := s.afterthoughts(); report != "" {
				notices = append(notices, lateReport+report)
			}
		}
	}
	return notices
}

// Close stops the servers.
func (c *Checker) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
}
