//go:build linux

// Command bench times hx beside other coding agents, against a scripted model
// that answers at once. docs/performance.md has the method and the results.
//
//	go run ./bench install   install the peers from npm
//	go run ./bench           compare hx with the peers that are installed
//	go run ./bench wide      time hx alone, on each feature and on large inputs
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

type options struct {
	hx, peers, chart string
	runs             int
	only, agents     *regexp.Regexp
}

func main() {
	cache, _ := os.UserCacheDir() // without one, -peers must be given
	all := regexp.MustCompile("")
	opts := options{only: all, agents: all}
	pattern := func(into **regexp.Regexp) func(string) error {
		return func(s string) (err error) {
			*into, err = regexp.Compile("(?i)" + s)
			return err
		}
	}
	flag.StringVar(&opts.hx, "hx", "", "the hx `binary` to time (default: build this checkout)")
	flag.StringVar(&opts.peers, "peers", filepath.Join(cache, "hx-bench"), "the `directory` for the peers")
	flag.StringVar(&opts.chart, "chart", "", "also draw the comparison in this SVG `file`")
	flag.IntVar(&opts.runs, "runs", 3, "rounds to measure")
	flag.Func("only", "run only the scenarios that match this `regexp`", pattern(&opts.only))
	flag.Func("agents", "run only the peers that match this `regexp`", pattern(&opts.agents))
	flag.Parse()

	if err := run(flag.Arg(0), opts); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(command string, opts options) error {
	switch {
	case flag.NArg() > 1:
		return errors.New("flags go before the command")
	case command == "install":
		return install(opts.peers)
	case command != "" && command != "wide":
		return fmt.Errorf("unknown command %q", command)
	case scratch() == "":
		return isolate(opts)
	case command == "wide":
		return wide(opts)
	}
	return compare(opts)
}

// install gives each peer a directory of its own, so that its size can be told.
func install(dir string) error {
	for _, a := range agents[1:] {
		if a.npm == "" {
			continue
		}
		if err := attached(exec.Command("npm", "install", "--ignore-scripts", "--prefix", a.prefix(dir), a.npm)).Run(); err != nil {
			return fmt.Errorf("install %s: %w", a.name, err)
		}
	}
	return nil
}

func attached(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}
