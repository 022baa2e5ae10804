package diff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/code/source"
)

const (
	contextLines = 3
	// A line longer than longLine shows only margin bytes around what changed.
	longLine = 4096
	margin   = 200
)

// Compute describes the change from before to after. A nil side means that the
// file does not exist, and an empty one that it is empty.
func Compute(path string, before, after []byte) *File {
	f := &File{Path: path, Created: before == nil && after != nil, Deleted: before != nil && after == nil}
	if bytes.Equal(before, after) {
		return f
	}
	before, after = source.Decode(before), source.Decode(after)
	if source.IsBinary(before) || source.IsBinary(after) {
		f.Binary = true
		return f
	}

	head, tail := sharedEnds(before, after)
	skipped := bytes.Count(before[:head], []byte("\n"))
	a := slices.Collect(strings.Lines(string(before[head : len(before)-tail])))
	b := slices.Collect(strings.Lines(string(after[head : len(after)-tail])))
	for changes := Lines(a, b); len(changes) > 0; {
		n := 1
		for n < len(changes) && changes[n].Start-changes[n-1].End <= 2*contextLines {
			n++
		}
		f.addHunk(a, b, changes[:n], skipped)
		changes = changes[n:]
	}
	return f
}

// sharedEnds returns how many bytes of whole lines, at the start and at the
// end, are too far from any change to be its context.
func sharedEnds(a, b []byte) (head, tail int) {
	const block = 1024
	n := min(len(a), len(b))
	for head+block <= n && bytes.Equal(a[head:head+block], b[head:head+block]) {
		head += block
	}
	for n -= head; tail+block <= n && bytes.Equal(a[len(a)-tail-block:len(a)-tail], b[len(b)-tail-block:len(b)-tail]); {
		tail += block
	}
	for range contextLines + 1 {
		head = bytes.LastIndexByte(a[:max(head-1, 0)], '\n') + 1
		_, rest, _ := bytes.Cut(a[len(a)-tail:], []byte("\n"))
		tail = len(rest)
	}
	return head, tail
}

func (f *File) addHunk(a, b []string, changes []Change, skipped int) {
	lead := min(changes[0].Start, contextLines)
	at := changes[0].Start - lead
	h := Hunk{Old: skipped + at + 1, New: skipped + changes[0].ReplStart - lead + 1}
	add := func(mark string, lines []string) {
		for _, line := range lines {
			line = source.Chomp(line)
			if mark == " " && len(line) > longLine {
				line = text.Head(line, margin) + "…"
			}
			h.Lines = append(h.Lines, mark+line)
		}
	}
	for _, c := range changes {
		removed, added := a[c.Start:c.End], b[c.ReplStart:c.ReplEnd]
		for i := range min(len(removed), len(added)) {
			removed[i], added[i] = elide(removed[i], added[i])
		}
		add(" ", a[at:c.Start])
		add("-", removed)
		add("+", added)
		f.Removed += len(removed)
		f.Added += len(added)
		at = c.End
	}
	add(" ", a[at:min(at+contextLines, len(a))])
	f.Hunks = append(f.Hunks, h)
}

// elide drops most of what two very long lines share at either end.
func elide(a, b string) (string, string) {
	n := min(len(a), len(b))
	if n <= longLine {
		return a, b
	}
	head, tail := 0, 0
	for head < n && a[head] == b[head] {
		head++
	}
	for tail < n-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	cut := func(s string) string {
		if tail > margin {
			s = text.Head(s, len(s)-tail+margin) + "…"
		}
		if head > margin {
			s = "…" + text.Tail(s, len(s)-head+margin)
		}
		return s
	}
	return cut(a), cut(b)
}

// Unified returns the change in the unified format, for people to read.
func (f *File) Unified() string {
	from, to := "a/"+strings.TrimPrefix(f.Path, "/"), "b/"+strings.TrimPrefix(f.Path, "/")
	if f.Created {
		from = "/dev/null"
	}
	if f.Deleted {
		to = "/dev/null"
	}
	if f.Binary {
		return fmt.Sprintf("Binary files %s and %s differ\n", from, to)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", from, to)
	for _, h := range f.Hunks {
		fmt.Fprintf(&out, "@@ -%s +%s @@\n%s\n", h.span(h.Old, '+'), h.span(h.New, '-'), strings.Join(h.Lines, "\n"))
	}
	return out.String()
}

// span formats one side's range, which leaves out the other side's lines.
func (h Hunk) span(start int, other byte) string {
	n := 0
	for _, line := range h.Lines {
		if line[0] != other {
			n++
		}
	}
	if n == 0 {
		start-- // an empty range names the line before it
	}
	return fmt.Sprintf("%d,%d", start, n)
}
