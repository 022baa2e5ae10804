package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// restrict confines the calling thread and all that it will fork.
func restrict(j *judge, grants []Grant) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	var forCommands, forThread uint32
	if j.Isolated {
		var root unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, "/", 0, 0, &root) != nil || root.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			return errors.New("the kernel is older than 5.8")
		}
		// The mount namespace that bubblewrap made belongs to an outer user
		// namespace. AppArmor may refuse a new one, and then no mount will work.
		if j.Mounts = unix.Unshare(unix.CLONE_NEWNS) == nil && bind(os.DevNull, os.DevNull, false) == nil; j.Mounts {
			forThread = 1 << unix.CAP_SYS_ADMIN
		}
	} else {
		if err := restrictFiles(j.ABI, grants); err != nil {
			return fmt.Errorf("landlock: %w", err)
		}
		// Root in a container often works on another user's files.
		forCommands = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_NET_BIND_SERVICE
	}
	if err := dropCapabilities(forCommands, forThread); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if err := restrictCalls(j); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

// dropCapabilities leaves at most the given ones, each a set of bits.
func dropCapabilities(forCommands, forThread uint32) error {
	// Root regains the bounding set on exec, as far as the thread's own set goes.
	for c := range uintptr(64) {
		if uint64(forCommands)&(1<<c) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			forThread = 0
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & (forCommands | forThread)
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

type mountError struct{ error }

// ensureMounts makes the mounts that are missing. A mount lapses when the host
// replaces the file beneath it, as "git config" and most editors do.
func ensureMounts(mounts []Mount) error {
	for _, m := range mounts {
		if !missing(m) {
			continue
		}
		if err := bind(string(m.Source), string(m.Target), m.ReadOnly); err != nil {
			return mountError{fmt.Errorf("protect %s: %w", m.Target, err)}
		}
	}
	return nil
}

// missing looks closely at a mount that is there, since it may be the host's.
func missing(m Mount) bool {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, string(m.Target), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MODE, &stat) != nil {
		return false // gone, or inside something that is masked
	}
	if masks := !bytes.Equal(m.Source, m.Target); stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 || masks && stat.Mode&0o666 != 0 {
		return true
	}
	var fs unix.Statfs_t
	return m.ReadOnly && (unix.Statfs(string(m.Target), &fs) != nil || fs.Flags&unix.ST_RDONLY == 0)
}

func bind(source, target string, readOnly bool) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil || !readOnly {
		return err
	}
	// A remount must repeat the flags that the user namespace has locked.
	var fs unix.Statfs_t
	if err := unix.Statfs(target, &fs); err != nil {
		return err
	}
	locked := uintptr(fs.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|locked, "")
}
