package cmdline

import (
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// A wrapper runs the command in its arguments and does nothing else of note,
// as long as it is given only these options.
type wrapper struct {
	flags, valued string
	operands      int
}

var wrappers = sync.OnceValue(func() map[string]wrapper {
	return map[string]wrapper{
		"builtin": {},
		"command": {flags: "-p"},
		"env":     {flags: "-i --ignore-environment", valued: "-u --unset"},
		"exec":    {},
		"nice":    {valued: "-n --adjustment"},
		"noglob":  {},
		"nohup":   {},
		"stdbuf":  {valued: "-i -o -e"},
		"time":    {flags: "-p -v", valued: "-f"},
		"timeout": {flags: "--foreground --preserve-status -v", valued: "-k -s --kill-after --signal", operands: 1},
		"xargs":   {flags: "-0 -r -t --null --no-run-if-empty", valued: "-n -P -L -d -I"},
	}
})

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

// wrapper follows the command inside a wrapper, if it understands all of it.
func (a *analyzer) wrapper(name string, part Part, input string) bool {
	w, ok := wrappers()[name]
	if !ok {
		return false
	}
	words, placeholder := part.Words[1:], ""
	for len(words) > 0 && option(words[0].Text) {
		flag, value, _ := strings.Cut(words[0].Text, "=")
		if words[0].Text == "--" {
			words = words[1:]
			break
		}
		switch long := strings.HasPrefix(flag, "--"); {
		case listed(w.valued, words[0].Text) && len(words) > 1:
			words, value = words[1:], words[1].Text
		case !long && len(flag) > 2 && listed(w.valued, flag[:2]):
			flag, value = flag[:2], words[0].Text[2:]
		case long && listed(w.valued, flag), listed(w.flags, words[0].Text):
		default:
			return false
		}
		if words = words[1:]; flag == "-I" {
			placeholder = value
		}
	}
	variables := slices.Clip(part.Variables)
	for ; name == "env" && len(words) > 0 && strings.Contains(words[0].Text, "="); words = words[1:] {
		if variable, _, _ := strings.Cut(words[0].Text, "="); !harmless(variable) {
			variables = append(variables, words[0])
		}
	}
	if len(words) <= w.operands || strings.HasPrefix(words[w.operands].Text, "-") {
		return false
	}
	words = words[w.operands:]
	if own := part.Words[:len(part.Words)-len(words)]; !Known(strings.Join(texts(own), "")) {
		a.doubt(name + " has arguments that are known only when it runs")
	}
	if name == "env" && (option(part.Words[1].Text) || len(variables) > 0) {
		a.assigned["HOME"] = true // as far as a shell that it starts is concerned
	}
	inner := Part{Variables: variables, Words: words}
	if name == "xargs" {
		inner.Words, input = fill(words, placeholder), Unknown
		if listed(viewers, words[0].Text) {
			inner.fed = part.fed
		}
	}
	a.command(inner, input)
	return true
}

// fill puts unknown text where xargs or find will put a name: at each
// placeholder, or else at the end.
func fill(words []Word, placeholder string) []Word {
	words = slices.Clone(words)
	for i := 0; i < len(words) && placeholder != ""; i++ {
		words[i].Text = strings.ReplaceAll(words[i].Text, placeholder, Unknown)
	}
	if Known(strings.Join(texts(words), "")) {
		words = append(words, Word{Text: Unknown})
	}
	return words
}

// shell follows the script of eval, sh -c or a shell that reads a
// here-document, if it understands all of the options.
func (a *analyzer) shell(name string, part Part, input string) bool {
	args := texts(part.Words[1:])
	if name == "eval" && len(args) > 0 && !option(args[0]) {
		a.script(strings.Join(args, " "), part.Variables, bash)
		return true
	}
	if !listed("sh bash dash", name) {
		return false
	}
	inline := false
	for len(args) > 0 && option(args[0]) {
		letters, named := strings.CutSuffix(args[0][1:], "o")
		if strings.Trim(letters, "celux") != "" || named && (len(args) < 2 || args[1] != "pipefail") {
			return false
		}
		if inline = inline || strings.Contains(letters, "c"); named {
			args = args[1:]
		}
		args = args[1:]
	}
	if inline != (len(args) > 0) || inline && strings.IndexAny(args[0], "+-") == 0 {
		return false
	}
	if inline {
		input = args[0]
	}
	// Another shell has none of this one's variables.
	defer func(outer map[string]string) { a.variables = outer }(a.variables)
	if home, ok := a.variables["HOME"]; ok {
		a.variables = map[string]string{"HOME": home}
	}
	a.aside(func() { a.script(input, part.Variables, bash) })
	if name != "bash" { // sh is bash on some systems, and reads some lines otherwise on the rest
		a.aside(func() { a.script(input, part.Variables, syntax.LangPOSIX) })
	}
	return true
}

// script follows a command line that is an argument of another.
func (a *analyzer) script(source string, variables []Word, language syntax.LangVariant) {
	if !Known(source) {
		a.doubt("it runs text that is known only then")
	}
	defer func(outer []Word) { a.inherited = outer }(a.inherited)
	a.inherited = variables
	a.line(source, language)
}

// runner guesses what a program that is not fully understood will run.
func (a *analyzer) runner(name string, part Part, input string) {
	words := part.Words
	skip, runs := runners()[name]
	switch {
	case name == "find":
		a.guess(func() { a.findActions(words) })
	case name == "git":
		a.guess(func() { a.gitActions(texts(words)) })
	case name == "source" || name == ".":
		if len(words) > 1 && generated(words[1].Text) {
			a.doubt("it runs text that is known only then")
		}
		a.dirs = union(a.dirs, unknownDir)
	case listed(shells, name):
		a.guess(func() { a.otherShell(words, input) })
	case name == "command" && len(words) > 1 && listed("-v -V", words[1].Text):
	case listed(launchers, name) && len(words) > 1 && listed(launcherVerbs, words[1].Text):
		a.guess(func() { a.operands(words[1:], 0, input) })
	case runs:
		if name == "xargs" {
			words = append(slices.Clip(words), Word{Text: Unknown})
		}
		a.guess(func() { a.operands(words, skip, input) })
	}
}

func (a *analyzer) guess(f func()) {
	defer func(outer bool) { a.implied = outer }(a.implied)
	a.implied = true
	a.aside(f)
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
