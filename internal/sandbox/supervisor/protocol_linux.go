package supervisor

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Each call has a connection of its own, which hx passes over the control
// socket along with any streams. On it go one request and its replies, as JSON.
// Paths travel as bytes, since they need not be UTF-8.

// Setup is what holds for the supervisor's whole life.
type Setup struct {
	// Isolated means that bubblewrap has made the namespaces. Otherwise Landlock
	// confines commands, with the rights of this ABI.
	Isolated bool
	ABI      int
	// Network lets commands connect to any internet address.
	Network bool
	// Ports are the host's loopback ports that commands may reach.
	Ports []int
	// Writable lists the directories in which commands can make sockets.
	Writable []string
}

// Abilities is what the supervisor found that it can do.
type Abilities struct {
	// Judges means that it sees each connection. Exact means that it also makes
	// the connection itself, so that a command cannot swap the address meanwhile.
	Judges, Exact bool
	// Mounts means that it can make a [Mount] that is missing.
	Mounts bool
}

// A Mount is a bind mount that must be in place for a command. A Source other
// than the Target is a mask, which nobody can read or write.
type Mount struct {
	Source, Target []byte
	ReadOnly       bool
}

// A Grant opens a file or tree to commands under Landlock.
type Grant struct {
	Path  []byte
	Write bool
}

type request struct {
	Setup *Setup `json:",omitempty"`
	Spawn *spawn `json:",omitempty"`
	// Stop is the pid of a command to end.
	Stop int `json:",omitempty"`
	// Listen and Dial are loopback ports. The answer is a socket, not a reply.
	Listen, Dial *int `json:",omitempty"`
	// With none of these, the request asks for Ports and Orphans.
}

type spawn struct {
	Mounts []Mount
	Grants []Grant
	// The words follow the request as Size plain bytes, with NUL between them,
	// since decoding kilobytes of JSON would slow each command. They are the
	// program, the directory, Args arguments and then the environment.
	Size, Args int
	words      string
}

type reply struct {
	Error string `json:",omitempty"`
	// Stale means that a mount is missing and could not be made.
	Stale     bool      `json:",omitempty"`
	Abilities Abilities `json:",omitzero"`
	Pid, Code int
	Orphans   bool
	Ports     []int `json:",omitempty"`
}

// socketPair returns an end for Go's poller and one that blocks.
func socketPair(kind int) (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(fds[0], true) // it cannot fail on a new socket
	return os.NewFile(uintptr(fds[0]), "supervisor"), os.NewFile(uintptr(fds[1]), "supervisor"), nil
}

func sendFDs(socket *os.File, fds ...int) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	waitErr := raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, syscall.EAGAIN)
	})
	return errors.Join(waitErr, err)
}

func receiveFDs(socket *os.File) ([]int, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	const most = 4 // a connection and three streams
	control, n := make([]byte, unix.CmsgSpace(most*4)), 0
	waitErr := raw.Read(func(fd uintptr) bool {
		_, n, _, _, err = unix.Recvmsg(int(fd), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err := errors.Join(waitErr, err); err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) == 0 {
		return nil, io.EOF
	}
	return unix.ParseUnixRights(&messages[0])
}
