package cmdline

import (
	"path"
	"slices"
	"strings"
)

// changes records the files that the common programs for changing them name,
// and reports whether name is one.
func (a *analyzer) changes(name string, args args) bool {
	files := args.operands
	switch {
	case listed("rm rmdir unlink shred", name):
		a.file(Remove, files...)
	case listed("touch mkdir tee truncate chmod chown", name):
		a.file(Write, files...)
	case listed("cp mv ln install rsync", name):
		a.copies(name, parseArgs(args.all, "-t --target-directory"))
	case listed("sed perl", name) && args.has("-i --in-place"):
		a.file(Write, slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !a.exists(name) })...)
		a.file(Mention, files...)
	case name == "dd":
		a.file(Mention, mentions(args)...)
		for _, operand := range files {
			if target, ok := strings.CutPrefix(operand, "of="); ok {
				a.file(Write, target)
			}
		}
	case name == "find" && slices.Contains(args.all, "-delete"):
		if starts := startPoints(args.all); len(args.all)-len(starts) == 1 {
			a.file(Remove, starts...)
		} else {
			a.file(Write, starts...)
		}
	case name == "git" && len(files) > 0 && files[0] == "clean":
		clean := parseArgs(args.all, "-e --exclude")
		if clean.has("-x -X") && !clean.has("-n --dry-run") || !Known(args.all...) {
			a.Irreversible = "git clean -x"
		}
	case name == "git" && len(files) > 0 && files[0] == "config" && !args.has("--get --get-all --get-regexp -l --list"):
		if len(files) < 2 || !listed("user.name user.email", files[1]) {
			a.file(Write, ".git/config")
		}
	default:
		return false
	}
	return true
}

func (a *analyzer) copies(name string, args args) {
	files := slices.Concat(args.operands, args.values("-t --target-directory"))
	if len(files) < 2 {
		a.file(Mention, files...)
		return
	}
	sources, target := files[:len(files)-1], files[len(files)-1]
	if name == "mv" {
		a.file(Remove, sources...)
	}
	a.file(Mention, sources...)
	a.file(Write, target)
	if a.directories(target) > 0 {
		for _, source := range sources {
			a.file(Write, target+"/"+path.Base(source))
		}
	}
}
