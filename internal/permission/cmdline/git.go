package cmdline

import (
	"path/filepath"
	"slices"
	"strings"
)

// gitOptions takes off the options before the subcommand, moves to where -C
// leads, and reports whether none of them changes what git runs.
func (a *analyzer) gitOptions(all []string) (rest []string, plain bool) {
	plain = true
	for ; len(all) > 1 && option(all[0]); all = all[1:] {
		switch {
		case all[0] == "-C":
			var dirs []string
			for _, dir := range a.dirs {
				if filepath.IsAbs(all[1]) {
					dir = ""
				}
				if dir += "/" + all[1]; !Known(dir) {
					dir = unknownDir
				}
				dirs = append(dirs, dir)
			}
			a.dirs, all = dirs, all[1:]
		case all[0] == "-c" && listed("color.ui=never color.ui=false core.pager=cat core.quotepath=false core.quotepath=off", all[1]):
			all = all[1:]
		case listed("-c --git-dir --work-tree --namespace", all[0]):
			plain, all = false, all[1:]
		case !listed("--no-pager -P --no-optional-locks", all[0]):
			plain = false
		}
	}
	return all, plain
}

// looksUp records the names and hashes by which a git command finds stored files,
// as in HEAD:name, -L1,5:name and 1a2b3c..4d5e6f.
func (a *analyzer) looksUp(part *Part, r reader, args args) {
	part.ShowsStored = true
	operands := args.operands
	if r.script && len(operands) > 0 && !args.has("-e -f") {
		operands = operands[1:]
	}
	for _, operand := range slices.Concat(operands, args.values("-L")) {
		if excludes(operand) {
			continue
		}
		a.file(Stored, operand[strings.LastIndexByte(operand, ':')+1:])
		for revision := range strings.SplitSeq(operand, "..") {
			const shortest = 4
			if hash, _, _ := strings.Cut(revision, "^"); len(hash) >= shortest && strings.Trim(hash, "0123456789abcdefABCDEF") == "" {
				part.Hashes = append(part.Hashes, hash)
			}
		}
	}
}

// excludes reports whether a pathspec leaves files out.
func excludes(pathspec string) bool {
	return strings.HasPrefix(pathspec, ":!") || strings.HasPrefix(pathspec, ":^") || strings.HasPrefix(pathspec, ":(exclude")
}
