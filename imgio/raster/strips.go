package raster

import (
	"image"
	"math"

	"imgsep/internal/vec"
)

// Strips regroups the rows of an image, which arrive any number at a time, into whole strips.
type Strips struct {
	// Rows is the height of every strip but the last, and Height that of the image.
	Rows, Height int

	top, held int
	pending   *Image
}

// Add takes the next rows, and calls use with each run of whole strips and the row at which it starts.
// After the last row, the next image may follow.
func (s *Strips) Add(rows *Image, use func(run *Image, top int) error) error {
	for from := 0; from < rows.Height; {
		left := rows.Height - from
		if left < s.Height-s.top-s.held {
			left -= left % s.Rows
		}
		run := rows.Crop(image.Rect(0, from, rows.Width, from+left))
		if s.held > 0 || left == 0 {
			want := min(s.Rows, s.Height-s.top)
			left = min(want-s.held, rows.Height-from)
			if s.hold(rows.Crop(image.Rect(0, from, rows.Width, from+left))); s.held < want {
				return nil
			}
			run, s.held = s.pending.Crop(image.Rect(0, 0, rows.Width, want)), 0
		}
		if err := use(run, s.top); err != nil {
			return err
		}
		from, s.top = from+left, (s.top+run.Height)%s.Height
	}
	return nil
}

// hold keeps rows until their strip is whole.
func (s *Strips) hold(rows *Image) {
	blank := func(like *Image) *Image {
		shape := like.Shape()
		shape.Height, shape.Alpha = s.Rows, nil
		return shape.New()
	}
	if s.pending == nil {
		s.pending = blank(rows)
	}
	s.pending.Paste(rows, image.Pt(0, s.held))
	if rows.Alpha != nil {
		if s.pending.Alpha == nil {
			s.pending.Alpha = blank(rows.Alpha)
		}
		s.pending.Alpha.Paste(rows.Alpha, image.Pt(0, s.held))
	}
	s.held += rows.Height
}

// Reducer makes what Reduce makes of an image, from rows that arrive a few at a time.
// Given several images of one shape in turn, it keeps the largest value of each pixel.
type Reducer struct {
	// Image is the reduced copy, of floats.
	Image  *Image
	strips Strips
}

// NewReducer returns the Reducer of images of shape by k, which must fit in it.
func NewReducer(shape Shape, k int) *Reducer {
	r := &Reducer{Image: New(shape.Width/k, shape.Height/k, shape.Channels, Float32), strips: Strips{Rows: k, Height: shape.Height}}
	if r.Image.Bands = shape.Bands; shape.Alpha != nil {
		r.Image.Alpha = shape.Alpha.Reduce(k, nil)[0].Image()
	}
	vec.Fill(r.Image.F32, -math.MaxFloat32)
	return r
}

// Brightest returns the largest value of each sample over images of one size and number of channels, as floats whose White is 1.
func Brightest(images []*Image) *Image {
	r := NewReducer(images[0].Shape(), 1)
	for _, m := range images {
		r.Add(m)
	}
	return r.Image
}

// Add takes the next rows.
func (r *Reducer) Add(rows *Image) {
	k := r.strips.Rows
	_ = r.strips.Add(rows, func(run *Image, top int) error { // nothing here fails
		for c, p := range run.Reduce(k, nil) {
			kept := r.Image.F32[r.Image.Offset(c, 0, top/k):][:len(p.Pix)]
			for i, v := range p.Pix {
				kept[i] = max(kept[i], v)
			}
		}
		return nil
	})
}
