package picture

import (
	"image"
	"math"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// A turn maps the unit square as stored onto the square as it should be shown.
type turn f64.Aff3

var upright = turn{1, 0, 0, 0, 1, 0}

// turns holds EXIF's orientations 1 to 8.
var turns = [...]turn{
	{1, 0, 0, 0, 1, 0},
	{-1, 0, 1, 0, 1, 0},
	{-1, 0, 1, 0, -1, 1},
	{1, 0, 0, 0, -1, 1},
	{0, 1, 0, 1, 0, 0},
	{0, -1, 1, 1, 0, 0},
	{0, -1, 1, -1, 0, 1},
	{0, 1, 0, -1, 0, 1},
}

// resize turns source and scales it so that its longer side is side.
func resize(source image.Image, side int, t turn) *image.RGBA {
	from := source.Bounds()
	sw, sh := float64(from.Dx()), float64(from.Dy())
	scale := float64(side) / max(sw, sh, 1)
	w, h := max(math.Round(sw*scale), 1), max(math.Round(sh*scale), 1)
	if t[0] == 0 {
		w, h = h, w
	}
	m := f64.Aff3{t[0] * w / sw, t[1] * w / sh, t[2] * w, t[3] * h / sw, t[4] * h / sh, t[5] * h}
	x, y := float64(from.Min.X), float64(from.Min.Y) // a GIF's first frame may be inset
	m[2] -= m[0]*x + m[1]*y
	m[5] -= m[3]*x + m[4]*y

	out := image.NewRGBA(image.Rect(0, 0, int(w), int(h)))
	// Transform needs no buffer, where Scale's would take 640 MB at the limit.
	draw.BiLinear.Transform(out, m, source, from, draw.Src, nil)
	return out
}

// onWhite fills in transparency, which JPEG would turn black.
func onWhite(m *image.RGBA) *image.RGBA {
	if m.Opaque() {
		return m
	}
	out := image.NewRGBA(m.Rect)
	draw.Draw(out, m.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(out, m.Rect, m, image.Point{}, draw.Over)
	return out
}
