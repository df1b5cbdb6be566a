package raster

import (
	"image"
	"slices"

	"imgsep/internal/vec"
)

// Plane is one channel of float32 samples, row after row with no gaps, so that
// a vector kernel can take Pix whole.
type Plane struct {
	W, H int
	Pix  []float32
}

// NewPlane returns a plane of zeros.
func NewPlane(w, h int) Plane { return Plane{w, h, make([]float32, w*h)} }

// NewPlanes returns n planes of zeros.
func NewPlanes(n, w, h int) []Plane { return (*Arena)(nil).Planes(n, w, h) }

// Row returns row y, sharing its samples.
func (p Plane) Row(y int) []float32 { return p.Pix[y*p.W : (y+1)*p.W] }

// At returns the sample at x,y.
func (p Plane) At(x, y int) float32 { return p.Pix[y*p.W+x] }

// Clone returns a copy of p.
func (p Plane) Clone() Plane { return Plane{p.W, p.H, slices.Clone(p.Pix)} }

// Read fills dst from the corner at. Beyond p its edge repeats.
func (p Plane) Read(dst Plane, at image.Point) {
	dst.fillClamped(at, p.W, p.H, func(row []float32, x, y int) { copy(row, p.Row(y)[x:]) })
}

// fillClamped fills p from a w by h source, repeating the source's edge.
func (p Plane) fillClamped(at image.Point, w, h int, read func(row []float32, x, y int)) {
	lo := min(max(-at.X, 0), p.W-1)
	hi := max(min(w-at.X, p.W), lo+1)
	x := min(max(at.X+lo, 0), w-1)
	for y := range p.H {
		row := p.Row(y)
		read(row[lo:hi], x, min(max(at.Y+y, 0), h-1))
		vec.Fill(row[:lo], row[lo])
		vec.Fill(row[hi:], row[hi-1])
	}
}

// Mean returns the mean of planes of one size, on a plane from arena: the grey version of a colour image.
func Mean(planes []Plane, arena *Arena) Plane {
	mean := arena.Plane(planes[0].W, planes[0].H)
	clear(mean.Pix)
	for _, p := range planes {
		vec.AddScaled(mean.Pix, 1/float32(len(planes)), p.Pix)
	}
	return mean
}

// Image returns p as a grey float image that shares its samples.
func (p Plane) Image() *Image {
	return &Image{Width: p.W, Height: p.H, Channels: 1, Depth: Float32, White: 1, F32: p.Pix}
}
