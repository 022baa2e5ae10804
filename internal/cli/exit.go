package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/base/text"
	"hx/internal/frontend/term"
)

// The exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
	exitLimit  = 3
	exitSignal = 128 // plus its number
)

type signalled syscall.Signal

func (s signalled) Error() string { return "stopped by a signal: " + syscall.Signal(s).String() }

// untilSignal returns a context that the first INT, QUIT, TERM or HUP cancels. A second
// one ends the process the usual way.
func untilSignal() (context.Context, func()) {
	// With a handler, a closed pipe is an error from Write and no longer fatal, so
	// that the session is saved and its programs are stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		for ctx.Err() == nil {
			select {
			case s := <-signals:
				if !term.MeantForGuest(s) {
					signal.Reset(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
					cancel(signalled(s.(syscall.Signal)))
				}
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// exit reports err, and returns the status for it.
func exit(ctx context.Context, err error) int {
	if s, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return exitSignal + int(s)
	}
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[*os.PathError](err); ok && e.Path == os.Stdout.Name() && errors.Is(e, syscall.EPIPE) {
		return exitSignal + int(syscall.SIGPIPE) // the reader has all that it wants
	}
	fmt.Fprintln(os.Stderr, "hx:", text.Inert(err.Error()))
	if _, ok := errors.AsType[app.UsageError](err); ok {
		return exitUsage
	}
	if errors.Is(err, agent.ErrMaxTurns) || errors.Is(err, agent.ErrMaxCost) {
		return exitLimit
	}
	return exitFailed
}
