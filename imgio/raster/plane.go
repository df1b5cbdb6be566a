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

// Mean returns the mean of planes of one size: the grey version of a colour image.
func Mean(planes []Plane) Plane {
	mean := NewPlane(planes[0].W, planes[0].H)
	for _, p := range planes {
		vec.AddScaled(mean.Pix, 1/float32(len(planes)), p.Pix)
	}
	return mean
}

// Arena lends planes to one worker and takes them all back at once, so that
// work on a tile allocates nothing. The zero Arena is ready; a nil one allocates.
type Arena struct {
	buffers [][]float32
	lent    int
}

// Plane lends a plane whose samples are arbitrary.
func (a *Arena) Plane(w, h int) Plane {
	if a == nil {
		return NewPlane(w, h)
	}
	if a.lent == len(a.buffers) {
		a.buffers = append(a.buffers, nil)
	}
	buffer := slices.Grow(a.buffers[a.lent][:0], w*h)[:w*h]
	a.buffers[a.lent] = buffer
	a.lent++
	return Plane{w, h, buffer}
}

// Planes lends n planes.
func (a *Arena) Planes(n, w, h int) []Plane {
	planes := make([]Plane, n)
	for i := range planes {
		planes[i] = a.Plane(w, h)
	}
	return planes
}

// Scope returns a function that takes back every plane lent from now on:
//
//	defer arena.Scope()()
func (a *Arena) Scope() func() {
	if a == nil {
		return func() {}
	}
	lent := a.lent
	return func() { a.lent = lent }
}
