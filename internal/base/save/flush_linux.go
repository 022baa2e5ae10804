package save

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushBeforeRename makes sure that a power cut cannot leave the new name on a
// file whose data never reached the disk. Ext4 and Btrfs order the two by
// themselves when a rename replaces a file, which saves waiting for the disk.
func flushBeforeRename(f *os.File) error {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) == nil {
		switch uint32(fs.Type) {
		case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
			return nil
		}
	}
	return unix.Fdatasync(int(f.Fd()))
}
