package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
)

// Config is everything that the user's and the project's files, the
// environment and the flags say about one run.
type Config struct {
	Settings
	Paths Paths
	// MCP holds the servers of all MCP files, except those that wait for trust.
	MCP map[string]MCPServer
	// Notices are one-line remarks for the user, such as an unknown key.
	Notices []string

	// Requests lists what the project's files would widen or run. HeldBack
	// names those that are not in force, and Trusted means that there are none.
	Requests []Request
	HeldBack []string
	Trusted  bool
	// RefusedHooks are the project's hooks, which never run.
	RefusedHooks Hooks

	origins map[[2]string]string
}

// Load reads and merges all layers. Any error is a fault in what the user gave.
func Load(paths Paths, flags Flags) (*Config, error) {
	c := &Config{Paths: paths, origins: map[[2]string]string{}}
	var user, project, local []entry
	for _, file := range []struct {
		entries *[]entry
		path    string
	}{{&user, paths.UserSettings()}, {&project, paths.ProjectSettings()}, {&local, paths.LocalSettings()}} {
		if file.entries == &project && paths.inHome() {
			continue
		}
		entries, notices, err := fileLayer(file.path)
		if err != nil {
			return nil, err
		}
		*file.entries, c.Notices = entries, append(c.Notices, notices...)
	}
	run, err := runLayer(flags)
	if err != nil {
		return nil, err
	}

	gate := &trustGate{config: c, all: flags.Trust}
	c.merge(user, local, run)
	if len(project) > 0 {
		// A project is measured against what the user would get without it.
		c.merge(user, gate.admitSettings(project), local, run)
	}
	if err := c.loadMCP(gate); err != nil {
		return nil, err
	}
	gate.report()
	return c, c.resolveWritable(flags.AddDirs)
}

// inHome reports whether the project's .hx directory is the user's own.
func (p Paths) inHome() bool {
	project, err := os.Stat(filepath.Join(p.Dir, ".hx"))
	if err != nil {
		return false
	}
	home, err := os.Stat(p.Home)
	return err == nil && os.SameFile(project, home)
}

func (c *Config) merge(layers ...[]entry) {
	c.Settings = Defaults()
	clear(c.origins)
	for _, e := range slices.Concat(layers...) {
		id := [2]string{e.key, e.name}
		if item, ok := e.value.Interface().(string); ok && e.adds() {
			if id[1] = item; c.origins[id] != "" {
				continue
			}
		}
		c.origins[id] = e.origin
		e.apply(&c.Settings)
	}
}

// Origin says where a setting came from: "file:line:column", a variable or a
// flag, or "" for a default. Item is a rule of a list, a name in a map, or "".
func (c *Config) Origin(key, item string) string { return c.origins[[2]string{key, item}] }

// resolveWritable joins the added directories to the configured ones, and makes
// all of them absolute and free of links.
func (c *Config) resolveWritable(added []string) error {
	var dirs []string
	for i, name := range slices.Concat(c.Permissions.Writable, added) {
		dir, err := filepath.EvalSymlinks(fspath.Abs(c.Paths.Dir, c.Paths.User, name))
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() || strings.TrimSpace(name) == "" {
			if i >= len(c.Permissions.Writable) {
				return fmt.Errorf("--add-dir: %q is not a directory", name)
			}
			c.Notices = append(c.Notices, fmt.Sprintf("%s: %q is not a directory, so it is not made writable",
				text.Inert(c.Origin("permissions.writable", "")), name))
		} else if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	c.Permissions.Writable = dirs
	return nil
}
