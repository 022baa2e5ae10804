package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hx/internal/agent"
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
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var input string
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
		return "", context.Cause(ctx)
	}
}

// readPiped returns standard input, unless that is a terminal.
func readPiped(ctx context.Context, patient bool) (string, error) {
	if isTerminal(os.Stdin) {
		return "", nil
	}
	return await(ctx, func() (string, error) {
		if !patient && staysSilent() {
			fmt.Fprintln(os.Stderr, "hx: Standard input was silent, so it is left out. End the command with - to wait for it, or with </dev/null to skip it.")
			return "", nil
		}
		piped, err := text.Read(os.Stdin, agent.MaxPrompt)
		if errors.Is(err, text.ErrTooLarge) {
			err = fmt.Errorf("standard input is %w: put it in a file, and name that", err)
		}
		return piped, err
	})
}

func staysSilent() bool {
	if speaks(stdinPatience) {
		return false
	}
	if !fedByProgram() {
		return !speaks(0) // one may have ended just now
	}
	fmt.Fprintln(os.Stderr, "hx: Waiting for the program that writes to standard input. End the command with </dev/null to skip it.")
	return !speaks(pipelinePatience)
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

// fedByProgram reports whether standard input is a pipe from some program's
// output, as in a shell's pipeline. Without /proc there is no telling.
func fedByProgram() bool {
	in, err := os.Stdin.Stat()
	if err != nil || in.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	pipe, _ := os.Readlink("/proc/self/fd/0")
	outputs, _ := filepath.Glob("/proc/[0-9]*/fd/[12]")
	return slices.ContainsFunc(outputs, func(output string) bool {
		target, err := os.Readlink(output)
		return err == nil && target == pipe && !onlyHoldsOpen(filepath.Join(output, "../../cmdline"))
	})
}

// onlyHoldsOpen knows the two commands that people use to keep a pipe open.
func onlyHoldsOpen(cmdline string) bool {
	line, _ := os.ReadFile(cmdline) // the program may have ended
	args := strings.Split(string(line), "\x00")
	program := filepath.Base(args[0])
	return program == "sleep" || program == "tail" && slices.Contains(args, os.DevNull)
}
