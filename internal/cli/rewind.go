package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hx/internal/app"
	"hx/internal/base/fspath"
	"hx/internal/base/text"
	"hx/internal/checkpoint"
	"hx/internal/session"
)

type rewindFlags struct {
	to        int
	undo, yes bool
}

func newRewind(env *environment) *cobra.Command {
	var flags rewindFlags
	cmd := &cobra.Command{
		Use:   "rewind [ID]",
		Short: "List a session's prompts, or go back to just before one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id := append(args, "")[0]
			if !flags.undo && !cmd.Flags().Changed("to") {
				return listPrompts(env, id)
			}
			a, err := env.open(cmd, func(o *app.Options) { o.Continue, o.Resume = true, id })
			if err != nil {
				return err
			}
			return errors.Join(rewind(cmd, a, flags), a.Close("other"))
		},
	}
	cmd.Flags().IntVar(&flags.to, "to", 0, "take the conversation and the files back to just before prompt `N`")
	cmd.Flags().BoolVar(&flags.undo, "undo", false, "take back the last rewind")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "go ahead without asking")
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	return cmd
}

// listPrompts only reads, so the session may be open in another hx.
func listPrompts(env *environment, id string) error {
	dir, err := env.sessionDir(id)
	if err != nil {
		return err
	}
	s, err := session.Read(dir)
	if err != nil {
		return err
	}
	for i, p := range s.Prompts() {
		fmt.Printf("%3d  %s  %s\n", i+1, p.Time.Format(listedTime), text.Brief(p.Text, 80))
	}
	fmt.Fprintln(os.Stderr, "Add --to N to go back to just before prompt N.")
	return nil
}

func rewind(cmd *cobra.Command, a *app.App, flags rewindFlags) error {
	prompts := a.Session.Prompts()
	var plan *checkpoint.Plan
	var apply func() error
	var err error
	switch {
	case flags.undo:
		if plan, err = a.PlanUndo(cmd.Context()); err != nil {
			return err
		}
		fmt.Println("Back to just before the last rewind.")
		apply = func() error { return a.Undo(plan.Steps) }
	case flags.to < 1 || flags.to > len(prompts):
		return app.Usage(fmt.Errorf("there is no prompt %d: the session has %s", flags.to, text.Count(len(prompts), "prompt")))
	default:
		to := prompts[flags.to-1]
		if plan, err = a.PlanRewind(cmd.Context(), to); err != nil {
			return err
		}
		fmt.Printf("Back to just before prompt %d: %s\n", flags.to, text.Brief(to.Text, 80))
		apply = func() error { return a.Rewind(to, true, plan.Steps) }
	}

	preview(plan, a.Config.Paths.Dir)
	if err := confirm(cmd.Context(), "Go ahead?", flags.yes); err != nil {
		return err
	}
	if err := apply(); err != nil {
		return err
	}
	fmt.Printf("Done. To take it back: hx rewind %s --undo\n", a.Session.ID())
	return nil
}

func preview(plan *checkpoint.Plan, dir string) {
	for _, step := range plan.Steps {
		note := ""
		if step.ByCommand {
			note = "  (changed while a command ran)"
		}
		if !step.IsDir() {
			fmt.Printf("  %-8s  %s%s\n", step.Action(), text.Brief(fspath.Rel(dir, step.Path), 500), note)
		}
	}
	for _, kept := range plan.Kept {
		fmt.Printf("  %-8s  %s  (%s)\n", "leave", text.Brief(fspath.Rel(dir, kept.Path), 500), kept.Reason)
	}
	for _, caveat := range plan.Caveats {
		fmt.Println(text.Inert(caveat))
	}
}
