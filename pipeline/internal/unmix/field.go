package unmix

import (
	"image"

	"imgsep/imgio/raster"
)

// fetch returns the channels of a field around an area, and where in them that starts.
type fetch func(area image.Rectangle, arena *raster.Arena) (channels []*raster.Image, at image.Point)

// renderedField is a field whose layers are to be drawn, from memory or from a tile source.
type renderedField struct {
	shape raster.Shape
	// newFetch returns the fetch of one worker.
	newFetch func() fetch
	streamed *raster.Tiled
}

// rendered returns the streamed fields, or without any those of s.
func (s stack) rendered(streamed []*raster.Tiled) []renderedField {
	if streamed == nil {
		return each(s.fields, func(channels []*raster.Image) renderedField {
			whole := func(area image.Rectangle, _ *raster.Arena) ([]*raster.Image, image.Point) { return channels, area.Min }
			return renderedField{shape: channels[0].Shape(), newFetch: func() fetch { return whole }}
		})
	}
	return each(streamed, func(field *raster.Tiled) renderedField {
		return renderedField{shape: field.Layers[0], streamed: field, newFetch: func() fetch {
			draw := field.NewDrawer()
			return func(area image.Rectangle, arena *raster.Arena) ([]*raster.Image, image.Point) {
				inside := area.Intersect(field.Bounds())
				return pick(draw(inside, arena)[0].Split(), s.kept), area.Min.Sub(inside.Min)
			}
		}}
	})
}

// tiled returns what r draws of f: in the tiles of its source, or else in tiles of at most the given height.
func (f renderedField) tiled(r *renderer, height int) *raster.Tiled {
	if f.streamed == nil {
		return r.tiled(height)
	}
	return &raster.Tiled{Layers: r.shapes, Tiles: f.streamed.Tiles, NewSource: r.newSource, Err: f.streamed.Err}
}
