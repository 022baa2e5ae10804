package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// viewers write nothing and run nothing, whatever names they are given.
const viewers = "cat head tail nl wc du grep egrep fgrep md5sum sha1sum sha256sum"

// The characters at which a name may fall apart on its way to a viewer.
const (
	xargsSplits = " \t\n'\"\\"
	shellSplits = " \t\n*?["
)

// A listing is the files that find or git ls-files may name. To hand them to a
// viewer is to search them, and is judged as that.
type listing struct {
	roots  []string
	filter Filter
}

// fed returns the listing that supplies a call's last arguments, as in
// `find | xargs wc` and `wc $(find)`, or nil.
func (a *analyzer) fed(cmd *syntax.CallExpr, words []string) *listing {
	if words[0] == "xargs" {
		if !Known(words...) || slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "-d") }) {
			return nil
		}
		if len(words) > 1 && words[1] == "-0" {
			return a.listing(a.pipes[cmd], "")
		}
		return a.listing(a.pipes[cmd], xargsSplits)
	}
	last := cmd.Args[len(cmd.Args)-1].Parts
	if sub, ok := last[0].(*syntax.CmdSubst); ok && len(last) == 1 && len(sub.Stmts) == 1 && listed(viewers, words[0]) {
		return a.listing(sub.Stmts[0], shellSplits)
	}
	return nil
}

// listing returns the files whose names s prints, or nil if it may print other text.
func (a *analyzer) listing(s *syntax.Stmt, splits string) *listing {
	if s == nil || !quiet(s) {
		return nil
	}
	if pipe, ok := s.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		if !keepsLines(a.plainWords(pipe.Y)) {
			return nil
		}
		return a.listing(pipe.X, splits)
	}
	switch words := a.plainWords(s); {
	case len(words) > 0 && words[0] == "find":
		return found(words[1:], splits)
	case len(words) > 1 && words[0] == "git" && words[1] == "ls-files":
		if every(words[2:], func(w string) bool { return listed("-z --", w) || !option(w) && filepath.IsLocal(w) && w[0] != ':' }) {
			return &listing{[]string{"."}, Filter{SkipIgnored: true, Opens: true, Splits: splits}}
		}
	}
	return nil
}

// quiet reports whether s redirects nothing, except errors to nowhere.
func quiet(s *syntax.Stmt) bool {
	return every(s.Redirs, func(r *syntax.Redirect) bool { return r.N != nil && r.N.Value == "2" && r.Word.Lit() == os.DevNull })
}

// plainWords returns the words of a simple command, if they are all known.
func (a *analyzer) plainWords(s *syntax.Stmt) []string {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || !quiet(s) || len(call.Assigns) > 0 || len(call.Args) == 0 || !listed("find git grep sort head tail", call.Args[0].Lit()) {
		return nil
	}
	if words := texts(a.words(call.Args)); Known(words...) {
		return words
	}
	return nil
}

// keepsLines reports whether a command prints only whole lines of its input.
func keepsLines(words []string) bool {
	if len(words) == 0 {
		return false
	}
	filter, ok := map[string]reader{
		"sort": {check: alone},
		"grep": {only: "-v -i -E -F", check: operands(1)},
		"head": {only: "-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9", valued: "-n", check: operands(0)},
	}[strings.Replace(words[0], "tail", "head", 1)]
	return ok && filter.accepts(parseArgs(words[1:], filter.valued))
}

// found returns what find lists with these arguments. Only the names that each
// of its alternatives requires narrow that.
func found(all []string, splits string) *listing {
	l := &listing{roots: startPoints(all), filter: Filter{Opens: true, Splits: splits}}
	if len(l.roots) == 0 || l.roots[0] != all[0] || strings.ContainsAny(strings.Join(l.roots, ""), splits) {
		return nil
	}
	narrow, named := true, false
	for rest := all[len(l.roots):]; len(rest) > 0; rest = rest[1:] {
		negated := listed("! -not", rest[0]) && len(rest) > 1
		if negated {
			rest = rest[1:]
		}
		switch word := rest[0]; {
		case listed("-name -iname -path -ipath -regex -type -maxdepth -mindepth -size -mtime -mmin -newer", word) && len(rest) > 1:
			if rest = rest[1:]; word == "-name" && !negated {
				l.filter.Include, named = append(l.filter.Include, rest[0]), true
			}
		case listed("-o -or", word):
			narrow, named = narrow && named, false
		case listed("( ) -a -and -prune -empty", word):
			narrow = narrow && !negated
		case !listed("-print -print0", word) || len(rest) > 1:
			return nil
		}
	}
	if !narrow || !named || !simple(l.filter.Include) {
		l.filter.Include = nil
	}
	return l
}

// views reports whether a part only shows the files of a listing, and records them.
func (a *analyzer) views(part Part) bool {
	words := texts(part.Words)
	name, last := words[0], len(words)-1
	if name == "find" {
		at := slices.Index(words, "-exec")
		if at < 0 || last < at+3 || words[last-1] != "{}" || !listed("; +", words[last]) || slices.Contains(words[at:last], ";") ||
			!Known(words...) {
			return false
		}
		return a.views(Part{Words: fill(part.Words[at+1:last], "{}"), fed: found(words[1:at], "")}) && a.effects(&part, name, words[1:at])
	}
	if r, _ := readerFor(name); part.fed == nil || !listed(viewers, name) && !r.blind || words[last] != Unknown {
		return false
	}
	words[last] = os.DevNull
	if strings.HasSuffix(name, "grep") && parseArgs(words[1:], grepValued).has(grepRecursive) || !a.effects(&part, name, words[1:]) {
		return false
	}
	a.filtered(Search, part.fed.filter, part.fed.roots)
	return true
}
