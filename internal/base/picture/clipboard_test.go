package picture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// desktop leaves on PATH only a program that runs script.
func desktop(t *testing.T, display, program, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("DISPLAY", "")
	t.Setenv("WAYLAND_DISPLAY", "")
	if display != "" {
		t.Setenv(display, "scripted")
	}
}

func TestReadClipboard(t *testing.T) {
	for _, tt := range []struct{ goos, display, program, script, want string }{
		{"darwin", "", "osascript", `echo '«data PNGf696D616765»'`, "image"},
		{"darwin", "", "osascript", `exit 1`, ErrNoImage.Error()},
		{"linux", "WAYLAND_DISPLAY", "wl-paste", `case "$*" in --list-types) echo text/html image/bmp image/png;; *) printf %s "$*";; esac`, "--no-newline --type image/png"},
		{"linux", "WAYLAND_DISPLAY", "wl-paste", `echo text/plain`, ErrNoImage.Error()},
		{"linux", "DISPLAY", "xclip", `case "$*" in *TARGETS) echo image/jpeg;; *) printf %s "$*";; esac`, "-selection clipboard -out -target image/jpeg"},
		{"linux", "WAYLAND_DISPLAY", "other", ``, "install wl-clipboard"},
		{"linux", "DISPLAY", "other", ``, "install xclip"},
		{"linux", "", "xclip", ``, "there is no desktop clipboard"},
	} {
		desktop(t, tt.display, tt.program, tt.script)
		data, err := readClipboard(t.Context(), tt.goos)
		if err != nil {
			data = fmt.Append(nil, err)
		}
		if !strings.HasPrefix(string(data), tt.want) {
			t.Errorf("%+v: got %q", tt, data)
		}
	}
}

func TestEndlessClipboard(t *testing.T) {
	desktop(t, "DISPLAY", "xclip", `while :; do :; done`)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := readClipboard(ctx, "linux"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
