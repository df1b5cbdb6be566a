package overlay

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// fill replaces what the overlay hid with a smooth continuation of its surroundings, and returns how many pixels that was.
func (r *removal) fill(dst *raster.Image) (filled int) {
	var arena raster.Arena
	for _, hole := range r.overlay.holes {
		hole = hole.Add(r.corner).Inset(-2 * tileHalo).Intersect(dst.Bounds())
		if !hole.Empty() {
			filled += r.fillHole(dst, hole, &arena)
		}
	}
	return filled
}

func (r *removal) fillHole(dst *raster.Image, area image.Rectangle, arena *raster.Arena) (filled int) {
	defer arena.Scope()()
	doubt := r.overlay.opacity(area.Sub(r.corner), arena)
	for i, opacity := range doubt.Pix {
		if doubt.Pix[i] = 0; opacity >= 1-leastClear {
			doubt.Pix[i] = 1
			filled++
		}
	}
	// The pixels next to an opaque stroke hold its ringing and its chroma, much amplified.
	doubt = doubt.Filter([]float32{1, 0.5, 0.15}, arena)
	vec.Scale(doubt.Pix, doubt.Pix, 2)
	vec.Clamp(doubt.Pix, doubt.Pix, 0, 1)
	trust := arena.Plane(doubt.W, doubt.H)
	vec.Affine(trust.Pix, doubt.Pix, -1, 1)
	planes := arena.Planes(dst.Channels, doubt.W, doubt.H)
	for c, p := range planes {
		dst.Read(p, c, area.Min, nil)
		vec.Mul(p.Pix, p.Pix, trust.Pix)
		pullPush(p, trust, arena)
	}
	writeWhere(dst, planes, area.Min, area, doubt)
	return filled
}

// pullPush completes p, whose values are multiplied by trust, from ever coarser
// means of what is trusted (Gortler et al., "The Lumigraph", 1996).
func pullPush(p, trust raster.Plane, arena *raster.Arena) {
	if len(p.Pix) == 1 {
		p.Pix[0] /= max(trust.Pix[0], 1e-9)
		return
	}
	defer arena.Scope()()
	halve := func(fine raster.Plane) raster.Plane {
		even := arena.Plane(fine.W+fine.W%2, fine.H+fine.H%2)
		fine.Read(even, image.Point{})
		return even.Reduce(2, arena)
	}
	coarse, coarseTrust := halve(p), halve(trust)
	for i, t := range coarseTrust.Pix {
		gain := 1 / max(t, 0.5)
		coarse.Pix[i] *= gain
		coarseTrust.Pix[i] *= gain
	}
	pullPush(coarse, coarseTrust, arena)
	guess, known, doubt := arena.Plane(p.W, p.H), arena.Plane(p.W, p.H), arena.Plane(p.W, p.H)
	double(coarse, arena).Read(guess, image.Point{})
	copy(known.Pix, p.Pix)
	vec.Affine(doubt.Pix, trust.Pix, -1, 1)
	vec.MulAdd(p.Pix, doubt.Pix, guess.Pix)
	// A few rounds of diffusion take out the blocks of the pyramid.
	for range 3 {
		release := arena.Scope()
		vec.FMA(p.Pix, doubt.Pix, p.Filter([]float32{0.4, 0.3}, arena).Pix, known.Pix)
		release()
	}
}
