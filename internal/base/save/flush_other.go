//go:build !linux

package save

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushBeforeRename hands the data to the disk before the file takes its name.
// On macOS, File.Sync would also wait for the whole disk's cache to empty.
func flushBeforeRename(f *os.File) error { return unix.Fsync(int(f.Fd())) }
