package supervisor

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

func listen(port int) (int, error) {
	return openSocket(unix.AF_INET, func(fd int) error {
		if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

// dial tries both families, since a server on "localhost" may have either.
func dial(port int) (int, error) {
	fd, err := openSocket(unix.AF_INET, func(fd int) error {
		return unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	})
	if err == nil {
		return fd, nil
	}
	return openSocket(unix.AF_INET6, func(fd int) error {
		return unix.Connect(fd, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port})
	})
}

func openSocket(family int, prepare func(fd int) error) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := prepare(fd); err != nil {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

type listener struct {
	port  int
	inode uint32
}

func listeningPorts() ([]int, error) {
	all, err := listeners()
	ports := make([]int, len(all))
	for i, l := range all {
		ports[i] = l.port
	}
	return ports, err
}

// listeners asks the kernel for the TCP listeners of this network namespace.
// /proc/net/tcp would take milliseconds, since it walks every connection.
func listeners() ([]listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	// Offsets in struct inet_diag_msg.
	const portAt, inodeAt = 4, 68
	var found []listener
	buf := make([]byte, 8<<10)
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		if _, err := unix.Write(fd, listenersQuery(family)); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(fd, buf)
			if err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buf[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				if done = m.Header.Type != unix.SOCK_DIAG_BY_FAMILY; !done && len(m.Data) >= inodeAt+4 {
					found = append(found, listener{int(binary.BigEndian.Uint16(m.Data[portAt:])), binary.NativeEndian.Uint32(m.Data[inodeAt:])})
				}
			}
		}
	}
	return found, nil
}

// listenersQuery encodes a netlink header and a struct inet_diag_req_v2.
func listenersQuery(family uint8) []byte {
	const size, listenState = unix.SizeofNlMsghdr + 56, 10
	query := make([]byte, size)
	binary.NativeEndian.PutUint32(query, size)
	binary.NativeEndian.PutUint16(query[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(query[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := query[unix.SizeofNlMsghdr:]
	body[0], body[1] = family, unix.IPPROTO_TCP
	binary.NativeEndian.PutUint32(body[4:], 1<<listenState)
	return query
}
