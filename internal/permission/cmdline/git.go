package cmdline

import (
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/gitdir"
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

// A Showing is what a git command says about the stored files that it prints.
type Showing struct {
	// Dirs are those in which it may run.
	Dirs []string
	// Pathspecs narrow it. Hashes are the operands that may name an object.
	Pathspecs, Hashes []string
}

// showing also records the names by which git finds stored files, as in HEAD:name
// and -L1,5:name.
func (a *analyzer) showing(r reader, args args) *Showing {
	s, operands, whole := &Showing{Dirs: a.dirs}, args.operands, true
	if r.script && len(operands) > 0 && !args.has("-e -f") {
		operands = operands[1:]
	}
	for _, operand := range operands {
		revisions, name, ofRevision := strings.Cut(strings.TrimPrefix(operand, ":0"), ":")
		switch {
		case excludes(operand):
			s.Pathspecs = append(s.Pathspecs, operand)
			continue
		case !ofRevision:
			if a.file(Stored, operand); a.exists(operand) {
				s.Pathspecs, whole = append(s.Pathspecs, operand), false
			}
		case strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../"):
			a.file(Stored, name)
		default:
			for _, dir := range a.dirs {
				top, _ := gitdir.Root(filepath.Clean(dir))
				a.file(Stored, filepath.Join(top, name[strings.LastIndexByte(name, ':')+1:]))
			}
		}
		for revision := range strings.SplitSeq(revisions, "..") {
			const shortest = 4
			if hash, _, _ := strings.Cut(revision, "^"); len(hash) >= shortest && strings.Trim(hash, "0123456789abcdefABCDEF") == "" {
				s.Hashes = append(s.Hashes, hash)
			}
		}
	}
	for _, lines := range args.values("-L") {
		a.file(Stored, lines[strings.LastIndexByte(lines, ':')+1:])
	}
	if whole {
		s.Pathspecs = append(s.Pathspecs, ":/")
	}
	return s
}

// patchFlags make git print lines where it would list only commits or names.
const patchFlags = `-p -u -U -c -m -L -W --patch --patch-with-raw --patch-with-stat --unified --cc --dd --remerge-diff
	--diff-merges --word-diff --word-diff-regex --color-words --function-context --binary --check`

func always(args) bool { return true }

func patches(a args) bool { return a.has(patchFlags) || !Known(a.all...) }

func diffs(a args) bool {
	return patches(a) || a.values("--stat --shortstat --numstat --name-only --name-status --quiet") == nil
}

// showsFiles knows that git show prints a file that it is given, whatever the options.
func showsFiles(a args) bool {
	return diffs(a) || slices.ContainsFunc(a.operands, func(operand string) bool {
		return strings.Contains(operand, ":") || !strings.HasPrefix(operand, "HEAD")
	})
}

// excludes reports whether a pathspec leaves files out.
func excludes(pathspec string) bool {
	return strings.HasPrefix(pathspec, ":!") || strings.HasPrefix(pathspec, ":^") || strings.HasPrefix(pathspec, ":(exclude")
}
