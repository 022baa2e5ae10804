package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hx/internal/frontend/trace"
)

func newTrace(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "trace [ID] [PATH]",
		Short: "Write a session as one offline HTML page, and print its path",
		Args:  cobra.MaximumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			// No id holds a dot or a slash.
			if len(args) == 1 && strings.ContainsAny(args[0], "./") {
				args = []string{"", args[0]}
			}
			args = append(args, "", "")
			dir, err := env.sessionDir(args[0])
			if err != nil {
				return err
			}
			path, err := trace.Save(dir, args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Println(path)
			return err
		},
	}
}
