package cli

import (
	"errors"

	"github.com/spf13/cobra"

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
	opts.Input.Text = prompt
	for {
		if err := tui.Run(cmd.Context(), opts); !errors.Is(err, tui.ErrDemo) {
			return err
		}
		// After the demo, the first-run screen comes back.
		if err := runDemo(cmd); err != nil || cmd.Context().Err() != nil {
			return err
		}
	}
}
