package checkpoint

import (
	"errors"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"hx/internal/base/inotify"
)

// A watcher collects changed paths. A nil one knows nothing.
type watcher struct {
	queue  *inotify.Queue
	missed atomic.Bool // some directory has no watch
}

const watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
	unix.IN_MOVE | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

func newWatcher() *watcher {
	queue, err := inotify.New()
	if err != nil {
		return nil
	}
	return &watcher{queue: queue}
}

func (w *watcher) add(dir string) {
	if w == nil {
		return
	}
	if err := w.queue.Watch(dir, watched); err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) {
		w.missed.Store(true)
	}
}

// broken reports that the watcher can never be complete again.
func (w *watcher) broken() bool { return w.missed.Load() }

// drain returns the paths that have changed, and whether they are all of them.
func (w *watcher) drain() (dirty map[string]bool, complete bool) {
	if w == nil {
		return nil, false
	}
	events, complete := w.queue.Drain()
	dirty = map[string]bool{}
	for _, e := range events {
		if e.Name != "" && e.Name != ".git" {
			dirty[filepath.Join(e.Dir, e.Name)] = true
		}
	}
	return dirty, complete && !w.broken()
}

func (w *watcher) close() {
	if w != nil {
		w.queue.Close()
	}
}
