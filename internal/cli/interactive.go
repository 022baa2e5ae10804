package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"hx/internal/app"
	"hx/internal/frontend/term"
	"hx/internal/frontend/tui"
)

func newResume(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [ID]",
		Short: "Reopen the last session here, or that one in its own directory",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if env.options.Continue = len(args) == 0; len(args) > 0 {
				env.options.Resume = args[0]
			}
			return runInteractive(cmd, env, "")
		},
	}
	env.addConversationFlags(cmd)
	cmd.Flags().BoolVar(&env.options.Fork, "fork", false, "go on in a copy of the session")
	return cmd
}

func runInteractive(cmd *cobra.Command, env *environment, prompt string) (err error) {
	var opts tui.Options
	if opts.App, err = env.conversation(cmd); err != nil {
		return err
	}
	if opts.Input.Images, err = env.attachments(); err != nil {
		return err
	}
	keyboard := os.Stdin
	if !isTerminal(keyboard) && isTerminal(os.Stdout) {
		if tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
			defer tty.Close()
			keyboard = tty
		}
	}
	if !term.IsTerminal(keyboard, os.Stdout) {
		return app.Usage(errors.New(`the interface needs a terminal: without one, use -p, as in hx -p "fix the failing test"`))
	}
	opts.Input.Text = prompt
	// With a user at hand to press ctrl+c, a slow producer can be waited for.
	if opts.Input.Piped, err = readPiped(cmd.Context()); err != nil {
		return app.Usage(err)
	}
	for {
		if err := tui.Run(cmd.Context(), keyboard, os.Stdout, opts); !errors.Is(err, tui.ErrDemo) {
			return err
		}
		// After the demo, the first-run screen comes back.
		if err := runDemo(cmd, keyboard); err != nil || cmd.Context().Err() != nil {
			return err
		}
	}
}
