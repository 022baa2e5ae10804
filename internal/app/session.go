package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"hx/internal/agent"
	"hx/internal/base/fspath"
	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/session"
)

// locate finds where to work, and the session to resume if there is one. That
// works in its own directory, unless the directory is gone and Dir names another.
func locate(opts Options) (config.Paths, *session.Meta, error) {
	paths, err := config.Locate(opts.Dir)
	if err != nil || (opts.Resume == "" && !opts.Continue) {
		if err == nil && opts.Fork {
			err = errors.New("--fork needs a session: add --continue or --resume")
		}
		return paths, nil, err
	}
	stored, err := session.Find(paths.Sessions(), paths.Dir, opts.Resume)
	if err != nil {
		return paths, nil, err
	}
	recorded, err := config.Locate(cmp.Or(stored.Cwd, paths.Dir))
	switch {
	case err == nil:
		return recorded, &stored, nil
	case opts.Dir == "":
		return paths, nil, fmt.Errorf("session %s ran in %s, which is gone: give its new place with --cwd", stored.ID, stored.Cwd)
	}
	return paths, &stored, nil
}

// Glimpse returns the events that draw the end of a long session, for a front end
// to show while [Open] reads the rest.
func Glimpse(opts Options) []event.Event {
	paths, stored, err := locate(opts)
	if err != nil || stored == nil {
		return nil
	}
	return agent.Events(session.Tail(filepath.Join(paths.Sessions(), stored.ID)))
}

func openSession(paths config.Paths, stored *session.Meta, fork bool) (*session.Session, error) {
	if stored == nil {
		return session.New(paths.Sessions(), paths.Dir), nil
	}
	open := session.Open
	if fork {
		open = session.Fork
	}
	s, err := open(filepath.Join(paths.Sessions(), stored.ID))
	if err != nil {
		return nil, err
	}
	if err := s.Describe(func(m *session.Meta) { m.Cwd = paths.Dir }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// inherited returns one of the session's directories, and the same one of each
// session that it was forked from, to which its history still refers.
func (a *App) inherited(name string) []string {
	var dirs []string
	for _, owner := range a.Session.Lineage() {
		// An empty one goes when its own session closes, which may be at this moment.
		dir := filepath.Join(owner, name)
		if files, _ := os.ReadDir(dir); len(files) > 0 || owner == a.Session.Dir() {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// tempDir names a session's TMPDIR. It is short, since the path of a Unix
// socket must be, and the same after a resume.
func tempDir(id string) string {
	return filepath.Join(fspath.Resolve(os.TempDir()), "hx-"+id[max(len(id)-8, 0):])
}

// makePrivate makes a directory in a place where other users can write too.
func makePrivate(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		info, statErr := os.Lstat(dir)
		if statErr == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("make a temporary directory: %w; set TMPDIR to another place", err)
	}
	return nil
}
