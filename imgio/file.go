// Package imgio reads and writes image files, with the metadata that describes them.
//
// Files are known by their content, never by their name. Images come back
// upright and at their own depth. docs/formats.md lists what is read, written and kept.
package imgio

import (
	"image"
	"time"

	"imgsep/imgio/raster"
)

// File is the content of an image file.
type File struct {
	// Pages holds at least one image, and Pages[0] is the image. A stack has a page
	// for each slice and time point, slices running fastest, with its channels as Bands.
	Pages []*raster.Image
	Meta  Metadata
	// Warnings tell of damage that the reading went past, such as a broken colour profile.
	Warnings []string
}

// Metadata is what describes the pixels of a File. The zero value says nothing.
type Metadata struct {
	// ICC is the colour profile. It is written only with an image of its colour space.
	ICC []byte
	// Gamma is the exponent that turns stored values into light, from a PNG file; 0 if not stated.
	Gamma float64
	// Chromaticities holds x and y of white, red, green and blue, from a PNG file; zeros if not stated.
	Chromaticities [8]float64
	// EXIF is a TIFF structure with what describes the shot: no orientation, thumbnail or maker note.
	EXIF []byte
	// XMP is a packet, and IPTC a run of datasets, with the credits, captions and private fields that docs/formats.md lists.
	XMP, IPTC []byte
	// Resolution is the density for printing.
	Resolution Resolution
	// Stack is set for a microscope's file, or one whose axes are named.
	Stack *Stack
	// Premultiplied says that a TIFF file stores colours multiplied by alpha. Pages never do.
	Premultiplied bool
	// NaN says that a float TIFF file stores transparent pixels as values that are not numbers. Pages never do.
	NaN bool
	// Tag is the WriteOptions.Tag that the file was written with.
	Tag string
}

// transpose swaps what m says of width and height.
func (m *Metadata) transpose() {
	m.Resolution.X, m.Resolution.Y = m.Resolution.Y, m.Resolution.X
	if s := m.Stack; s != nil {
		s.PixelWidth, s.PixelHeight = s.PixelHeight, s.PixelWidth
	}
}

// Resolution is in pixels per inch, and zero if not stated.
type Resolution struct{ X, Y float64 }

// How many of each unit make an inch.
const (
	centimetres = 2.54
	metres      = 0.0254
)

// resolution converts pixels per unit. It is zero unless both values are stated.
func resolution(x, y, unit float64) Resolution {
	if r := (Resolution{x * unit, y * unit}); r.stated() {
		return r
	}
	return Resolution{}
}

func (r Resolution) stated() bool { return r.X > 0 && r.Y > 0 }

// Header is what a file says of itself before its pixels.
type Header struct {
	Format Format
	// Width and Height are those of the upright first page.
	Width, Height int
	// Channels does not count alpha.
	Channels int
	// Bands says that the channels of a TIFF file are separate measurements, and not a colour.
	Bands bool
	Depth raster.Depth
	Pages int
	// Tile is the size of the tiles of a TIFF file that Reader.Tiled can give, and otherwise zero.
	Tile image.Point
	// Slide says that such a file is a slide scanner's, or an OME-TIFF with a pyramid.
	Slide bool
	// Lossy says that a JPEG, WebP, HEIC or AVIF file is coded with loss, and Alpha that such a lossy file has an alpha channel.
	Lossy, Alpha bool
	// Quality is the WriteOptions.Quality that comes nearest to the tables of a JPEG file; otherwise 0.
	Quality int
	// Taken is when the shot was taken, by the camera's clock read as UTC; zero if not stated.
	Taken time.Time
	// Tag is the WriteOptions.Tag that the file was written with.
	Tag string
}
