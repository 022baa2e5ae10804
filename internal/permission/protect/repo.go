package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"hx/internal/base/gitdir"
	"hx/internal/base/text"
)

// A Repo is a repository whose settings and hooks need protecting.
type Repo gitdir.Repo

// Repository returns the repository whose working tree starts at root, or the
// zero value.
func Repository(root string) Repo { return Repo(gitdir.Of(root)) }

func repositoryAt(dir string) Repo { return Repo(gitdir.At(dir)) }

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func expandHome(home, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return name
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// A gitConfig is some configuration files and all that they may include.
type gitConfig struct {
	files    []string
	settings []Setting
	// unreadable is set when git may find more in them than hx did.
	unreadable bool
}

// A Setting is one variable. Its Key is in lower case, with * for the Subsection.
type Setting struct{ Key, Subsection, Value string }

// ParseConfig reads one file of git's configuration, and reports whether it
// understood all of it.
func ParseConfig(source string) (settings []Setting, ok bool) {
	parsed := gitconfig.New()
	err := gitconfig.NewDecoder(strings.NewReader(source)).Decode(parsed)
	for _, section := range parsed.Sections {
		for _, o := range section.Options {
			settings = append(settings, Setting{strings.ToLower(section.Name + "." + o.Key), "", o.Value})
		}
		for _, sub := range section.Subsections {
			for _, o := range sub.Options {
				settings = append(settings, Setting{strings.ToLower(section.Name + ".*." + o.Key), sub.Name, o.Value})
			}
		}
	}
	return settings, err == nil
}

func (r Repo) config(home string) gitConfig {
	return readConfig(home, filepath.Join(r.CommonDir, "config"), filepath.Join(r.GitDir, "config.worktree"))
}

func readConfig(home string, files ...string) gitConfig {
	const maxFiles = 64
	c := gitConfig{files: files}
	for i := 0; i < len(c.files); i++ {
		source, err := text.ReadFile(c.files[i])
		if os.IsNotExist(err) {
			continue
		}
		settings, ok := ParseConfig(source)
		c.settings, c.unreadable = append(c.settings, settings...), c.unreadable || err != nil || !ok
		for _, s := range settings {
			if s.Key != "include.path" && s.Key != "includeif.*.path" {
				continue
			}
			file := absolute(filepath.Dir(c.files[i]), expandHome(home, s.Value))
			if len(c.files) == maxFiles || strings.Contains(s.Value, "%(") {
				c.unreadable = true
			} else if !slices.Contains(c.files, file) {
				c.files = append(c.files, file)
			}
		}
	}
	return c
}

func (c gitConfig) values(key string) []string {
	var values []string
	for _, v := range c.settings {
		if v.Key == key {
			values = append(values, v.Value)
		}
	}
	return values
}
