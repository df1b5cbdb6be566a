package raster

import (
	"image"
	"slices"
)

// Source draws the pixels of area into dst, an image of that size for each layer. It may leave
// planes borrowed from arena, which are taken back after the call.
type Source func(dst []*Image, area image.Rectangle, arena *Arena)

// Tiled is images of one size, its layers, that are computed together, tile by tile, when they are rendered.
type Tiled struct {
	Layers []Shape
	// Tiles cover the layers in reading order, in rows of one height each; nil is a grid that suits the cache.
	Tiles []image.Rectangle
	// Feather, if not zero, is how far the area of each tile reaches into its neighbours, to fade in over them.
	Feather int
	// Serial has the tiles drawn one at a time, for a Source that needs much memory and uses all cores itself.
	Serial bool
	// NewSource returns the Source of one worker, which may keep scratch memory in it.
	NewSource func() Source
	// Err, if set, is asked after each tile. An error means that the Source may have left the tile unfinished, and ends the rendering.
	Err func() error

	whole []*Image
}

// NewTiled returns the layers that source, which keeps no memory of its own, draws.
func NewTiled(source Source, layers ...Shape) *Tiled {
	return &Tiled{Layers: layers, NewSource: func() Source { return source }}
}

// Whole returns images of one size, which exist already, as a Tiled. Rendering it copies nothing.
func Whole(images ...*Image) *Tiled {
	t := NewTiled(func(dst []*Image, area image.Rectangle, _ *Arena) {
		for j, m := range images {
			dst[j].Paste(m, image.Point{}.Sub(area.Min))
		}
	})
	for _, m := range images {
		t.Layers = append(t.Layers, m.Shape())
	}
	t.whole = images
	return t
}

// Is tells whether layer j of t is m itself.
func (t *Tiled) Is(j int, m *Image) bool { return t.whole != nil && t.whole[j] == m }

// Bounds returns the rectangle from 0,0 that the layers cover.
func (t *Tiled) Bounds() image.Rectangle { return t.Layers[0].Bounds() }

// Tiles are wide for the vector kernels' sake, and small enough to stay in the cache.
const tileWidth, tileHeight = 512, 128

// Areas returns the Tiles, or else the grid that stands in for them.
func (t *Tiled) Areas() []image.Rectangle {
	if t.Tiles == nil {
		return Tiles(t.Bounds(), tileWidth, tileHeight)
	}
	return t.Tiles
}

// NewDrawer returns a function for one worker that gives any area of the layers, without their alpha.
// Its images are valid until its next call. The area must lie within the layers, and t must have no Feather.
func (t *Tiled) NewDrawer() func(area image.Rectangle, arena *Arena) []*Image {
	source, scratch := t.NewSource(), new(buffer)
	return func(area image.Rectangle, arena *Arena) []*Image {
		defer arena.Scope()()
		images := scratch.images(t.Layers, area.Size())
		source(images, area, arena)
		return images
	}
}

// Crop returns the part of t inside area. Its Source is asked for parts of its tiles, so t must have no Feather.
func (t *Tiled) Crop(area image.Rectangle) *Tiled {
	part := &Tiled{Layers: slices.Clone(t.Layers), Err: t.Err, NewSource: func() Source {
		source := t.NewSource()
		return func(dst []*Image, tile image.Rectangle, arena *Arena) { source(dst, tile.Add(area.Min), arena) }
	}}
	for j := range part.Layers {
		s := &part.Layers[j]
		if s.Width, s.Height = area.Dx(), area.Dy(); s.Alpha != nil {
			s.Alpha = s.Alpha.Crop(area).Dense()
		}
	}
	for _, tile := range t.Areas() {
		if tile = tile.Intersect(area); !tile.Empty() {
			part.Tiles = append(part.Tiles, tile.Sub(area.Min))
		}
	}
	return part
}

// Map returns the layers that change makes of each tile of t, pixel by pixel. It must not change src, and t must have no Feather.
func (t *Tiled) Map(change func(dst, src []*Image, arena *Arena), layers ...Shape) *Tiled {
	return &Tiled{Layers: layers, Tiles: t.Tiles, Err: t.Err, NewSource: func() Source {
		draw := t.NewDrawer()
		return func(dst []*Image, area image.Rectangle, arena *Arena) { change(dst, draw(area, arena), arena) }
	}}
}

// Tiles cuts area into nearly equal rectangles of at most width by height, in reading order.
func Tiles(area image.Rectangle, width, height int) []image.Rectangle {
	across, down := (area.Dx()+width-1)/width, (area.Dy()+height-1)/height
	tiles := make([]image.Rectangle, 0, across*down)
	for j := range down {
		for i := range across {
			tile := image.Rect(i*area.Dx()/across, j*area.Dy()/down, (i+1)*area.Dx()/across, (j+1)*area.Dy()/down)
			tiles = append(tiles, tile.Add(area.Min))
		}
	}
	return tiles
}

// buffer is memory for images whose size changes from use to use.
type buffer []*Image

// images returns an image of each shape, but of size and with no alpha. Their samples are arbitrary.
func (b *buffer) images(shapes []Shape, size image.Point) []*Image {
	*b = slices.Grow(*b, len(shapes))[:len(shapes)]
	images := make([]*Image, len(shapes))
	for j, s := range shapes {
		s.Width, s.Height, s.Alpha = size.X, size.Y, nil
		if held := (*b)[j]; held == nil || held.Width*held.Height < size.X*size.Y {
			(*b)[j] = s.New()
		}
		m := *(*b)[j]
		m.Width, m.Height = size.X, size.Y
		images[j] = m.keep(0, m.Offset(m.Channels, 0, 0))
	}
	return images
}
