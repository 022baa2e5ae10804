package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hx/internal/app"
	"hx/internal/base/text"
)

func newPrompt(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prompt",
		Short: "Print the system prompt for this directory, and its sources on stderr",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a, err := env.open(cmd, func(*app.Options) {})
			if err != nil {
				return err
			}
			for _, s := range a.Prompt.Sections {
				fmt.Fprintf(os.Stderr, "%9s  %s\n", text.Bytes(int64(len(s.Text))), text.Inert(s.Source))
			}
			prompt := a.Prompt.String()
			if isTerminal(os.Stdout) {
				prompt = text.Inert(prompt)
			}
			_, err = fmt.Println(prompt)
			return errors.Join(err, a.Close("other"))
		},
	}
	env.addConversationFlags(cmd)
	return cmd
}
