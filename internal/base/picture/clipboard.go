package picture

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"hx/internal/llm"
)

// ErrNoImage means that the clipboard is empty or holds something else.
var ErrNoImage = errors.New("the clipboard holds no image")

// Clipboard returns the clipboard's image, as [Decode] does.
func Clipboard(ctx context.Context) (llm.Image, error) {
	// The program that owns the selection may be frozen.
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errors.New("the clipboard did not answer"))
	defer cancel()
	data, err := readClipboard(ctx, runtime.GOOS)
	if err != nil {
		return llm.Image{}, err
	}
	return Decode(data, "clipboard")
}

func readClipboard(ctx context.Context, goos string) ([]byte, error) {
	wayland, x11 := os.Getenv("WAYLAND_DISPLAY") != "", os.Getenv("DISPLAY") != ""
	switch {
	case goos == "darwin":
		out, err := output(ctx, "osascript", "-e", "the clipboard as «class PNGf»")
		if err != nil {
			return nil, err
		}
		return hex.AppendDecode(nil, bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(out), []byte("«data PNGf")), []byte("»")))
	case wayland && installed("wl-paste"):
		return bestType(ctx, "wl-paste", []string{"--list-types"}, []string{"--no-newline", "--type"})
	case x11 && installed("xclip"):
		target := []string{"-selection", "clipboard", "-out", "-target"}
		return bestType(ctx, "xclip", slices.Concat(target, []string{"TARGETS"}), target)
	case wayland:
		return nil, errors.New("install wl-clipboard to paste images")
	case x11:
		return nil, errors.New("install xclip to paste images")
	}
	return nil, errors.New("there is no desktop clipboard here, as over SSH: give the path of an image file instead")
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// bestType lists the types on offer, then fetches the first that Decode reads.
func bestType(ctx context.Context, program string, list, fetch []string) ([]byte, error) {
	out, err := output(ctx, program, list...)
	if err != nil {
		return nil, err
	}
	offered := strings.Fields(string(out))
	for _, mediaType := range []string{"image/png", "image/jpeg", "image/webp", "image/gif", "image/bmp", "image/tiff"} {
		if slices.Contains(offered, mediaType) {
			return output(ctx, program, append(fetch, mediaType)...)
		}
	}
	return nil, ErrNoImage
}

func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	const limit = 2*maxFile + 64 // osascript prints hex
	cmd := exec.CommandContext(ctx, program, args...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("read the clipboard: %w", err)
	}
	// A helper of the program may keep the pipe open after it is killed.
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	data, readErr := io.ReadAll(io.LimitReader(stdout, limit))
	_ = stdout.Close()
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(data) == limit:
		return nil, tooLarge("the clipboard")
	case err != nil: // how each of the programs reports an empty clipboard
		return nil, ErrNoImage
	}
	return data, readErr
}
