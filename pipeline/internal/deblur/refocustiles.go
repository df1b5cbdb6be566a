package deblur

import (
	"context"
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// refocusing is the restoration of a photo whose blur is a disc of another radius at each depth.
type refocusing struct {
	restoration
	*defocusMap
}

// source returns the refocused photo. Once ctx has ended, its tiles stop early and rendering fails.
func (r refocusing) source(ctx context.Context, depth raster.Depth, progress *meter) *raster.Tiled {
	const side = 512
	t := &raster.Tiled{Layers: []raster.Shape{r.img.Shape().With(r.img.Channels, depth)}, Tiles: raster.Tiles(r.img.Bounds(), side, side), Feather: feather, Err: ctx.Err}
	t.NewSource = func() raster.Source {
		return func(dst []*raster.Image, area image.Rectangle, arena *raster.Arena) {
			r.draw(ctx, dst[0], area, arena)
			progress.advance((1 + 1e-9) / float64(len(t.Tiles))) // rounding must not leave the sum short of 1
		}
	}
	return t
}

// composite is the brightness of a tile and its surroundings, to which the layers are added from the sharpest on.
type composite struct {
	// seen is the photo's, and sharp is that with the layers so far restored.
	seen, sharp raster.Plane
	// done is the share that those layers, and what is kept, have in each pixel.
	done raster.Plane
}

// layerHalo returns how far around its pixels a layer is read.
func layerHalo(radius float64) int { return int(2*radius) + 8 }

func (r refocusing) draw(ctx context.Context, dst *raster.Image, area image.Rectangle, arena *raster.Arena) {
	convert(dst, r.img, area, arena)
	wide := area.Inset(-layerHalo(r.radii[len(r.radii)-1])).Intersect(r.picture)
	channels, planes := arena.Planes(r.img.Channels, wide.Dx(), wide.Dy()), arena.Planes(3, wide.Dx(), wide.Dy())
	t := composite{planes[0], planes[1], planes[2]}
	clear(t.seen.Pix)
	clear(t.done.Pix)
	for c, p := range channels {
		weight := 1 / float32(len(channels))
		if isColour(r.img) {
			weight = lumaWeights[c]
		}
		r.img.Read(p, c, wide.Min, r.tone)
		vec.AddScaled(t.seen.Pix, weight, p.Pix)
	}
	copy(t.sharp.Pix, t.seen.Pix)
	var changed image.Rectangle
	for layer := keptLayer; layer < len(r.radii) && ctx.Err() == nil; layer++ {
		release := arena.Scope()
		shares, box := r.shares(layer, wide, arena)
		if drawn := box.Intersect(area); layer != keptLayer && !drawn.Empty() {
			radius := r.radii[layer]
			r.layer(radius, drawn.Inset(-layerHalo(radius)).Intersect(wide).Sub(wide.Min), arena).addTo(ctx, t, shares)
			changed = changed.Union(drawn)
		}
		if !box.Empty() {
			vec.Add(t.done.Pix, t.done.Pix, shares.Pix)
		}
		release()
	}
	if changed.Empty() {
		return
	}
	vec.Sub(t.sharp.Pix, t.sharp.Pix, t.seen.Pix)
	for c, p := range channels {
		r.follow(p, t.seen, t.sharp, arena)
		dst.Write(p, c, wide.Min.Sub(area.Min), changed.Sub(area.Min), r.tone)
	}
}
