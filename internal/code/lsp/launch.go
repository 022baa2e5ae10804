package lsp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hx/internal/base/text"
	"hx/internal/config"
	"hx/internal/sandbox"
)

// A process is a running server, as a stream.
type process struct {
	io.Reader
	io.Writer
	close func() error
}

// Close stops the server. Its error says how the server ended.
func (p process) Close() error { return p.close() }

// launch starts a server in the sandbox, since it may run the project's code.
// It runs between commands, where its writes would pass for the user's, so it
// gets the project read-only.
func launch(ctx context.Context, cfg *config.Config, box *sandbox.Sandbox, s Server) (io.ReadWriteCloser, error) {
	program, err := s.Program(cfg.Paths.Dir)
	if err != nil {
		return nil, err
	}
	if cfg.Permissions.Sandbox && !box.Status().Enforcing {
		return nil, errors.New("it may run the project's code, and no sandbox works here (--no-sandbox runs it regardless)")
	}
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	logRead, logWrite, logErr := os.Pipe()
	defer closeAll(inRead, outWrite, logWrite)
	var running *sandbox.Process
	if err = cmp.Or(inErr, outErr, logErr); err == nil {
		running, err = box.Start(ctx, sandbox.Command{
			Args: append([]string{program}, s.Args...), Dir: cfg.Paths.Dir, ReadOnly: true,
			Env:   append(cfg.ChildEnv(), "CARGO_TARGET_DIR="+filepath.Join(box.TempDir(), "rust-analyzer")),
			Stdin: inRead, Stdout: outWrite, Stderr: logWrite,
		})
	}
	if err != nil {
		closeAll(inWrite, outRead, logRead)
		return nil, err
	}

	lastWords := make(chan string, 1)
	go func() { lastWords <- complaint(logRead) }()
	return process{outRead, inWrite, sync.OnceValue(func() error {
		closeAll(inWrite, outRead)
		running.Stop()
		// A child that outlives the server may keep the pipe open.
		_ = logRead.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		defer logRead.Close()
		return fmt.Errorf("%w with status %d%s", errExited, running.Wait(), strings.TrimSuffix(": "+<-lastWords, ": "))
	})}, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// complaint reads a log to its end. It returns the last line that speaks of an
// error, which a stack trace may follow, or else the last line.
func complaint(r io.Reader) string {
	var last, lastError string
	for log := bufio.NewReader(r); ; {
		raw, _, err := log.ReadLine()
		if err != nil {
			return text.Brief(cmp.Or(lastError, last), 200)
		}
		line := string(raw)
		last = cmp.Or(line, last)
		if lower := strings.ToLower(line); !strings.HasPrefix(line, " ") && (strings.Contains(lower, "error") || strings.Contains(lower, "panic")) {
			lastError = line
		}
	}
}
