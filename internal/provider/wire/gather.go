package wire

import (
	"crypto/tls"
	"net"
	"runtime"
	"syscall"
	"time"
)

// Waking for each delta of a long reply costs more CPU than decoding and drawing
// it. So after eagerWaits, deltas are left to gather for less than a frame.
const (
	eagerWaits = 100
	gatherTime = 45 * time.Millisecond
)

// gather lets a reply pile up in the kernel for a moment. Sleeping is not enough
// for that: each packet would still wake the runtime's poller.
func gather(conn net.Conn) {
	setLowWater(conn, 32<<10)
	time.Sleep(gatherTime)
	setLowWater(conn, 1)
}

// setLowWater sets how many bytes make a socket readable. Only Linux is known to
// wake a waiting reader when that is lowered again.
func setLowWater(conn net.Conn, bytes int) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok && runtime.GOOS == "linux" {
		if raw, err := tcp.SyscallConn(); err == nil {
			// A failure only costs the saving.
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
