//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const scratchVariable = "HX_BENCH_SCRATCH"

// scratch returns the directory for everything that a run makes. It is empty
// until the run has been isolated.
func scratch() string { return os.Getenv(scratchVariable) }

func hxBinary() string { return filepath.Join(scratch(), "hx") }

// isolate runs bench again as an ordinary user, with a cleared environment, in a
// network namespace that has only loopback. Its own process namespace makes
// sure that no agent outlives it.
func isolate(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("/var/tmp", "hx-bench-") // some peers distrust a home under /tmp
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	obtain := exec.Command("go", "build", "-trimpath", "-tags=netgo,osusergo", "-ldflags=-s -w", "-o", filepath.Join(dir, "hx"), "hx/cmd/hx")
	if opts.hx != "" {
		obtain = exec.Command("cp", opts.hx, filepath.Join(dir, "hx"))
	}
	err = errors.Join(os.Chmod(dir, 0o777), attached(obtain).Run(), attached(exec.Command("cp", self, filepath.Join(dir, "bench"))).Run())
	if err != nil {
		return err
	}

	goroot, _ := exec.Command("go", "env", "GOROOT").Output() // only the search table needs it, and says so

	enter := []string{"--map-root-user", "--net"}
	leave := fmt.Sprintf("unshare --map-user=%d --map-group=%d", os.Getuid(), os.Getgid())
	if os.Getuid() == 0 {
		enter, leave = []string{"--net"}, "setpriv --reuid=65534 --regid=65534 --clear-groups"
	}
	again := []string{
		"--pid", "--kill-child", "--mount-proc",
		"sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && ` + leave + ` "$@"; exit`,
		"sh", filepath.Join(dir, "bench"), "-peers", opts.peers,
	}
	cmd := attached(exec.CommandContext(ctx, "unshare", slices.Concat(enter, again, os.Args[1:])...))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, scratchVariable + "=" + dir, "GOROOT=" + strings.TrimSpace(string(goroot))}
	if err = cmd.Run(); opts.chart == "" {
		return err
	}
	// One agent's failure leaves the rest of a long run worth keeping.
	return errors.Join(err, attached(exec.Command("cp", chartFile(dir), opts.chart)).Run())
}

// chartFile is where an isolated run, which may not write elsewhere, leaves its chart.
func chartFile(scratch string) string { return filepath.Join(scratch, "chart.svg") }
