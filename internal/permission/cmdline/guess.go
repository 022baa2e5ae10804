package cmdline

import (
	"slices"
	"strings"
	"sync"
)

// runners are the programs that run a command but matter themselves, each with
// the number of operands that come before it.
var runners = sync.OnceValue(func() map[string]int {
	all := map[string]int{}
	for skip, names := range []string{
		`sudo doas pkexec setsid ionice strace ltrace unshare nsenter busybox watch parallel trap eval npx bunx uvx
			caffeinate fakeroot valgrind xvfb-run jobs --`,
		`su runuser flock chroot chrt taskset script ssh`,
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = skip
		}
	}
	for name, w := range wrappers() {
		all[name] = w.operands
	}
	return all
})

const (
	shells = "sh bash dash zsh ksh ash fish"
	// launchers run a command after one of the verbs.
	launchers     = "uv poetry pipenv pdm conda bundle npm pnpm yarn mise direnv"
	launcherVerbs = "run exec dlx"
)

// runner guesses what a program that is not fully understood will run.
func (a *analyzer) runner(name string, part Part, input string) {
	words := part.Words
	if name == "source" || name == "." {
		if len(words) > 1 && generated(words[1].Text) {
			a.doubt("it runs text that is known only then")
		}
		a.dirs = union(a.dirs, unknownDir)
		return
	}
	defer func(dirs []string, implied bool) { a.dirs, a.implied = dirs, implied }(a.dirs, a.implied)
	a.implied = true
	switch skip, runs := runners()[name]; {
	case name == "find":
		a.findActions(words)
	case name == "git":
		a.gitActions(texts(words))
	case listed(shells, name):
		a.otherShell(words, input)
	case name == "command" && len(words) > 1 && listed("-v -V", words[1].Text):
	case listed(launchers, name) && len(words) > 1 && listed(launcherVerbs, words[1].Text):
		a.operands(words[1:], 0, input)
	case runs:
		if name == "xargs" {
			words = append(slices.Clip(words), Word{Text: Unknown})
		}
		a.operands(words, skip, input)
	}
}

// generated reports whether a script's name is not that of an ordinary file.
func generated(name string) bool {
	return !Known(name) || strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/")
}

// operands tries each place where the command may start, as words and as a line.
func (a *analyzer) operands(words []Word, skip int, input string) {
	const special = " \t\n;&|<>(){}'\"`$\\"
	name, all := program(words[0].Text), texts(words)
	starts := operandStarts(words, skip)
	for i, word := range all {
		// As in env -S'rm x' and su --command='rm x'.
		own := len(starts) == 0 || i < starts[len(starts)-1]
		if own && option(word) && (strings.ContainsAny(word, special) || name == "env" && (strings.Contains(word, "S") || strings.HasPrefix(word, "--s"))) {
			a.doubt("an option may hold a command")
		}
	}
	for _, i := range starts {
		switch {
		case !a.spend(len(words) / 4):
			return
		case listed("watch ssh eval parallel", name): // these join their arguments
			a.script(strings.Join(all[i:], " "), nil, bash)
		case strings.ContainsAny(all[i], special):
			a.script(all[i], nil, bash)
		}
		a.command(Part{Words: words[i:]}, input)
	}
}

func (a *analyzer) otherShell(words []Word, input string) {
	inline := slices.ContainsFunc(words[1:], func(w Word) bool { return option(w.Text) && w.Text[1] != '-' && strings.Contains(w.Text, "c") })
	switch {
	case inline:
		for _, word := range words[1:] {
			if !option(word.Text) {
				a.script(word.Text, nil, bash)
			}
		}
	case len(words) == 2 && listed("--version --help", words[1].Text):
	case !slices.ContainsFunc(words[1:], func(w Word) bool { return strings.ContainsAny(w.Text, "./") && !generated(w.Text) }) ||
		slices.ContainsFunc(words, func(w Word) bool { return w.Text == "-s" }) || generated(words[1].Text):
		a.script(input, nil, bash) // no script is named, so it comes from the input
	}
}

func (a *analyzer) findActions(words []Word) {
	for i, word := range words {
		if listed("-exec -execdir -ok -okdir", word.Text) && a.spend((len(words)-i)/4) {
			action := words[i+1:]
			for end, w := range action {
				if w.Text == ";" || w.Text == "+" && end > 0 && action[end-1].Text == "{}" {
					action = action[:end]
					break
				}
			}
			a.command(Part{Words: fill(action, "{}")}, Unknown)
		}
	}
}

// gitActions follows the commands that git takes as arguments.
func (a *analyzer) gitActions(words []string) {
	for i := 2; i < len(words) && a.spend(0); i++ {
		switch previous := words[i-1]; {
		case previous == "-c" && strings.HasPrefix(strings.ToLower(words[i]), "alias."):
			a.doubt("it defines an alias for git")
		case listed("-x --exec", previous) && slices.Contains(words[:i], "rebase"):
			a.script(words[i], nil, bash)
		case previous == "foreach" && words[i-2] == "submodule", previous == "run" && words[i-2] == "bisect":
			rest := slices.DeleteFunc(slices.Clone(words[i:]), func(word string) bool { return word == "--recursive" })
			a.script(strings.Join(rest, " "), nil, bash)
		}
	}
}

// withoutOptions adds the readings of a command in which no options stand
// before the subcommand, so that a rule for `git push` meets `git -C x push`.
func (a *analyzer) withoutOptions(part Part) {
	if len(part.Words) < 3 || !option(part.Words[1].Text) {
		return
	}
	for _, i := range operandStarts(part.Words, 0) {
		if a.spend(0) {
			a.add(Part{Words: slices.Concat(part.Words[:1], part.Words[i:]), Implied: true})
		}
	}
}

// operandStarts returns the places at which the operand after the first skip
// may stand, when it is not known which options take a value.
func operandStarts(words []Word, skip int) []int {
	var starts []int
	for i := 1; i < len(words) && skip >= 0; i++ {
		if strings.HasPrefix(words[i].Text, "-") {
			continue
		}
		starts = append(starts, i)
		previous := words[i-1].Text
		if mayBeValue := option(previous) && previous != "--" && !strings.Contains(previous, "="); !mayBeValue && !strings.Contains(words[i].Text, "=") {
			skip--
		}
	}
	return starts
}
