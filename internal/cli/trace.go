package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hx/internal/app"
	"hx/internal/frontend/trace"
	"hx/internal/session"
)

func newTrace(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "trace [ID] [PATH]",
		Short: "Write a session as one offline HTML page, and print its path",
		Args:  cobra.MaximumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			paths, err := env.paths()
			if err != nil {
				return err
			}
			// No id holds a dot or a slash.
			if len(args) == 1 && strings.ContainsAny(args[0], "./") {
				args = []string{"", args[0]}
			}
			args = append(args, "", "")
			meta, err := session.Find(paths.Sessions(), paths.Dir, args[0])
			if err != nil {
				return app.Usage(err)
			}
			path, err := trace.Save(filepath.Join(paths.Sessions(), meta.ID), args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Println(path)
			return err
		},
	}
}
