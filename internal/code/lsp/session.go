package lsp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hx/internal/code/source"
	"hx/internal/code/syntax"
	"hx/internal/code/walk"
)

const (
	// hangTimeout allows for the first load of a large project.
	hangTimeout = 3 * time.Minute
	// maxWatched bounds the files whose changes a server is told of.
	maxWatched = 100_000
	// maxDependents bounds the files opened to find breaks that an edit causes.
	maxDependents = 20
)

// A session is one server's life. Only the goroutine of its queue uses it, or
// Notices while there is none.
type session struct {
	Server
	queue
	checker   *Checker
	installed func() bool

	client *client
	stamps map[string]stamp
	// known is the errors that need no report: old, or reported already.
	known []problem
}

type stamp struct {
	size, modified int64
}

func newSession(c *Checker, server Server) *session {
	s := &session{Server: server, checker: c}
	s.check = s.run
	s.installed = sync.OnceValue(func() bool {
		// One that the user named is tried regardless, so that they hear of it.
		_, err := s.Program(c.dir)
		return err == nil || s.Install == ""
	})
	return s
}

func (s *session) run(edits []*edit) (string, bool) {
	ctx, cancel := context.WithTimeout(s.checker.ctx, hangTimeout)
	defer cancel()
	problems, err := s.compare(ctx, edits)
	if err == nil {
		return s.report(problems), true
	}
	if s.client != nil {
		s.client.stop()
		if cause := s.client.closed(); cause != nil && errors.Is(err, errExited) {
			err = cause
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errors.New("it stopped answering")
	}
	if s.checker.ctx.Err() == nil {
		s.checker.warn(fmt.Sprintf("The language server %s failed: %v. Edits are now checked for syntax only.", s.Command, err))
	}
	return "", false
}

// compare shows the server the files as they were, then as they are. Both are
// needed each time, since commands change the project between edits. Where the
// first cannot be done, the last check stands in for it.
func (s *session) compare(ctx context.Context, edits []*edit) ([]problem, error) {
	if s.client == nil {
		stream, err := s.checker.connect(ctx, s.Server)
		if err != nil {
			return nil, err
		}
		s.client = newClient(s.checker.ctx, &s.checker.running, s.Server, stream)
	}
	// A write to a server that has hung only ends when the stream is closed.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.client.stop()
		}
	})()
	if report := s.afterthoughts(); report != "" {
		s.checker.notify(lateReport + report)
	}
	events := s.scan(ctx, edits)
	if err := s.client.initialize(ctx, s.checker.dir); err != nil {
		return nil, err
	}

	files := s.dependents(edits)
	before := s.known
	var err error
	if !s.fromDisk {
		for _, e := range edits {
			files[e.path] = e.before
		}
		if before, err = s.client.examine(ctx, files, events); err != nil {
			return nil, err
		}
		events = nil
	}
	for _, e := range edits {
		if files[e.path] = e.after; e.before == nil {
			events = append(events, fileEvent{toURI(e.path), created})
		} else {
			events = append(events, fileEvent{toURI(e.path), changed})
		}
	}
	s.known, err = s.client.examine(ctx, files, events)
	return introduced(before, s.known), err
}

// afterthoughts reports what the server has found since the last check ended.
// A compiler that it runs on saving can start after it seemed to be done.
func (s *session) afterthoughts() string {
	if s.client == nil || !s.whole {
		return ""
	}
	found := introduced(s.known, s.client.published())
	s.known = append(s.known, found...)
	return s.report(found)
}

func (s *session) report(problems []problem) string {
	heading := "New errors from " + filepath.Base(s.Command)
	if s.fromDisk {
		heading += " (some may predate your edit)"
	}
	return s.checker.report(heading, problems)
}

// scan returns how the server's files, other than the edited ones, have changed
// since the last scan. Servers leave it to the editor to watch the disk.
func (s *session) scan(ctx context.Context, edits []*edit) []fileEvent {
	var mu sync.Mutex
	stamps := make(map[string]stamp, len(s.stamps))
	// A failed walk only leaves the server with an older view.
	_ = walk.Files(ctx, s.checker.dir, walk.Options{}, func(path string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || !s.handles(path) && !slices.Contains(s.manifests, entry.Name()) {
			return nil
		}
		info, err := entry.Info()
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			stamps[path] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
		if len(stamps) >= maxWatched {
			return fs.SkipAll
		}
		return nil
	})
	old := s.stamps
	if s.stamps = stamps; old == nil || len(stamps) >= maxWatched {
		return nil
	}
	var events []fileEvent
	for path, now := range stamps {
		switch was, ok := old[path]; {
		case ok && was == now, slices.ContainsFunc(edits, func(e *edit) bool { return e.path == path }):
		case ok:
			events = append(events, fileEvent{toURI(path), changed})
		default:
			events = append(events, fileEvent{toURI(path), created})
		}
	}
	for path := range old {
		if _, ok := stamps[path]; !ok {
			events = append(events, fileEvent{toURI(path), deleted})
		}
	}
	return events
}

// dependents returns the text of the nearest files that seem to import an edited
// one. Most servers only check the files that are open.
func (s *session) dependents(edits []*edit) map[string][]byte {
	files := map[string][]byte{}
	if s.whole {
		return files
	}
	near := filepath.Dir(edits[0].path) + "/"
	paths := slices.SortedFunc(maps.Keys(s.stamps), func(a, b string) int {
		if d := sharedDirs(b, near) - sharedDirs(a, near); d != 0 {
			return d
		}
		return strings.Compare(a, b)
	})
	for _, path := range paths {
		if len(files) == maxDependents {
			break
		}
		if !s.handles(path) || s.stamps[path].size > syntax.MaxFile/8 {
			continue
		}
		src, _ := os.ReadFile(path) // one that is gone imports nothing
		src = source.Decode(src)
		if slices.ContainsFunc(edits, func(e *edit) bool { return imports(src, moduleName(e.path)) }) && !s.checker.hidden(path) {
			files[path] = src
		}
	}
	return files
}

func sharedDirs(a, b string) (n int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '/' {
			n++
		}
	}
	return n
}

// moduleName returns the name by which other files import a file.
func moduleName(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(path), "."), ".")
	if name == "index" || name == "__init__" {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}

// imports reports whether a line of src has both the name and a word of import.
func imports(src []byte, name string) bool {
	if !bytes.Contains(src, []byte(name)) {
		return false
	}
	for line := range bytes.Lines(src) {
		has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
		if has(name) && slices.ContainsFunc([]string{"import", "from", "require", "include", "use "}, has) {
			return true
		}
	}
	return false
}
