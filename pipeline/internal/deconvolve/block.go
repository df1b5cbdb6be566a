package deconvolve

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// channel is all that is known of one.
type channel struct {
	index int
	psf   volume
	detector
	penalties  penalties
	iterations int
}

// unit returns the level that a block calls 1: the typical noise.
func (c *channel) unit() float32 { return float32(math.Sqrt(c.typical)) }

// block is the memory in which one part of one channel after another is restored.
type block struct {
	*convolver
	*channel
	layout
	// seen holds the slices of the window. Around the window, their edge repeats.
	seen []observed
	// inside is 1 within the window, and background is b, as a share of white.
	inside, background raster.Plane
	// x is the estimate of the specimen's light above the background, and spare is for a solver's use.
	x, spare volume
	// splits are set for a stack.
	splits *splits
}

// observed is one slice of y - b, with the samples that are transparent, and those that are clipped.
type observed struct {
	raster.Plane
	hidden, clipped []int32
}

func newBlock(ctx context.Context, l layout) *block {
	size := extent{l[0].size, l[1].size, l[2].size}
	b := &block{convolver: newConvolver(ctx, size), layout: l, seen: make([]observed, l[2].window), x: newVolume(size), spare: newVolume(size),
		inside: raster.NewPlane(size[0], size[1]), background: raster.NewPlane(size[0], size[1])}
	for z := range b.seen {
		b.seen[z].Plane = raster.NewPlane(size[0], size[1])
	}
	for y := range l[1].window {
		vec.Fill(b.inside.Row(y + l[1].margin())[l[0].margin():][:l[0].window], 1)
	}
	if l[2].length > 1 {
		b.splits = newSplits(b)
	}
	return b
}

// nearest returns the index in seen that is nearest to slice z, and whether it is that slice.
func (b *block) nearest(z int) (index int, seen bool) {
	z -= b.layout[2].margin()
	index = min(max(z, 0), len(b.seen)-1)
	return index, index == z
}

// load reads the window of ch at corner from slices, in the units of like.
func (b *block) load(slices []*raster.Image, like *raster.Image, corner image.Point, ch *channel) {
	if b.channel != ch {
		b.channel = ch
		b.use(ch.psf)
	}
	window := image.Rect(0, 0, b.layout[0].window, b.layout[1].window).Add(corner)
	at := image.Pt(-b.layout[0].margin(), -b.layout[1].margin())
	vec.Fill(b.background.Pix, float32(ch.noise.Dark))
	b.each(len(slices), func(w *worker, z int) {
		page, y := slices[z].InUnitsOf(like).Crop(window), &b.seen[z]
		page.Read(y.Plane, ch.index, at, nil)
		if y.hidden, y.clipped = y.hidden[:0], y.clipped[:0]; page.Alpha != nil || vec.Max(y.Pix) >= ch.clipped {
			hidden := w.plane()
			readHidden(hidden, page, at)
			for i, v := range y.Pix {
				if hidden.Pix[i] == 1 {
					y.hidden, y.Pix[i] = append(y.hidden, int32(i)), float32(ch.noise.Dark)
				} else if v >= ch.clipped {
					y.clipped = append(y.clipped, int32(i))
				}
			}
		}
		if b.splits == nil {
			lowerEnvelope(b.background, y.Plane, ch.psf, &w.arena)
		}
		vec.Sub(y.Pix, y.Pix, b.background.Pix)
		vec.Scale(y.Pix, y.Pix, 1/ch.unit())
	})
}

// lowerEnvelope sets dst to the smooth level below which p does not fall within a few widths of the function h.
// A single plane cannot tell such light from sky or haze. Holding the result above it leaves no dark ring around a star.
func lowerEnvelope(dst, p raster.Plane, h volume, arena *raster.Arena) {
	widths := h.widths()
	side := min(max(int(1.5*max(widths[0], widths[1])+0.5), 3), p.W, p.H)
	cells := p.Reduce(side, arena)
	least := arena.Plane(cells.W, cells.H)
	taps := []float32{6.0 / 16, 4.0 / 16, 1.0 / 16}
	reach := len(taps) - 1
	for y := range cells.H {
		for x := range cells.W {
			low := float32(math.MaxFloat32)
			for row := max(y-reach, 0); row <= min(y+reach, cells.H-1); row++ {
				for _, v := range cells.Row(row)[max(x-reach, 0):min(x+reach+1, cells.W)] {
					low = min(low, v)
				}
			}
			least.Row(y)[x] = max(low, 0)
		}
	}
	least.Filter(taps, arena).Enlarge(dst, image.Point{}, side, arena)
}

// residual sets dst to what model lacks of the slice y, where y tells.
func (b *block) residual(dst []float32, y *observed, model []float32) {
	vec.Sub(dst, y.Pix, model)
	vec.Mul(dst, dst, b.inside.Pix)
	for _, i := range y.hidden {
		dst[i] = 0
	}
	for _, i := range y.clipped {
		dst[i] = max(dst[i], 0)
	}
}

// sigmas sets dst to the noise at levels, which are shares of white, in the block's unit.
func (b *block) sigmas(dst, levels []float32) {
	b.noise.Sigmas(dst, levels)
	// Where the dark level is high, rounding can take the variance below its floor, even below zero.
	floor := float32(math.Sqrt(b.noise.Floor))
	for i, v := range dst {
		if !(v > floor) {
			dst[i] = floor
		}
	}
	vec.Scale(dst, dst, 1/b.unit())
}

// notBelow sets dst to a, raised to at least floor.
func notBelow(dst, a []float32, floor float32) { vec.Clamp(dst, a, floor, math.MaxFloat32) }
