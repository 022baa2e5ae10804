package checkpoint

import (
	"os"
	"path/filepath"
	"strings"

	"hx/internal/base/text"
	"hx/internal/permission/protect"
)

// hx reads these few files itself: starting git would delay a request, and
// could run programs that the repository's settings name.

// Branch returns the checked-out branch, the start of a detached commit's id, or
// nothing outside a repository.
func (t *Tracker) Branch() string {
	ref, symbolic := readRef(t.repository().GitDir, "HEAD")
	if !symbolic {
		ref = text.Head(ref, 8)
	}
	if ref == "refs/heads/.invalid" { // a reftable repository's placeholder
		return ""
	}
	return text.Brief(strings.TrimPrefix(ref, "refs/heads/"), 200)
}

// readHead returns the checked-out commit, if it can be found.
func readHead(repo protect.Repo) string {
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
