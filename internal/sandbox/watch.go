package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hx/internal/base/fspath"
	"hx/internal/base/look"
	"hx/internal/code/diff"
	"hx/internal/event"
)

// asideDir is where a command's changes to protected paths wait for consent.
const asideDir = ".hx-set-aside"

// A watch guards the paths that run code later, where a backend cannot: no
// mount protects a path that is absent, or a link. It takes back what commands
// have done to them, and then asks whether to keep it.
type watch struct {
	policy *policy
	user   *user
	// deep means that the backend protects nothing, so that contents count too.
	deep bool

	mu   sync.Mutex
	base snapshot
	// exposed means that a command may have run since base was taken. Otherwise
	// any change is the user's own.
	exposed bool
	notes   []string // for the model
}

// before returns the protected paths for a command that is about to start.
func (w *watch) before(ctx context.Context, exposes bool) survey {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exposed {
		return w.check(ctx)
	}
	protected := w.policy.survey()
	if w.exposed = exposes; exposes {
		w.base = w.snapshot(protected)
	}
	return protected
}

// after checks a command's work, and returns the notes that the model lacks.
func (w *watch) after(ctx context.Context, busy func() bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exposed {
		w.exposed = busy() // first, so that the check covers whatever has ended
		w.check(ctx)
	}
	return w.takeNotes()
}

// accept is after for a command that the user let run outside the sandbox.
func (w *watch) accept() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exposed {
		w.base = w.snapshot(w.policy.survey())
	}
	return w.takeNotes()
}

// approved accepts the present state of the given paths and their parents.
func (w *watch) approved(paths []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.exposed {
		return
	}
	for path, now := range w.snapshot(w.policy.survey()).states {
		if slices.ContainsFunc(paths, func(p string) bool { return fspath.Within(path, fspath.Resolve(p)) }) {
			w.base.states[path] = now
		}
	}
}

// last is the check at the end of the session, when nobody can be asked.
func (w *watch) last() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	w.after(ctx, func() bool { return false })
}

func (w *watch) takeNotes() []string {
	notes := w.notes
	w.notes = nil
	return notes
}

// A change is what a command did to one protected path.
type change struct {
	root     string // the writable directory that holds the other two
	path     string
	aside    string
	was, now state
}

// check returns the protected paths as it leaves them.
func (w *watch) check(ctx context.Context) survey {
	var changes []change
	// One change can make innocent files look protected, as core.hooksPath does.
	// So they are taken back one at a time, each time from a fresh list.
	for handled := map[string]bool{}; ; {
		protected := w.policy.survey()
		now := w.snapshot(protected)
		c, found := w.firstChange(now, handled)
		if !found && changes == nil {
			w.advance(now)
			return protected
		} else if !found {
			break
		}
		handled[c.path] = true
		c.aside = filepath.Join(c.root, asideDir, time.Now().Format("20060102-150405.000000"), fspath.Rel(c.root, c.path))
		if err := c.takeBack(); err != nil {
			w.user.warn(fmt.Sprintf("A command changed %s, which runs code later, and hx could not undo that (%v). Check it.", c.path, err))
			continue
		}
		changes = append(changes, c)
	}
	kept := w.settle(ctx, changes)
	protected := w.policy.survey()
	if kept { // otherwise a job that planted it again meanwhile would get away
		w.base = w.snapshot(protected)
	}
	return protected
}

// advance moves the base on, after a check that found nothing. Where contents
// are not compared, a harmless new file stays new, so that it is read again: a
// job could change it before the next command has it mounted.
func (w *watch) advance(now snapshot) {
	if !w.deep {
		maps.DeleteFunc(now.states, func(path string, _ state) bool { return !w.base.states[path].exists })
	}
	w.base = now
}

func (w *watch) firstChange(now snapshot, handled map[string]bool) (change, bool) {
	for _, path := range slices.Concat(now.order, w.base.order) {
		was, is := w.base.states[path], now.states[path]
		if handled[path] || was == is || !was.exists && w.policy.harmless(path) || w.deep && routine(path, was, is) {
			continue
		}
		// A removal that takes the whole repository or directory along runs nothing.
		if _, err := os.Lstat(path); !is.exists && (err == nil || !w.deep || !was.mode.IsRegular() || !isRealDir(new(look.Look), filepath.Dir(path))) {
			continue
		}
		root, _ := w.policy.writableRoot(path)
		return change{root: root, path: path, was: was, now: is}, true
	}
	return change{}, false
}

