package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// A chunk of a PNG is a length, a name, the content and a checksum.
type chunk []byte

func (c chunk) name() string    { return string(c[4:8]) }
func (c chunk) content() []byte { return c[8 : len(c)-4] }

// skippable reports whether c is damaged but optional, which a name in lower
// case says.
func (c chunk) skippable() bool {
	return c[4] >= 'a' && crc32.ChecksumIEEE(c[4:len(c)-4]) != binary.BigEndian.Uint32(c[len(c)-4:])
}

// chunks yields the whole chunks of a PNG, and nothing for other data.
func chunks(data []byte) iter.Seq[chunk] {
	return func(yield func(chunk) bool) {
		rest, ok := bytes.CutPrefix(data, []byte(pngSignature))
		for ok && len(rest) >= 12 {
			size := 12 + int(binary.BigEndian.Uint32(rest))
			if size > len(rest) || !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// mendPNG drops the chunks that browsers skip and image/png refuses. Editors
// leave such colour profiles in pictures that look fine everywhere else.
func mendPNG(data []byte) []byte {
	damaged := false
	for c := range chunks(data) {
		damaged = damaged || c.skippable()
	}
	if !damaged {
		return data
	}
	mended := []byte(pngSignature)
	for c := range chunks(data) {
		if !c.skippable() {
			mended = append(mended, c...)
		}
	}
	return mended
}
