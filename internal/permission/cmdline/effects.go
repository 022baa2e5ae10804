package cmdline

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// effects records the files that a part's program names and the settings that it
// obeys, and reports whether it only reads.
func (a *analyzer) effects(part *Part, name string, all []string) bool {
	defer func(dirs []string) { a.dirs = dirs }(a.dirs)
	plain := true
	if name == "git" {
		all, plain = a.gitOptions(all)
	}
	// The longest name wins: `git stash list` before `git`.
	key, rest := name, all
	for n := 1; n <= min(2, len(all)); n++ {
		longer := name + " " + strings.Join(all[:n], " ")
		if _, ok := readers()[longer]; ok && strings.Count(longer, " ") == n {
			key, rest = longer, all[n:]
		}
	}
	r, known := readers()[key]
	args := parseArgs(rest, r.valued)
	readOnly := known && plain && r.accepts(args)
	switch {
	case !readOnly && a.changes(name, parseArgs(all, "")):
	case r.text:
	case known:
		a.reads(key, r, args)
	default:
		a.file(Mention, mentions(args)...)
		a.file(Mention, args.operands...)
	}
	if !readOnly {
		return false
	}
	for program := range strings.FieldsSeq(r.obeys) {
		for _, dir := range a.dirs {
			part.Obeys = append(part.Obeys, Settings{program, dir})
		}
	}
	// In an unknown directory, any name may be that of a secret.
	return r.blind || r.text && r.obeys == "" || !slices.Contains(a.dirs, unknownDir)
}

// mentions returns the paths that may be inside arguments, as in --file=x,
// -fx, @x and HEAD:x.
func mentions(args args) []string {
	var names []string
	for _, arg := range args.all {
		if i := strings.LastIndexAny(arg, "=@:"); i >= 0 {
			names = append(names, arg[i+1:])
		}
		// Any letter of a group of options may be the one that takes the rest.
		for i := 2; option(arg) && arg[1] != '-' && i < min(len(arg), 8); i++ {
			if strings.ContainsAny(arg[i:], "./") {
				names = append(names, arg[i:])
			}
		}
	}
	return names
}

// reads records what a known reader opens.
func (a *analyzer) reads(key string, r reader, args args) {
	files := args.operands
	if key == "find" {
		a.file(Read, startPoints(args.all)...)
		return
	}
	if r.script && len(files) > 0 && !args.has("-e -f --regexp --file --files") {
		files = files[1:]
	}
	a.file(Read, files...)
	a.file(Read, args.values("-f --file")...)
	a.file(Mention, mentions(parseArgs(slices.DeleteFunc(slices.Clone(args.all), func(arg string) bool {
		return strings.HasPrefix(arg, "--exclude=") || strings.HasPrefix(arg, "--exclude-dir=") || strings.HasPrefix(arg, ":!")
	}), ""))...)

	var filter Filter
	switch {
	case key == "rg" && args.values("--files") == nil:
		filter = ripgrepFilter(args)
	case key == "git grep":
		filter.SkipIgnored = !args.has("--untracked")
	case strings.HasSuffix(key, "grep") && args.has(grepRecursive):
		filter = Filter{Include: args.values("--include"), Exclude: args.values("--exclude"), ExcludeDirs: args.values("--exclude-dir")}
		if filter.Include != nil && args.has("--exclude-from") || !simple(filter.Include) {
			filter.Include, filter.Exclude = nil, nil // their order decides
		}
		filter.Enters = args.has("-R --dereference-recursive")
		filter.Opens = filter.Enters
	case strings.HasSuffix(key, "diff") && a.directories(files) > 1:
	default:
		return
	}
	if !slices.ContainsFunc(files, a.exists) { // those of git grep may be revisions
		files = []string{"."}
	}
	a.filtered(Search, filter, files)
}

// simple reports whether patterns mean the same to a program as to [Filter].
func simple(patterns []string) bool { return !strings.ContainsAny(strings.Join(patterns, ""), `/{[\`) }

// alternatives spells out a pattern such as *.{ts,tsx}.
func alternatives(glob string) []string {
	prefix, rest, _ := strings.Cut(glob, "{")
	list, ok := strings.CutSuffix(rest, "}")
	if !ok {
		return []string{glob}
	}
	return strings.Split(prefix+strings.ReplaceAll(list, ",", "\x00"+prefix), "\x00")
}

// ripgrepFilter knows that rg passes over hidden and ignored files, unless an
// option or a glob asks for them.
func ripgrepFilter(args args) Filter {
	filter := Filter{SkipIgnored: !args.has("-u --unrestricted") && !strings.Contains(strings.Join(args.all, " "), "--no-ignore")}
	var include []string
	for _, glob := range args.values("-g --glob") {
		if excluded, ok := strings.CutPrefix(glob, "!"); ok {
			filter.Exclude = append(filter.Exclude, strings.TrimSuffix(excluded, "/**"))
		} else {
			include = append(include, alternatives(strings.TrimPrefix(glob, "**/"))...)
		}
	}
	switch {
	case args.values("--iglob") != nil || slices.Contains(args.all, "--glob-case-insensitive") || !simple(include):
		return Filter{SkipIgnored: filter.SkipIgnored, Include: []string{"*"}}
	case include != nil:
		// A glob that matches directories too overrides the ignore files for them.
		return Filter{SkipIgnored: filter.SkipIgnored && !slices.Contains(include, "*"), Include: include}
	}
	shellFiles := slices.ContainsFunc(args.values("-t --type"), func(kind string) bool { return listed("sh all", kind) })
	filter.ExcludeDirs, filter.SkipHidden = filter.Exclude, !shellFiles && !args.has("-. -u --hidden --unrestricted")
	return filter
}

func (a *analyzer) stat(name string) (os.FileInfo, error) {
	if !filepath.IsAbs(name) {
		name = a.dirs[len(a.dirs)-1] + "/" + name
	}
	return os.Stat(name)
}

func (a *analyzer) exists(name string) bool {
	_, err := a.stat(name)
	return err == nil
}

func (a *analyzer) directories(names []string) (n int) {
	for _, name := range names {
		if info, err := a.stat(name); err == nil && info.IsDir() {
			n++
		}
	}
	return n
}

func startPoints(all []string) []string {
	for len(all) > 0 && listed("-H -L -P", all[0]) {
		all = all[1:]
	}
	if end := slices.IndexFunc(all, func(arg string) bool { return option(arg) || arg == "(" || arg == "!" }); end >= 0 {
		return all[:end]
	}
	return all
}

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
		case listed("-c --git-dir --work-tree --namespace", all[0]):
			plain, all = false, all[1:]
		case !listed("--no-pager -P --no-optional-locks", all[0]):
			plain = false
		}
	}
	return all, plain
}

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
		a.file(Write, slices.DeleteFunc(slices.Clone(files), not(a.exists))...)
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
		if clean.has("-x -X") && !clean.has("-n --dry-run") || !Known(strings.Join(args.all, "")) {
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
	for _, source := range sources[:len(sources)*a.directories([]string{target})] {
		a.file(Write, target+"/"+path.Base(source))
	}
}
