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
	files     []string
	variables []variable
	// unreadable is set when git may find more in them than hx did.
	unreadable bool
}

// A variable's key is in lower case, with * for a subsection's name.
type variable struct{ key, value string }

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
		parsed := gitconfig.New()
		if err != nil || gitconfig.NewDecoder(strings.NewReader(source)).Decode(parsed) != nil {
			c.unreadable = true
		}
		add := func(prefix string, options gitconfig.Options) {
			for _, option := range options {
				v := variable{strings.ToLower(prefix + option.Key), option.Value}
				c.variables = append(c.variables, v)
				if v.key != "include.path" && v.key != "includeif.*.path" {
					continue
				}
				file := absolute(filepath.Dir(c.files[i]), expandHome(home, v.value))
				if len(c.files) == maxFiles || strings.Contains(v.value, "%(") {
					c.unreadable = true
				} else if !slices.Contains(c.files, file) {
					c.files = append(c.files, file)
				}
			}
		}
		for _, section := range parsed.Sections {
			add(section.Name+".", section.Options)
			for _, subsection := range section.Subsections {
				add(section.Name+".*.", subsection.Options)
			}
		}
	}
	return c
}

func (c gitConfig) values(key string) []string {
	var values []string
	for _, v := range c.variables {
		if v.key == key {
			values = append(values, v.value)
		}
	}
	return values
}
