package tui

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"hx/internal/base/picture"
	"hx/internal/llm"
)

// attach adds an image to the message being written. Scaling one takes a moment,
// for which sending waits.
func (u *ui) attach(load func(context.Context) (llm.Image, error)) {
	u.loading++
	u.spawn(&u.work, func() func() {
		image, err := load(u.ctx)
		return func() {
			if u.loading--; u.fail(err) {
				u.whenLoaded = nil
				return
			}
			u.images = append(u.images, image)
			if send := u.whenLoaded; send != nil {
				if u.whenLoaded = nil; len(u.dialogs) == 0 {
					send()
				}
			}
		}
	})
}

func (u *ui) attachClipboard() { u.attach(picture.Clipboard) }

// attachDropped attaches the images that a paste names, if that is all it does.
func (u *ui) attachDropped(pasted string) bool {
	if u.editor.HasPrefix("!") {
		return false
	}
	paths := droppedImages(pasted)
	for _, path := range paths {
		u.attach(func(context.Context) (llm.Image, error) { return picture.Load(path) })
	}
	return len(paths) > 0
}

// droppedImages reads what terminals paste for dragged files: a bare path, paths
// quoted for a shell, or file URLs.
func droppedImages(pasted string) []string {
	pasted = strings.TrimSpace(pasted)
	if len(pasted) > 16<<10 || pasted == "" || !strings.ContainsAny(pasted[:1], `/'"f`) {
		return nil
	}
	if isImage(pasted) {
		return []string{pasted}
	}
	paths, err := shell.Fields(pasted, func(string) string { return "" })
	for i, path := range paths {
		if link, err := url.Parse(path); err == nil && link.Scheme == "file" {
			paths[i] = link.Path
		}
	}
	if err != nil || slices.ContainsFunc(paths, func(path string) bool { return !isImage(path) }) {
		return nil
	}
	return paths
}

func isImage(path string) bool {
	if !filepath.IsAbs(path) || !slices.Contains(strings.Fields(".png .jpg .jpeg .gif .webp .bmp .tif .tiff"), strings.ToLower(filepath.Ext(path))) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
