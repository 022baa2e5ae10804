package file

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"hx/internal/base/text"
	"hx/internal/code/source"
)

// A document is a file's content, as it is and as text.
type document struct {
	raw []byte
	// text is raw after [source.Decode]. CRLFs and the bytes of encodings other
	// than UTF-16 are as in the file.
	text string
	// starts holds the offset of each line in text, and then text's length.
	starts func() []int32
	keys   func() []uint64
}

var errTooLarge = errors.New("it is larger than the 64 MiB limit for edits; use Bash")

func load(r io.Reader, size int64) (*document, error) {
	if size > maxEdit {
		return nil, errTooLarge
	}
	// The size is only a hint: logs grow, and files under /proc claim none.
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(r, maxEdit+1)); err != nil {
		return nil, err
	}
	if buf.Len() > maxEdit {
		return nil, errTooLarge
	}
	return newDocument(buf.Bytes()), nil
}

func newDocument(raw []byte) *document {
	d := &document{raw: raw, text: string(source.Decode(raw))}
	d.starts = sync.OnceValue(func() []int32 {
		starts := make([]int32, 1, d.lines()+1)
		for line := range strings.Lines(d.text) {
			starts = append(starts, starts[len(starts)-1]+int32(len(line)))
		}
		return starts
	})
	d.keys = sync.OnceValue(func() []uint64 { return lineKeys(d.text, d.lines()) })
	return d
}

func (d *document) lines() int {
	n := strings.Count(d.text, "\n")
	if d.text != "" && !strings.HasSuffix(d.text, "\n") {
		n++
	}
	return n
}

// line returns line i, from 0, without its ending.
func (d *document) line(i int) string { return source.Chomp(d.text[d.starts()[i]:d.starts()[i+1]]) }

func (d *document) binary() bool { return source.IsBinary([]byte(text.Head(d.text, 8000))) }

// legacy reports whether the file is in an encoding such as Latin-1 or GBK.
func (d *document) legacy() bool { return !utf8.ValidString(d.text) }

// ending returns the ending of the line that holds offset. A last line without
// one is taken to be like the line before.
func (d *document) ending(offset int) string {
	i := strings.IndexByte(d.text[offset:], '\n') + offset
	if i < offset {
		i = strings.LastIndexByte(d.text, '\n')
	}
	if i > 0 && d.text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
