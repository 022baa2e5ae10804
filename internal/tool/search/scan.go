package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/transform"

	"hx/internal/code/source"
)

const (
	bufferSize = 128 << 10
	// maxBuffer is how far the buffer grows to hold a line whole, which lets the
	// sieve pass over it.
	maxBuffer = 2 << 20
	// firstRead is enough to tell a binary file, and is the whole of most others.
	firstRead = 32 << 10
)

var errBinary = errors.New("binary file")

// found is the matches in one file.
type found struct {
	count int
	lines []line
	size  int // a lower bound on what lines take in a report
}

type line struct {
	number int
	text   string
	match  bool
}

// A scanner searches one file after another, in constant memory.
type scanner struct {
	*pattern
	dfa     *dfa
	context int
	// brief stops at the first match for which there is no room, and so does not count.
	brief     bool
	buf       []byte
	maxBuffer int

	found
	room int // lines are kept until their size passes this
	// number is the line that the scan has reached. It is only kept up while
	// lines are kept.
	number int
	// recent is the lines before this one that the next match would show, and
	// after is how many the last match still shows.
	recent []line
	after  int
}

func newScanner(p *pattern, context int, brief bool) *scanner {
	return &scanner{pattern: p, dfa: newDFA(p.prog), context: context, brief: brief, buf: make([]byte, bufferSize), maxBuffer: maxBuffer}
}

// A descriptor is an open file. An os.File would spend several more system
// calls on each, to try it with the poller.
type descriptor int

func (fd descriptor) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(fd), p); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// anywhere stands in for a directory where the path is absolute.
const anywhere descriptor = unix.AT_FDCWD

