package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/base/text"
	"hx/internal/frontend/headless"
)

// stdinPatience is how long a silent pipe may delay a prompt. Many programs
// start hx with one that they never write to or close.
const stdinPatience = 3 * time.Second

func runPrint(cmd *cobra.Command, env *environment, args []string) error {
	if err := headless.Format(env.format).Check(); err != nil {
		return app.Usage(err)
	}
	opts, err := env.conversation(cmd)
	if err != nil {
		return err
	}
	patient := len(args) == 0 || args[len(args)-1] == "-"
	if patient && len(args) > 0 {
		args = args[:len(args)-1]
	}
	in := agent.Input{Text: strings.Join(args, " ")}
	if in.Images, err = env.attachments(); err != nil {
		return err
	}
	if in.Piped, err = readPiped(cmd.Context(), patient); err != nil {
		return app.Usage(err)
	}
	if err := in.Check(); err != nil {
		return app.Usage(fmt.Errorf(`%w (usage: hx -p "PROMPT")`, err))
	}
	return env.printer.Run(cmd.Context(), opts, in)
}

// readPiped returns standard input, unless that is a terminal.
func readPiped(ctx context.Context, patient bool) (string, error) {
	if isTerminal(os.Stdin) {
		return "", nil
	}
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() { // a read cannot be cancelled, but hx exits if it is abandoned
		if !patient && !speaks(os.Stdin) {
			fmt.Fprintf(os.Stderr, "hx: Standard input was silent for %s, so it is left out. End the command with - to wait for it, or with </dev/null to skip it.\n", stdinPatience)
			done <- result{}
			return
		}
		piped, err := text.Read(os.Stdin, agent.MaxPrompt)
		if errors.Is(err, text.ErrTooLarge) {
			err = fmt.Errorf("standard input is %w: put it in a file, and name that", err)
		}
		done <- result{piped, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// speaks waits for f to have data or to end, and reports whether it did in time.
func speaks(f *os.File) bool {
	for deadline := time.Now().Add(stdinPatience); ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}, int(max(time.Until(deadline).Milliseconds(), 0)))
		if !errors.Is(err, unix.EINTR) {
			return n != 0
		}
	}
}
