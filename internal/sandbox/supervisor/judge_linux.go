package supervisor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A judge lets commands connect only to sockets that commands have bound. No
// mount can do that, since a read-only one does not stop connect; nor can
// Landlock, whose rules for ports cannot tell whose listener it is.
type judge struct {
	Setup
	Abilities

	// names holds the paths and abstract names that commands have bound, and
	// inodes their TCP sockets.
	names, inodes sync.Map
}

func newJudge(setup Setup) *judge {
	j := &judge{Setup: setup}
	// From level 2 on, Yama keeps even a parent from reading a child's memory.
	level, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	j.Judges = len(level) == 0 || level[0] < '2'
	// Docker's own filter refuses pidfd_getfd.
	if pidfd, err := unix.PidfdOpen(os.Getpid(), 0); err == nil {
		fd, err := unix.PidfdGetfd(pidfd, controlFD, 0)
		j.Exact = j.Judges && err == nil
		closeAll([]int{fd, pidfd})
	}
	return j
}

// sharesLoopback reports whether only the judge stands between commands and
// the host's network.
func (s Setup) sharesLoopback() bool { return !s.Isolated && !s.Network }

// decide returns nil or an errno as the call's result, or else errProceed.
func (j *judge) decide(c *caller) error {
	address, err := c.address()
	if c.call == unix.SYS_BIND {
		if err == nil {
			j.noteBind(c, address)
		}
		return errProceed
	}
	if err != nil {
		return err
	}
	if path, ok := unixName(address); ok && !strings.HasPrefix(path, "\x00") {
		// Connecting through the descriptor rules out a swap of the file.
		fd, resolved, err := pin(c.absolute(path))
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if _, ours := j.names.Load(resolved); !ours {
			return unix.ECONNREFUSED // as for a stale socket, which servers then remove
		}
		address = fmt.Appendf(address[:2], "/proc/self/fd/%d\x00", fd)
	} else if ok {
		if _, ours := j.names.Load(path); !ours {
			return unix.ECONNREFUSED
		}
	} else if target, ok := inetAddress(address); ok && j.sharesLoopback() {
		if err := j.checkTCP(target); err != nil {
			return err
		}
	}
	if !j.Exact {
		return errProceed
	}
	return c.connect(address)
}

// noteBind records a bind that is about to succeed, as far as one can tell.
func (j *judge) noteBind(c *caller, address []byte) {
	name, ok := unixName(address)
	switch {
	case !ok:
		if _, inet := inetAddress(address); !inet || !j.sharesLoopback() {
			return
		}
		if inode, err := c.inode(); err == nil {
			j.inodes.Store(inode, true)
		}
	case strings.HasPrefix(name, "\x00"):
		table, err := os.ReadFile("/proc/net/unix")
		if err == nil && !bytes.Contains(table, []byte(" "+strings.ReplaceAll(name, "\x00", "@")+"\n")) {
			j.names.Store(name, true)
		}
	default:
		parent, base := filepath.Split(c.absolute(name))
		fd, dir, err := pin(parent)
		if err != nil {
			return
		}
		unix.Close(fd)
		path := filepath.Join(dir, base)
		_, err = os.Lstat(path)
		if os.IsNotExist(err) && slices.ContainsFunc(j.Writable, func(root string) bool { return strings.HasPrefix(path, root+"/") }) {
			j.names.Store(path, true)
		}
	}
}

func (j *judge) checkTCP(target netip.AddrPort) error {
	if address := target.Addr().Unmap(); !address.IsLoopback() && !address.IsUnspecified() {
		return unix.ENETUNREACH
	}
	if slices.Contains(j.Ports, int(target.Port())) {
		return nil
	}
	all, _ := listeners() // with none, the connection is refused
	all = slices.DeleteFunc(all, func(l listener) bool { return l.port != int(target.Port()) })
	if len(all) == 0 || slices.ContainsFunc(all, func(l listener) bool {
		_, ours := j.inodes.Load(l.inode)
		return !ours
	}) {
		return unix.ECONNREFUSED
	}
	return nil
}

// pin opens a file, and returns its path with links resolved.
func pin(path string) (fd int, resolved string, err error) {
	if fd, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return 0, "", err
	}
	resolved, _ = os.Readlink(fmt.Sprint("/proc/self/fd/", fd)) // no socket is named ""
	return fd, resolved, nil
}

// unixName returns the path in a Unix address, or the abstract name with its
// leading NUL.
func unixName(address []byte) (string, bool) {
	if len(address) < 3 || binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return "", false
	}
	if address[2] == 0 {
		return string(address[2:]), true
	}
	return unix.ByteSliceToString(address[2:]), true
}

// inetAddress decodes an internet address. The kernel refuses a shorter one.
func inetAddress(address []byte) (netip.AddrPort, bool) {
	var ip netip.Addr
	switch {
	case len(address) >= 8 && binary.NativeEndian.Uint16(address) == unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(address[4:]))
	case len(address) >= 24 && binary.NativeEndian.Uint16(address) == unix.AF_INET6:
		ip = netip.AddrFrom16([16]byte(address[8:]))
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(address[2:])), true
}
