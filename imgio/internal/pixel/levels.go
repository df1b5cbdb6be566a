package pixel

import (
	"image/color"
	"slices"

	"imgsep/imgio/raster"
)

type sample interface{ uint8 | uint16 | float32 }

// Stretch scales unsigned samples of so many bits to the full range of the depth of m, in place.
func Stretch(m *raster.Image, bits int) {
	if bits < int(m.Depth) {
		stretch(m.U8, 1<<bits-1, 255)
		stretch(m.U16, 1<<bits-1, 65535)
	}
}

func stretch[T uint8 | uint16](values []T, from, to uint32) {
	for i, v := range values {
		values[i] = T((uint32(v)*to + from/2) / from)
	}
}

// Invert swaps black and white, in place.
func Invert(m *raster.Image) {
	invert(m.U8, 255)
	invert(m.U16, 65535)
	invert(m.F32, m.White)
}

func invert[T sample](values []T, white T) {
	for i, v := range values {
		values[i] = white - v
	}
}

// Palette holds the colours that the values of an 8-bit index image stand for.
type Palette []color.NRGBA

// PaletteOf returns the palette of at most 256 triples of red, green and blue.
func PaletteOf(table []byte) (p Palette) {
	for ; len(table) >= 3 && len(p) < 256; table = table[3:] {
		p = append(p, color.NRGBA{table[0], table[1], table[2], 255})
	}
	return p
}

// Grey reports whether p holds no colour.
func (p Palette) Grey() bool {
	return !slices.ContainsFunc(p, func(c color.NRGBA) bool { return c.R != c.G || c.R != c.B })
}

// Show returns the image that index stands for, with 1 or 3 channels. An index beyond p is black.
func (p Palette) Show(index *raster.Image, channels int) *raster.Image {
	var tables [4][256]uint8
	for i := range 256 {
		c := color.NRGBA{A: 255}
		if i < len(p) {
			c = p[i]
		}
		tables[0][i], tables[1][i], tables[2][i] = c.R, c.G, c.B
		tables[channels][i] = c.A
	}
	planes := channels
	if below(tables[channels][:], 255) {
		planes++
	}
	m := raster.New(index.Width, index.Height, planes, raster.Uint8)
	for c := range planes {
		dst, table := Channel(m, c).U8, &tables[c]
		for i, v := range index.U8 {
			dst[i] = table[v]
		}
	}
	if planes > channels {
		return SplitAlpha(m, channels)
	}
	return m
}
