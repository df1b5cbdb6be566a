package raster

import (
	"image"

	"imgsep/internal/vec"
)

// Field is a smooth displacement in pixels, known on a grid and linear between its nodes.
// Node i,j lies at pixel Origin + Step*i, Origin + Step*j. Beyond the grid its edge repeats.
type Field struct {
	Origin, Step float64
	DX, DY       Plane
}

// At returns the displacement of pixel x,y. A nil Field displaces nothing.
func (f *Field) At(x, y float64) (dx, dy float64) {
	if f == nil {
		return 0, 0
	}
	i, j := (x-f.Origin)/f.Step, (y-f.Origin)/f.Step
	return float64(f.DX.Sample(i, j)), float64(f.DY.Sample(i, j))
}

// tile returns the displacement of every pixel of area.
func (f *Field) tile(area image.Rectangle, arena *Arena) (dx, dy Plane) {
	across := axis{(float64(area.Min.X) - f.Origin) / f.Step, 1 / f.Step}
	down := axis{(float64(area.Min.Y) - f.Origin) / f.Step, 1 / f.Step}
	dx, dy = arena.Plane(area.Dx(), area.Dy()), arena.Plane(area.Dx(), area.Dy())
	f.DX.resample(dx, across, down, arena)
	f.DY.resample(dy, across, down, arena)
	return dx, dy
}

// Mapping takes pixel p of the fixed frame to H(p + Local(p)) in another. Local may be nil.
type Mapping struct {
	H     Homography
	Local *Field
}

// Apply returns the place of x,y.
func (m Mapping) Apply(x, y float64) (u, v float64) {
	dx, dy := m.Local.At(x, y)
	return m.H.Apply(x+dx, y+dy)
}

// Reduced returns m for the copies that Reduce(k) makes of both frames.
func (m Mapping) Reduced(k int) Mapping { return m.scaled(1 / float64(k)) }

// Enlarged is the inverse of Reduced.
func (m Mapping) Enlarged(k int) Mapping { return m.scaled(float64(k)) }

func (m Mapping) scaled(s float64) Mapping {
	m.H = m.H.scaled(s)
	if f := m.Local; f != nil {
		m.Local = &Field{f.Origin*s + (s-1)/2, f.Step * s, f.DX.Clone(), f.DY.Clone()}
		vec.Scale(m.Local.DX.Pix, f.DX.Pix, float32(s))
		vec.Scale(m.Local.DY.Pix, f.DY.Pix, float32(s))
	}
	return m
}

// After returns the mapping that applies first and then m, over the fixed frame of first.
func (m Mapping) After(first Mapping, fixed image.Rectangle) Mapping {
	both := Mapping{H: m.H.Mul(first.H), Local: first.Local}
	if m.Local == nil {
		return both
	}
	back, step := both.H.Inverse(), m.Local.Step
	if first.Local != nil {
		step = min(step, first.Local.Step)
	}
	both.Local = newField(fixed, step, func(x, y float64) (u, v float64) { return back.Apply(m.Apply(first.Apply(x, y))) })
	return both
}

// Inverse returns the mapping that undoes m over the other frame.
func (m Mapping) Inverse(other image.Rectangle) Mapping {
	back := Mapping{H: m.H.Inverse()}
	if m.Local == nil {
		return back
	}
	back.Local = newField(other, m.Local.Step, func(u, v float64) (x, y float64) {
		bentX, bentY := back.H.Apply(u, v)
		// A smooth field changes little over its own length, so a few rounds find the pixel that it takes there.
		x, y = bentX, bentY
		for range 3 {
			dx, dy := m.Local.At(x, y)
			x, y = bentX-dx, bentY-dy
		}
		return m.H.Apply(x, y)
	})
	return back
}

// newField returns the field over frame that takes each of its nodes to place.
func newField(frame image.Rectangle, step float64, place func(x, y float64) (u, v float64)) *Field {
	w, h := int(float64(frame.Max.X)/step)+2, int(float64(frame.Max.Y)/step)+2
	f := &Field{Step: step, DX: NewPlane(w, h), DY: NewPlane(w, h)}
	for i := range w * h {
		x, y := step*float64(i%w), step*float64(i/w)
		u, v := place(x, y)
		f.DX.Pix[i], f.DY.Pix[i] = float32(u-x), float32(v-y)
	}
	return f
}
