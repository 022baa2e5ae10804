package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hx/internal/base/text"
	"hx/internal/session"
)

const listedTime = "2006-01-02 15:04"

func newSessions(env *environment) *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List the sessions of this directory, newest first",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			paths, err := env.paths()
			if err != nil {
				return err
			}
			if all {
				paths.Dir = ""
			}
			metas, err := session.List(paths.Sessions(), paths.Dir)
			switch {
			case err != nil:
				return err
			case asJSON:
				return json.NewEncoder(os.Stdout).Encode(append([]session.Meta{}, metas...))
			case len(metas) == 0 && all:
				fmt.Fprintln(os.Stderr, "No sessions yet.")
				return nil
			case len(metas) == 0:
				fmt.Fprintln(os.Stderr, "No sessions in this directory. --all lists those of every one.")
				return nil
			}
			return listSessions(metas, all)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the sessions of every directory")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listSessions(metas []session.Meta, withDir bool) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(id, updated, prompts, cost, dir, title string) {
		if withDir {
			title = dir + "\t" + title
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", id, updated, prompts, cost, title)
	}
	row("ID", "UPDATED", "PROMPTS", "COST", "DIRECTORY", "TITLE")
	for _, m := range metas {
		cost := "-"
		if m.Cost > 0 {
			cost = text.USD(m.Cost)
		}
		row(text.Inert(m.ID), m.Updated.Time().Format(listedTime), fmt.Sprint(m.Prompts), cost, text.Brief(m.Cwd, 200), text.Brief(m.Title, 80))
	}
	return w.Flush()
}
