package protect

import (
	"bytes"
	"encoding/binary"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/gitdir"
)

// An index entry whose mode has the type gitlink stands for a repository.
const typeMask, gitlink = 0o170000, 0o160000

// submodules returns a superset of the paths that the index links to.
func submodules(r gitdir.Repo) []string {
	files := []string{"index"}
	listing, _ := os.ReadDir(r.GitDir)
	for _, entry := range listing {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			files = append(files, entry.Name())
		}
	}
	var names []string
	// In a split index, a link without a name replaces one of the shared entries.
	nameless := false
	for _, file := range files {
		file = filepath.Join(r.GitDir, file)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		index, _ := os.ReadFile(file)
		// The index does not say whether its hashes are SHA-1 or SHA-256.
		for _, hashSize := range []int{20, 32} {
			for mode, name := range indexEntries(index, hashSize) {
				if mode&typeMask == gitlink || nameless {
					names = append(names, string(name))
				}
			}
		}
		nameless = slices.Contains(names, "")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !filepath.IsLocal(name) || name == "." })
}

// indexEntries yields each entry's mode and name, as gitformat-index(5) lays them
// out, until one makes no sense. go-git's decoder has one hash size built in, and
// refuses a split index.
func indexEntries(index []byte, hashSize int) iter.Seq2[uint32, []byte] {
	const (
		headerSize, modeAt, hashAt = 12, 24, 40
		extended, lengthMask       = 0x4000, 0xfff
	)
	return func(yield func(uint32, []byte) bool) {
		if len(index) < headerSize {
			return
		}
		compressed, rest := binary.BigEndian.Uint32(index[4:]) == 4, index[headerSize:]
		var name []byte
		for range binary.BigEndian.Uint32(index[8:]) {
			at := hashAt + hashSize + 2
			if len(rest) < at+2 {
				return
			}
			mode, flags := binary.BigEndian.Uint32(rest[modeAt:]), binary.BigEndian.Uint16(rest[at-2:])
			if flags&extended != 0 {
				at += 2
			}
			dropped := len(name)
			if compressed { // a name starts as the one before did, less some bytes
				for dropped = 0; at < len(rest) && rest[at] >= 0x80 && dropped < len(name); at++ {
					dropped = (dropped + int(rest[at]&0x7f) + 1) << 7
				}
				if at == len(rest) {
					return
				}
				dropped, at = dropped+int(rest[at]), at+1
			}
			tail, _, ok := bytes.Cut(rest[at:], []byte{0})
			name = append(name[:max(len(name)-dropped, 0)], tail...)
			if !ok || min(len(name), lengthMask) != int(flags&lengthMask) || !yield(mode, name) {
				return
			}
			if at += len(tail) + 1; !compressed {
				at = (at + 7) &^ 7
			}
			rest = rest[min(at, len(rest)):]
		}
	}
}