// open opens a path from this directory.
func (fd descriptor) open(path string) (descriptor, error) {
	for {
		opened, err := unix.Openat(int(fd), path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
		if !errors.Is(err, unix.EINTR) {
			return descriptor(opened), err
		}
	}
}

func (fd descriptor) close() { unix.Close(int(fd)) }

func (s *scanner) scanFile(ctx context.Context, dir descriptor, path string, room int) (found, error) {
	fd, err := dir.open(path)
	if err != nil {
		return found{}, err
	}
	defer fd.close()
	return s.scan(ctx, fd, room)
}

// fill reads until the buffer holds size bytes. It returns io.EOF if the file
// ends sooner.
func (s *scanner) fill(r io.Reader, held, size int) (int, error) {
	n, err := io.ReadFull(r, s.buf[held:min(size, len(s.buf))])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return held + n, err
}

func (s *scanner) scan(ctx context.Context, r io.Reader, room int) (found, error) {
	s.found, s.room, s.number, s.recent, s.after = found{}, room, 1, s.recent[:0], 0
	s.buf = s.buf[:min(len(s.buf), bufferSize)] // which fits the processor's cache
	n, err := s.fill(r, 0, firstRead)
	if source.HasBOM(s.buf[:n]) {
		r = transform.NewReader(io.MultiReader(bytes.NewReader(slices.Clone(s.buf[:n])), r), source.Decoder())
		n, err = s.fill(r, 0, firstRead)
	}
	if source.IsBinary(s.buf[:n]) {
		return found{}, errBinary
	}
	whole := true // the buffer holds all that has been read
	for err == nil && !s.done() {
		if err := ctx.Err(); err != nil {
			return found{}, err
		}
		end := bytes.LastIndexByte(s.buf[:n], '\n') + 1
		if end == 0 && n == s.maxBuffer {
			n, err = s.longLine(ctx, r)
			whole = false
			continue
		} else if end == 0 && n == len(s.buf) {
			s.grow()
		}
		s.block(s.buf[:end], false)
		whole = whole && end == 0
		n, err = s.fill(r, copy(s.buf, s.buf[end:n]), len(s.buf))
	}
	if !errors.Is(err, io.EOF) {
		return s.found, err
	}
	rest := s.buf[:n]
	if whole && !s.keepCR {
		rest = source.Decode(rest) // only now is it known whether CRs end the lines
	}
	s.block(rest, true)
	return s.found, nil
}

func (s *scanner) grow() {
	if cap(s.buf) < s.maxBuffer {
		s.buf = append(make([]byte, 0, s.maxBuffer), s.buf...)
	}
	s.buf = s.buf[:s.maxBuffer]
}

func (s *scanner) done() bool { return s.brief && s.count > 0 && s.size >= s.room }

// block searches whole lines, of which the file's last may lack its newline.
func (s *scanner) block(data []byte, last bool) {
	sifting := s.sieve != nil && s.sieve.covers(data)
	passed := 0 // the lines before this offset are accounted for
	for at := 0; at < len(data) && !s.done(); {
		start := at
		if sifting {
			i := s.sieve.index(data[at:])
			if i < 0 {
				break
			}
			start += bytes.LastIndexByte(data[at:at+i], '\n') + 1
		}
		content, n := s.cutLine(data[start:])
		at = start + n
		if offset, ok := s.dfa.match(content); ok {
			if s.count++; s.size < s.room {
				s.pass(data[passed:start])
				s.keepMatch(Excerpt(content, offset))
				passed = at
			}
		}
	}
	if !last || s.after > 0 {
		s.pass(data[passed:])
	}
}

// cutLine returns the first line of data, and its length with the ending.
func (s *scanner) cutLine(data []byte) ([]byte, int) {
	i := bytes.IndexByte(data, '\n')
	switch {
	case i < 0:
		return data, len(data)
	case i > 0 && data[i-1] == '\r' && !s.keepCR:
		return data[:i-1], i + 1
	}
	return data[:i], i + 1
}

// pass accounts for lines that do not match. Only those at its ends can be context.
func (s *scanner) pass(data []byte) {
	if s.size >= s.room {
		return
	}
	tail := len(data)
	for i := 0; i < s.context && tail > 0; i++ {
		tail = bytes.LastIndexByte(data[:tail-1], '\n') + 1
	}
	for at := 0; at < len(data); {
		if s.after == 0 && at < tail {
			s.number += bytes.Count(data[at:tail], []byte("\n"))
			at = tail
			continue
		}
		content, n := s.cutLine(data[at:])
		s.keepContext(Excerpt(content, 0))
		at += n
	}
}

func (s *scanner) keepContext(text string) {
	if l := (line{s.number, text, false}); s.after > 0 {
		s.keep(l)
		s.after--
	} else {
		s.recent = append(s.recent, l)
		s.recent = s.recent[max(len(s.recent)-s.context, 0):]
	}
	s.number++
}

func (s *scanner) keepMatch(text string) {
	for _, l := range s.recent {
		s.keep(l)
	}
	s.keep(line{s.number, text, true})
	s.recent, s.after = s.recent[:0], s.context
	s.number++
}

func (s *scanner) keep(l line) {
	s.lines = append(s.lines, l)
	s.size += len(l.text) + len("f:1:\n")
}

// longLine searches a line that has filled the buffer, piece by piece. It
// returns how many bytes of later lines are then in the buffer.
func (s *scanner) longLine(ctx context.Context, r io.Reader) (n int, err error) {
	text := Excerpt(s.buf, 0)
	n = len(s.buf)
	for at, base := lineStart, 0; ; {
		piece, used := s.cutLine(s.buf[:n])
		ends := used > len(piece) || err != nil
		if !ends {
			// The last character waits, since it may be cut short or be a CR.
			for used = n - 1; used > n-utf8.UTFMax && !utf8.RuneStart(piece[used]); {
				used--
			}
			piece = piece[:used]
		}
		if at >= 0 {
			var offset int
			if at, offset = s.dfa.run(at, piece); at == matched || ends && s.dfa.finish(at) {
				at, text = matched, excerpt(piece, offset, base)
			}
		}
		base, n = base+used, copy(s.buf, s.buf[used:n])
		if !ends && ctx.Err() == nil {
			n, err = s.fill(r, n, len(s.buf))
			continue
		}
		switch {
		case at == matched && s.size < s.room:
			s.keepMatch(text)
			fallthrough
		case at == matched:
			s.count++
		case s.size < s.room:
			s.keepContext(text)
		}
		return n, err
	}
}
