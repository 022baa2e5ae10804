//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A frontEnd gives an agent the task, and returns when the turn was over.
type frontEnd func(*trial, *playback) (time.Time, error)

// run has the agent go through the given steps.
func (t *trial) run(through frontEnd, steps []step, last step, keep bool) (*playback, error) {
	p := t.play(steps, last, keep)
	ended, err := through(t, p)
	if unfinished := p.finish(len(steps), ended); unfinished != nil {
		err = errors.Join(fmt.Errorf("%.1500w", unfinished), err)
	}
	return p, err
}

// prompt is run without a terminal.
func (t *trial) prompt(args []string, steps []step, keep bool) (*playback, error) {
	return t.run(printing(args...), steps, final, keep)
}

func printing(args ...string) frontEnd {
	return func(t *trial, p *playback) (time.Time, error) {
		cmd := t.prepare(append(slices.Clip(args), task)...)
		// A file, unlike a pipe, costs this process nothing while it times the agent.
		output, err := os.CreateTemp(filepath.Dir(t.home), "output-")
		if err != nil {
			return time.Time{}, err
		}
		defer output.Close()
		cmd.Stdout, cmd.Stderr = output, output

		p.begin()
		if err := cmd.Start(); err != nil {
			return time.Time{}, err
		}
		defer p.follow(cmd)()
		if err := cmd.Wait(); err != nil {
			printed, _ := os.ReadFile(output.Name())
			return time.Time{}, fmt.Errorf("%w\n%s", err, printed[max(len(printed)-1000, 0):])
		}
		p.user = cmd.ProcessState.UserTime()
		return time.Now(), nil
	}
}

func inTerminal(t *trial, p *playback) (time.Time, error) {
	p.begin()
	term, err := t.openTerminal("--mode", "bypass", task)
	if err != nil {
		return time.Time{}, err
	}
	defer term.close()
	defer p.follow(term.cmd)()
	_, shown, err := term.await(answer, "", 0)
	return shown, err
}

// throughACP plays an editor that reads every update and shows none.
func throughACP(t *trial, p *playback) (ended time.Time, err error) {
	cmd := t.prepare("acp", "--mode", "bypass")
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	p.begin()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return ended, err
	}
	defer p.follow(cmd)()
	defer func() { err = errors.Join(err, in.Close(), cmd.Wait()) }()

	messages := json.NewDecoder(out)
	ask := func(method string, params object) (session string) {
		if err == nil {
			_, err = fmt.Fprintln(in, encode(object{"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
		}
		for err == nil {
			var m struct {
				ID, Error any
				Result    struct{ SessionID string }
			}
			if err = messages.Decode(&m); m.Error != nil {
				err = fmt.Errorf("%s: %v", method, m.Error)
			} else if m.ID == method {
				return m.Result.SessionID
			}
		}
		return ""
	}
	ask("initialize", object{"protocolVersion": 1})
	session := ask("session/new", object{"cwd": t.dir, "mcpServers": []object{}})
	ask("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": task}}})
	return time.Now(), err
}
