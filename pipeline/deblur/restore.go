package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// restoration is everything that decides the restored photo.
type restoration struct {
	photo
	kernel raster.Plane
	// noise and span are the encoded photo's noise and range of brightness.
	noise, span float64
}

func (r restoration) prior() prior {
	level := r.noise / r.span / 0.005
	return prior{
		smoothness: float32(0.024 * math.Pow(level, 1)),
		edge:       float32(0.025 * math.Pow(level, 0.5) * r.span),
		outlier:    float32(4 * r.noise),
	}
}

// tiling is how one axis of the photo is cut.
type tiling struct{ grid, tiles, gap int }

// tilings returns the ways to cut length pixels for a kernel that is reach long.
func tilings(length, reach int) []tiling {
	halo, gap := max(reach, 16), reach+4
	var options []tiling
	for side := fft.Size(2*halo + gap + 64); ; side = fft.Size(side + 1) {
		if side >= length+gap {
			return append(options, tiling{fft.Size(length + gap), 1, gap})
		}
		core := side - gap - 2*halo
		options = append(options, tiling{side, (length - 2*halo + core - 1) / core, gap})
		if side >= 640 && core > side/2 {
			return options
		}
	}
}

// piece returns what tile i writes and what it reads, along its axis.
func (t tiling) piece(i, length int) (from, to, lo, hi int) {
	seen := min(t.grid-t.gap, length)
	start := func(i int) int { return i * (length - seen) / max(t.tiles-1, 1) }
	lo, from, to = start(i), 0, length
	if i > 0 {
		from = (start(i-1) + seen + lo) / 2
	}
	if i < t.tiles-1 {
		to = (lo + seen + start(i+1)) / 2
	}
	return from, to, lo, lo + seen
}

// cheapest returns the tiling with the least work. It counts whole pairs of tiles, so that two cores stay busy.
func (r restoration) cheapest() (across, down tiling) {
	box, least := support(r.kernel).Union(image.Rectangle{middle(r.kernel), middle(r.kernel).Add(image.Pt(1, 1))}), math.MaxInt
	for _, a := range tilings(r.Width, box.Dx()) {
		for _, d := range tilings(r.Height, box.Dy()) {
			if cost := (a.tiles*d.tiles + 1) / 2 * a.grid * d.grid; cost < least {
				across, down, least = a, d, cost
			}
		}
	}
	return across, down
}

// worker is the memory in which one goroutine restores tiles.
type worker struct {
	grid
	blur fft.Spectrum
}

func (r restoration) render(ctx context.Context, depth raster.Depth, progress *meter) (*raster.Image, error) {
	out := r.Blank(r.Channels, depth)
	out.Bands = r.Bands
	across, down := r.cheapest()
	n := across.tiles * down.tiles
	err := par.With(ctx, n, func(w *worker, i int) {
		if w.Plan == nil {
			w.grid = newGrid(image.Pt(across.grid, down.grid), new(raster.Arena))
			w.blur = w.transfer(r.kernel)
		}
		defer w.arena.Scope()()
		var core, area image.Rectangle
		core.Min.X, core.Max.X, area.Min.X, area.Max.X = across.piece(i%across.tiles, r.Width)
		core.Min.Y, core.Max.Y, area.Min.Y, area.Max.Y = down.piece(i/across.tiles, r.Height)
		store := func(c int, p raster.Plane) { out.Write(p, c, area.Min, core, r.tone) }
		if r.isColour() {
			r.restoreColour(ctx, w, area, store)
		} else {
			for c := range r.Channels {
				release := w.arena.Scope()
				sharp, _ := r.restoreBrightness(ctx, w, r.read(w.grid, c, area), 10)
				store(c, sharp)
				release()
			}
		}
		progress.advance(1 / float64(n))
	})
	return out, err
}

func (r restoration) read(g grid, c int, area image.Rectangle) *view {
	v := &view{data: g.plane(), size: area.Size()}
	for y := range v.size.Y {
		r.ReadRow(v.data.Row(y)[:v.size.X], c, area.Min.X, area.Min.Y+y, r.tone)
	}
	bridge(v.data, v.size)
	return v
}

// noiseGain returns the square of the tone curve's slope at each pixel: how the noise grows when it is decoded.
func (r restoration) noiseGain(g grid, light raster.Plane) raster.Plane {
	if r.tone == nil {
		return raster.Plane{}
	}
	// The squared slope is near enough a straight line in the light.
	slope := func(v float64) float64 { return (r.curve.Decode(v+0.01) - r.curve.Decode(v-0.01)) / 0.02 }
	dark, bright := math.Pow(slope(0.08), 2), math.Pow(slope(0.6), 2)
	gain := g.plane()
	vec.Clamp(gain.Pix, light.Pix, 0, 1)
	vec.Affine(gain.Pix, gain.Pix, float32((bright-dark)/r.curve.Decode(0.6)), float32(dark))
	return gain
}

func (r restoration) restoreBrightness(ctx context.Context, w *worker, v *view, rounds int) (raster.Plane, fft.Spectrum) {
	v.markClipped(w.grid, r.white())
	p := r.prior()
	p.gain = r.noiseGain(w.grid, v.data)
	return w.deconvolve(ctx, v, w.blur, p, rounds)
}

// restoreColour gives the luma the full effort, and its differences from red and blue a little.
func (r restoration) restoreColour(ctx context.Context, w *worker, area image.Rectangle, store func(c int, p raster.Plane)) {
	red, luma, blue := r.read(w.grid, 0, area), r.read(w.grid, 1, area), r.read(w.grid, 2, area)
	vec.Scale(luma.data.Pix, luma.data.Pix, lumaWeights[1])
	vec.AddScaled(luma.data.Pix, lumaWeights[0], red.data.Pix)
	vec.AddScaled(luma.data.Pix, lumaWeights[2], blue.data.Pix)
	sharp, _ := r.restoreBrightness(ctx, w, luma, 10)
	p := r.prior()
	p.gain = r.noiseGain(w.grid, luma.data)
	p.smoothness *= float32(2)
	green := w.plane()
	copy(green.Pix, sharp.Pix)
	for i, v := range []*view{red, blue} {
		release := w.arena.Scope()
		vec.Sub(v.data.Pix, v.data.Pix, luma.data.Pix)
		difference, _ := w.deconvolve(ctx, v, w.blur, p, 2)
		vec.AddScaled(green.Pix, -lumaWeights[2*i]/lumaWeights[1], difference.Pix)
		vec.Add(difference.Pix, difference.Pix, sharp.Pix)
		store(2*i, difference)
		release()
	}
	store(1, green)
}
