package provider

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"hx/internal/base/text"
)

const cacheVersion = 1

// A cache is the catalogue on disk. The file is JSON with a header on its first
// line and one model on each further one, so that start-up decodes only the
// model that it needs. Anything else in its place counts as no catalogue.
type cache struct{ path string }

type header struct {
	Version int `json:"version"`
	// Routes is by prefix.
	Routes map[string]stamp `json:"routes"`
	Models [0]entry         `json:"models"`
}

type stamp struct {
	Source  string    `json:"source"`
	Fetched time.Time `json:"fetched"`
}

// A snapshot is the file at one moment.
type snapshot struct {
	header
	lines []byte
}

func (c cache) read() snapshot {
	data, _ := os.ReadFile(c.path) // it can always be fetched again
	end := bytes.IndexByte(data, '\n')
	var s snapshot
	if end < 0 || !bytes.HasSuffix(data, []byte("\n]}\n")) ||
		json.Unmarshal(slices.Concat(data[:end], []byte("]}")), &s.header) != nil || s.Version != cacheVersion {
		return snapshot{}
	}
	s.lines = data[end:]
	return s
}

func (s snapshot) has(route *route) bool { return s.Routes[route.prefix].Source == route.source() }

func (s snapshot) fresh(route *route) bool {
	return s.has(route) && time.Since(s.Routes[route.prefix].Fetched).Abs() < 24*time.Hour
}

func (s snapshot) find(route *route, id string) (entry, bool) {
	start := slices.Concat([]byte("\n{\"id\":"), text.JSON(id), []byte(","))
	for rest := s.lines; s.has(route); {
		at := bytes.Index(rest, start)
		if at < 0 {
			break
		}
		rest = rest[at+1:]
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		if e, ok := decodeEntry(line); ok && e.Route == route.prefix {
			return e, true
		}
	}
	return entry{}, false
}

func (s snapshot) entries(route *route) []entry {
	if !s.has(route) {
		return nil
	}
	return slices.DeleteFunc(s.all(), func(e entry) bool { return e.Route != route.prefix })
}

func (s snapshot) all() []entry {
	var entries []entry
	for line := range bytes.Lines(s.lines) {
		if e, ok := decodeEntry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries
}

func decodeEntry(line []byte) (e entry, ok bool) {
	err := json.Unmarshal(bytes.TrimRight(line, ",\n"), &e)
	return e, err == nil
}

// write replaces the given routes' lists. If two processes write at once, one's
// news is lost and fetched again, which is cheaper than a lock.
func (c cache) write(lists map[*route][]entry) error {
	if len(lists) == 0 {
		return nil
	}
	s := c.read()
	entries := s.all()
	if s.Version = cacheVersion; s.Routes == nil {
		s.Routes = map[string]stamp{}
	}
	for route, list := range lists {
		s.Routes[route.prefix] = stamp{route.source(), time.Now().UTC().Truncate(time.Second)}
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Route == route.prefix })
		for _, e := range list {
			e.Route = route.prefix
			entries = append(entries, e)
		}
	}
	lines := make([][]byte, len(entries))
	for i, e := range entries {
		lines[i] = text.JSON(e)
	}
	head := bytes.TrimSuffix(text.JSON(s.header), []byte("]}"))
	data := slices.Concat(head, []byte("\n"), bytes.Join(lines, []byte(",\n")), []byte("\n]}\n"))

	dir := filepath.Dir(c.path)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = renameio.WriteFile(c.path, data, 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("save the list of models: %w", err)
	}
	return nil
}

// digest stands for a list's source in the file, since that may hold a secret.
func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return hex.EncodeToString(sum[:6])
}
