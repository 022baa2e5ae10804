package skill_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"hx/internal/extension/skill"
)

// expand runs inline commands in a real shell, and refuses to read .env.
func expand(t *testing.T, template, args string) (string, error) {
	base, paths := layout(t, map[string]string{
		"repo/.claude/commands/git/Try.md": template, "repo/sub/a.go": "AAA\n", "repo/sub/b c.go": "BBB", "repo/sub/.env": "SECRET",
	})
	command, args := skill.Load(paths, denied).Command("/git:try " + args)
	prompt, err := command.Expand(t.Context(), args, skill.Gate{
		Run: func(ctx context.Context, line string) (string, error) {
			cmd := exec.CommandContext(ctx, "bash", "-c", line)
			cmd.Dir = paths.Dir
			out, err := cmd.Output()
			return string(out), err
		},
		Read: func(_ context.Context, path string) (string, error) {
			if strings.HasSuffix(path, ".env") {
				return "", errors.New("refused")
			}
			data, err := os.ReadFile(path)
			return string(data), err
		},
	})
	return strings.ReplaceAll(prompt, base+"/repo/sub/", ""), err
}

func TestExpand(t *testing.T) {
	const a = "\n\n<file path=\"a.go\">\nAAA\n</file>"
	for _, tt := range []struct{ template, args, want string }{
		{"Fix $ARGUMENTS now", "it's $1", "Fix it's $1 now"},
		{"Fix $ARGUMENTS.", "", "Fix ."},
		{"$2 then $1", `a "b c"`, "b c then a"},
		{"$1 then $0", "a b", "b then a"},
		{"$ARGUMENTS[1] for $0.50 or $20", "a b", "b for $0.50 or $20"},
		{`$1, not \$1 or $3`, "a", "a, not $1 or $3"},
		{"Review", "the tests", "Review\n\nARGUMENTS: the tests"},
		{"Status: !`echo clean`.", "", "Status: clean."},
		{"```!\necho a\necho b\n```", "", "a\nb"},
		{"```! \necho a\n```", "", "a"},
		{"Use `assert!` and `panic!`", "", "Use `assert!` and `panic!`"},
		{"!`echo a b | awk '{print $2}'`", "", "b"},
		{"!`printf '[%s]' $ARGUMENTS`", `a "b c"`, "[a][b c]"},
		{"Say $ARGUMENTS", "!`echo ran`", "Say !`echo ran`"},
		{"!`echo @a.go '$ARGUMENTS'`", "", "@a.go "},
		{"See @a.go, @a.go and @param", "", "See @a.go, @a.go and @param" + a},
		{"See @$1", "a.go", "See @a.go" + a},
		{`See @"b c.go" me@a.go`, "", "See @\"b c.go\" me@a.go\n\n<file path=\"b c.go\">\nBBB\n</file>"},
	} {
		if got, err := expand(t, tt.template, tt.args); got != tt.want || err != nil {
			t.Errorf("%q with %q = %q, %v; want %q", tt.template, tt.args, got, err, tt.want)
		}
	}
}

func TestArgumentsStayTextInACommand(t *testing.T) {
	const arg = `it's;"$(echo${IFS}ran)"*\`
	for _, command := range []string{`printf %s $1`, `printf %s "$1"`, `printf %s '$1'`, `printf %s "$(printf %s $1)"`, `printf %s "$(printf %s "$ARGUMENTS")"`} {
		if got, err := expand(t, "!`"+command+"`", arg); got != arg || err != nil {
			t.Errorf("%s gave %q, %v", command, got, err)
		}
	}
}

func TestARefusalStopsTheCommand(t *testing.T) {
	for template, want := range map[string]string{"See @.env": ".env: refused", "Run !`exit 3`": "`exit 3`: exit status 3"} {
		if got, err := expand(t, template, ""); got != "" || err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q = %q, %v", template, got, err)
		}
	}
}

func TestOnlyAKnownNameIsACommand(t *testing.T) {
	l := load(t, map[string]string{"home/.hx/commands/x.md": "command", "home/.hx/skills/x/SKILL.md": "skill"})
	for _, line := range []string{"x", "/y", "/x/y is a path", "/", " /x is a message"} {
		if c, _ := l.Command(line); c != nil {
			t.Errorf("%q calls %s", line, c.Name)
		}
	}
	if c, args := l.Command("/x\none\ntwo"); c.Description != "skill" || args != "one\ntwo" {
		t.Errorf("got %+v, %q", c, args)
	}
}
