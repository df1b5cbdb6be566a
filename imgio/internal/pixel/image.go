package pixel

import (
	"fmt"
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// FromImage converts what a decoder returned, with k for luma and chroma.
// A paletted image gives its indices, and a CMYK one its four inks.
func FromImage(img image.Image, k Matrix) (*raster.Image, error) {
	unpack := func(pix []byte, stride, samples, bits int) *raster.Image {
		l := Layout{Samples: samples, Bits: bits, Kind: Unsigned}
		m := raster.New(img.Bounds().Dx(), img.Bounds().Dy(), samples, l.Depth())
		par.Spans(m.Height, rowsAtOnce, func(lo, hi int) {
			for y := lo; y < hi; y++ {
				l.Unpack(m, 0, 0, y, m.Width, pix[y*stride:])
			}
		})
		return m
	}
	switch src := img.(type) {
	case *image.YCbCr:
		return k.RGB(src), nil
	case *image.NYCbCrA:
		m := k.RGB(&src.YCbCr)
		m.Alpha = SplitAlpha(unpack(src.A, src.AStride, 1, 8), 0).Alpha
		return m, nil
	case *image.Gray:
		return k.fullRange(unpack(src.Pix, src.Stride, 1, 8)), nil
	case *image.Paletted:
		return unpack(src.Pix, src.Stride, 1, 8), nil
	case *image.CMYK:
		return unpack(src.Pix, src.Stride, 4, 8), nil
	case *image.NRGBA:
		return SplitAlpha(unpack(src.Pix, src.Stride, 4, 8), 3), nil
	case *image.RGBA:
		return straight(unpack(src.Pix, src.Stride, 4, 8)), nil
	case *image.RGBA64:
		return straight(unpack(src.Pix, src.Stride, 4, 16)), nil
	}
	return nil, fmt.Errorf("its decoder gave the unexpected %T", img)
}

func straight(premultiplied *raster.Image) *raster.Image {
	m := SplitAlpha(premultiplied, 3)
	if m.Alpha != nil {
		Unpremultiply(m)
	}
	return m
}

// fullRange brings an 8-bit grey image of luma to 0..255, in place.
func (k Matrix) fullRange(m *raster.Image) *raster.Image {
	if k.Limited {
		black, scale := k.luma()
		for i, v := range m.U8 {
			m.U8[i] = uint8(min(float32(max(v, black)-black)*scale+0.5, 255))
		}
	}
	return m
}

// Guarded runs a decoder of another module, and reports its panic on damaged data as an error.
func Guarded[T any](decode func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its data is damaged (%v)", cause)
		}
	}()
	return decode()
}
