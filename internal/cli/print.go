package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/frontend/headless"
)

func runPrint(cmd *cobra.Command, env *environment, args []string) error {
	if err := headless.Format(env.format).Check(); err != nil {
		return app.Usage(err)
	}
	opts, err := env.conversation(cmd)
	if err != nil {
		return err
	}
	patient := len(args) == 0 || args[len(args)-1] == "-"
	if patient && len(args) > 0 {
		args = args[:len(args)-1]
	}
	in := agent.Input{Text: strings.Join(args, " ")}
	if in.Images, err = env.attachments(); err != nil {
		return err
	}
	var idle bool
	if !patient {
		idle, err = await(cmd.Context(), stdinIdle)
	}
	if idle {
		fmt.Fprintln(os.Stderr, "hx: Standard input was silent, so hx starts without it. End the command with - to wait for it, or with </dev/null to skip it.")
		env.printer.Late = readLate
	} else if err == nil {
		in.Piped, err = readPiped(cmd.Context())
	}
	if err != nil {
		return app.Usage(err)
	}
	if err := in.Check(); err != nil {
		return app.Usage(fmt.Errorf(`%w (usage: hx -p "PROMPT")`, err))
	}
	return env.printer.Run(cmd.Context(), opts, in)
}
