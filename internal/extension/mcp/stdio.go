package mcp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hx/internal/base/proc"
	"hx/internal/base/text"
	"hx/internal/config"
)

// exitWait is how long a server has to exit by itself once its pipes close.
const exitWait = 200 * time.Millisecond

// stdio starts a server as a child process. Unlike the SDK's transport it ends
// the server's children too, and reads past whatever else the server prints.
type stdio struct {
	hub  *Hub
	spec config.MCPServer
	conn *connection
}

func (t *stdio) Connect(context.Context) (sdk.Connection, error) {
	cfg, command := t.hub.cfg, t.spec.Command
	if rest, ok := strings.CutPrefix(command, "~/"); ok {
		command = filepath.Join(cfg.Paths.User, rest)
	}
	cmd := exec.Command(command, t.spec.Args...)
	cmd.Dir, cmd.Env = cmp.Or(t.spec.Dir, cfg.Paths.Dir), append(cfg.ChildEnv(), "CLAUDE_PROJECT_DIR="+cfg.Paths.Root)
	for name, value := range t.spec.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}

	theirIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer theirOut.Close()

	p := &pipes{conn: t.conn, in: in, out: out, lines: bufio.NewReader(out)}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &p.stderr
	if p.process, err = proc.Start(cmd); err != nil {
		_, _ = in.Close(), out.Close()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			hint := ""
			if strings.Contains(command, " ") {
				hint = `; put its arguments in "args"`
			}
			return nil, fmt.Errorf("the command %q was not found%s", command, hint)
		}
		return nil, err
	}
	t.hub.running.Go(func() {
		// A child of the server may hold the pipe open after the server has gone.
		select {
		case <-p.process.Done():
			_ = out.SetReadDeadline(time.Now().Add(exitWait))
		case <-t.conn.ctx.Done():
			_ = p.Close()
		}
	})
	return p, nil
}

type pipes struct {
	conn    *connection
	process *proc.Process
	in, out *os.File
	lines   *bufio.Reader
	stderr  tail

	writing sync.Mutex
	closing sync.Once
}

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := text.ReadLine(p.lines, nil, maxMessage+len("\n"))
		if message, err := jsonrpc.DecodeMessage(line); err == nil {
			return message, nil
		}
		switch {
		case errors.Is(err, os.ErrClosed):
			return nil, io.EOF
		case errors.Is(err, text.ErrTooLarge):
			return nil, p.fail(tooLarge())
		case err != nil:
			return nil, p.fail(p.exit())
		}
	}
}

func (p *pipes) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	// Only a server that has stopped reading keeps a write waiting this long.
	written := make(chan struct{})
	defer close(written)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-written:
		case <-time.After(exitWait):
			p.conn.end(errors.New("it stopped reading its input"))
		}
	})()
	if _, err := p.in.Write(append(data, '\n')); err != nil {
		return p.fail(p.exit())
	}
	return nil
}

func (p *pipes) fail(err error) error {
	p.conn.end(err)
	return err
}

// exit says how the server ended, with the last that it wrote to stderr.
func (p *pipes) exit() error {
	err := errHungUp
	select {
	case <-p.process.Done():
		err = fmt.Errorf("it exited with status %d", p.process.ExitCode())
	case <-p.conn.ctx.Done():
	case <-time.After(10 * exitWait): // it closed its output, and lives on
	}
	if said := p.stderr.String(); said != "" {
		return fmt.Errorf("%w, saying: %s", err, said)
	}
	return err
}

func (p *pipes) Close() error {
	p.closing.Do(func() {
		_, _ = p.out.Close(), p.in.Close()
		select {
		case <-p.process.Done():
		case <-time.After(exitWait):
		}
		p.process.Stop()
	})
	return nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu  sync.Mutex
	end string
}

const tailSize = 400

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = text.Tail(t.end+string(p[max(len(p)-2*tailSize, 0):]), tailSize)
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return text.Brief(t.end, tailSize)
}
