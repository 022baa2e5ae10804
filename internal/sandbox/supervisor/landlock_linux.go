package supervisor

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's ABI that brought something that hx uses.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiScopes   = 6
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	// fileRights are all that a rule may give for something that is no directory.
	fileRights   = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// LandlockABI returns the version of the kernel's Landlock.
func LandlockABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi), check(errno)
}

// LandlockGaps returns what an old ABI costs, in words.
func LandlockGaps(abi int) []string {
	var gaps []string
	if abi < abiScopes {
		gaps = append(gaps, "commands can signal your other processes")
	}
	if abi < abiTruncate {
		gaps = append(gaps, "files outside the project can be truncated")
	}
	if abi < abiRefer {
		gaps = append(gaps, "renaming a file into another directory fails")
	}
	return gaps
}

// enterScope executes the supervisor in a domain from which no signal gets out.
// The rules for files are a layer inside it, so that a command can still stop
// a server that was started before those rules changed.
func enterScope() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Any layer forbids moving files between directories unless it says otherwise.
	err := enforce(unix.LandlockRulesetAttr{
		Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER,
		Scoped:            unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET,
	}, map[string]uint64{"/": unix.LANDLOCK_ACCESS_FS_REFER})
	if err != nil {
		return err
	}
	return syscall.Exec(selfPath, []string{"hx", stageServe}, os.Environ())
}

// restrictFiles limits the calling thread to the grants.
func restrictFiles(abi int, grants []Grant) error {
	handled := uint64(unix.LANDLOCK_ACCESS_FS_REFER - 1)
	if abi >= abiRefer {
		handled |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi >= abiTruncate {
		handled |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	// Build tools list the project's ancestors, and a right covers all beneath.
	rights := map[string]uint64{"/": unix.LANDLOCK_ACCESS_FS_READ_DIR}
	for _, g := range grants {
		if rights[string(g.Path)] |= readRights; g.Write {
			rights[string(g.Path)] = handled &^ deviceRights
		}
	}
	return enforce(unix.LandlockRulesetAttr{Handled_access_fs: handled}, rights)
}

func enforce(attr unix.LandlockRulesetAttr, rights map[string]uint64) error {
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for path, access := range rights {
		allow(ruleset, path, access)
	}
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return check(errno)
}

// allow adds a rule. If that fails, the path simply stays closed.
func allow(ruleset uintptr, path string, access uint64) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

func check(errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}
