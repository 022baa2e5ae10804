package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"hx/internal/base/save"
)

// A store keeps file contents by hash. All sessions of a project share it.
type store struct {
	dir string
	// also holds directories that are only read: the Python program's.
	also []string
	// lock is held shared for as long as the session is open.
	lock *flock.Flock
	// pack takes all contents while the project's first snapshot is taken.
	pack *pack
}

func (s *store) packPath() string { return filepath.Join(s.dir, "pack") }

func (s *store) objects() string { return filepath.Join(s.dir, "objects") }

func (s *store) open() error {
	if s.lock != nil {
		return nil
	}
	if err := os.MkdirAll(s.objects(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if err := lock.RLock(); err != nil {
		return err
	}
	s.lock = lock
	return nil
}

func (s *store) close() {
	if s.lock != nil {
		s.lock.Close()
	}
}

func hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func (s *store) put(content []byte) (string, error) {
	sum := hash(content)
	if s.pack != nil {
		return sum, s.pack.add(sum, content)
	}
	path := filepath.Join(s.objects(), sum)
	// The size shows up an object that a power cut left empty.
	if info, err := os.Lstat(path); err == nil && info.Size() == int64(len(content)) {
		return sum, nil
	}
	// A snapshot is thousands of files, and each is checked against its hash when read.
	return sum, save.Put(path, content, 0o600)
}

var errEvicted = errors.New("its earlier content is no longer stored")

func (s *store) get(sum string) ([]byte, error) {
	for _, dir := range append([]string{s.objects()}, s.also...) {
		if content, err := os.ReadFile(filepath.Join(dir, filepath.Base(sum))); err == nil && hash(content) == sum {
			return content, nil
		}
	}
	if content, err := unpack(s.packPath(), sum); err == nil && hash(content) == sum {
		return content, nil
	}
	return nil, errEvicted
}

// evictionDue reports, once a day, that it is time to look at the store's size.
func (s *store) evictionDue() bool {
	info, err := s.lock.Stat()
	return err == nil && time.Since(info.ModTime()) > 24*time.Hour
}

// evict removes the oldest objects not in keep, until at most limit bytes of
// them are left. It spares the pack, and does nothing while another session has
// the store open.
func (s *store) evict(keep map[string]bool, limit int64) (err error) {
	defer func() { err = errors.Join(err, s.lock.Unlock(), s.lock.RLock()) }()
	if err := s.lock.Unlock(); err != nil {
		return err
	}
	if alone, err := s.lock.TryLock(); !alone {
		return err
	}
	entries, err := os.ReadDir(s.objects())
	if err != nil {
		return err
	}
	var spare []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !keep[entry.Name()] {
			spare = append(spare, info)
		}
	}
	slices.SortFunc(spare, func(a, b fs.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), cmp.Compare(a.Name(), b.Name()))
	})
	for _, info := range spare {
		if limit -= info.Size(); limit < 0 {
			err = errors.Join(err, os.Remove(filepath.Join(s.objects(), info.Name())))
		}
	}
	return errors.Join(err, os.Chtimes(s.lock.Path(), time.Time{}, time.Now()))
}