func isRealDir(l *look.Look, path string) bool {
	at := l.Trace(path)
	return at.Info != nil && at.Info.IsDir() && at.Links == nil
}

// settle asks about changes that have been taken back, and reports whether the
// user wants them after all.
func (w *watch) settle(ctx context.Context, changes []change) bool {
	var names []string
	for _, c := range changes {
		names = append(names, fspath.Rel(w.policy.paths.Dir, c.path))
	}
	list := strings.Join(names, ", ")
	approval := event.Approval{
		Tool: "Sandbox", Subject: strings.Join(names, "\n"),
		Reason: "a command changed files that run code later, outside the sandbox; keep the change?",
	}
	if c := changes[0]; len(changes) == 1 && c.now.exists && c.now.mode.IsRegular() {
		info, _ := os.Lstat(c.aside) // nil if it has just gone
		var before []byte
		if c.was.exists {
			before = []byte(c.was.content)
		}
		approval.Diff = diff.Compute(names[0], before, []byte(readState(c.aside, info, true).content))
	}
	var answer event.Answer
	if ctx.Err() == nil {
		answer = w.user.ask(ctx, approval)
	}
	if !answer.Allowed() {
		where := fspath.Rel(w.policy.paths.Dir, filepath.Join(changes[0].root, asideDir))
		w.user.warn(fmt.Sprintf("Undid a command's change to %s, which would run code later. It is kept in %s.", list, where))
		w.notes = append(w.notes, strings.TrimSpace(fmt.Sprintf(
			"The sandbox undid the change to %s: such files run code later, and the user has not approved it. %s", list, answer.Message)))
		return false
	}
	for _, c := range slices.Backward(changes) {
		if err := c.redo(); err != nil {
			w.user.warn(fmt.Sprintf("Could not put %s back from %s: %v.", c.path, c.aside, err))
		}
	}
	return true
}

// within acts through a Root, since a command may have planted links that lead
// out of the project.
func (c change) within(act func(root *os.Root, path, aside string) error) error {
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return act(root, fspath.Rel(c.root, c.path), fspath.Rel(c.root, c.aside))
}

func (c change) takeBack() error {
	return c.within(func(root *os.Root, path, aside string) error {
		// A command may have tried to bar the way.
		if info, err := root.Lstat(asideDir); err == nil && !info.IsDir() {
			_ = root.Remove(asideDir) // the rename reports a failure
		}
		for _, dir := range []string{".", asideDir, filepath.Dir(path), path} {
			if info, err := root.Lstat(dir); err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(dir, info.Mode()|0o700) // as above
			}
		}
		if c.now.exists {
			if err := root.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
				return err
			}
			_ = create(root, asideDir+"/.gitignore", "*\n", 0o600) // it may be there from before
			if err := root.Rename(path, aside); err != nil {
				return err
			}
		}
		switch {
		case !c.was.exists:
			return nil
		case c.was.cut > 0:
			return errors.New("it was too large to keep a copy")
		case c.was.mode.Type() == fs.ModeSymlink:
			return root.Symlink(c.was.content, path)
		case c.was.mode.IsRegular():
			return create(root, path, c.was.content, c.was.mode.Perm())
		}
		return nil
	})
}

func create(root *os.Root, name, content string, perm fs.FileMode) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Chmod(perm), f.Close())
}

func (c change) redo() error {
	return c.within(func(root *os.Root, path, aside string) error {
		if err := root.Remove(path); !c.now.exists {
			return err
		}
		if err := root.Rename(aside, path); err != nil {
			return err
		}
		// Removing a directory fails, as it should, if something else waits there.
		for dir := filepath.Dir(aside); dir != asideDir; dir = filepath.Dir(dir) {
			_ = root.Remove(dir)
		}
		if left, _ := fs.ReadDir(root.FS(), asideDir); len(left) == 1 && left[0].Name() == ".gitignore" {
			return root.RemoveAll(asideDir)
		}
		return nil
	})
}
