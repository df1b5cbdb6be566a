package pixel

import (
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// SplitAlpha returns m with channel c as its alpha, unless that is opaque, and without the channels after it.
func SplitAlpha(m *raster.Image, c int) *raster.Image {
	out, alpha := Channels(m, 0, c), Channel(m, c)
	if below(alpha.U8, 255) || below(alpha.U16, 65535) || below(alpha.F32, alpha.White) {
		out.Alpha = alpha
	}
	return out
}

func below[T sample](values []T, limit T) bool { return len(values) > 0 && slices.Min(values) < limit }

// Unpremultiply divides the colours of m by its alpha, in place.
func Unpremultiply(m *raster.Image) {
	withAlpha(m, m, func(colour, alpha []float32) {
		for i, a := range alpha {
			if a > 1e-6 {
				colour[i] /= a
			}
		}
	})
}

// Premultiplied returns a copy of m whose colours are multiplied by its alpha.
func Premultiplied(m *raster.Image) *raster.Image {
	out := m.Blank(m.Channels, 0)
	withAlpha(out, m, func(colour, alpha []float32) { vec.Mul(colour, colour, alpha) })
	return out
}

// OverWhite returns m as it shows on white paper.
func OverWhite(m *raster.Image) *raster.Image {
	if m.Alpha == nil {
		return m
	}
	out := raster.New(m.Width, m.Height, m.Channels, m.Depth)
	withAlpha(out, m, func(colour, alpha []float32) {
		for i, a := range alpha {
			colour[i] = 1 + a*(colour[i]-1)
		}
	})
	return out
}

func withAlpha(dst, src *raster.Image, change func(colour, alpha []float32)) {
	Rows(src, 2, func(y int, rows [][]float32) {
		src.Alpha.ReadRow(rows[1], 0, 0, y, nil)
		for c := range src.Channels {
			src.ReadRow(rows[0], c, 0, y, nil)
			change(rows[0], rows[1])
			dst.WriteRow(rows[0], c, 0, y, nil)
		}
	})
}
