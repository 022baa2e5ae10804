package inotify

import (
	"encoding/binary"
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// A Queue collects the events of the directories that it watches. Watch is safe
// for concurrent use.
type Queue struct {
	fd int

	mu   sync.Mutex
	dirs map[int32]string
}

// An Event is a change to a name in a watched directory.
type Event struct {
	Dir string
	// Name is empty for the directory itself.
	Name string
	Mask uint32
}

// New returns an empty queue, which the caller must close.
func New() (*Queue, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &Queue{fd: fd, dirs: map[int32]string{}}, nil
}

// Watch asks for the events in mask. It should come before the directory is
// listed, so that no name falls between the two.
func (q *Queue) Watch(dir string, mask uint32) error {
	id, err := unix.InotifyAddWatch(q.fd, dir, mask|unix.IN_ONLYDIR)
	if err == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dirs[int32(id)] = dir
	}
	return err
}

// Drain empties the queue, and reports whether it had room for every event.
func (q *Queue) Drain() (events []Event, complete bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	complete = true
	var buf [8 << 10]byte
	for {
		n, err := unix.Read(q.fd, buf[:])
		if err != nil {
			return events, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := buf[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			if dir, ok := q.dirs[id]; ok {
				events = append(events, Event{dir, unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end]), mask})
			}
			if mask&unix.IN_IGNORED != 0 {
				delete(q.dirs, id)
			}
			complete, rest = complete && mask&unix.IN_Q_OVERFLOW == 0, rest[end:]
		}
	}
}

// Close ends every watch.
func (q *Queue) Close() { unix.Close(q.fd) }
