package imgio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"imgsep/imgio/raster"
)

// DefaultQuality is the JPEG quality unless WriteOptions says otherwise.
const DefaultQuality = 95

// maxTag is the length of the longest tag, in bytes. It fits a JPEG segment.
const maxTag = 60_000

// tagPrefix marks the tag in a JPEG comment and in the Software field of a TIFF file.
const tagPrefix = "imgsep:"

// WriteOptions steers Encode. The zero value writes a PNG with all metadata that is not private.
type WriteOptions struct {
	// Format is PNG, JPEG or TIFF; "" means PNG.
	Format Format
	// Quality is for JPEG, from 1 to 100; 0 means DefaultQuality.
	Quality int
	// Strip leaves out all EXIF, XMP and IPTC data, and Stack.Info.
	Strip bool
	// KeepPrivate keeps the position, serial numbers and owner's name, unless Strip is set. See Metadata.Private.
	KeepPrivate bool
	// Tag is a short text that reads back as Metadata.Tag and Header.Tag.
	Tag string
}

// Encode writes f to w, in pieces large enough to need no buffer. It does not change f.
//
// TIFF holds any File as it is. PNG and JPEG hold one page of 1 or 3 channels: PNG stores
// floats as 16 bits, and JPEG stores all as 8 bits, with white behind what is transparent.
func Encode(ctx context.Context, w io.Writer, f *File, opts WriteOptions) error {
	if err := f.Fits(cmp.Or(opts.Format, PNG)); err != nil {
		return err
	}
	writer, err := NewWriter(w, f.shapes(), f.Meta, opts)
	for i := 0; err == nil && i < len(f.Pages); i++ {
		err = writer.Write(ctx, f.Pages[i])
	}
	return err
}

// Writer encodes a file from rows that arrive a few at a time, such as those that raster.Tiled streams.
// The file is complete, and the same as Encode would write, once it has the last row of the last page.
type Writer struct {
	encoder
	pages []raster.Shape
	// tops holds the next row of each page, and page is the first that lacks any.
	tops []int
	page int
}

// encoder takes the rows of a page that start at top.
type encoder interface {
	encode(ctx context.Context, rows *raster.Image, page, top int) error
}

// NewWriter starts a file of pages on w. A TIFF stack holds one channel after another, so
// unless each of its pages comes in one piece, w must also be an io.WriterAt.
func NewWriter(w io.Writer, pages []raster.Shape, meta Metadata, opts WriteOptions) (*Writer, error) {
	format, quality := cmp.Or(opts.Format, PNG), cmp.Or(opts.Quality, DefaultQuality)
	if err := cmp.Or(Fits(pages, format), opts.checkTag()); err != nil {
		return nil, err
	}
	if quality < 1 || quality > 100 {
		return nil, fmt.Errorf("the quality is %d, and must be from 1 to 100", quality)
	}
	writer, meta := &Writer{pages: pages, tops: make([]int, len(pages))}, opts.metadata(meta)
	var err error
	switch format {
	case JPEG:
		writer.encoder = newJPEGEncoder(w, pages[0], meta, quality)
	case TIFF:
		writer.encoder, err = newTIFFEncoder(w, pages, meta)
	default:
		writer.encoder, err = newPNGEncoder(w, pages[0], meta)
	}
	return writer, err
}

// Write takes the next rows, which must all belong to one page.
func (w *Writer) Write(ctx context.Context, rows *raster.Image) error {
	if w.page == len(w.pages) {
		return errors.New("the file has all its rows already")
	}
	return w.WritePage(ctx, w.page, rows)
}

// WritePage takes the next rows of the page with the given index. To fill pages side by side, the file must be an io.WriterAt.
func (w *Writer) WritePage(ctx context.Context, index int, rows *raster.Image) error {
	if index < 0 || index >= len(w.pages) {
		return fmt.Errorf("the file has no page %d", index+1)
	}
	page, top := w.pages[index], w.tops[index]
	if !rows.Valid() || rows.Width != page.Width || rows.Height > page.Height-top || rows.Channels != page.Channels ||
		rows.Depth != page.Depth || (rows.Alpha == nil) != (page.Alpha == nil) {
		return fmt.Errorf("the rows do not have the shape of page %d", index+1)
	}
	w.tops[index] += rows.Height
	for w.page < len(w.pages) && w.tops[w.page] == w.pages[w.page].Height {
		w.page++
	}
	return w.encode(ctx, rows, index, top)
}

func (o WriteOptions) checkTag() error {
	if len(o.Tag) > maxTag || strings.ContainsRune(o.Tag, 0) {
		return fmt.Errorf("the tag must be text of at most %d bytes", maxTag)
	}
	return nil
}

// metadata returns what is written of m.
func (o WriteOptions) metadata(m Metadata) Metadata {
	if m.Tag = o.Tag; o.Strip {
		m.EXIF, m.XMP, m.IPTC = nil, nil, nil
		m = m.withInfo(func(string) string { return "" })
	}
	return (&filter{keepPrivate: o.KeepPrivate}).apply(m)
}

// Fits returns the reason why f cannot be written in format, or nil if it can.
func (f *File) Fits(format Format) error {
	if slices.ContainsFunc(f.Pages, func(m *raster.Image) bool { return !m.Valid() }) {
		return errors.New("the image to write is empty, or its fields disagree")
	}
	return Fits(f.shapes(), format)
}

func (f *File) shapes() []raster.Shape {
	shapes := make([]raster.Shape, len(f.Pages))
	for i, m := range f.Pages {
		shapes[i] = m.Shape()
	}
	return shapes
}

// Fits returns the reason why pages cannot be written in format, or nil if they can.
func Fits(pages []raster.Shape, format Format) error {
	if format != PNG && format != JPEG && format != TIFF {
		return errFormat(string(format))
	}
	if len(pages) == 0 || slices.ContainsFunc(pages, func(s raster.Shape) bool { return min(s.Width, s.Height, s.Channels, int(s.Depth)/8) < 1 }) {
		return errors.New("there is no image to write")
	}
	return Header{Width: pages[0].Width, Height: pages[0].Height, Channels: pages[0].Channels, Pages: len(pages)}.fits(format)
}

func (h Header) fits(format Format) error {
	switch {
	case format == TIFF:
	case h.Pages > 1:
		return fmt.Errorf("a %s file cannot hold %d pages: write tiff", format, h.Pages)
	case h.Channels != 1 && h.Channels != 3:
		return fmt.Errorf("a %s file cannot hold %d channels: write tiff", format, h.Channels)
	case format == JPEG && max(h.Width, h.Height) > math.MaxUint16:
		return fmt.Errorf("a jpeg file cannot hold %d x %d pixels: write png or tiff", h.Width, h.Height)
	}
	return nil
}
