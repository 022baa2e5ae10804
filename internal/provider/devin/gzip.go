package devin

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// pieceSize weighs the work that each step repeats against the compression lost
// where a piece starts afresh.
const pieceSize = 64 << 10

// A compressor gzips one conversation's requests. Each starts as the one before
// did, so it deflates them in independent pieces, and keeps those for the next.
type compressor struct {
	pieces map[[sha256.Size]byte][]byte
}

func (c *compressor) gzip(data []byte) []byte {
	const header, lastBlock = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", "\x03\x00"
	var deflater *flate.Writer
	out, used := []byte(header), map[[sha256.Size]byte][]byte{}
	for piece := range slices.Chunk(data, pieceSize) {
		sum := sha256.Sum256(piece)
		deflated := c.pieces[sum]
		if deflated == nil {
			if deflater == nil {
				deflater, _ = flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
			}
			var buf bytes.Buffer
			deflater.Reset(&buf)
			_, _ = deflater.Write(piece) // a buffer takes anything
			_ = deflater.Flush()         // which ends on a byte, and leaves the stream open
			deflated = buf.Bytes()
		}
		out, used[sum] = append(out, deflated...), deflated
	}
	c.pieces = used
	out = binary.LittleEndian.AppendUint32(append(out, lastBlock...), crc32.ChecksumIEEE(data))
	return binary.LittleEndian.AppendUint32(out, uint32(len(data)))
}
