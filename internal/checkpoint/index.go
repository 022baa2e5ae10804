package checkpoint

import (
	"bytes"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"hx/internal/base/look"
	"hx/internal/base/save"
)

const (
	// maxScanned is the largest file that is stored without Write or Edit having
	// touched it, and maxTouched the largest that they can.
	maxScanned = 8 << 20
	maxTouched = 64 << 20
)

// An index is the last known state of each path.
type index map[string]entry

// An entry is a version, and what lstat said when it was read.
type entry struct {
	Version Version
	Stat    stat
	// Racy means that the file was so new that it could change again without its
	// times showing it.
	Racy bool
}

type stat struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64
}

// look returns the state of a path, storing its content unless old still holds.
// The error is from storing it; the entry is usable all the same.
func (s *store) look(path string, old entry, limit int64) (entry, error) {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return entry{}, nil
	}
	e := entry{
		Version: Version{Hash: NotKept, Mode: fs.FileMode(st.Mode) & fs.ModePerm},
		Stat:    stat{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()},
	}
	if e.Stat == old.Stat && !old.Racy && (old.Version.Hash != NotKept || st.Size > limit) {
		return old, nil
	}
	e.Racy = look.Racy(time.Unix(0, e.Stat.Changed), time.Now())

	var content []byte
	var err error
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		e.Version = Version{Hash: directory, Mode: e.Version.Mode | fs.ModeDir}
		return e, nil
	case unix.S_IFLNK:
		var target string
		target, err = os.Readlink(path)
		content, e.Version.Mode = []byte(target), fs.ModeSymlink
	case unix.S_IFREG:
		if st.Size > limit && (e.Stat != old.Stat || old.Version.Hash == NotKept) {
			return e, nil
		}
		content, err = readFile(path, st.Size)
	default:
		return entry{}, nil // sockets and pipes cannot be put back
	}
	if err != nil {
		return e, nil //nolint:nilerr // an unreadable file is known to exist, and no more
	}
	sum, err := s.put(content)
	if err == nil {
		e.Version.Hash = sum
	}
	return e, err
}

// readFile neither follows a link nor waits on a pipe, should a command put one
// in the place of the file that was of this size a moment ago.
func readFile(path string, size int64) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = content.ReadFrom(f)
	return content.Bytes(), err
}

// loadIndex returns the index that an earlier session saved, which spares
// reading the files that have not changed since.
func (s *store) loadIndex() index {
	var saved index
	data, err := os.ReadFile(filepath.Join(s.dir, "index"))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil {
		return nil
	}
	return saved
}

// outdated reports whether saving now in place of x would cost less than it
// spares the next session.
func (x index) outdated(now index) bool {
	const (
		// In terms of the time to read and hash a byte.
		saveEntry = 1000
		openFile  = 10_000
	)
	var spared int64
	for path, e := range now {
		if x[path] != e && e.Version.isFile() {
			spared += openFile + e.Stat.Size
		}
	}
	return x == nil || spared > saveEntry*int64(len(now))
}

func (s *store) saveIndex(x index) error {
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(x); err != nil {
		return err
	}
	return save.Put(filepath.Join(s.dir, "index"), buf.Bytes(), 0o600)
}
