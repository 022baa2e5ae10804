package checkpoint

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A watcher collects changed paths through inotify. The kernel queues an event
// before the call that caused it returns, so reading the queue on demand is exact
// and needs no goroutine; fsnotify's channel could give neither.
//
// A nil watcher knows nothing.
type watcher struct {
	fd int

	mu     sync.Mutex
	dirs   map[int32]string
	missed bool // some directory has no watch
}

const watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
	unix.IN_MOVE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, dirs: map[int32]string{}}
}

func (w *watcher) add(dir string) {
	if w == nil {
		return
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, watched)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.dirs[int32(id)] = dir
	} else if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) {
		w.missed = true
	}
}

// broken reports that the watcher can never be complete again.
func (w *watcher) broken() bool { return w.missed }

// drain returns the paths that have changed, and whether they are all of them.
func (w *watcher) drain() (dirty map[string]bool, complete bool) {
	if w == nil {
		return nil, false
	}
	dirty, complete = map[string]bool{}, !w.missed
	var buf [8 << 10]byte
	for {
		n, err := unix.Read(w.fd, buf[:])
		if err != nil {
			return dirty, complete && errors.Is(err, unix.EAGAIN)
		}
		for events := buf[:n]; len(events) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
			events = events[end:]
			switch dir := w.dirs[id]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				complete = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.dirs, id)
			case dir != "" && name != "" && name != ".git":
				dirty[filepath.Join(dir, name)] = true
			}
		}
	}
}

func (w *watcher) close() {
	if w != nil {
		unix.Close(w.fd)
	}
}
