package shell

import (
	"os"
	"slices"
	"strings"
	"sync"

	"hx/internal/base/text"
	"hx/internal/tool"
)

// maxLive is the most live output that is shown at a time.
const maxLive = 8 << 10

// A capture gathers a command's output in bounded memory. It is safe for
// concurrent use.
type capture struct {
	cap tool.Cap

	mu       sync.Mutex
	stripper stripper
	clean    []byte
	// The rest describes the output since the last take. Once it is longer than
	// head, it goes to a file as well.
	head, tail []byte
	total      int64
	shown      int64
	file       *os.File
	unsaved    bool
	saved      int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.add(p)
	return len(p), nil
}

func (c *capture) add(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clean = c.stripper.strip(c.clean[:0], p)
	c.keep(c.clean)
}

// finish marks the end of the stream.
func (c *capture) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(c.stripper.partial)
	c.clean = nil
}

func (c *capture) keep(p []byte) {
	limit := c.cap.Chars
	if c.total+int64(len(p)) > int64(limit) {
		c.spill(p)
	}
	c.total += int64(len(p))
	c.head = append(c.head, p[:min(len(p), limit-len(c.head))]...)
	if c.tail = append(c.tail, p...); len(c.tail) > 4*limit {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-limit:])]
	}
}

// spill saves p, after the head if it is the first to overflow.
func (c *capture) spill(p []byte) {
	if c.file == nil && !c.unsaved {
		file, err := c.cap.Create()
		c.file, c.unsaved = file, err != nil
		p = slices.Concat(c.head, p)
	}
	if p = p[:min(int64(len(p)), tool.MaxSaved-c.saved)]; !c.unsaved && len(p) > 0 {
		n, err := c.file.Write(p)
		c.saved, c.unsaved = c.saved+int64(n), err != nil
	}
}

// takeLive returns the end of what has arrived since the last call.
func (c *capture) takeLive() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := int(min(c.total-c.shown, int64(len(c.tail))))
	c.shown = c.total
	return valid(text.Tail(string(c.tail[len(c.tail)-fresh:]), maxLive))
}

// take returns the output since the last call.
func (c *capture) take() excerpt {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := excerpt{cap: c.cap, head: valid(string(c.head)), total: c.total}
	if c.total > int64(len(c.head)) {
		e.tail = valid(string(c.tail))
	}
	if c.file != nil {
		if err := c.file.Close(); err == nil && !c.unsaved {
			e.file = c.file.Name()
		}
	}
	c.head, c.tail, c.total, c.shown, c.file, c.unsaved, c.saved = nil, nil, 0, 0, nil, false, 0
	return e
}

func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// An excerpt is a stretch of output: all of it in head, or else its two ends.
type excerpt struct {
	cap        tool.Cap
	head, tail string
	total      int64
	file       string
}

func (e excerpt) ends() string { return e.head + e.tail }

// render returns the output followed by the remarks that are not empty, each on
// its own line, all within the cap.
func (e excerpt) render(remarks ...string) string {
	var footer string
	if remarks = slices.DeleteFunc(remarks, func(r string) bool { return r == "" }); len(remarks) > 0 {
		footer = "\n[" + strings.Join(remarks, "]\n[") + "]"
	}
	room := e.cap
	room.Chars -= len(footer)
	room.Lines -= strings.Count(footer, "\n")
	var body string
	if e.tail == "" {
		body = room.Apply(e.head)
	} else {
		body = room.Join(e.head, e.tail, e.total, e.file)
	}
	if body = strings.TrimSuffix(body, "\n"); body == "" {
		return strings.TrimPrefix(footer, "\n")
	}
	return body + footer
}
