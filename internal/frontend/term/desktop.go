package term

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"hx/internal/base/text"
)

// Copy asks the terminal to put s on the clipboard, which works over SSH too.
// Not every terminal obeys: see [CopyLocally].
func (t *Terminal) Copy(s string) { t.write(ansi.SetSystemClipboard(s)) }

// CopyLocally puts s on the clipboard through each of this machine's tools that
// applies. Apple's Terminal and, by default, tmux ignore [Terminal.Copy].
func CopyLocally(ctx context.Context, s string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for variable, args := range map[string][]string{
		"TMUX":            {"tmux", "load-buffer", "-w", "-"},
		"TERM_PROGRAM":    {"pbcopy"},
		"WAYLAND_DISPLAY": {"wl-copy"},
		"DISPLAY":         {"xclip", "-selection", "clipboard"},
	} {
		if os.Getenv(variable) != "" {
			cmd := exec.CommandContext(ctx, args[0], args[1:]...)
			cmd.Stdin = strings.NewReader(s)
			_ = cmd.Run() // most are not installed, and the terminal has been asked too
		}
	}
}

// Notify gets the attention of a user who may be looking elsewhere: by a desktop
// notification where the terminal has them, and otherwise by the bell.
func (t *Terminal) Notify(message string) {
	switch {
	case t.focused:
	case slices.Contains([]string{"iTerm.app", "ghostty", "WezTerm"}, os.Getenv("TERM_PROGRAM")),
		os.Getenv("TERM") == "xterm-kitty":
		t.write(ansi.Notify(text.Brief(message, 200)))
	default:
		t.write("\a")
	}
}
