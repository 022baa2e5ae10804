// Package gitdir finds and reads a git repository's own files. Starting git would
// delay a request, and could run programs that the repository's settings name.
package gitdir

import (
	"os"
	"path/filepath"
	"strings"

	"hx/internal/base/look"
	"hx/internal/base/text"
)

// A Repo locates a repository's own files. The two directories differ in a
// linked worktree.
type Repo struct{ GitDir, CommonDir string }

// A Reader reads repositories for the user whose home is Home. Look may be nil.
type Reader struct {
	Home string
	Look *look.Look
}

// Root returns the top of the working tree that holds dir, or else dir.
func Root(dir string) (root string, found bool) {
	for d := dir; ; d = filepath.Dir(d) {
		if _, err := os.Lstat(filepath.Join(d, ".git")); err == nil {
			return d, true
		}
		if d == filepath.Dir(d) {
			return dir, false
		}
	}
}

// Of returns the repository whose working tree starts at root, or the zero value.
// Its directories are free of links if root is.
func Of(root string) Repo { return Reader{}.Of(root) }

// Of is the function [Of].
func (r Reader) Of(root string) Repo {
	dir := filepath.Join(root, ".git")
	if info := r.Look.Lstat(dir); info == nil {
		return Repo{}
	} else if info.IsDir() {
		return r.At(dir)
	}
	dir, err := r.Look.EvalSymlinks(dir)
	if err != nil {
		return Repo{}
	}
	if link, err := r.Look.ReadFile(dir); err == nil {
		if dir, err = r.follow(root, strings.TrimPrefix(link, "gitdir: ")); err != nil {
			return Repo{}
		}
	}
	return r.At(dir)
}

// At returns the repository whose git directory is dir.
func (r Reader) At(dir string) Repo {
	if link, err := r.Look.ReadFile(filepath.Join(dir, "commondir")); err == nil {
		if common, err := r.follow(dir, link); err == nil {
			return Repo{dir, common}
		}
	}
	return Repo{dir, dir}
}

func (r Reader) follow(dir, link string) (string, error) {
	if link = strings.TrimRight(link, "\n"); !filepath.IsAbs(link) {
		link = filepath.Join(dir, link)
	}
	return r.Look.EvalSymlinks(filepath.Clean(link))
}

// Branch returns the checked-out branch, the start of a detached commit's id, or
// nothing outside a repository.
func (repo Repo) Branch() string {
	ref, symbolic := readRef(repo.GitDir, "HEAD")
	if !symbolic {
		ref = text.Head(ref, 8)
	}
	if ref == "refs/heads/.invalid" { // a reftable repository's placeholder
		return ""
	}
	return text.Brief(strings.TrimPrefix(ref, "refs/heads/"), 200)
}

// Head returns the checked-out commit, if it can be found.
func (repo Repo) Head() string {
	name, symbolic := readRef(repo.GitDir, "HEAD")
	if !symbolic {
		return name
	}
	if commit, _ := readRef(repo.CommonDir, name); commit != "" {
		return commit
	}
	packed, _ := os.ReadFile(filepath.Join(repo.CommonDir, "packed-refs"))
	before, _, found := strings.Cut(string(packed), " "+name+"\n")
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, '\n')+1:]
}

func readRef(gitDir, name string) (value string, symbolic bool) {
	if gitDir == "" || !filepath.IsLocal(name) {
		return "", false
	}
	content, _ := text.ReadFile(filepath.Join(gitDir, name))
	return strings.CutPrefix(strings.TrimSpace(content), "ref: ")
}
