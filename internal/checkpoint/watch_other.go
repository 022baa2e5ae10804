//go:build !linux

package checkpoint

// Without inotify there is no watcher, and each look is a scan against the
// index's cached file times.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) add(string) {}

func (*watcher) broken() bool { return true }

func (*watcher) drain() (dirty map[string]bool, complete bool) { return nil, false }

func (*watcher) close() {}
