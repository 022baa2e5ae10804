package tool

import (
	"fmt"
	"os"
	"strings"

	"hx/internal/base/text"
)

// MaxSaved is the most output of one call that is kept on disk.
const MaxSaved = 64 << 20

// A Cap bounds the text of a result.
type Cap struct {
	Chars, Lines int
	// Dir holds the whole of oversized output. It is created on first use.
	Dir string
}

// noteRoom is left free for the line that stands in for the middle.
const noteRoom = 300

// Fits reports whether s is within the cap.
func (c Cap) Fits(s string) bool {
	return len(s) <= c.Chars && strings.Count(s, "\n") <= c.Lines
}

// Apply returns s if it fits. Otherwise it saves s, and returns its head and
// tail around a note that says where the whole is.
func (c Cap) Apply(s string) string {
	if c.Fits(s) {
		return s
	}
	f, err := c.Create()
	if err != nil {
		return c.Join(s, s, int64(len(s)), "")
	}
	_, err = f.WriteString(text.Head(s, MaxSaved))
	if closeErr := f.Close(); err != nil || closeErr != nil {
		return c.Join(s, s, int64(len(s)), "")
	}
	return c.Join(s, s, int64(len(s)), f.Name())
}

// Create makes a file for the whole of one call's output.
func (c Cap) Create() (*os.File, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(c.Dir, "*.txt")
}

// Join builds a result that fits from the two ends of total bytes of output.
// saved is the file that holds the whole, or empty if there is none.
func (c Cap) Join(head, tail string, total int64, saved string) string {
	chars, lines := max(c.Chars-noteRoom-len(saved), 0)/2, max(c.Lines/2-1, 1)
	head = text.HeadLines(text.Head(head, chars), lines)
	tail = text.TailLines(text.Tail(tail, chars), lines)

	where := "They could not be saved."
	switch {
	case saved != "" && total > MaxSaved:
		where = "The first 64 MiB are in " + saved + "; use Grep or Read on it."
	case saved != "":
		where = "The whole output is in " + saved + "; use Grep or Read on it."
	}
	omitted := total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes left out. %s]\n%s", strings.TrimSuffix(head, "\n"), omitted, where, tail)
}
