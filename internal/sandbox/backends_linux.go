package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"hx/internal/config"
	"hx/internal/sandbox/supervisor"
)

func backends(cfg *config.Config) []backend {
	all := []backend{{
		name: "bubblewrap", open: openBubblewrap, guardsInside: true,
		fix: "install the bubblewrap package and allow it user namespaces, as `hx docs safety` describes",
	}, landlockUpTo(1 << 10)}
	// In a user namespace root has no power over another user's files, such as a
	// project that is mounted into a container.
	var dir unix.Stat_t
	if os.Geteuid() == 0 && unix.Stat(cfg.Paths.Dir, &dir) == nil && dir.Uid != 0 {
		slices.Reverse(all)
	}
	return all
}

// supervised is what the two Linux backends share.
type supervised struct {
	client *supervisor.Client
	env    []string
	// listeners are served until they close.
	listeners []net.Listener

	mu      sync.Mutex
	foreign []running
}

func (s *supervised) spawn(path string, c Command, cmd supervisor.Command) (running, error) {
	cmd.Path, cmd.Dir, cmd.Args, cmd.Env = path, c.Dir, c.Args, merge(c.Env, s.env, cmd.Env)
	cmd.Streams = [3]*os.File{c.Stdin, c.Stdout, c.Stderr}
	for i, stream := range cmd.Streams {
		if stream == nil {
			null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			defer null.Close()
			cmd.Streams[i] = null
		}
	}
	p, err := s.client.Spawn(cmd)
	if errors.Is(err, supervisor.ErrStale) {
		return nil, fmt.Errorf("%w: %w", errStale, err)
	} else if err != nil {
		return nil, err
	}
	if c.Foreign {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.foreign = append(slices.DeleteFunc(s.foreign, ended), p)
	}
	return p, nil
}

func (s *supervised) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.foreign = slices.DeleteFunc(s.foreign, ended)
	return len(s.foreign) > 0 || s.client.Orphans()
}

func (s *supervised) close() {
	for _, l := range s.listeners {
		l.Close()
	}
	if s.client != nil {
		s.client.Close()
	}
}

// socketGaps says what the judging of connections lacks here.
func (s *supervised) socketGaps(withoutJudge string) []string {
	switch {
	case !s.client.Judges:
		return []string{withoutJudge}
	case !s.client.Exact:
		return []string{"a program that sets out to can race the check of its connections"}
	}
	return nil
}

// socketDirs returns the directories in which commands can make sockets.
func socketDirs(v view, also ...string) []string {
	for _, r := range v.rules {
		if r.access == writable && !r.guard {
			also = append(also, r.path)
		}
	}
	return also
}
