package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"hx/internal/base/gitdir"
	"hx/internal/base/look"
	"hx/internal/permission/protect"
)

func (b *bubblewrap) maskDir() string { return filepath.Join(b.slot, "masks") }

// mask returns something unreadable to mount over a closed path. That for a
// file in the project has its size, time and executable bit, so that git takes
// it for unchanged. With /dev/null, "git add -u" and "git stash" would fail.
func (b *bubblewrap) mask(r rule) (string, error) {
	var size int64
	var perm os.FileMode
	var modified time.Time
	if _, inProject := b.policy.writableRoot(r.path); inProject && !r.info.IsDir() {
		size, perm, modified = r.info.Size(), r.info.Mode()&0o100, r.info.ModTime()
	}
	path := filepath.Join(b.maskDir(), fmt.Sprint(r.info.IsDir(), size, perm != 0, modified.Unix(), modified.Nanosecond()))
	if b.masks[path] {
		return path, nil
	}
	b.masks[path] = true
	if r.info.IsDir() {
		return path, os.Mkdir(path, 0)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, perm)
	if err != nil {
		return "", err
	}
	return path, errors.Join(f.Truncate(size), f.Close(), os.Chtimes(path, modified, modified))
}

// settleIndex spares git from reading a masked file. Git distrusts the size and
// time of one that was written in the same second as the index, as in a fresh
// clone. The cure is what "git status" does: to refresh the index a second later.
func (b *bubblewrap) settleIndex(r rule, env []string) {
	if b.settled[r.path] {
		return
	}
	b.settled[r.path] = true
	paths := b.policy.paths
	gitDir := gitdir.Of(paths.Root).GitDir
	index := filepath.Join(gitDir, "index")
	written := modified(index)
	if gitDir == "" || written.Unix() != r.info.ModTime().Unix() {
		return
	}
	entries, _ := os.ReadFile(index) // what cannot be read tracks nothing
	if !bytes.Contains(entries, []byte(filepath.Base(r.path)+"\x00")) || protect.GitProgram(paths.Root, paths.User) != "" {
		return
	}
	time.Sleep(min(time.Until(written.Truncate(time.Second).Add(time.Second)), time.Second) + look.ClockTick)
	refresh := exec.Command("git", "-c", "core.hooksPath="+os.DevNull, "-c", "core.fsmonitor=false",
		"update-index", "-q", "--ignore-submodules", "--force-write-index", "--refresh")
	if _, planted := b.policy.writableRoot(refresh.Path); !planted {
		refresh.Dir, refresh.Env = paths.Root, env
		_ = refresh.Run() // the command's own git will say what is wrong
	}
}
