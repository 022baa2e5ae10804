package tui

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hx/internal/agent"
	"hx/internal/base/text"
)

func (u *ui) editExternally() {
	if edited, err := u.runEditor(u.editor.Text()); !u.fail(err) {
		u.editor.SetText(edited)
	}
}

func (u *ui) runEditor(draft string) (string, error) {
	dir, err := os.MkdirTemp("", "hx-prompt-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "prompt.md")
	if err := os.WriteFile(path, []byte(draft), 0o600); err != nil {
		return "", err
	}
	// As for git, the variable is a shell command, such as "code --wait".
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(u.ctx, "/bin/sh", "-c", program+` "$1"`, "sh", path)
	cmd.Dir, cmd.Env = u.chat.Config.Paths.Dir, u.chat.Config.ChildEnv()
	if err := u.term.Run(cmd); err != nil {
		return "", fmt.Errorf("the editor %s failed (%w), so the message is unchanged: $VISUAL or $EDITOR chooses another", program, err)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	edited, err := text.Read(f, agent.MaxPrompt)
	if err != nil {
		return "", fmt.Errorf("read the edited message: %w", err)
	}
	return strings.TrimRight(edited, "\r\n"), nil
}
