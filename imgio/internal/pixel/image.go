package pixel

import (
	"fmt"
	"image"
	"io"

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
		return unpack(src.Pix, src.Stride, 1, 8), nil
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

// Decode runs the decoder of another module, and converts its result as FromImage does.
func Decode(decode func(io.Reader) (image.Image, error), r io.Reader, k Matrix) (*raster.Image, error) {
	img, err := Guarded(func() (image.Image, error) { return decode(r) })
	if err != nil {
		return nil, err
	}
	return FromImage(img, k)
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
