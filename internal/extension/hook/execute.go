package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"hx/internal/base/proc"
	"hx/internal/base/text"
	"hx/internal/tool"
)

func (h *hook) timeout(event Event) time.Duration {
	switch {
	case h.Timeout > 0:
		return time.Duration(min(h.Timeout, 1e6) * float64(time.Second))
	case event == SessionEnd:
		return exitGrace
	case event == UserPromptSubmit:
		return 30 * time.Second
	}
	return 10 * time.Minute
}

// execute runs one hook. A hook that cannot answer is a notice, not a block.
func (r *Runner) execute(ctx context.Context, h *hook, in *Input, stdin []byte) Outcome {
	name := label(in.Event, commandLine(h.Hook))
	limited, cancel := context.WithTimeout(ctx, h.timeout(in.Event))
	defer cancel()

	// Hooks are written on machines where sh is bash, and often rely on it.
	argv := []string{"bash", "-c", h.Command}
	if h.Args != nil {
		argv = append([]string{h.Command}, h.Args...)
	}
	stdout, stderr := &capture{limit: tool.MaxSaved}, &capture{limit: 2 * maxString}
	cmd := r.command(in, argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), stdout, stderr
	err := proc.Run(limited, cmd)

	switch {
	case ctx.Err() != nil:
		return Outcome{}
	case err != nil && errors.Is(limited.Err(), context.DeadlineExceeded):
		return Outcome{Notices: []string{fmt.Sprintf("%s was stopped after %s; its \"timeout\" allows it more seconds.", name, h.timeout(in.Event))}}
	case cmd.ProcessState == nil || !cmd.ProcessState.Exited():
		return Outcome{Notices: []string{text.Inert(fmt.Sprintf("%s failed: %v", name, err))}}
	}
	return interpret(in.Event, name, cmd.ProcessState.ExitCode(), stdout.data, stderr.data)
}

func (r *Runner) command(in *Input, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = in.Dir
	// Under an agent that sets CLAUDE_ENV_FILE, its file must not be inherited.
	cmd.Env = append(r.cfg.ChildEnv(), "CLAUDE_PROJECT_DIR="+r.cfg.Paths.Root, "HX_PROJECT_DIR="+r.cfg.Paths.Root, "CLAUDE_ENV_FILE="+in.envFile)
	return cmd
}

// A capture keeps the start of what is written to it.
type capture struct {
	data  []byte
	limit int
}

func (c *capture) Write(p []byte) (int, error) {
	c.data = append(c.data, p[:min(len(p), c.limit-len(c.data))]...)
	return len(p), nil
}
