//go:build cgo

package e2e

import (
	"syscall"
	"testing"

	"hx/internal/provider/fake"
)

func TestAFatalErrorRestoresTheTerminal(t *testing.T) {
	tm := newChat(t, fake.Reply{Text: "half a reply", Stall: make(chan struct{})}).interact("go").see("half a reply")
	if err := tm.cmd.Process.Signal(syscall.SIGABRT); err != nil {
		t.Fatal(err)
	}
	wantContains(t, tm.exits(2).text(), "\nSIGABRT: abort\n", "half a reply")
}
