package devin

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"testing"
)

func TestGrowingRequestsAreCompressedOnce(t *testing.T) {
	var c compressor
	var data, first []byte
	for _, size := range []int{0, 1, pieceSize, pieceSize + 1, 3 * pieceSize} {
		for len(data) < size {
			data = fmt.Append(data, len(data), " ")
		}
		data = data[:size]
		r, err := gzip.NewReader(bytes.NewReader(c.gzip(data)))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if size < pieceSize {
			continue
		}
		kept := c.pieces[sha256.Sum256(data[:pieceSize])]
		if first != nil && &kept[0] != &first[0] {
			t.Errorf("the first piece of %d bytes was compressed again", size)
		}
		first = kept
	}
}
