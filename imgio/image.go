package imgio

import (
	"image"
	"slices"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

// FromImage returns a copy of img, grey or in colour, at 8 bits if its type holds no more and otherwise at 16.
func FromImage(img image.Image) *raster.Image {
	switch img.(type) {
	case *image.Paletted, *image.CMYK: // their samples are not colours
		img = pixel.Redrawn(img, image.NewNRGBA)
	}
	return pixel.FromImage(img, pixel.JFIF)
}

// ToImage returns a copy of m for package image: a Gray or NRGBA if m has 8 bits, and otherwise a Gray16
// or NRGBA64, in which floats are clipped. Of an image that has not three channels, it shows the first.
func ToImage(m *raster.Image) image.Image {
	depth := min(m.Depth, raster.Uint16)
	all := pixel.Planes(m, depth)
	planes := all[:1]
	if m.Channels == 3 || m.Alpha != nil {
		if planes = slices.Repeat(planes, 3); m.Channels == 3 {
			copy(planes, all)
		}
		alpha := all[len(all)-1]
		if m.Alpha == nil {
			alpha = raster.New(m.Width, m.Height, 1, depth)
			pixel.Invert(alpha)
		}
		planes = append(planes, alpha)
	}
	stride := m.Width * len(planes) * int(depth) / 8
	pix := make([]byte, stride*m.Height)
	for y := range m.Height {
		pixel.Pack(pix[y*stride:], planes, y)
	}
	switch grey := len(planes) == 1; {
	case grey && depth == raster.Uint8:
		return &image.Gray{Pix: pix, Stride: stride, Rect: m.Bounds()}
	case grey:
		return &image.Gray16{Pix: pix, Stride: stride, Rect: m.Bounds()}
	case depth == raster.Uint8:
		return &image.NRGBA{Pix: pix, Stride: stride, Rect: m.Bounds()}
	default:
		return &image.NRGBA64{Pix: pix, Stride: stride, Rect: m.Bounds()}
	}
}
