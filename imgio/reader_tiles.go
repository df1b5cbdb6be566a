package imgio

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"sync"
	"sync/atomic"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

// Tiled returns a page of a file in tiles as a tile source, which decodes what it is asked for. In a
// colour image, what is transparent or was never scanned is white. It is valid until r is closed.
func (r *Reader) Tiled(page int) (*raster.Tiled, error) {
	if r.Tile == (image.Point{}) || page < 0 || page >= r.Pages {
		return nil, fmt.Errorf("%s: it has no page %d in tiles", r.file.Name(), page+1)
	}
	corner, err := r.Region(page, image.Rect(0, 0, 1, 1))
	if err != nil {
		return nil, err
	}
	shape, unit := corner.Shape(), r.unit()
	shape.Width, shape.Height, shape.Alpha = r.Width, r.Height, nil
	var failure atomic.Pointer[error]
	t := raster.NewTiled(func(dst []*raster.Image, area image.Rectangle, _ *raster.Arena) {
		for y := area.Min.Y / unit.Y * unit.Y; y < area.Max.Y; y += unit.Y {
			for x := area.Min.X / unit.X * unit.X; x < area.Max.X; x += unit.X {
				m, err := r.decoded(page, image.Rect(x, y, x+unit.X, y+unit.Y).Intersect(shape.Bounds()))
				if err != nil {
					failure.CompareAndSwap(nil, &err)
					return
				}
				dst[0].Paste(m, image.Pt(x, y).Sub(area.Min))
			}
		}
	}, shape)
	t.Tiles = grid(shape.Bounds(), r.tileSide())
	t.Err = func() error { return *cmp.Or(failure.Load(), new(error)) }
	return t, nil
}

// unit returns the size of what is decoded at a time: a tile, or several small ones.
func (h Header) unit() image.Point {
	const least = 240
	return image.Pt((least+h.Tile.X-1)/h.Tile.X*h.Tile.X, (least+h.Tile.Y-1)/h.Tile.Y*h.Tile.Y)
}

// tileSide is that of the tiles of Reader.Tiled. They are the file's own if those suit a pyramid, so that each is decoded once.
func (h Header) tileSide() int { return pyramidTile(h.unit(), h.Channels) }

func (h Header) unitBytes() int64 {
	return int64(h.unit().X) * int64(h.unit().Y) * int64(h.Channels) * int64(h.Depth) / 8
}

// keptUnits is how many stay decoded, for the areas that lie across them.
func (h Header) keptUnits() int { return int(max(8<<20/h.unitBytes(), 4)) }

// recentUnit is one that is being decoded, or was lately.
type recentUnit struct {
	page   int
	area   image.Rectangle
	decode func() (*raster.Image, error)
}

// decoded returns a unit of a page, which callers share.
func (r *Reader) decoded(page int, area image.Rectangle) (*raster.Image, error) {
	unit := recentUnit{page, area, sync.OnceValues(func() (*raster.Image, error) { return r.opaqueRegion(page, area) })}
	r.using.Lock()
	if i := slices.IndexFunc(r.recent, func(u recentUnit) bool { return u.page == page && u.area == area }); i >= 0 {
		unit = r.recent[i]
		r.recent = slices.Delete(r.recent, i, i+1)
	} else if len(r.recent) == r.keptUnits() {
		r.recent = slices.Delete(r.recent, 0, 1)
	}
	r.recent = append(r.recent, unit)
	r.using.Unlock()
	return unit.decode()
}

func (r *Reader) opaqueRegion(page int, area image.Rectangle) (*raster.Image, error) {
	m, err := r.Region(page, area)
	switch {
	case err != nil:
		return nil, err
	case m.Alpha != nil && m.Depth == raster.Float32:
		return nil, fmt.Errorf("%s holds values that are transparent or not finite numbers: replace them", r.file.Name())
	case m.Bands || m.Channels != 3:
		return m, nil
	case m.Depth == raster.Uint8 && !slices.ContainsFunc(m.U8, func(v uint8) bool { return v != 0 }):
		pixel.Invert(m) // a scanner leaves out the tiles that have no tissue
	case m.Alpha != nil:
		return pixel.OverWhite(m), nil
	}
	return m, nil
}

// grid cuts area, from its corner on, into squares of the given side, in reading order.
func grid(area image.Rectangle, side int) (tiles []image.Rectangle) {
	for y := area.Min.Y; y < area.Max.Y; y += side {
		for x := area.Min.X; x < area.Max.X; x += side {
			tiles = append(tiles, image.Rect(x, y, x+side, y+side).Intersect(area))
		}
	}
	return tiles
}
