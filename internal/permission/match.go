package permission

import (
	"slices"
	"strings"

	"hx/internal/permission/cmdline"
	"hx/internal/tool"
)

// subjects returns what specifiers are matched against, other than paths and commands.
func subjects(fx tool.Effects) []string {
	if len(fx.Hosts) > 0 {
		return fx.Hosts
	}
	return []string{fx.Subject}
}

func (r Rule) matchesSubject(subject string) bool {
	subject, pattern := strings.ToLower(subject), strings.ToLower(r.specifier)
	if r.tool != "WebFetch" || pattern == "*" {
		return wildcard(pattern, subject)
	}
	want, have := strings.Split(pattern, "."), strings.Split(strings.TrimSuffix(subject, "."), ".")
	if want[0] == "*" && len(have) > len(want) {
		have = have[len(have)-len(want):] // subdomains at any depth
	}
	return slices.EqualFunc(want, have, wildcard)
}

// matchesCommand lets "ls *" match a bare ls too.
func matchesCommand(pattern, command string) bool {
	bare, open := strings.CutSuffix(pattern, " *")
	return wildcard(pattern, command) || open && wildcard(bare, command)
}

// readings are the ways to write one part of a command. A restricting rule
// applies if it matches any.
type readings struct{ typed, expanded, plain string }

func readingsOf(p cmdline.Part) readings {
	return readings{evenBlanks(p.Source()), evenBlanks(p.Text()), evenBlanks(p.Plain())}
}

func evenBlanks(s string) string { return strings.Join(strings.Fields(s), " ") }

func (f readings) meets(r Rule) bool {
	return matchesCommand(r.loose, f.expanded) || matchesCommand(r.loose, f.typed) || matchesCommand(r.loose, f.plain)
}

// mayMeet reports whether the rule would apply for some value of what is unknown.
func (f readings) mayMeet(r Rule) bool {
	fixed, _, open := strings.Cut(r.loose, "*")
	return slices.ContainsFunc([]string{f.plain, f.expanded}, func(form string) bool {
		known, _, unknown := strings.Cut(form, cmdline.Unknown)
		return unknown && (strings.HasPrefix(fixed+" ", known) || open && strings.HasPrefix(known, fixed))
	})
}

// meetsLine lets a restricting rule span parts, as `curl * | sh` does.
func (r Rule) meetsLine(line string) bool {
	return strings.ContainsAny(r.specifier, "|&;<>") && matchesCommand(r.loose, evenBlanks(line))
}

// wildcard reports whether s matches pattern, in which * stands for any text
// and \* for a star.
func wildcard(pattern, s string) bool {
	p, i := 0, 0
	afterStar, resume := -1, 0
	for i < len(s) {
		width := 1
		if strings.HasPrefix(pattern[p:], `\*`) {
			width = 2
		}
		switch {
		case p < len(pattern) && pattern[p] == '*':
			if p++; p == len(pattern) {
				return true
			}
			afterStar, resume = p, i
		case p < len(pattern) && pattern[p+width-1] == s[i]:
			p, i = p+width, i+1
		case afterStar >= 0:
			resume++
			p, i = afterStar, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// literal returns the pattern for exactly s.
func literal(s string) string { return strings.ReplaceAll(s, "*", `\*`) }

func every[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

// A ruleList is one of the lists in the settings, in order.
type ruleList []Rule

func (l ruleList) find(match func(Rule) bool) *Rule {
	if i := slices.IndexFunc(l, match); i >= 0 {
		return &l[i]
	}
	return nil
}

// bare returns a rule that applies to every call of the tool.
func (l ruleList) bare(name string) *Rule {
	return l.find(func(r Rule) bool { return r.specifier == "" && r.Names(name) })
}

func (l ruleList) subject(name, subject string) *Rule {
	return l.find(func(r Rule) bool {
		return r.tool == name && r.tool != "Bash" && r.path == nil && r.specifier != "" && r.matchesSubject(subject)
	})
}

// command returns a Bash rule with a specifier for which match holds.
func (l ruleList) command(match func(Rule) bool) *Rule {
	return l.find(func(r Rule) bool { return r.tool == "Bash" && r.specifier != "" && match(r) })
}

func (l ruleList) permitsPart(p cmdline.Part) bool {
	expanded, typed := p.Text(), literal(p.Source())
	// A blank in a program's name or a variable could pass for an allowed command.
	plain := !slices.ContainsFunc(slices.Concat(p.Variables, p.Words[:min(1, len(p.Words))]), func(w cmdline.Word) bool { return strings.Contains(w.Text, " ") })
	return l.command(func(r Rule) bool {
		return plain && matchesCommand(r.specifier, expanded) || r.specifier == typed && p.Complete()
	}) != nil
}

// permitsLine reports whether a rule spells out the whole line.
func (l ruleList) permitsLine(line string) bool {
	line = literal(strings.TrimSpace(line))
	return l.command(func(r Rule) bool { return r.specifier == line }) != nil
}

func (l ruleList) permitsPath(name, path string) bool {
	return l.find(func(r Rule) bool { return r.tool == name && r.path != nil && r.path.permits(path) }) != nil
}

// restrictsPath returns the last rule that matches, unless that is an exception.
func (l ruleList) restrictsPath(name, path string) *Rule {
	for i := range slices.Backward(l) {
		if r := &l[i]; r.tool == name && r.path != nil && r.path.restricts(path) {
			if r.path.exception {
				return nil
			}
			return r
		}
	}
	return nil
}
