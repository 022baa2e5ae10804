package auth

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// openBrowser tries to show address to the user, who has the link in any case.
func openBrowser(address string) {
	args := browserCommand()
	if len(args) == 0 {
		return
	}
	cmd := exec.Command(args[0], append(args[1:], address)...)
	// This may be the browser itself, which must outlive hx and stay off its terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}

func browserCommand() []string {
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		if _, err := exec.LookPath(browser); err == nil {
			return []string{browser} // a path may hold spaces
		}
		return strings.Fields(browser)
	case os.Getenv("SSH_CONNECTION") != "":
		return nil
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}
