package raster

import "image"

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
