package skill

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"hx/internal/base/fspath"
	"hx/internal/base/text"
	"hx/internal/config"
)

// A Command is a prompt that the user sends by typing /NAME.
type Command struct {
	Name, Description string
	// Hint describes the arguments.
	Hint string
	Path string

	preface, body string
	paths         config.Paths
}

func (l *Library) addCommand(d document) error {
	if d.body == "" {
		return errors.New("it has no prompt")
	}
	l.Commands = append(l.Commands, &Command{
		Name: identifier(d.name), Description: d.description(), Hint: d.text("argument-hint"), Path: d.path,
		body: d.body, paths: d.paths,
	})
	return nil
}

// Command returns the command that a line such as "/review 12" calls, and the
// rest of the line. It is nil if the line calls none.
func (l *Library) Command(line string) (c *Command, args string) {
	name, args, ok := SplitCommand(line)
	if !ok {
		return nil, ""
	}
	return find(l.Commands, func(c *Command) bool { return strings.EqualFold(c.Name, name) }), args
}

// SplitCommand returns the name and the arguments of a line that starts with a slash.
func SplitCommand(line string) (name, args string, ok bool) {
	if line, ok = strings.CutPrefix(line, "/"); !ok {
		return "", "", false
	}
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:]), true
	}
	return line, "", true
}

// Unknown returns the name, fit for a message, with which a line starts as if it
// were a command, when that is neither one of the library's nor a path.
func (l *Library) Unknown(line string) (name string, unknown bool) {
	name, _, ok := SplitCommand(line)
	if c, _ := l.Command(line); !ok || c != nil || strings.Contains(name, "/") {
		return "", false
	}
	_, err := os.Lstat("/" + name)
	return text.Brief(name, 60), err != nil
}

// A Gate does for a command what a model would do with a tool, under the same
// rules: the file may have come with a clone.
type Gate struct {
	// Run returns the output of a shell command.
	Run func(ctx context.Context, command string) (string, error)
	// Read returns the content of the file at an absolute path.
	Read func(ctx context.Context, path string) (string, error)
}

var (
	inlineCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?s)(?:^|[\\s(:])(!`([^`]+)`|```![ \t]*\n(.*?)\n```)")
	})
	mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(])@("[^"\n]+"|\S+)`) })
)

// Expand returns the prompt, with arguments in place, each !`command` replaced
// by its output and each @file attached. Only the file's own text is searched
// for commands, and their output is not searched at all.
func (c *Command) Expand(ctx context.Context, args string, gate Gate) (string, error) {
	arguments := newArguments(args, c.body)
	var prompt strings.Builder
	var written strings.Builder // the prompt without the commands' output
	prose := func(s string) {
		prompt.WriteString(s)
		written.WriteString(s + "\n")
	}

	prompt.WriteString(c.preface)
	at := 0
	for _, m := range inlineCommand().FindAllStringSubmatchIndex(c.body, -1) {
		prose(arguments.fill(c.body[at:m[2]], false))
		at = m[3]
		command := arguments.fill(c.body[max(m[4], m[6]):max(m[5], m[7])], true)
		output, err := gate.Run(ctx, command)
		if err != nil {
			return "", fmt.Errorf("/%s: `%s`: %w", c.Name, command, err)
		}
		prompt.WriteString(strings.TrimRight(output, "\n"))
	}
	prose(arguments.fill(c.body[at:], false))
	if args != "" && !arguments.used {
		prose("\n\nARGUMENTS: " + args)
	}

	for _, path := range Mentions(c.paths.Dir, c.paths.User, written.String()) {
		content, err := gate.Read(ctx, path)
		if err != nil {
			return "", fmt.Errorf("/%s: %s: %w", c.Name, path, err)
		}
		fmt.Fprintf(&prompt, "\n\n<file path=%q>\n%s\n</file>", path, strings.TrimRight(content, "\n"))
	}
	return prompt.String(), nil
}

// Mentions returns the files that s names after an @, as absolute paths. Other
// words that start with one, such as @param, are left alone.
func Mentions(dir, home, s string) []string {
	if !strings.Contains(s, "@") {
		return nil
	}
	var files []string
	tried := map[string]bool{}
	for _, m := range mention().FindAllStringSubmatch(s, -1) {
		for _, name := range []string{strings.Trim(m[1], `"`), strings.TrimRight(m[1], ".,;:!?)")} {
			path := fspath.Abs(dir, home, name)
			if tried[path] {
				continue
			}
			tried[path] = true
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
				break
			}
		}
	}
	return files
}
