package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"hx/internal/sandbox/egress"
)

// connect joins the cell's loopback to the host's, and returns the proxy's port.
// The supervisor only makes the sockets; all copying happens in hx.
func (b *bubblewrap) connect(s *Sandbox) (proxyPort int, err error) {
	listen := func(port int) (net.Listener, error) {
		l, err := adopt(b.client.Listen, port, net.FileListener)
		if err == nil {
			b.listeners = append(b.listeners, l)
		}
		return l, err
	}
	if !b.policy.network {
		for _, port := range b.policy.ports {
			if l, err := listen(port); err == nil {
				s.proxy.Forward(l, func() (net.Conn, error) { return egress.DialLocal(port) })
			}
		}
	}
	l, err := listen(0)
	if err != nil {
		return 0, err
	}
	s.proxy.Serve(l)
	if !b.policy.network {
		b.publisher = startPublisher(b, s)
	}
	return egress.Port(l), nil
}

func adopt[T any](open func(int) (*os.File, error), port int, convert func(*os.File) (T, error)) (socket T, err error) {
	f, err := open(port)
	if err != nil {
		return socket, err
	}
	defer f.Close()
	return convert(f)
}

const (
	publishEvery = 250 * time.Millisecond
	// Ports from here on are those that tests get by asking for any.
	firstEphemeral = 32768
)

// A publisher mirrors the cell's listening ports on the host's loopback, so that
// the user's browser can open a server inside. It looks only while a command runs.
type publisher struct {
	cell *bubblewrap
	box  *Sandbox
	own  []int // the ports on which hx itself listens inside

	woken  chan struct{}
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu sync.Mutex
	// open has nil for a port that is taken on the host.
	open map[int]net.Listener
}

func startPublisher(b *bubblewrap, s *Sandbox) *publisher {
	ctx, cancel := context.WithCancel(context.Background())
	p := &publisher{cell: b, box: s, woken: make(chan struct{}, 1), cancel: cancel, open: map[int]net.Listener{}}
	for _, l := range b.listeners {
		p.own = append(p.own, egress.Port(l))
	}
	p.wg.Go(func() {
		var due <-chan time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case <-p.woken:
				if due == nil {
					due = time.After(publishEvery)
				}
			case <-due:
				busy := b.busy()
				if p.sync(); busy {
					due = time.After(publishEvery)
				} else {
					due = nil
				}
			}
		}
	})
	return p
}

func (p *publisher) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func (p *publisher) sync() {
	p.mu.Lock()
	defer p.mu.Unlock()
	ports, _ := p.cell.client.Ports() // a dead supervisor has none
	for port, l := range p.open {
		if !slices.Contains(ports, port) {
			if delete(p.open, port); l != nil {
				l.Close()
			}
		}
	}
	for _, port := range ports {
		l, tried := p.open[port]
		if l != nil || slices.Contains(p.own, port) {
			continue
		}
		l, err := egress.ListenLocal(port)
		if p.open[port] = l; err == nil {
			p.box.proxy.Forward(l, func() (net.Conn, error) { return adopt(p.cell.client.Dial, port, net.FileConn) })
		} else if !tried && port < firstEphemeral {
			p.box.user.warn(fmt.Sprintf("A server in the sandbox cannot be opened from outside: %v.", err))
		}
	}
}

// close comes after the supervisor's end, so that sync finds no ports.
func (p *publisher) close() {
	p.cancel()
	p.wg.Wait()
	p.sync()
}
