package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
	"hx/internal/config"
)

func newTrust(env *environment) *cobra.Command {
	var yes, revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Show what this project's files would widen or run, and accept it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if revoke {
				return revokeTrust(env)
			}
			cfg, err := env.config()
			if err != nil {
				return err
			}
			fmt.Println(text.Inert(describeRequests(cfg)))
			if cfg.Trusted {
				return nil
			}
			if err := confirm(cmd.Context(), "Trust all of this?", yes); err != nil {
				return err
			}
			if err := cfg.Trust(); err != nil {
				return err
			}
			fmt.Println("Trusted. Whatever is added or changed will wait again.")
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept without asking")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw all trust in this project")
	return cmd
}

// revokeTrust reads no settings, so that it works while they are broken.
func revokeTrust(env *environment) error {
	paths, err := env.paths()
	if err != nil {
		return err
	}
	switch had, err := config.Revoke(paths); {
	case err != nil:
		return err
	case had:
		fmt.Println("This project is no longer trusted.")
	default:
		fmt.Println("This project was not trusted.")
	}
	return nil
}

func describeRequests(cfg *config.Config) string {
	var lines []string
	for _, granted := range []bool{true, false} {
		heading := "This project's files would widen access or run programs:"
		if granted {
			heading = "Already trusted:"
		}
		for _, r := range cfg.Requests {
			if r.Granted != granted {
				continue
			}
			if heading != "" {
				lines, heading = append(lines, heading), ""
			}
			lines = append(lines, fmt.Sprintf("  %s: %s  (%s)", r.Key, r.Value, fspath.Rel(cfg.Paths.Dir, r.Origin)))
		}
	}
	if len(lines) == 0 {
		lines = append(lines, "Nothing in this project needs trust.")
	}
	if len(cfg.RefusedHooks) > 0 {
		lines = append(lines, fmt.Sprintf("Its hooks never run, trusted or not: %q", slices.Sorted(maps.Keys(cfg.RefusedHooks))))
	}
	return strings.Join(lines, "\n")
}
