package look

import (
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// ClockTick is more than the step in which most file systems keep time.
const ClockTick = 20 * time.Millisecond

// Racy reports whether a file that changed at one time was so new at another
// that it could change again and keep its times.
func Racy(changed, at time.Time) bool {
	if changed.Nanosecond() == 0 { // as on a disk that keeps only every other second
		changed = changed.Add(2 * time.Second)
	}
	return at.Sub(changed) < ClockTick
}

// Kept holds a value that was worked out from files. The zero value is ready, and
// safe for concurrent use.
//
// It goes by the time of an inode's last change, which no program can set. Where
// a file system does not keep that time well, nothing is kept.
type Kept[T any] struct {
	mu     sync.Mutex
	value  T
	stamps map[string]*stamp // nil if the value must not be used again
}

// Get returns what compute does, but calls it only if something that it saw the
// last time has changed. It must read through the Look alone, and nobody may
// alter its result.
func (k *Kept[T]) Get(compute func(*Look) T) T {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stamps != nil && hold(k.stamps) {
		return k.value
	}
	l, began := new(Look), time.Now()
	k.value, k.stamps = compute(l), nil
	if !l.failed && stoodStill(l.stamps, began) {
		k.stamps = l.stamps
	}
	return k.value
}

// A stamp is what was at a path.
type stamp struct {
	info fs.FileInfo
	// Of a directory that was not listed, only the absent paths in it matter.
	listed bool
	absent []string
	// racy means that the directory may have changed since without a new time.
	racy bool
}

// stoodStill reports whether nothing has changed since a tick before began. A
// name that was swapped and swapped back meanwhile could have misled the Look.
func stoodStill(stamps map[string]*stamp, began time.Time) bool {
	trusted := map[uint64]bool{}
	for path, s := range stamps {
		if Racy(changed(s.info), began) {
			return false
		}
		if now, err := os.Lstat(path); err != nil || !os.SameFile(now, s.info) || !changed(now).Equal(changed(s.info)) {
			return false
		}
		if disk := device(s.info); !trusted[disk] && s.info.Mode().Type() != fs.ModeSymlink {
			if trusted[disk] = keepsTime(path); !trusted[disk] {
				return false
			}
		}
	}
	return true
}

func hold(stamps map[string]*stamp) bool {
	began := time.Now()
	for path, s := range stamps {
		now, err := os.Lstat(path)
		if err != nil || !os.SameFile(now, s.info) || now.Mode() != s.info.Mode() {
			return false
		}
		if !s.racy && changed(now).Equal(changed(s.info)) {
			continue
		}
		if !now.IsDir() || s.listed || slices.ContainsFunc(s.absent, mayExist) {
			return false
		}
		s.info, s.racy = now, Racy(changed(now), began)
	}
	return true
}

func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !os.IsNotExist(err)
}
