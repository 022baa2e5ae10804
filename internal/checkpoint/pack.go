package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"sort"
	"sync"

	"github.com/gofrs/flock"
)

// A pack holds a project's first snapshot in one file, which is several times
// quicker to write than a file for each content. After the contents come a
// sorted table of slots, the table's offset, and packEnd.
type pack struct {
	file *os.File
	lock *flock.Flock

	mu    sync.Mutex
	out   *bufio.Writer
	size  int64
	table []slot
}

const packEnd = "hxpack1\n"

// A slot is a content's hash, offset and size.
type slot [32 + 8 + 4]byte

func (s *slot) sum() []byte { return s[:32] }

// startPack returns nil if there is a pack at path, or another session is
// writing one. One that was never sealed is started again.
func startPack(path string) *pack {
	lock := flock.New(path)
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	if f, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
		if _, _, sealed := findTable(f); !sealed && f.Truncate(0) == nil {
			return &pack{file: f, lock: lock, out: bufio.NewWriterSize(f, 64<<10)}
		}
		f.Close()
	}
	lock.Close()
	return nil
}

// add is safe for concurrent use.
func (p *pack) add(sum string, content []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.out.Write(content); err != nil {
		return err
	}
	var s slot
	binary.BigEndian.PutUint64(s[32:], uint64(p.size))
	binary.BigEndian.PutUint32(s[40:], uint32(len(content)))
	_, err := hex.Decode(s.sum(), []byte(sum))
	p.size, p.table = p.size+int64(len(content)), append(p.table, s)
	return err
}

// seal makes the contents readable.
func (p *pack) seal() error {
	slices.SortFunc(p.table, func(a, b slot) int { return bytes.Compare(a.sum(), b.sum()) })
	for _, s := range p.table {
		_, _ = p.out.Write(s[:]) // Flush reports the first failure
	}
	_, _ = p.out.Write(append(binary.BigEndian.AppendUint64(nil, uint64(p.size)), packEnd...))
	return errors.Join(p.out.Flush(), p.file.Close(), p.lock.Close())
}

// abandon gives back the space of a snapshot that was not finished.
func (p *pack) abandon() {
	_ = p.file.Truncate(0) // or else the next pack does
	p.file.Close()
	p.lock.Close()
}

func findTable(f *os.File) (start, slots int64, sealed bool) {
	var trailer [8 + len(packEnd)]byte
	info, err := f.Stat()
	if err != nil {
		return 0, 0, false
	}
	end := info.Size() - int64(len(trailer))
	if _, err := f.ReadAt(trailer[:], end); err != nil || string(trailer[8:]) != packEnd {
		return 0, 0, false
	}
	start = int64(binary.BigEndian.Uint64(trailer[:]))
	return start, (end - start) / int64(len(slot{})), 0 <= start && start <= end
}

// unpack returns what the pack at path holds for a hash, which the caller must
// check: a power cut can leave anything there.
func unpack(path, sum string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	start, slots, sealed := findTable(f)
	want, err := hex.DecodeString(sum)
	if !sealed || err != nil {
		return nil, errEvicted
	}
	var s slot
	compare := func(i int) int {
		_, _ = f.ReadAt(s[:], start+int64(i*len(s))) // a failure shows as a wrong hash
		return bytes.Compare(want, s.sum())
	}
	i, found := sort.Find(int(slots), compare)
	if !found || compare(i) != 0 {
		return nil, errEvicted
	}
	content := make([]byte, min(binary.BigEndian.Uint32(s[40:]), maxTouched))
	_, err = f.ReadAt(content, int64(binary.BigEndian.Uint64(s[32:])))
	return content, err
}
