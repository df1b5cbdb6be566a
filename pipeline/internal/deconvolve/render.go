package deconvolve

import (
	"context"
	"image"
	"math"
	"sync"
	"sync/atomic"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// The steps that restore a stack: first those of admm, and then those of lucy, which give each source its light exactly.
const (
	admmSteps = 20
	lucySteps = 2
)

// renderer restores the blocks of a measurement as they are asked for.
type renderer struct {
	ctx context.Context
	layout
	channels []channel
	strength float64

	progress func(float64)
	steps    int64
	done     atomic.Int64

	// idle holds the blocks that no tile is using, so that time points share them.
	idle  []*block
	mutex sync.Mutex
}

// borrow lends a block until the function that it also returns is called.
func (r *renderer) borrow() (b *block, giveBack func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if n := len(r.idle); n > 0 {
		b, r.idle = r.idle[n-1], r.idle[:n-1]
	} else {
		b = newBlock(r.ctx, r.layout)
	}
	return b, func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.idle = append(r.idle, b)
	}
}

func (r *renderer) tiles() (tiles []image.Rectangle) {
	for j := range r.layout[1].count {
		for i := range r.layout[0].count {
			var tile image.Rectangle
			tile.Min.X, tile.Max.X = r.layout[0].span(i)
			tile.Min.Y, tile.Max.Y = r.layout[1].span(j)
			tiles = append(tiles, tile)
		}
	}
	return tiles
}

// corner returns that of the window which gives area.
func (r *renderer) corner(area image.Rectangle) image.Point {
	return image.Pt(r.layout[0].start(area.Min.X, area.Max.X), r.layout[1].start(area.Min.Y, area.Max.Y))
}

// iterations returns how many steps every block of ch gets. With steps of their own, blocks and time points would differ in sharpness.
func (r *renderer) iterations(pages []*raster.Image, ch *channel) int {
	if r.layout[2].length > 1 {
		return admmSteps + lucySteps
	}
	b, giveBack := r.borrow()
	defer giveBack()
	b.load(pages[ch.busiest.page:][:1], pages[0], r.corner(ch.busiest.area), ch)
	// With momentum, the effect grows as the square of the steps.
	return int(math.Ceil(float64(b.bestSteps()) * math.Sqrt(r.strength)))
}

// source returns the restoration of the slices of one time point, in the units of like.
func (r *renderer) source(slices []*raster.Image, like *raster.Image) *raster.Tiled {
	t := raster.NewTiled(func(dst []*raster.Image, area image.Rectangle, _ *raster.Arena) {
		b, giveBack := r.borrow()
		defer giveBack()
		along, corner := r.layout[2], r.corner(area)
		for i := 0; i < len(r.channels)*along.count && r.ctx.Err() == nil; i++ {
			ch := &r.channels[i/along.count]
			lo, hi := along.span(i % along.count)
			first := along.start(lo, hi)
			b.load(slices[first:first+along.window], like, corner, ch)
			r.restore(b)
			at := corner.Sub(area.Min).Sub(image.Pt(r.layout[0].margin(), r.layout[1].margin()))
			b.each(hi-lo, func(_ *worker, z int) {
				x, out := b.x[lo+z-first+along.margin()], dst[lo+z]
				vec.Scale(x.Pix, x.Pix, ch.unit())
				vec.Add(x.Pix, x.Pix, b.background.Pix)
				notBelow(x.Pix, x.Pix, 0)
				out.Write(x, ch.index, at, out.Bounds(), nil)
			})
		}
	})
	for _, slice := range slices {
		shape := slice.Shape().With(slice.Channels, raster.Float32)
		shape.White = like.White
		t.Layers = append(t.Layers, shape)
	}
	if t.Tiles, t.Err, t.Serial = r.tiles(), r.ctx.Err, len(slices) > 1; len(t.Tiles) > 1 {
		t.Feather = feather
	}
	return t
}

// restore sets the estimate of a block that is loaded.
func (r *renderer) restore(b *block) {
	left := b.iterations
	stepped := func() {
		if left--; r.progress != nil {
			r.progress(min(float64(r.done.Add(1))/float64(r.steps), 1))
		}
	}
	if b.splits != nil {
		b.admm(admmSteps, stepped)
	} else {
		b.startPlane()
	}
	b.lucy(func(float64) bool { stepped(); return left > 0 })
	if b.splits != nil {
		b.smoothDense()
	}
}
