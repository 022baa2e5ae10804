package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"hx/internal/base/text"
)

// lockWait outlasts a refresh, which is the longest that anyone holds the lock.
const lockWait = requestTimeout + 10*time.Second

// An object is a JSON object whose members are decoded on demand, so that those
// hx does not know, or cannot read, are written back unchanged.
type object map[string]json.RawMessage

// member returns the zero value for a member that is absent or of another type.
func member[T any](o object, name string) (value T) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

func (o object) set(name string, value any) {
	o[name], _ = json.Marshal(value) // only strings, numbers and objects of them
}

// entry returns the entry called name if it has that type, or else a new one.
func (o object) entry(name, kind string) object {
	entry := member[object](o, name)
	if member[string](entry, "type") != kind {
		entry = object{}
		entry.set("type", kind)
	}
	return entry
}

// read needs no lock, because the file is only ever replaced whole.
func (s *Store) read() (object, error) {
	content, err := text.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(content) == "" {
		return object{}, nil
	} else if err != nil {
		return nil, err
	}
	file := object{}
	data, err := hujson.Standardize([]byte(content))
	if err != nil {
		// The rest of the parser's message may quote a secret.
		position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, fmt.Errorf("%s is not valid JSON at %s: repair or delete it", s.path, position)
	}
	if json.Unmarshal(data, &file) != nil || file == nil {
		return nil, fmt.Errorf("%s must hold a JSON object: repair or delete it", s.path)
	}
	return file, nil
}

// update lets change alter the newest content, under a lock that is shared by
// all processes, and saves the result if change says so.
func (s *Store) update(ctx context.Context, change func(file object) (save bool)) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// The file may be a link, which several homes may share.
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		path = s.path
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", s.path, err)
	}
	defer lock.Close()

	file, err := s.read()
	if err != nil {
		return err
	}
	// Opened first: a refresh token must not be spent if its successor cannot be
	// saved. It stays beside the file, where commands cannot read it.
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if !change(file) {
		return nil
	}
	encoder := json.NewEncoder(pending)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
