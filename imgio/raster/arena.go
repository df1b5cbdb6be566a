package raster

import "slices"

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
