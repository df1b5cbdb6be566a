package deblur

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
)

// feather is how far a tile reaches past a seam, to fade into its neighbour.
const feather = 8

// tiling is how one axis of the photo is cut.
type tiling struct{ grid, tiles, gap int }

// tilings returns the ways to cut length pixels for a kernel that is reach long.
func tilings(length, reach int) []tiling {
	halo, gap := max(reach, 2*feather), reach+4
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

// piece returns what tile i draws and what it reads, along an axis of size
// pixels whose picture lies from first to end. The outer tiles draw the frame too.
func (t tiling) piece(i, first, end, size int) (from, to, lo, hi int) {
	seen := min(t.grid-t.gap, end-first)
	start := func(i int) int { return first + i*(end-first-seen)/max(t.tiles-1, 1) }
	lo, from, to = start(i), 0, size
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
	box, least := support(r.kernel).Union(image.Rectangle{middle(r.kernel), middle(r.kernel).Add(image.Pt(1, 1))}), math.Inf(1)
	for _, a := range tilings(r.picture.Dx(), box.Dx()) {
		for _, d := range tilings(r.picture.Dy(), box.Dy()) {
			if cost := float64((a.tiles*d.tiles+1)/2) * fft.Cost(a.grid, d.grid); cost < least {
				across, down, least = a, d, cost
			}
		}
	}
	return across, down
}

// source returns the restored photo. Once ctx has ended, its tiles stop early and rendering fails.
func (r restoration) source(ctx context.Context, depth raster.Depth, progress *meter) *raster.Tiled {
	across, down := r.cheapest()
	t := &raster.Tiled{Layers: []raster.Shape{r.img.Shape().With(r.img.Channels, depth)}, Feather: feather, Err: ctx.Err}
	var reads []image.Rectangle
	for i := range across.tiles * down.tiles {
		var tile, read image.Rectangle
		tile.Min.X, tile.Max.X, read.Min.X, read.Max.X = across.piece(i%across.tiles, r.picture.Min.X, r.picture.Max.X, r.img.Width)
		tile.Min.Y, tile.Max.Y, read.Min.Y, read.Max.Y = down.piece(i/across.tiles, r.picture.Min.Y, r.picture.Max.Y, r.img.Height)
		t.Tiles, reads = append(t.Tiles, tile), append(reads, read)
	}
	t.NewSource = func() raster.Source {
		g := newGrid(image.Pt(across.grid, down.grid), new(raster.Arena))
		otf := g.transfer(r.kernel)
		return func(dst []*raster.Image, area image.Rectangle, _ *raster.Arena) {
			defer g.arena.Scope()()
			read := reads[slices.IndexFunc(t.Tiles, func(tile image.Rectangle) bool { return area.In(tile.Inset(-feather)) })]
			planes := r.restore(ctx, g, otf, read)
			if ctx.Err() != nil {
				planes = nil
			}
			if planes == nil || !area.In(r.picture) {
				convert(dst[0], r.img, area, g.arena)
			}
			for c, p := range planes {
				dst[0].Write(p, c, read.Min.Sub(area.Min), area.Intersect(r.picture).Sub(area.Min), r.tone)
			}
			progress.advance((1 + 1e-9) / float64(len(reads))) // rounding must not leave the sum short of 1
		}
	}
	return t
}
