package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/frontend/demo"
	"hx/internal/frontend/term"
	"hx/internal/frontend/tui"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted model repair a sample project; needs no key",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, os.Stdin) },
	}
}

// runDemo gives the tour a home of its own, so that it starts none of the user's
// hooks or servers and leaves no session behind.
func runDemo(cmd *cobra.Command, keyboard *os.File) error {
	root, err := os.MkdirTemp("", "hx-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	opts := app.Options{Dir: filepath.Join(root, "corner-shop"), Flags: demo.Flags(), Models: demo.Models{}, Offline: true}
	if err := demo.Create(opts.Dir); err != nil {
		return err
	}
	defer os.Setenv("HX_HOME", os.Getenv("HX_HOME"))
	os.Setenv("HX_HOME", filepath.Join(root, "home"))

	in := agent.Input{Text: demo.Prompt}
	if term.IsTerminal(keyboard, os.Stdout) {
		opts.Models = demo.Models{Pace: demo.ReadingPace}
		return tui.Run(cmd.Context(), keyboard, os.Stdout, tui.Options{App: opts, Input: in, Intro: demo.Intro})
	}
	a, err := app.Open(cmd.Context(), opts, demo.NewPrinter(os.Stdout))
	if err != nil {
		return err
	}
	return errors.Join(a.Run(cmd.Context(), in), a.Close("other"))
}
