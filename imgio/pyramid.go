package imgio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// OverviewSide is the longest side of the level that PyramidOptions.Overview is given.
const OverviewSide = 1024

// PyramidOptions steers WritePyramid.
type PyramidOptions struct {
	// Tag is as in WriteOptions.
	Tag string
	// Step, if not zero, is a power of two to whose multiples floats are rounded, so that their noise takes less room.
	Step float32
	// Overview, if set, is given each page's largest level within OverviewSide.
	Overview func(level *raster.Image)
	// Progress, if set, is told the share of the full-size tiles that has been written.
	Progress func(done float64)
}

// WritePyramid writes an OME-TIFF file in compressed tiles, with levels of half, a quarter and so on of its size.
// Each page is one layer, with no alpha or feather, and all have one shape. Of meta it keeps the Stack's axes,
// sizes, names and colours. The memory that it takes does not depend on the size of the pages.
func WritePyramid(ctx context.Context, w io.WriterAt, pages []*raster.Tiled, meta Metadata, opts PyramidOptions) error {
	if len(pages) == 0 || slices.ContainsFunc(pages, func(page *raster.Tiled) bool {
		return len(page.Layers) != 1 || page.Layers[0] != pages[0].Layers[0] || page.Layers[0].Alpha != nil || page.Feather != 0
	}) {
		return errors.New("the pages of a pyramid must each be one layer of the same shape, with no alpha or feather")
	}
	if err := cmp.Or(Fits(pages[0].Layers, TIFF), WriteOptions{Tag: opts.Tag}.checkTag()); err != nil {
		return err
	}
	var tile image.Point
	if pages[0].Tiles != nil {
		tile = pages[0].Tiles[0].Size()
	}
	shape := pages[0].Layers[0]
	file, err := newOMEFile(w, newLevels(shape, pyramidTile(tile, shape.Channels)), len(pages), meta, opts.Tag)
	if err != nil {
		return err
	}
	p := &pyramid{omeFile: file, opts: opts, blocks: make([]*raster.Image, len(file.sizes))}
	p.total = len(pages) * p.tiles(0)
	for p.page, p.source = range pages {
		if err := p.writePage(ctx); err != nil {
			return err
		}
	}
	return file.finish()
}

// pyramidTile returns the side of a pyramid's tiles: that of the given ones, if TIFF allows it and they are neither tiny nor huge.
func pyramidTile(given image.Point, channels int) int {
	if side := given.X; side == given.Y && side%16 == 0 && side >= 128 && side*side*channels <= 1<<20 {
		return side
	}
	return 256
}

// levels is the geometry of a pyramid, whose smallest level is one tile.
type levels struct {
	shape raster.Shape
	side  int
	sizes []image.Point
}

func newLevels(shape raster.Shape, side int) levels {
	l := levels{shape, side, []image.Point{shape.Bounds().Max}}
	for size := l.sizes[0]; max(size.X, size.Y) > side; {
		size = halfOf(image.Rectangle{Max: size}).Max
		l.sizes = append(l.sizes, size)
	}
	return l
}

// halfOf returns what area, which starts at even coordinates, becomes in the next level.
func halfOf(area image.Rectangle) image.Rectangle {
	return image.Rectangle{area.Min.Div(2), area.Max.Add(image.Pt(1, 1)).Div(2)}
}

func (l levels) across(level int) int { return (l.sizes[level].X + l.side - 1) / l.side }

func (l levels) tiles(level int) int {
	return l.across(level) * ((l.sizes[level].Y + l.side - 1) / l.side)
}

// blockSide is that of the part of a level whose tiles are written side by side.
func (l levels) blockSide(level int) int {
	const mostSamples = 16 << 20
	tiles := 8
	for tiles > 2 && tiles*tiles*l.side*l.side*l.shape.Channels > mostSamples {
		tiles /= 2
	}
	return max(tiles>>level, 1) * l.side
}

func (l levels) overviewLevel() int {
	return slices.IndexFunc(l.sizes, func(size image.Point) bool { return max(size.X, size.Y) <= OverviewSide })
}

// image returns a black one of the given size, with the channels of the pyramid.
func (l levels) image(size image.Point) *raster.Image {
	shape := l.shape
	shape.Width, shape.Height = size.X, size.Y
	return shape.New()
}

// StreamingMemory returns about the bytes that it takes to read a file of header h through Reader.Tiled,
// and to write a float for each of its samples through WritePyramid.
func (h Header) StreamingMemory() int64 {
	l := newLevels(raster.Shape{Width: h.Width, Height: h.Height, Channels: h.Channels}, h.tileSide())
	// A worker holds a tile as read, as planes, as layers, as stored and as compressed.
	workers, overview := int64(runtime.GOMAXPROCS(0)), l.sizes[l.overviewLevel()]
	pixels, tiles := 5*workers*int64(l.side*l.side)+2*int64(overview.X*overview.Y), int64(0)
	for level := 1; level < len(l.sizes); level++ {
		pixels += int64(l.blockSide(level) * l.blockSide(level))
	}
	for level := range l.sizes {
		tiles += int64(l.tiles(level))
	}
	const bytesOfEntry = 64 // of a tile, in the directories of both files and the list of areas
	return (4*pixels+bytesOfEntry*tiles*int64(h.Pages))*int64(h.Channels) + (int64(h.keptUnits())+workers)*h.unitBytes()
}

