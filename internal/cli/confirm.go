package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"hx/internal/app"
)

// confirm returns nil if the user agrees, or has done so already with --yes.
func confirm(ctx context.Context, question string, yes bool) error {
	if yes {
		return nil
	}
	if !isTerminal(os.Stdin) {
		return app.Usage(errors.New("nothing was changed, as there is no terminal to ask on: add --yes to go ahead"))
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	line, _ := await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
