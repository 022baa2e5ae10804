// Package picture turns image files and the clipboard into images that every
// route accepts. They are fitted once, on the way in, because changing one
// later would void the provider's cache.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers its format
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"syscall"

	_ "golang.org/x/image/bmp" // as do these
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// The limits on input.
const (
	maxFile   = 50 << 20
	maxPixels = 100_000_000
)

const (
	// maxSide is Anthropic's limit once a request holds many images.
	maxSide = 2000
	// maxSent is well under the 5 MB allowed for one image, since each is sent
	// again with every request, and a request may not pass 32 MB.
	maxSent = 1 << 20
)

// ErrFormat is wrapped by the error for data that is no known kind of image.
var ErrFormat = errors.New("not a PNG, JPEG, GIF, WebP, BMP or TIFF image")

// Load reads an image file as [Decode] does, labelled with its name.
func Load(path string) (llm.Image, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return llm.Image{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return llm.Image{}, err
	case !info.Mode().IsRegular():
		return llm.Image{}, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return llm.Image{}, tooLarge(path)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return llm.Image{}, fmt.Errorf("read %s: %w", path, err)
	}
	return Decode(data, filepath.Base(path))
}

func tooLarge(label string) error {
	return fmt.Errorf("%s is %w of %s for an image", label, text.ErrTooLarge, text.Bytes(maxFile))
}

// Decode returns data as an upright PNG or JPEG within the routes' limits. One
// that needs no change, and has no camera's notes, keeps its bytes.
func Decode(data []byte, label string) (llm.Image, error) {
	if len(data) > maxFile {
		return llm.Image{}, tooLarge(label)
	}
	data = mendPNG(data)
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case errors.Is(err, image.ErrFormat):
		return llm.Image{}, fmt.Errorf("%s is %w", label, ErrFormat)
	case err != nil:
		return llm.Image{}, fmt.Errorf("%s cannot be read as an image: %w", label, err)
	case config.Width <= 0 || config.Height <= 0:
		return llm.Image{}, fmt.Errorf("%s has no pixels", label)
	case config.Width > maxPixels/config.Height:
		return llm.Image{}, fmt.Errorf("%s, at %d×%d, is %w of 100 megapixels", label, config.Width, config.Height, text.ErrTooLarge)
	}
	// Decoded even if it fits: a damaged image would fail every later request.
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return llm.Image{}, fmt.Errorf("%s cannot be read as an image: %w", label, err)
	}
	exif := findExif(data, format)
	side := max(config.Width, config.Height)
	if (format == "png" || format == "jpeg") && exif == nil && side <= maxSide && len(data) <= maxSent {
		return llm.Image{MediaType: "image/" + format, Data: data, Width: config.Width, Height: config.Height, Label: label}, nil
	}

	fitted := resize(source, min(side, maxSide), orientation(exif))
	for lossless := format != "jpeg"; ; lossless = false {
		out, err := encode(fitted, lossless)
		if err != nil || len(out.Data) <= maxSent {
			out.Label = label
			return out, err
		}
		if !lossless {
			fitted = resize(fitted, max(out.Width, out.Height)*3/4, upright)
		}
	}
}

func encode(m *image.RGBA, lossless bool) (llm.Image, error) {
	var buf bytes.Buffer
	var err error
	out := llm.Image{Width: m.Rect.Dx(), Height: m.Rect.Dy()}
	if lossless {
		out.MediaType, err = "image/png", png.Encode(&buf, m)
	} else {
		out.MediaType, err = "image/jpeg", jpeg.Encode(&buf, onWhite(m), &jpeg.Options{Quality: 85})
	}
	out.Data = buf.Bytes()
	return out, err
}
