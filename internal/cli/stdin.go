package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"hx/internal/agent"
	"hx/internal/base/proc"
	"hx/internal/base/text"
)

// How long a silent pipe may delay a prompt. Many programs start hx with one
// that they never write to or close, but a pipeline's producer may just be slow.
const (
	stdinPatience    = 3 * time.Second
	pipelinePatience = 10 * time.Minute
)

// await returns what read does, unless ctx ends first. A read cannot be
// cancelled, but hx exits if one is abandoned.
func await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var input, none T
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return input, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// readPiped returns standard input, unless that is a terminal.
func readPiped(ctx context.Context) (string, error) {
	if isTerminal(os.Stdin) {
		return "", nil
	}
	return readInput(ctx, os.Stdin)
}

func readInput(ctx context.Context, in io.Reader) (string, error) {
	return await(ctx, func() (string, error) {
		piped, err := text.Read(in, agent.MaxPrompt)
		if errors.Is(err, text.ErrTooLarge) {
			err = fmt.Errorf("standard input is %w: put it in a file, and name that", err)
		}
		return piped, err
	})
}

// readLate is readPiped for input that was idle, if it has begun since.
func readLate(ctx context.Context) (string, error) {
	if !speaks(0) {
		return "", nil
	}
	return readInput(ctx, untilSilent{})
}

// untilSilent is standard input, for a writer that may never close it.
type untilSilent struct{}

func (untilSilent) Read(p []byte) (int, error) {
	if !speaks(stdinPatience) {
		fmt.Fprintln(os.Stderr, "hx: Standard input fell silent again, so hx takes what has come.")
		return 0, io.EOF
	}
	return os.Stdin.Read(p)
}

// stdinIdle reports whether standard input is silent, and no program is known to
// be about to write to it.
func stdinIdle() (bool, error) {
	if isTerminal(os.Stdin) || speaks(stdinPatience) {
		return false, nil
	}
	if !slices.ContainsFunc(proc.Writers(), mayWrite) {
		return !speaks(0), nil // one may have ended just now
	}
	fmt.Fprintln(os.Stderr, "hx: Waiting for the program that writes to standard input. End the command with </dev/null to skip it.")
	if !speaks(pipelinePatience) {
		return false, errors.New("standard input was silent for ten minutes: end the command with - to wait without limit, or with </dev/null to skip it")
	}
	return false, nil
}

// mayWrite is false for the two commands that people use only to keep a pipe open.
func mayWrite(args []string) bool {
	program := filepath.Base(args[0])
	return program != "sleep" && (program != "tail" || !slices.Contains(args, os.DevNull))
}

// speaks waits for standard input to have data or to end, and reports whether
// it did in time.
func speaks(wait time.Duration) bool {
	for deadline := time.Now().Add(wait); ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}, int(max(time.Until(deadline).Milliseconds(), 0)))
		if !errors.Is(err, unix.EINTR) {
			return n != 0
		}
	}
}
