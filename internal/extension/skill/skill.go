package skill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/tool"
)

// A Skill is a folder of instructions that the model loads when it needs them.
type Skill struct {
	Name, Description string
	// Path is its SKILL.md, and Dir is its folder.
	Path, Dir string
	// AllowedTools narrows the tools until the turn ends.
	AllowedTools *Tools
	// Manual keeps the skill from the model: only the user can call it.
	Manual bool

	body    string
	command *Command // nil if the user cannot call it
}

func (l *Library) addSkill(d document, dir string) error {
	s := &Skill{
		Name:         identifier(cmp.Or(d.text("name"), d.name)),
		Description:  d.description(),
		Path:         d.path,
		Dir:          dir,
		AllowedTools: d.tools("allowed-tools"),
		Manual:       d.flag("disable-model-invocation", false),
		body:         strings.ReplaceAll(d.body, "${CLAUDE_SKILL_DIR}", dir),
	}
	if s.Description == "" {
		return errors.New("it has no description")
	}
	if d.flag("user-invocable", true) {
		s.command = &Command{
			Name: s.Name, Description: s.Description, Hint: d.text("argument-hint"), Path: s.Path,
			body: s.body, preface: s.preface(), paths: d.paths,
		}
	}
	l.Skills = append(l.Skills, s)
	return nil
}

func (s *Skill) preface() string {
	return "Skill " + s.Name + ". Its own files are in " + s.Dir + ".\n\n"
}

// Skill returns the skill of that name, or nil.
func (l *Library) Skill(name string) *Skill {
	return find(l.Skills, func(s *Skill) bool { return strings.EqualFold(s.Name, name) })
}

// Dirs returns what must be opened of hx's own directory for the model to read
// the skills' files. Each costs a mount, so those under skills/ count as one.
func (l *Library) Dirs() []string {
	home := fspath.Resolve(l.paths.Home)
	var dirs []string
	for _, s := range l.Skills {
		rel, inside := strings.CutPrefix(s.Dir, home+"/")
		if strings.HasPrefix(rel, "skills/") {
			rel = "skills"
		}
		if dir := filepath.Join(l.paths.Home, rel); inside && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Index returns the section of the system prompt that lists the skills, one to
// a line. It is empty if the model can call none.
func (l *Library) Index() string {
	var lines strings.Builder
	for _, s := range l.Skills {
		if !s.Manual {
			lines.WriteString("\n- " + s.Name + ": " + s.Description)
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "# Skills\nWhen a task fits one of these, load it with the Skill tool before you start." + lines.String()
}

type skillArgs struct {
	Name string `json:"name"`
}

// Tools returns the Skill tool, if the model can call any skill.
func (l *Library) Tools() []tool.Tool {
	if find(l.Skills, func(s *Skill) bool { return !s.Manual }) == nil {
		return nil
	}
	return []tool.Tool{tool.Define("Skill", "Load the instructions of a skill from the list in the system prompt.", l.prepare)}
}

func (l *Library) prepare(_ *tool.Env, args skillArgs) (*tool.Call, error) {
	s := l.Skill(strings.TrimPrefix(args.Name, "/"))
	if s == nil || s.Manual {
		return nil, fmt.Errorf("there is no skill named %q; use a name from the list in the system prompt", args.Name)
	}
	return &tool.Call{
		Title:   s.Name,
		Effects: tool.Effects{Subject: s.Name},
		Run: func(context.Context) (tool.Result, error) {
			content := s.preface() + s.body
			if s.AllowedTools != nil {
				content += "\n\nUntil this turn ends, you may use only: " + s.AllowedTools.String()
			}
			return tool.Result{Text: content, Detail: tool.Detail{Summary: "loaded"}}, nil
		},
	}, nil
}
