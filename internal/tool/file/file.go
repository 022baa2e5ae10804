// Package file provides the Read, Write and Edit tools.
package file

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/zeebo/xxh3"

	"hx/internal/base/fspath"
	"hx/internal/tool"
)

// maxEdit is the size of the largest file that can be changed.
const maxEdit = 64 << 20

var (
	//go:embed read.md
	readDoc string
	//go:embed write.md
	writeDoc string
	//go:embed edit.md
	editDoc string
	//go:embed hashline.md
	hashlineDoc string
)

// Options configures the tools.
type Options struct {
	// Hashline makes Read print line anchors, and Edit take them.
	Hashline bool
	// Check, if set, is called after a file was changed, with its decoded text;
	// before is nil for a new file. What it returns is added to the result.
	Check func(ctx context.Context, path string, before, after []byte) string
}

type tools struct {
	Options
	shown history
}

// Tools returns Read, Write and Edit.
func Tools(opts Options) []tool.Tool {
	t := &tools{Options: opts}
	var read, edit tool.Tool
	if opts.Hashline {
		read = tool.Define("Read", readDoc+"Each line is: number, anchor, tab, text.", t.read)
		edit = tool.Define("Edit", editDoc+hashlineDoc, t.edit)
	} else {
		read = tool.Define("Read", readDoc, t.read)
		edit = tool.Define("Edit", editDoc, t.editText)
	}
	write := tool.Define("Write", writeDoc, t.write)
	write.Mutates, edit.Mutates = true, true
	return []tool.Tool{read, write, edit}
}

// Digest identifies a file's content, as [tool.Stamp] does.
func Digest(path string) (string, error) {
	f, _, err := open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := xxh3.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", h.Sum128().Bytes()), nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", xxh3.Hash128(data).Bytes()) }

// A target is the file that a call names.
type target struct {
	given string // absolute, as the rules get it
	path  string // with links resolved
	name  string // for messages
	title string // also names what a link points to
}

func locate(env *tool.Env, path string) (target, error) {
	if strings.TrimSpace(path) == "" {
		return target{}, errors.New("file_path is empty")
	}
	t := target{given: env.Abs(path)}
	t.path, t.name = fspath.Resolve(t.given), env.Rel(t.given)
	if t.title = t.name; t.path != t.given {
		t.title += " → " + env.Rel(t.path)
	}
	return t, nil
}

// verify fails if a link was redirected since the call was judged.
func (t target) verify() error {
	if fspath.Resolve(t.given) != t.path {
		return fmt.Errorf("%s now leads to another file than when the call was made; try again", t.name)
	}
	return nil
}

var (
	errDirectory = errors.New("it is a directory; list it with Glob")
	errIrregular = errors.New("it is a pipe, socket or device, not a regular file")
)

// open opens a regular file for reading.
func open(path string) (*os.File, fs.FileInfo, error) {
	// Merely opening a pipe or a device can block, or disturb its other user.
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errDirectory
	case !info.Mode().IsRegular():
		return nil, nil, errIrregular
	default:
		f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		return f, info, err
	}
}

// failure words an error for the model, which knows the file by its own name.
func (t target) failure(verb string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot %s %s: %w", verb, t.name, err)
}

// missing is the error for a file that does not exist. It suggests one whose
// name differs only in case or extension.
func (t target) missing(env *tool.Env) error {
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	dir, name := filepath.Split(t.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := dir + entry.Name()
		if stem(name) != "" && strings.EqualFold(stem(entry.Name()), stem(name)) && (env.Hidden == nil || !env.Hidden(path)) {
			return fmt.Errorf("%s does not exist; did you mean %s?", t.name, env.Rel(path))
		}
	}
	return fmt.Errorf("%s does not exist; find files with Glob, or create one with Write", t.name)
}
