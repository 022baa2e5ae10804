// Package walk visits a project's files in parallel, as git sees them.
package walk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Options adjusts a walk. Its functions are called concurrently.
type Options struct {
	// Skip, if set, leaves out a file or a whole directory.
	Skip func(path string) bool
	// Enter, if set, is called for each directory below the root that is
	// neither ignored nor skipped, before it is read, and says whether to go in.
	Enter func(path string) bool
	// Ignored, if set, is told of each file or directory that an ignore file
	// leaves out. An ignored directory is not entered.
	Ignored func(path string, entry fs.DirEntry)
	// Unreadable, if set, is told of each directory that cannot be listed.
	Unreadable func(path string)
}

// Files calls visit, concurrently and in no order, for everything under the
// absolute directory root that is not a directory. Links are visited and never
// followed. Dotfiles are included; .git and whatever git would ignore are not.
//
// The first error from visit ends the walk and is returned, except that
// [fs.SkipAll] ends it quietly.
func Files(ctx context.Context, root string, opts Options, visit func(path string, entry fs.DirEntry) error) error {
	root = filepath.Clean(root)
	entries, err := os.ReadDir(root)
	if err != nil {
		return err
	}
	w := &walker{Options: opts, visit: visit, global: sync.OnceValue(globalRules)}
	w.group, ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(2 * runtime.GOMAXPROCS(0))
	w.group.Go(func() error { return w.entries(ctx, root, entries, w.inherited(root)) })
	if err := w.group.Wait(); !w.stopped.Load() {
		return err
	}
	return nil
}

type walker struct {
	Options
	visit   func(string, fs.DirEntry) error
	global  func() []rule
	group   *errgroup.Group
	stopped atomic.Bool
}

func (w *walker) directory(ctx context.Context, dir string, ignores *scope) error {
	entries, err := os.ReadDir(dir)
	if err != nil && w.Unreadable != nil {
		w.Unreadable(dir)
	}
	return w.entries(ctx, dir, entries, ignores)
}

func (w *walker) entries(ctx context.Context, dir string, entries []fs.DirEntry, ignores *scope) error {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	ignores = w.enter(prefix, ignores, func(name string) bool { return holds(entries, name) })
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := prefix + entry.Name()
		var err error
		switch {
		case entry.Name() == ".git", w.Skip != nil && w.Skip(path):
		case ignores.ignores(path, entry.Name(), entry.IsDir()):
			if w.Ignored != nil {
				w.Ignored(path, entry)
			}
		case !entry.IsDir():
			if err = w.visit(path, entry); err == fs.SkipAll { //nolint:errorlint // a signal, as in fs.WalkDir
				w.stopped.Store(true)
			}
		case w.Enter == nil || w.Enter(path):
			descend := func() error { return w.directory(ctx, path, ignores) }
			if !w.group.TryGo(descend) {
				err = descend()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
