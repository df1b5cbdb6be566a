package samples

import (
	"image"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"imgsep/imgio/raster"
)

// sheet is a grey image of how much of each pixel the ink covers.
type sheet struct {
	*raster.Image
	pen font.Drawer
}

// newSheet returns an empty sheet whose type is em pixels high, or nil after an error.
func (s *studio) newSheet(size image.Point, em float64) *sheet {
	typeface, err := opentype.Parse(goregular.TTF)
	var face font.Face
	if err == nil {
		face, err = opentype.NewFace(typeface, &opentype.FaceOptions{Size: em, DPI: 72})
	}
	if err != nil {
		s.err = err
		return nil
	}
	ink := raster.New(size.X, size.Y, 1, raster.Uint8)
	return &sheet{ink, font.Drawer{Dst: &image.Alpha{Pix: ink.U8, Stride: size.X, Rect: ink.Bounds()}, Src: image.Opaque, Face: face}}
}

// write sets text with the left end of its baseline at x,y.
func (s *sheet) write(x, y int, text string) {
	s.pen.Dot = fixed.P(x, y)
	s.pen.DrawString(text)
}

func (s *sheet) width(text string) int { return s.pen.MeasureString(text).Ceil() }