// pyramid writes the levels of a page depth first, as a quadtree, so that it holds one block of each.
type pyramid struct {
	*omeFile
	opts   PyramidOptions
	page   int
	source *raster.Tiled
	// workers has a *tileWorker for each goroutine.
	workers     *sync.Pool
	blocks      []*raster.Image
	overview    *raster.Image
	done, total int
}

func (p *pyramid) writePage(ctx context.Context) error {
	p.workers = &sync.Pool{New: func() any { return p.newWorker() }}
	if p.opts.Overview != nil {
		p.overview = p.image(p.sizes[p.overviewLevel()])
	}
	top := len(p.sizes) - 1
	if err := p.writeBlock(ctx, top, image.Rectangle{Max: p.sizes[top]}, nil); err != nil {
		return err
	}
	if p.opts.Overview != nil {
		p.opts.Overview(p.overview)
	}
	return nil
}

// writeBlock writes the tiles of an area of a level, after all that lie below them. It reduces them into half, if that is set.
func (p *pyramid) writeBlock(ctx context.Context, level int, area image.Rectangle, half *raster.Image) error {
	if level > 0 {
		if p.blocks[level] == nil {
			p.blocks[level] = p.image(image.Pt(min(p.blockSide(level), p.sizes[level].X), min(p.blockSide(level), p.sizes[level].Y)))
		}
		below := image.Rectangle{area.Min.Mul(2), area.Max.Mul(2)}.Intersect(image.Rectangle{Max: p.sizes[level-1]})
		for _, part := range grid(below, p.blockSide(level-1)) {
			if err := p.writeBlock(ctx, level-1, part, p.blocks[level].Crop(halfOf(part).Sub(area.Min))); err != nil {
				return err
			}
		}
	}
	tiles := grid(area, p.side)
	return par.Ordered(ctx, len(tiles), func(held **tileWorker, i int) {
		w, tile := p.workers.Get().(*tileWorker), tiles[i]
		*held = w
		defer w.arena.Scope()()
		m := w.tile.Crop(tile.Sub(tile.Min))
		if tile.Size() != w.tile.Bounds().Size() { // what lies beyond the page is stored too
			clear(w.tile.U8)
			clear(w.tile.U16)
			clear(w.tile.F32)
		}
		if level == 0 {
			w.source([]*raster.Image{m}, tile, &w.arena)
		} else {
			m.Paste(p.blocks[level], area.Min.Sub(tile.Min))
		}
		if half != nil {
			halve(half.Crop(halfOf(tile.Sub(area.Min))), m, &w.arena)
		}
		if p.overview != nil && level == p.overviewLevel() {
			p.overview.Paste(m, tile.Min)
		}
		w.compress(p.opts.Step)
	}, func(held **tileWorker, i int) error {
		defer p.workers.Put(*held)
		if p.source.Err != nil && p.source.Err() != nil {
			return p.source.Err()
		}
		if level == 0 && p.opts.Progress != nil {
			p.done++
			p.opts.Progress(float64(p.done) / float64(p.total))
		}
		return p.put(p.page, level, tiles[i].Min, (*held).packed.Bytes(), (*held).lengths)
	})
}

// halve fills dst with the means of two by two pixels of src, whose edge repeats.
func halve(dst, src *raster.Image, arena *raster.Arena) {
	rows := arena.Planes(4, 2*dst.Width, 1)
	sum, lower, even, odd := rows[0], rows[1], rows[2].Pix[:dst.Width], rows[3].Pix[:dst.Width]
	for c := range dst.Channels {
		for y := range dst.Height {
			src.Read(sum, c, image.Pt(0, 2*y), nil)
			src.Read(lower, c, image.Pt(0, 2*y+1), nil)
			vec.Add(sum.Pix, sum.Pix, lower.Pix)
			vec.Deinterleave(even, odd, sum.Pix)
			vec.Add(even, even, odd)
			vec.Scale(even, even, 0.25)
			dst.WriteRow(even, c, 0, y, nil)
		}
	}
}

// tileWorker is what one goroutine needs to make a tile.
type tileWorker struct {
	source raster.Source
	arena  raster.Arena
	tile   *raster.Image
	// images has the channels of tile that each directory stores. packed holds them in turn, with these lengths.
	images   [][]*raster.Image
	raw      []byte
	deflater *zlib.Writer
	packed   bytes.Buffer
	lengths  []int
}

func (p *pyramid) newWorker() *tileWorker {
	w := &tileWorker{source: p.source.NewSource(), tile: p.image(image.Pt(p.side, p.side))}
	w.images = slices.Collect(slices.Chunk(w.tile.Split(), p.samples()))
	w.raw = make([]byte, p.side*p.side*p.samples()*int(p.shape.Depth)/8)
	w.deflater, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}

// compress cannot fail, since it writes to memory.
func (w *tileWorker) compress(step float32) {
	// A float of this size has no digits below step.
	if large := 3 << 22 * step; large != 0 {
		vec.AddScalar(w.tile.F32, w.tile.F32, large)
		vec.AddScalar(w.tile.F32, w.tile.F32, -large)
	}
	w.packed.Reset()
	w.lengths = w.lengths[:0]
	for _, planes := range w.images {
		for y := range w.tile.Height {
			pixel.Pack(w.raw[y*len(w.raw)/w.tile.Height:], planes, y)
		}
		before := w.packed.Len()
		w.deflater.Reset(&w.packed)
		_, _ = w.deflater.Write(w.raw)
		_ = w.deflater.Close()
		w.lengths = append(w.lengths, w.packed.Len()-before)
	}
}
