package burst

import (
	"image"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// comparison is how the first shot's tile, less its reflection, stands against the others.
type comparison struct {
	first, reflection picture
	sigma             raster.Plane // of unitNoise
	// excess holds, for each channel, the first shot less each shot, in encoded units.
	excess [][]raster.Plane
	// For each shot: how far it can be used, and how wrong its reflection may be, in encoded units.
	usable, uncertainty []raster.Plane
}

// light returns the tile of v in the first shot's exposure, and sets unclipped to where it is not clipped.
func (r *renderer) light(v view, unclipped raster.Plane, area image.Rectangle, arena *raster.Arena) picture {
	light := arena.Planes(v.input.Channels, area.Dx(), area.Dy())
	if v.flow.DX.Pix == nil {
		for c, p := range light {
			v.input.Read(p, c, area.Min, v.tone)
		}
	} else {
		release := arena.Scope()
		v.flow.Tile(area, r.size, v.input.Bounds().Size(), arena).Read(light, v.input, v.tone, arena)
		release()
	}
	v.calibrate(light)
	vec.Fill(unclipped.Pix, 1)
	if r.matte.Pix == nil { // behind an obstruction, white is as good as any light
		v.maskClipped(unclipped, light, arena)
	}
	return light
}

func (r *renderer) compare(area image.Rectangle, arena *raster.Arena) *comparison {
	w, h, n := area.Dx(), area.Dy(), len(r.views)
	t := &comparison{excess: make([][]raster.Plane, r.views[0].input.Channels), usable: arena.Planes(n, w, h)}
	t.first = r.light(r.views[0], t.usable[0], area, arena)
	t.sigma = noiseSigma(t.first, arena)
	// What a clipped lamp of the scene lost is unknown, and taking more from it would turn it grey.
	taken := t.usable[0]
	if r.gradual.Pix != nil {
		taken = larger(taken, r.tile(r.gradual, area, arena))
	}
	for c, first := range t.first {
		t.excess[c] = arena.Planes(n, w, h)
		clear(t.excess[c][0].Pix)
		t.reflection = append(t.reflection, r.tile(r.views[0].reflection[c], area, arena))
		vec.Sub(first.Pix, first.Pix, combined(arena, vec.Mul, t.reflection[c], taken).Pix)
	}
	for k, v := range r.views {
		t.uncertainty = append(t.uncertainty, r.tile(v.uncertainty, area, arena))
		vec.Div(t.uncertainty[k].Pix, t.uncertainty[k].Pix, t.sigma.Pix)
		if k > 0 {
			r.subtract(t, k, area, arena)
		}
	}
	return t
}

// subtract fills in the excess of the first shot over shot k. Where that is unusable, they count as equal.
func (r *renderer) subtract(t *comparison, k int, area image.Rectangle, arena *raster.Arena) {
	defer arena.Scope()()
	v := r.views[k]
	light := r.light(v, t.usable[k], area, arena)
	vec.Mul(t.usable[k].Pix, t.usable[k].Pix, r.tile(v.usable, area, arena).Pix)
	scale := combined(arena, vec.Div, t.usable[k], t.sigma)
	for c, p := range light {
		excess := t.excess[c][k]
		v.reflection[c].ResizeTile(excess, area.Min, r.extent(), arena)
		vec.Sub(excess.Pix, excess.Pix, p.Pix)
		vec.Add(excess.Pix, excess.Pix, t.first[c].Pix)
		vec.Mul(excess.Pix, excess.Pix, scale.Pix)
	}
}

// shrink moves each shot, no further than its uncertainty, towards the shots' mean weighted by inverse variance.
// Under a bright reflection a small error in it is as large as the scene, so the clearest shots count most.
func (t *comparison) shrink(noise float32, arena *raster.Arena) {
	defer arena.Scope()()
	w, h := t.sigma.W, t.sigma.H
	weights, total, mean, move := arena.Planes(len(t.uncertainty), w, h), arena.Plane(w, h).Pix, arena.Plane(w, h).Pix, arena.Plane(w, h).Pix
	vec.Fill(total, 1)
	for k, weight := range weights {
		vec.Mul(weight.Pix, t.uncertainty[k].Pix, t.uncertainty[k].Pix)
		vec.AddScalar(weight.Pix, weight.Pix, noise)
		vec.Div(weight.Pix, t.usable[k].Pix, weight.Pix)
		vec.Add(total, total, weight.Pix)
	}
	for _, planes := range t.excess {
		clear(mean)
		for k, excess := range planes {
			vec.MulAdd(mean, weights[k].Pix, excess.Pix)
		}
		vec.Div(mean, mean, total)
		for k, excess := range planes {
			vec.Sub(move, mean, excess.Pix)
			vec.Div(move, move, t.uncertainty[k].Pix)
			vec.Clamp(move, move, -1, 1)
			vec.MulAdd(excess.Pix, move, t.uncertainty[k].Pix)
		}
	}
	// The first shot's move is made for good, so that its excess is zero again.
	for c, planes := range t.excess {
		vec.Mul(move, planes[0].Pix, t.sigma.Pix)
		vec.Sub(t.first[c].Pix, t.first[c].Pix, move)
		for _, excess := range slices.Backward(planes) {
			vec.Sub(excess.Pix, excess.Pix, planes[0].Pix)
		}
	}
}

// sortPixels sorts the excesses of each pixel.
func (t *comparison) sortPixels() {
	for _, planes := range t.excess {
		sortPixels(planes)
	}
}

// middle returns the median excess of channel c. A tie goes to the darker shot, as a reflection adds light.
func (t *comparison) middle(c int) raster.Plane { return t.excess[c][len(t.excess[c])/2] }
