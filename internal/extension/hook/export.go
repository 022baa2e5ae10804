package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hx/internal/base/proc"
	"hx/internal/base/text"
)

// Exported returns the variables that SessionStart hooks have set for commands.
func (r *Runner) Exported() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.exported
}

// runExporting gives hooks a CLAUDE_ENV_FILE. It is in hx's home, since a
// sandboxed command must not be able to add to what then runs outside.
func (r *Runner) runExporting(ctx context.Context, hooks []*hook, in Input) Outcome {
	_ = os.MkdirAll(r.cfg.Paths.Home, 0o700) // CreateTemp reports a failure
	file, err := os.CreateTemp(r.cfg.Paths.Home, "env-")
	if err == nil {
		defer os.Remove(file.Name())
		in.envFile, err = file.Name(), file.Close()
	}
	outcome := r.runAll(ctx, hooks, in)
	if info, statErr := os.Stat(in.envFile); statErr == nil && info.Size() > 0 {
		err = errors.Join(err, r.source(ctx, &in))
	}
	if err != nil && ctx.Err() == nil {
		outcome.Notices = append(outcome.Notices, text.Inert(fmt.Sprintf("CLAUDE_ENV_FILE was not applied: %v.", err)))
	}
	return outcome
}

// source runs the file once, and keeps the variables that it changes.
func (r *Runner) source(ctx context.Context, in *Input) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	const script = `/usr/bin/env -0; printf '\0'; bash -n "$CLAUDE_ENV_FILE" && { . "$CLAUDE_ENV_FILE" >&2; /usr/bin/env -0; }`
	stdout, stderr := &capture{limit: 2 * text.MaxFile}, &capture{limit: maxString}
	cmd := r.command(in, "bash", "--norc", "-c", script)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := proc.Run(ctx, cmd); err != nil {
		return fmt.Errorf("%w: %s", err, text.Brief(string(stderr.data), 400))
	}
	before, after, _ := strings.Cut(string(stdout.data), "\x00\x00")
	old := strings.Split(before, "\x00")
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exported = slices.Concat(r.exported, slices.DeleteFunc(strings.Split(after, "\x00"), func(variable string) bool {
		return variable == "" || slices.Contains(old, variable)
	}))
	return nil
}
