package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and response are the kernel's seccomp_notif and its answer.
type notification struct {
	id      uint64
	tid, _  uint32
	call, _ int32
	_       uint64
	args    [6]uint64
}

type response struct {
	id, _ uint64
	errno int32
	flags uint32
}

// errProceed is the verdict that lets the caller make its call itself.
var errProceed = errors.New("proceed")

// hear answers the calls that a filter holds, until no process has that filter.
func (j *judge) hear(listener int) {
	defer unix.Close(listener)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); err != nil {
			continue // interrupted
		} else if events[0].Revents&unix.POLLIN == 0 {
			return
		}
		c := &caller{listener: listener}
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification) == nil {
			go func() { c.answer(j.decide(c)) }()
		}
	}
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
		if errno != unix.EINTR {
			return check(errno)
		}
	}
}

// A caller is a thread of some command, held in bind or connect.
type caller struct {
	notification
	listener int
}

func (c *caller) answer(verdict error) {
	r := response{id: c.id}
	if errno, ok := errors.AsType[unix.Errno](verdict); ok {
		r.errno = -int32(errno)
	} else if verdict != nil {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &r) // the caller may have been killed
}

func (c *caller) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.tid, name) }

// address returns a copy of the call's socket address.
func (c *caller) address() ([]byte, error) {
	size := int(int32(c.args[2]))
	if size < 2 || size > 128 {
		return nil, unix.EINVAL
	}
	address := make([]byte, size)
	local := unix.Iovec{Base: &address[0]}
	local.SetLen(size)
	n, err := unix.ProcessVMReadv(int(c.tid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: size}}, 0)
	if err != nil || n != size {
		return nil, unix.EFAULT
	}
	return address, nil
}

// absolute resolves a relative path as the caller would.
func (c *caller) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.proc("cwd/" + path)
}

// inode identifies the call's socket.
func (c *caller) inode() (uint32, error) {
	var stat unix.Stat_t
	err := unix.Stat(c.proc(fmt.Sprint("fd/", int32(c.args[0]))), &stat)
	return uint32(stat.Ino), err
}

// connect connects the caller's socket to an address that it cannot alter.
func (c *caller) connect(address []byte) error {
	pidfd, err := unix.PidfdOpen(c.pid(), 0)
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	// While the call is still held, the pid cannot have been reused.
	if err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id); err != nil {
		return err
	}
	socket, err := unix.PidfdGetfd(pidfd, int(int32(c.args[0])), 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	return check(errno)
}

func (c *caller) pid() int {
	status, _ := os.ReadFile(c.proc("status")) // pid 0 is refused further on
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:\t"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	pid, _ := strconv.Atoi(string(line))
	return pid
}
