package raster

import (
	"context"
	"image"
	"sync"

	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Render returns the layers of t, computed on all cores.
func (t *Tiled) Render(ctx context.Context) ([]*Image, error) {
	if t.whole != nil {
		return t.whole, ctx.Err()
	}
	layers := make([]*Image, len(t.Layers))
	for j, shape := range t.Layers {
		layers[j] = shape.New()
	}
	canvas := func(area image.Rectangle) band { return band{images: cropAll(layers, area)} }
	if err := t.render(ctx, canvas, func(band, image.Rectangle) {}); err != nil {
		return nil, err
	}
	return layers, nil
}

// Stream computes the layers of t on all cores, and hands their rows to use from the top down, a few at a
// time, while it computes the next. The rows are valid only during the call. No layer ever exists whole.
func (t *Tiled) Stream(ctx context.Context, use func(rows []*Image) error) error {
	if t.whole != nil {
		return use(t.whole)
	}
	type finished struct {
		band
		rows image.Rectangle
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ready, free := make(chan finished, 1), make(chan *buffer, 4)
	canvas := func(area image.Rectangle) band {
		b := band{buffer: new(buffer)}
		select {
		case b.buffer = <-free:
		default:
		}
		b.images = b.buffer.images(t.Layers, area.Size())
		return b
	}
	par.Together(stop, func() {
		defer close(ready)
		err := t.render(ctx, canvas, func(b band, rows image.Rectangle) {
			select {
			case ready <- finished{b, rows}:
			case <-ctx.Done():
			}
		})
		if err != nil {
			stop(err) // an earlier cause stands
		}
	}, func() {
		for f := range ready {
			rows := cropAll(f.images, f.rows.Sub(f.area.Min))
			for j, shape := range t.Layers {
				if shape.Alpha != nil {
					rows[j].Alpha = shape.Alpha.Crop(f.rows)
				}
			}
			if err := use(rows); err != nil {
				stop(err)
				return
			}
			select {
			case free <- f.buffer:
			default:
			}
		}
	})
	return context.Cause(ctx)
}

// band holds the layers on the area that one row of tiles reaches.
type band struct {
	images []*Image
	area   image.Rectangle
	buffer *buffer
}

// worker is the memory of one goroutine of render.
type worker struct {
	source Source
	arena  Arena
	// A feathered tile waits in scratch until those before it are in place.
	scratch buffer
	tile    []*Image
}

// render is the one loop over tiles. It draws each row of them on a band from canvas, and tells done, in order, which rows are final.
func (t *Tiled) render(ctx context.Context, canvas func(area image.Rectangle) band, done func(b band, rows image.Rectangle)) error {
	tiles, frame := t.Areas(), t.Bounds()
	reach := func(tile image.Rectangle) image.Rectangle { return tile.Inset(-t.Feather).Intersect(frame) }
	bands := make([]func() band, len(tiles))
	for i, tile := range tiles {
		if tile.Min.X > 0 {
			bands[i] = bands[i-1]
			continue
		}
		bands[i] = sync.OnceValue(func() band {
			area := reach(image.Rect(0, tile.Min.Y, frame.Max.X, tile.Max.Y))
			b := canvas(area)
			b.area = area
			return b
		})
	}
	each := par.Ordered[worker]
	if t.Serial {
		each = par.InTurn
	}
	return each(ctx, len(tiles), func(w *worker, i int) {
		if w.source == nil {
			w.source = t.NewSource()
		}
		defer w.arena.Scope()()
		area := reach(tiles[i])
		if t.Feather > 0 {
			w.tile = w.scratch.images(t.Layers, area.Size())
		} else {
			b := bands[i]()
			w.tile = cropAll(b.images, area.Sub(b.area.Min))
		}
		w.source(w.tile, area, &w.arena)
	}, func(w *worker, i int) error {
		if t.Err != nil && t.Err() != nil {
			return t.Err()
		}
		b, tile := bands[i](), tiles[i]
		if bands[i] = nil; t.Feather > 0 {
			for j, dst := range cropAll(b.images, reach(tile).Sub(b.area.Min)) {
				fadeIn(dst, w.tile[j], tile.Min.Sub(reach(tile).Min).Mul(2))
			}
		}
		if tile.Max.X < frame.Max.X {
			return nil
		}
		final := b.area
		if i+1 < len(tiles) && t.Feather > 0 {
			next := bands[i+1]()
			final.Max.Y = next.area.Min.Y
			for j, dst := range next.images {
				dst.Paste(b.images[j], b.area.Min.Sub(next.area.Min))
			}
		}
		done(b, final)
		return nil
	})
}

func cropAll(images []*Image, area image.Rectangle) []*Image {
	views := make([]*Image, len(images))
	for j, m := range images {
		views[j] = m.Crop(area)
	}
	return views
}

// fadeIn stores src, which it overwrites, in dst. Its share rises linearly over the first overlap.X columns and overlap.Y rows.
func fadeIn(dst, src *Image, overlap image.Point) {
	share := func(i, overlap int) float32 { return min((float32(i)+0.5)/float32(overlap), 1) } // 1 with no overlap
	old, fresh := make([]float32, src.Width), make([]float32, src.Width)
	for y := range src.Height {
		n := min(overlap.X, src.Width)
		if y < overlap.Y {
			n = src.Width
		}
		for c := 0; c < src.Channels && n > 0; c++ {
			dst.ReadRow(old[:n], c, 0, y, nil)
			src.ReadRow(fresh[:n], c, 0, y, nil)
			vec.Sub(old[:n], old[:n], fresh[:n])
			for x, difference := range old[:n] {
				fresh[x] += (1 - share(x, overlap.X)*share(y, overlap.Y)) * difference
			}
			src.WriteRow(fresh[:n], c, 0, y, nil)
		}
	}
	dst.Paste(src, image.Point{})
}
