// Command hx is a coding agent for the terminal.
package main

import (
	"os"

	"hx/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
