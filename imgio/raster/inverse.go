package raster

import "image"

// Inverse returns the mapping that undoes m over the other frame.
func (m Mapping) Inverse(other image.Rectangle) Mapping {
	back := Mapping{H: m.H.Inverse()}
	if m.Local == nil {
		return back
	}
	step := m.Local.Step
	w, h := int(float64(other.Max.X)/step)+2, int(float64(other.Max.Y)/step)+2
	back.Local = &Field{Step: step, DX: NewPlane(w, h), DY: NewPlane(w, h)}
	for i := range w * h {
		u, v := step*float64(i%w), step*float64(i/w)
		bentX, bentY := back.H.Apply(u, v)
		// A smooth field changes little over its own length, so a few rounds find the pixel that it takes there.
		x, y := bentX, bentY
		for range 3 {
			dx, dy := m.Local.At(x, y)
			x, y = bentX-dx, bentY-dy
		}
		x, y = m.H.Apply(x, y)
		back.Local.DX.Pix[i], back.Local.DY.Pix[i] = float32(x-u), float32(y-v)
	}
	return back
}
