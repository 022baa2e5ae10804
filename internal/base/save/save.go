// Package save writes files so that a failure leaves the old content or the new.
package save

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Put renames a new file over whatever is at path. Unlike renameio it does not
// wait for the disk, so it is for what can be checked or done without.
func Put(path string, data []byte, mode fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".hx-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && mode != 0o600 {
		err = f.Chmod(mode)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = unix.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// Create makes a new file and its directories, or leaves no file.
func Create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path) // the failed write is what matters
	}
	return err
}

// Replace gives a file new content and keeps everything else about it. If it
// fails or is cut short, the old content still exists.
func Replace(path string, old, data []byte) error {
	// Opening it refuses a read-only file, which a rename would replace.
	f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// A rename would part the file from its other names. It is also impossible
	// for another user's file, in a read-only directory, and over a mount.
	if info.Sys().(*syscall.Stat_t).Nlink == 1 {
		err := swap(f, info, data)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return overwriteInPlace(f, old, data)
}

// swap renames a complete copy over f. The copy is private until it has f's
// owner.
func swap(f *os.File, info fs.FileInfo, data []byte) (err error) {
	temp, err := os.CreateTemp(filepath.Dir(f.Name()), ".hx-*.tmp")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			temp.Close()
			_ = os.Remove(temp.Name()) // the first failure is what matters
		}
	}()
	if _, err := temp.Write(data); err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if err := temp.Chown(int(owner.Uid), int(owner.Gid)); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	copyAttributes(int(f.Fd()), int(temp.Fd()))
	if err := temp.Chmod(info.Mode()); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := flushBeforeRename(temp); err != nil {
		return err
	}
	if err := temp.Close(); err != nil {
		return err
	}
	return os.Rename(temp.Name(), f.Name())
}

// copyAttributes carries over the extended attributes that it may, which on
// Linux include the access list.
func copyAttributes(from, to int) {
	_ = unix.Fremovexattr(to, "system.posix_acl_access") // if it has inherited one
	size, err := unix.Flistxattr(from, nil)
	if err != nil || size == 0 {
		return
	}
	names, value := make([]byte, size), make([]byte, 64<<10)
	if size, err = unix.Flistxattr(from, names); err != nil {
		return
	}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		if n, err := unix.Fgetxattr(from, name, value); err == nil {
			_ = unix.Fsetxattr(to, name, value[:n], 0) // some are the system's to set
		}
	}
}

// overwriteInPlace writes through f, with a private backup on disk meanwhile.
func overwriteInPlace(f *os.File, old, data []byte) error {
	backup, err := os.CreateTemp(filepath.Dir(f.Name()), ".hx-*.bak")
	if err != nil {
		if backup, err = os.CreateTemp("", "hx-*.bak"); err != nil {
			return err
		}
	}
	defer backup.Close()
	if err = setContent(backup, old); err == nil {
		if err = setContent(f, data); err != nil && setContent(f, old) != nil {
			return fmt.Errorf("%s; its old content is in %s", err.Error(), backup.Name())
		}
	}
	return errors.Join(err, os.Remove(backup.Name()))
}

func setContent(f *os.File, data []byte) error {
	if _, err := f.WriteAt(data, 0); err != nil {
		return err
	}
	if err := f.Truncate(int64(len(data))); err != nil {
		return err
	}
	return f.Sync()
}
