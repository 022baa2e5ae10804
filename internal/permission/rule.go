package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hx/internal/config"
	"hx/internal/fspath"
	"hx/internal/permission/cmdline"
	"hx/internal/text"
	"hx/internal/tool"
)

const builtInTools = "Bash Job Read Write Edit Glob Grep Symbols TodoWrite Task Skill WebSearch WebFetch McpSearch McpCall"

// ErrUnknownTool is wrapped by the error for a rule that can match no tool.
var ErrUnknownTool = errors.New("there is no such tool")

// A Rule is Tool or Tool(specifier).
type Rule struct {
	text, tool, specifier string
	// path is set for a rule about files, whose tool is then Read or Edit.
	path  *pathPattern
	paths *config.Paths
}

// ParseRule reads a rule. Its relative paths start at the working directory.
func ParseRule(source string, paths config.Paths) (Rule, error) {
	r := Rule{text: strings.TrimSpace(source), paths: &paths}
	if err := r.parse(); err != nil {
		return Rule{}, fmt.Errorf("rule %.200q: %w", source, err)
	}
	return r, nil
}

func (r *Rule) parse() (err error) {
	name, rest, opened := strings.Cut(r.text, "(")
	specifier, closed := strings.CutSuffix(rest, ")")
	name, r.specifier = strings.TrimSpace(name), strings.TrimSpace(specifier)
	if opened != closed || name == "" || strings.ContainsAny(name, " ,:)") || opened && r.specifier == "" {
		return errors.New("write Tool or Tool(specifier), such as Bash(git commit:*), with one rule in each string")
	}
	if r.tool, err = toolName(name); err != nil {
		return err
	}
	if r.specifier == "*" && family(r.tool) != "Read" && family(r.tool) != "Edit" {
		r.specifier = ""
	}
	switch {
	case r.specifier == "", r.tool == "Task", r.tool == "Skill":
	case r.tool == "Bash":
		if prefix, ok := strings.CutSuffix(r.specifier, ":*"); ok {
			r.specifier = strings.TrimSpace(prefix) + " *"
		}
	case family(r.tool) == "Read", family(r.tool) == "Edit":
		r.tool = family(r.tool)
		r.path, err = parsePathPattern(r.specifier, r.paths)
	case r.tool == "WebFetch":
		host, ok := strings.CutPrefix(strings.ToLower(r.specifier), "domain:")
		if r.specifier = strings.TrimSuffix(strings.TrimSpace(host), "."); !ok || r.specifier == "" || strings.Contains(host, "/") {
			return errors.New("write WebFetch(domain:HOST), such as WebFetch(domain:go.dev)")
		}
	default:
		return fmt.Errorf("%s takes no specifier", r.tool)
	}
	return err
}

// toolName returns hx's spelling of a name, which may be Claude Code's.
func toolName(name string) (string, error) {
	lower := strings.ToLower(name)
	switch {
	case strings.HasPrefix(lower, "mcp__"):
		return "mcp__" + name[len("mcp__"):], nil
	case strings.Contains(name, "*"):
		return name, nil
	case lower == "agent":
		return "Task", nil
	case lower == "multiedit":
		return "Edit", nil
	}
	nearest := text.Nearest(name, strings.Fields(builtInTools))
	if !strings.EqualFold(name, nearest) {
		return "", fmt.Errorf("%w; the nearest is %s", ErrUnknownTool, nearest)
	}
	return nearest, nil
}

// family returns the tool whose rules also cover the named one.
func family(name string) string {
	switch name {
	case "Glob", "Grep", "Symbols":
		return "Read"
	case "Write":
		return "Edit"
	}
	return name
}

// String returns the rule as it was written.
func (r Rule) String() string { return r.text }

// Names reports whether the rule is about the tool, whatever its specifier.
func (r Rule) Names(name string) bool {
	if strings.HasPrefix(r.tool, "mcp__") && strings.Count(r.tool, "__") == 1 && wildcard(r.tool+"__*", name) {
		return true
	}
	return r.tool == family(name) || wildcard(r.tool, name)
}

// Matches reports whether the rule applies to any part of a call, as a deny
// rule would. A command that cannot be read with confidence matches.
func (r Rule) Matches(name string, fx tool.Effects) bool {
	switch {
	case !r.Names(name):
		return false
	case r.specifier == "":
		return true
	case r.tool == "Bash":
		script := analyze(fx, r.paths, nil)
		return script.Doubt != "" || r.meetsLine(fx.Command) ||
			slices.ContainsFunc(script.Parts, func(p cmdline.Part) bool { return readingsOf(p).meets(r) || readingsOf(p).mayMeet(r) })
	case r.path != nil:
		return slices.ContainsFunc(slices.Concat(fx.Reads, fx.Writes), func(path string) bool {
			return r.path.restricts(path) || r.path.restricts(fspath.Resolve(path))
		})
	}
	return slices.ContainsFunc(subjects(fx), r.matchesSubject)
}

// Covers reports whether the rules together name all of a call, as allow rules
// must. The parts of a command that only read need no rule of their own.
func Covers(rules []Rule, name string, fx tool.Effects) bool {
	list := ruleList(slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !r.Names(name) }))
	switch {
	case len(list) == 0 || list.bare(name) != nil:
		return len(list) > 0
	case name == "Bash":
		script := analyze(fx, list[0].paths, nil)
		return list.permitsLine(fx.Command) || script.Doubt == "" &&
			!slices.ContainsFunc(script.Parts, func(p cmdline.Part) bool { return !p.ReadOnly && !p.Implied && !list.permitsPart(p) }) &&
			!slices.ContainsFunc(script.Files, func(f cmdline.File) bool { return f.Use == cmdline.Redirect })
	case list[0].path != nil:
		return !slices.ContainsFunc(slices.Concat(fx.Reads, fx.Writes), func(path string) bool {
			return list.permitsPath(family(name), fspath.Resolve(path)) == nil
		})
	}
	return !slices.ContainsFunc(subjects(fx), func(subject string) bool { return list.subject(name, subject) == nil })
}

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

func readingsOf(p cmdline.Part) readings { return readings{p.Source(), p.Text(), p.Plain()} }

func (f readings) meets(r Rule) bool {
	return matchesCommand(r.specifier, f.expanded) || matchesCommand(r.specifier, f.typed) || matchesCommand(r.specifier, f.plain)
}

// mayMeet reports whether the rule would apply for some value of what is unknown.
func (f readings) mayMeet(r Rule) bool {
	fixed, _, open := strings.Cut(r.specifier, "*")
	return slices.ContainsFunc([]string{f.plain, f.expanded}, func(form string) bool {
		known, _, unknown := strings.Cut(form, cmdline.Unknown)
		return unknown && (strings.HasPrefix(fixed+" ", known) || open && strings.HasPrefix(known, fixed))
	})
}

// meetsLine lets a restricting rule span parts, as `curl * | sh` does.
func (r Rule) meetsLine(line string) bool {
	return strings.ContainsAny(r.specifier, "|&;<>") && matchesCommand(r.specifier, strings.Join(strings.Fields(line), " "))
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

func (l ruleList) permitsPath(name, path string) *Rule {
	return l.find(func(r Rule) bool { return r.tool == name && r.path != nil && r.path.permits(path) })
}

// restrictsPath returns the last rule that matches, unless that is an exception.
func (l ruleList) restrictsPath(name, path string) *Rule {
	for i := len(l) - 1; i >= 0; i-- {
		if r := &l[i]; r.tool == name && r.path != nil && r.path.restricts(path) {
			if r.path.exception {
				return nil
			}
			return r
		}
	}
	return nil
}
