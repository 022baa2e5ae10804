package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"hx/internal/base/text"
	"hx/internal/llm"
)

var encoders = map[string]func(io.Writer, image.Image) error{
	"png":  png.Encode,
	"bmp":  bmp.Encode,
	"jpeg": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
	"gif":  func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
	"tiff": func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) },
}

func encoded(format string, m image.Image) []byte {
	var buf bytes.Buffer
	if err := encoders[format](&buf, m); err != nil {
		panic(err)
	}
	return buf.Bytes()
}

// corner returns a black image whose top left quarter is white.
func corner(w, h int) image.Image {
	m := image.NewGray(image.Rect(0, 0, w, h))
	for y := range h / 2 {
		for x := range w / 2 {
			m.SetGray(x, y, color.Gray{255})
		}
	}
	return m
}

// fit decodes data, and checks that the result is what it claims to be.
func fit(t *testing.T, data []byte) (llm.Image, image.Image) {
	t.Helper()
	out, err := Decode(data, "x")
	if err != nil {
		t.Fatal(err)
	}
	m, format, err := image.Decode(bytes.NewReader(out.Data))
	if err != nil || out.MediaType != "image/"+format || m.Bounds() != image.Rect(0, 0, out.Width, out.Height) ||
		max(out.Width, out.Height) > maxSide || len(out.Data) > maxSent || out.Label != "x" {
		t.Fatalf("got %d bytes of %s at %d×%d: %v", len(out.Data), out.MediaType, out.Width, out.Height, err)
	}
	return out, m
}

func whiteQuarter(m image.Image) (names string) {
	for i, name := range []string{"top left", "top right", "bottom left", "bottom right"} {
		if r, _, _, _ := m.At(m.Bounds().Dx()*(1+i%2*2)/4, m.Bounds().Dy()*(1+i/2*2)/4).RGBA(); r > 0x8000 {
			names += name
		}
	}
	return names
}

func TestFormats(t *testing.T) {
	for format := range encoders {
		data := encoded(format, corner(64, 32))
		out, m := fit(t, data)
		if kept := bytes.Equal(out.Data, data); kept != (format == "png" || format == "jpeg") || out.Width != 64 || whiteQuarter(m) != "top left" {
			t.Errorf("%s became %s, %d wide, white at %q", format, out.MediaType, out.Width, whiteQuarter(m))
		}
	}
	webp := "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	if out, _ := fit(t, []byte(webp)); out.MediaType != "image/png" {
		t.Errorf("WebP, which local servers cannot read, became %s", out.MediaType)
	}
}

func TestScaling(t *testing.T) {
	for from, want := range map[image.Point]image.Point{{4000, 40}: {2000, 20}, {30, 3000}: {20, 2000}, {9000, 1}: {2000, 1}} {
		if out, m := fit(t, encoded("png", corner(from.X, from.Y))); m.Bounds().Max != want || from.Y > 1 && whiteQuarter(m) != "top left" {
			t.Errorf("%v became %d×%d; want %v", from, out.Width, out.Height, want)
		}
	}
}

func TestHeavyImageBecomesJPEGOnWhite(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 560, 560))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix[32*noise.Stride:])
	out, m := fit(t, encoded("png", noise))
	if r, _, _, _ := m.At(5, 5).RGBA(); out.MediaType != "image/jpeg" || r < 0xf000 {
		t.Errorf("got %s, with transparency at brightness %#x", out.MediaType, r)
	}
}

func exifBlock(order binary.AppendByteOrder, mark string, orientation int) []byte {
	block := order.AppendUint32(order.AppendUint16([]byte(mark), 42), 8)
	for _, field := range []int{1, 0x0112, 3, 0, 0, orientation, 0} {
		block = order.AppendUint16(block, uint16(field))
	}
	return block
}

func pngChunk(name string, content []byte) []byte {
	body := append([]byte(name), content...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), body...), crc32.ChecksumIEEE(body))
}

const pngHeader = 33 // the signature and the first chunk

func withExif(format string, m image.Image, orientation int) []byte {
	data := encoded(format, m)
	if format == "png" {
		return slices.Insert(data, pngHeader, pngChunk("eXIf", exifBlock(binary.LittleEndian, "II", orientation))...)
	}
	block := append([]byte("Exif\x00\x00"), exifBlock(binary.BigEndian, "MM", orientation)...)
	return slices.Insert(data, 2, append([]byte{0xff, 0xe1, 0, byte(len(block) + 2)}, block...)...)
}

func TestOrientation(t *testing.T) {
	quarters := []string{"top left", "top left", "top right", "bottom right", "bottom left", "top left", "top right", "bottom right", "bottom left"}
	for orientation, want := range quarters {
		for _, format := range []string{"jpeg", "png"} {
			out, m := fit(t, withExif(format, corner(64, 32), orientation))
			if got := whiteQuarter(m); got != want || (out.Height == 64) != (orientation > 4) || findExif(out.Data, format) != nil {
				t.Errorf("%s, orientation %d: white at %q in %d×%d; want %q, and no notes left", format, orientation, got, out.Width, out.Height, want)
			}
		}
	}
}

func TestDamagedOptionalChunkIsDropped(t *testing.T) {
	clean, profile := encoded("png", corner(8, 8)), pngChunk("iCCP", []byte("profile"))
	profile[len(profile)-1]++
	if out, _ := fit(t, slices.Concat(clean[:pngHeader], profile, clean[pngHeader:])); !bytes.Equal(out.Data, clean) {
		t.Errorf("got %q; want %q", out.Data, clean)
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	small := encoded("png", corner(64, 64))
	header := slices.Concat([]byte{0, 0, 0x27, 0x11, 0, 0, 0x27, 0x10}, small[24:29]) // 10001 by 10000
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "bomb.png"), slices.Concat(small[:8], pngChunk("IHDR", header), small[pngHeader:]), 0o600),
		os.WriteFile(filepath.Join(dir, "cut.png"), small[:len(small)-20], 0o600),
		os.WriteFile(filepath.Join(dir, "text.png"), []byte("<svg/>"), 0o600),
		os.WriteFile(filepath.Join(dir, "huge.png"), small, 0o600),
		os.Truncate(filepath.Join(dir, "huge.png"), maxFile+1),
		syscall.Mkfifo(filepath.Join(dir, "pipe.png"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"bomb.png": "100 megapixels", "cut.png": "cannot be read", "text.png": "not a PNG", "huge.png": "50 MiB", "pipe.png": "not a regular file",
	} {
		_, err := Load(filepath.Join(dir, name))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), name) ||
			errors.Is(err, text.ErrTooLarge) != (name == "bomb.png" || name == "huge.png") {
			t.Errorf("%s: got %v; want %q", name, err, want)
		}
	}
}

func FuzzExif(f *testing.F) {
	for _, format := range []string{"jpeg", "png"} {
		f.Add(withExif(format, corner(8, 8), 6), format)
	}
	f.Add([]byte("RIFF....WEBPEXIF\xff\xff\xff\xffII*\x00\xff\xff\xff\xff"), "webp")
	f.Fuzz(func(t *testing.T, data []byte, format string) {
		if got := orientation(findExif(mendPNG(data), format)); !slices.Contains(turns[:], got) {
			t.Errorf("got %v", got)
		}
	})
}

func BenchmarkPhoto(b *testing.B) {
	data := encoded("jpeg", image.NewYCbCr(image.Rect(0, 0, 4000, 3000), image.YCbCrSubsampleRatio420))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Decode(data, "photo"); err != nil {
			b.Fatal(err)
		}
	}
}
