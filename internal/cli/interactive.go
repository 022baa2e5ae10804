package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"hx/internal/app"
)

func runInteractive(*cobra.Command, *environment, string) error {
	return app.Usage(errors.New(`give a prompt with -p, as in hx -p "fix the failing test"`))
}
