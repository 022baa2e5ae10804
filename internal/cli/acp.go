package cli

import (
	"os"

	"github.com/spf13/cobra"

	"hx/internal/frontend/acp"
)

func newACP(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve the Agent Client Protocol on stdio, for an editor",
		Long:  "An editor starts this command itself; `hx docs editors` has the settings.\nThe flags apply to every session that it opens.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts, err := env.conversation(cmd)
			if err != nil {
				return err
			}
			return acp.Serve(cmd.Context(), opts, os.Stdin, os.Stdout)
		},
	}
	env.addConversationFlags(cmd)
	return cmd
}
