package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
)

// Paths locates the user's files and the project. All are absolute.
type Paths struct {
	// User is the user's home directory, and Home is hx's own: ~/.hx.
	User, Home string
	// Dir is the working directory, with links resolved.
	Dir string
	// Root is the root of the repository that holds Dir, or else Dir.
	Root string
}

// Locate returns the paths for working in dir; empty means the current one.
func Locate(dir string) (Paths, error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return Paths{}, fmt.Errorf("find your home directory: %w", err)
	}
	p := Paths{User: user, Home: filepath.Join(user, ".hx")}
	if home := os.Getenv("HX_HOME"); home != "" {
		if p.Home, err = filepath.Abs(home); err != nil {
			return Paths{}, err
		}
	}
	if p.Dir, err = filepath.Abs(dir); err == nil {
		p.Dir, err = filepath.EvalSymlinks(p.Dir)
	}
	if err != nil {
		return Paths{}, fmt.Errorf("working directory: %w", err)
	}
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return Paths{}, fmt.Errorf("working directory: %s is not a directory", p.Dir)
	}
	p.Root, _ = gitdir.Root(p.Dir)
	return p, nil
}

// Levels returns the paths as they are in each directory from Root down to Dir.
func (p Paths) Levels() []Paths {
	levels := []Paths{p}
	for p.Dir != p.Root && p.Dir != filepath.Dir(p.Dir) {
		p.Dir = filepath.Dir(p.Dir)
		levels = append(levels, p)
	}
	slices.Reverse(levels)
	return levels
}

// Scopes returns the levels whose settings apply in Dir. A home that is a
// repository is not one project with all that it holds.
func (p Paths) Scopes() []Paths {
	return slices.DeleteFunc(p.Levels(), func(level Paths) bool {
		return level.Dir != p.Dir && fspath.Within(level.Dir, fspath.Resolve(p.User))
	})
}

// Project returns the directory, under Home, for hx's state about this project.
func (p Paths) Project() string { return filepath.Join(p.Home, "projects", slug(p.Dir)) }

// Sessions returns the directory that holds all sessions.
func (p Paths) Sessions() string { return filepath.Join(p.Home, "sessions") }

// UserSettings returns the settings file for all of the user's projects.
func (p Paths) UserSettings() string { return filepath.Join(p.Home, "settings.json") }

// ProjectSettings returns the settings file that travels with the project.
func (p Paths) ProjectSettings() string { return filepath.Join(p.Dir, ".hx", "settings.json") }

// LocalSettings returns the user's own settings file for this project.
func (p Paths) LocalSettings() string { return filepath.Join(p.Project(), "settings.local.json") }

// UserMCP returns the file of MCP servers for all of the user's projects.
func (p Paths) UserMCP() string { return filepath.Join(p.Home, "mcp.json") }

// ProjectMCP returns hx's file of MCP servers in the project.
func (p Paths) ProjectMCP() string { return filepath.Join(p.Dir, ".hx", "mcp.json") }

// SharedMCP returns the project's file of MCP servers that other agents read too.
func (p Paths) SharedMCP() string { return filepath.Join(p.Dir, ".mcp.json") }

// slug names a directory as the Python program did, so that its grants carry over.
func slug(dir string) string {
	name := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || strings.ContainsRune("_.", r) {
			return r
		}
		return '-'
	}, strings.TrimPrefix(dir, "/")))
	tail := strings.Trim(string(name[max(len(name)-48, 0):]), "-")
	sum := sha256.Sum256([]byte(dir))
	return strings.TrimPrefix(tail+"-"+hex.EncodeToString(sum[:4]), "-")
}
