package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
	"hx/internal/config"
	"hx/internal/permission/cmdline"
	"hx/internal/tool"
)

const builtInTools = "Bash Job Read Write Edit Glob Grep Symbols TodoWrite Task Skill WebSearch WebFetch McpSearch McpCall"

// errUnknownTool is wrapped by the error for a rule that can match no tool.
var errUnknownTool = errors.New("there is no such tool")

// A Rule is Tool or Tool(specifier).
type Rule struct {
	text, tool, specifier string
	// loose is a Bash specifier with its blanks evened out, for restricting.
	loose string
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
		r.specifier = strings.ReplaceAll(r.specifier, "\u00a0", " ") // as copied from a web page
		if prefix, ok := strings.CutSuffix(r.specifier, ":*"); ok {
			r.specifier = strings.TrimSpace(prefix) + " *"
		}
		r.loose = evenBlanks(r.specifier)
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
		return "", fmt.Errorf("%w; the nearest is %s", errUnknownTool, nearest)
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
		return list.permitsLine(fx.Command) || script.Doubt == "" && every(script.Acting(), list.permitsPart) && !script.Uses(cmdline.Redirect)
	case list[0].path != nil:
		return every(slices.Concat(fx.Reads, fx.Writes), func(path string) bool { return list.permitsPath(family(name), fspath.Resolve(path)) })
	}
	return every(subjects(fx), func(subject string) bool { return list.subject(name, subject) != nil })
}
