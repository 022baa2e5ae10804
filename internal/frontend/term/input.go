package term

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// escapeDelay is how long a lone escape waits to become a longer sequence.
const escapeDelay = 30 * time.Millisecond

// A reader decodes the terminal's input on its own goroutine. It can be stopped
// without taking a byte that is meant for the next program.
type reader struct {
	wake, woken *os.File // a pipe, closed to stop the reader
	quit, done  chan struct{}
}

func startReader(in int, events chan<- Event) (*reader, error) {
	woken, wake, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &reader{wake: wake, woken: woken, quit: make(chan struct{}), done: make(chan struct{})}
	go r.run(in, int(woken.Fd()), events)
	return r, nil
}

func (r *reader) stop() {
	close(r.quit)
	r.wake.Close()
	<-r.done
	r.woken.Close()
}

func (r *reader) run(in, woken int, events chan<- Event) {
	defer close(r.done)
	var d decoder
	buf := make([]byte, 16<<10)
	for gone := false; !gone; {
		var timeout *unix.Timeval
		if d.waiting() {
			timeout = new(unix.NsecToTimeval(int64(escapeDelay)))
		}
		// On macOS, poll does not work on terminals.
		var ready unix.FdSet
		ready.Set(in)
		ready.Set(woken)
		n, err := unix.Select(max(in, woken)+1, &ready, nil, nil, timeout)

		var decoded []Event
		switch {
		case err != nil:
		case ready.IsSet(woken):
			return
		case n == 0:
			decoded = d.feed(nil, true)
		default:
			n, err = unix.Read(in, buf)
			gone = n == 0
			decoded = d.feed(buf[:max(n, 0)], false)
		}
		if gone = gone || err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN); gone {
			decoded = append(decoded, Hangup{})
		}
		for _, e := range decoded {
			select {
			case events <- e:
			case <-r.quit:
				return
			}
		}
	}
}
