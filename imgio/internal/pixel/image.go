// Package pixel moves samples between the layouts of files and planar rasters.
package pixel

import (
	"image"
	"image/color"

	"imgsep/imgio/raster"
)

// FromImage converts what a decoder returned.
func FromImage(img image.Image) *raster.Image {
	w, h := img.Bounds().Dx(), img.Bounds().Dy()
	channels, depth := 3, raster.Uint8
	switch img.(type) {
	case *image.Gray:
		channels = 1
	case *image.Gray16:
		channels, depth = 1, raster.Uint16
	case *image.RGBA64, *image.NRGBA64:
		depth = raster.Uint16
	}
	m := raster.New(w, h, channels, depth)
	if o, ok := img.(interface{ Opaque() bool }); ok && !o.Opaque() {
		m.Alpha = raster.New(w, h, 1, depth)
	}
	for y := range h {
		for x := range w {
			at := img.At(x, y)
			p := color.NRGBA64Model.Convert(at).(color.NRGBA64)
			if n, ok := at.(color.NRGBA); ok {
				p = color.NRGBA64{uint16(n.R) * 257, uint16(n.G) * 257, uint16(n.B) * 257, uint16(n.A) * 257}
			}
			set := func(m *raster.Image, c int, v uint16) {
				if depth == raster.Uint8 {
					m.U8[m.Offset(c, x, y)] = uint8(v >> 8)
				} else {
					m.U16[m.Offset(c, x, y)] = v
				}
			}
			for c, v := range []uint16{p.R, p.G, p.B}[:channels] {
				set(m, c, v)
			}
			if m.Alpha != nil {
				set(m.Alpha, 0, p.A)
			}
		}
	}
	return m
}
