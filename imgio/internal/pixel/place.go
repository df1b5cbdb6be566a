package pixel

import (
	"image"

	"imgsep/imgio/raster"
)

// Paste copies the 8-bit src into dst with its corner at a point of dst, as far as it fits.
func Paste(dst, src *raster.Image, at image.Point) {
	area := src.Bounds().Add(at).Intersect(dst.Bounds())
	for c := range dst.Channels {
		for y := range area.Dy() {
			copy(dst.U8[dst.Offset(c, at.X, at.Y+y):][:area.Dx()], src.U8[src.Offset(c, 0, y):])
		}
	}
}

// OnScreen returns the 8-bit m with its corner at a point of a transparent screen.
func OnScreen(m *raster.Image, at, screen image.Point) *raster.Image {
	if m.Bounds().Size() == screen {
		return m
	}
	alpha := m.Alpha
	if alpha == nil {
		alpha = raster.New(m.Width, m.Height, 1, raster.Uint8)
		Invert(alpha)
	}
	out := raster.New(screen.X, screen.Y, m.Channels, raster.Uint8)
	out.Alpha = raster.New(screen.X, screen.Y, 1, raster.Uint8)
	Paste(out, m, at)
	Paste(out.Alpha, alpha, at)
	return out
}

// Grey returns a copy of the first channel of m, with its alpha.
func Grey(m *raster.Image) *raster.Image {
	grey := Channel(m, 0).Crop(m.Bounds())
	grey.Alpha = m.Alpha
	return grey
}
