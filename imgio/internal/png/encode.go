// Package png reads and writes PNG files.
package png

import (
	"context"
	"image"
	"image/png"
	"io"

	"imgsep/imgio/raster"
)

// Encode writes m.
func Encode(_ context.Context, w io.Writer, m *raster.Image) error {
	r, row := m.Bounds(), make([]float32, m.Width)
	var img image.Image
	var pix []byte
	channels, size := 4, 1
	if m.Depth != raster.Uint8 {
		size = 2
	}
	switch grey := m.Channels == 1 && m.Alpha == nil; {
	case grey && size == 1:
		g := image.NewGray(r)
		img, pix, channels = g, g.Pix, 1
	case grey:
		g := image.NewGray16(r)
		img, pix, channels = g, g.Pix, 1
	case size == 1:
		g := image.NewNRGBA(r)
		img, pix = g, g.Pix
	default:
		g := image.NewNRGBA64(r)
		img, pix = g, g.Pix
	}
	for y := range m.Height {
		for c := range channels {
			if c < 3 {
				m.ReadRow(row, c, 0, y, nil)
			} else if m.Alpha != nil {
				m.Alpha.ReadRow(row, 0, 0, y, nil)
			} else {
				for x := range row {
					row[x] = 1
				}
			}
			for x, v := range row {
				at := ((y*m.Width+x)*channels + c) * size
				if v = min(max(v, 0), 1); size == 1 {
					pix[at] = uint8(v*255 + 0.5)
				} else {
					u := uint16(v*65535 + 0.5)
					pix[at], pix[at+1] = uint8(u>>8), uint8(u)
				}
			}
		}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, img)
}
