package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/gitdir"
)

// The variables that name a program which git runs when it merely reads, and
// those that do so when it fetches what a partial clone lacks.
const (
	readingPrograms = `core.fsmonitor core.alternaterefscommand diff.external diff.*.command diff.*.textconv
		filter.*.clean filter.*.smudge filter.*.process merge.*.driver gpg.program gpg.*.program hook.*.command`
	fetchingPrograms = `core.sshcommand core.askpass core.gitproxy credential.helper credential.*.helper
		remote.*.uploadpack protocol.allow protocol.*.allow`
)

// GitProgram returns the name of something in the repository around dir that
// can make even `git status` or `git diff` run a program, or "" if there is
// nothing. The user's global configuration is their own, and does not count.
func GitProgram(dir, home string) string {
	for git := (gitdir.Reader{Home: home}); ; dir = filepath.Dir(dir) {
		repo := git.Of(dir)
		if found := programIn(repo, dir, home, 0); found != "" {
			return found
		}
		// A clone can carry a bare repository as ordinary files.
		if exists(dir, "HEAD") {
			if found := programIn(git.At(dir), dir, home, 0); found != "" {
				return found
			}
		}
		// Git passes over a .git that is no repository, and so does this search.
		valid := repo.GitDir != "" && exists(repo.GitDir, "HEAD") && exists(repo.CommonDir, "objects") && exists(repo.CommonDir, "refs")
		if valid || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func programIn(r gitdir.Repo, tree, home string, depth int) string {
	if r.GitDir == "" {
		return ""
	}
	c := gitdir.Reader{Home: home}.Config(r)
	if c.Unreadable || depth > 8 {
		return "configuration that hx cannot read"
	}
	keys := strings.Fields(readingPrograms)
	if c.Values("remote.*.promisor") != nil || c.Values("extensions.partialclone") != nil {
		keys = append(keys, strings.Fields(fetchingPrograms)...)
	}
	for _, v := range c.Settings {
		if slices.Contains(keys, v.Key) && v.Value != "true" && v.Value != "false" {
			return v.Key
		}
	}
	for _, other := range c.Values("core.worktree") {
		tree = absolute(r.GitDir, other)
	}
	// Status refreshes the index, which has a hook, and enters each submodule.
	for _, hooks := range append(c.Values("core.hookspath"), filepath.Join(r.CommonDir, "hooks")) {
		if exists(fspath.Abs(tree, home, hooks), "post-index-change") {
			return "post-index-change hook"
		}
	}
	for _, name := range submodules(r) {
		sub := filepath.Join(tree, name)
		if found := programIn(gitdir.Of(fspath.Resolve(sub)), sub, home, depth+1); found != "" {
			return found
		}
	}
	return ""
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
