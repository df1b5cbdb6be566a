package raster

import (
	"image"

	"imgsep/internal/vec"
)

// Places holds, for each pixel of a tile, where to read another frame. Unlike those of a Mapping they may jump.
type Places struct{ U, V Plane }

// Inside returns, on a plane from arena, 1 for the places within bounds, falling to 0 over the pixel beyond.
func (p Places) Inside(bounds image.Rectangle, arena *Arena) Plane {
	inside := arena.Plane(p.U.W, p.U.H)
	defer arena.Scope()()
	within := func(dst, places []float32, lo, hi int) []float32 {
		vec.AddScalar(dst, places, -float32(lo+hi-1)/2)
		vec.Abs(dst, dst)
		vec.Affine(dst, dst, -1, float32(hi-lo+1)/2)
		vec.Clamp(dst, dst, 0, 1)
		return dst
	}
	vec.Mul(inside.Pix, within(inside.Pix, p.U.Pix, bounds.Min.X, bounds.Max.X), within(arena.Plane(p.U.W, p.U.H).Pix, p.V.Pix, bounds.Min.Y, bounds.Max.Y))
	return inside
}

// split returns the sample before a place, from 0 to size-2, and how far beyond it the place lies. One that is not a number counts as 0.
func split(place float32, size int) (int, float32) {
	if !(place > 0) {
		return 0, 0
	}
	if place >= float32(size-1) {
		return size - 2, 1
	}
	whole := int(place)
	return whole, place - float32(whole)
}

// Linear fills dst with the planes of src at the places, interpolated linearly. Both sides of src are at least 2, and beyond it its edge repeats.
func (p Places) Linear(dst, src []Plane) {
	w, h := src[0].W, src[0].H
	for i, u := range p.U.Pix {
		x, across := split(u, w)
		y, down := split(p.V.Pix[i], h)
		for c := range src {
			around := src[c].Pix[y*w+x:][:w+2]
			left, right := around[0]+down*(around[w]-around[0]), around[1]+down*(around[w+1]-around[1])
			dst[c].Pix[i] = left + across*(right-left)
		}
	}
}

// Cubic is Linear by cubic convolution (Keys, 1981), which is sharper and may overshoot.
func (p Places) Cubic(dst, src []Plane) {
	w, h := src[0].W, src[0].H
	for i, u := range p.U.Pix {
		x, across := split(u, w)
		y, down := split(p.V.Pix[i], h)
		a0, a1, a2, a3 := keys(across)
		d0, d1, d2, d3 := keys(down)
		if x < 1 || y < 1 || x+2 >= w || y+2 >= h {
			x0, x3 := max(x-1, 0), min(x+2, w-1)
			for c, plane := range src {
				along := func(row []float32) float32 { return a0*row[x0] + a1*row[x] + a2*row[x+1] + a3*row[x3] }
				dst[c].Pix[i] = d0*along(plane.Row(max(y-1, 0))) + d1*along(plane.Row(y)) + d2*along(plane.Row(y+1)) + d3*along(plane.Row(min(y+2, h-1)))
			}
			continue
		}
		at := (y-1)*w + x - 1
		for c := range src {
			s := src[c].Pix
			along := func(at int) float32 {
				row := s[at : at+4 : at+4]
				return a0*row[0] + a1*row[1] + (a2*row[2] + a3*row[3])
			}
			dst[c].Pix[i] = d0*along(at) + d1*along(at+w) + (d2*along(at+2*w) + d3*along(at+3*w))
		}
	}
}

// keys returns the weights of the four samples around a place that lies t beyond the second.
func keys(t float32) (w0, w1, w2, w3 float32) {
	bulge := 0.5 * t * (t - 1)
	w0, w3 = bulge*(1-t), bulge*t
	return w0, 1 - t - 2*w0 + w3, t + w0 - 2*w3, w3
}

// Read fills dst, a plane for each channel, with src at the places, decoded by tone and interpolated as by Cubic.
func (p Places) Read(dst []Plane, src *Image, tone *Tone, arena *Arena) {
	defer arena.Scope()()
	within := func(places Plane, size int) (moved Plane, first, length int) {
		moved = arena.Plane(places.W, places.H)
		vec.Clamp(moved.Pix, places.Pix, 0, float32(size-1))
		first, _ = split(vec.Min(moved.Pix), size)
		last, _ := split(vec.Max(moved.Pix), size)
		vec.AddScalar(moved.Pix, moved.Pix, float32(1-first))
		return moved, first - 1, max(last-first, 0) + 4
	}
	u, left, w := within(p.U, src.Width)
	v, top, h := within(p.V, src.Height)
	window := arena.Planes(len(dst), w, h)
	for c, plane := range window {
		src.Read(plane, c, image.Pt(left, top), tone)
	}
	Places{u, v}.Cubic(dst, window)
}
