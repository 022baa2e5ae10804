package egress

import (
	"context"
	"io"
	"net"
	"strconv"
	"sync"
)

// ListenLocal listens on the host's loopback. Port 0 takes any free one.
func ListenLocal(port int) (net.Listener, error) {
	return net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
}

// DialLocal connects to a port on the host's loopback, in either family.
func DialLocal(port int) (net.Conn, error) {
	if conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
		return conn, nil
	}
	return net.Dial("tcp", "[::1]:"+strconv.Itoa(port))
}

// Port returns a TCP listener's port.
func Port(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// Forward joins each connection to l with one from dial, until l is closed.
func (p *Proxy) Forward(l net.Listener, dial func() (net.Conn, error)) {
	p.spawn(func() {
		defer context.AfterFunc(p.ctx, func() { l.Close() })()
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			p.spawn(func() {
				if far, err := dial(); err == nil {
					splice(p.ctx, near, far)
				}
				near.Close()
			})
		}
	})
}

// splice copies both ways, passing on the end of each, and closes both.
func splice(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() { pour(a, b) })
	pour(b, a)
	wg.Wait()
}
