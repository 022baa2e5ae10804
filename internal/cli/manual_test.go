package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hx/internal/base/testenv"
)

func flagUsage(f *pflag.Flag) (name, usage string) {
	value, usage := pflag.UnquoteUsage(f)
	name = strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	return "`" + name + "`", usage
}

func TestManualListsEveryCommandAndFlag(t *testing.T) {
	root := newRoot(&environment{})
	var commands, flags strings.Builder
	root.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if name, usage := flagUsage(f); !f.Hidden {
			fmt.Fprintf(&flags, "| %s | %s |\n", name, usage)
		}
	})
	var list func(*cobra.Command)
	list = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			var own []string
			cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
				if name, usage := flagUsage(f); root.Flags().Lookup(f.Name) == nil {
					own = append(own, name+": "+usage)
				}
			})
			if cmd.Runnable() {
				usage := strings.ReplaceAll(parent.CommandPath()+" "+cmd.Use, "|", `\|`)
				fmt.Fprintf(&commands, "| `%s` | %s | %s |\n", usage, cmd.Short, strings.Join(own, "; "))
			}
			list(cmd)
		}
	}
	list(root)
	testenv.TableInStep(t, "docs/commands.md", "| Command | Does | Own flags |\n|---|---|---|\n"+commands.String())
	testenv.TableInStep(t, "docs/commands.md", "| Flag | Does |\n|---|---|\n"+flags.String())
}
