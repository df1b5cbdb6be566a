package imgio

import (
	"fmt"
	"image"
	"math"
	"os"
	"sync"

	"imgsep/imgio/raster"
)

// Reader gives regions of an image file. Of an upright TIFF in tiles or strips it decodes only
// those that a region touches, so the limit on pixels holds for each region and MaxStreamedSamples for the file.
// Any other file is decoded whole by Open. Its methods may be called from several goroutines.
type Reader struct {
	Header
	Meta Metadata
	// Warnings are as in a File.
	Warnings []string

	file    *os.File
	opts    ReadOptions
	picture *picture
	// whole holds the pages of a file that has no regions.
	whole []*raster.Image
	// recent is what Tiled decoded last, from the oldest.
	using  sync.Mutex
	recent []recentUnit
}

// Open reads the header of the image file at path. Its errors, and those of the Reader, name the file.
func Open(path string, opts ReadOptions) (_ *Reader, err error) {
	defer nameFile(path, &err)
	file, src, err := openFile(path)
	if err != nil {
		return nil, err
	}
	unlimited := opts
	unlimited.MaxPixels = math.MaxInt64
	p, err := open(src, unlimited)
	var whole []*raster.Image
	if err == nil && p.region == nil {
		if err = opts.admit(p.Width, p.Height, p.samples); err == nil {
			whole, err = p.decode()
			err = plainly(p.Format, err)
		}
	} else if err == nil && p.samples > MaxStreamedSamples {
		err = fmt.Errorf("%w: its pages and channels hold %.0f billion samples, over the limit of %.0f billion for a streamed file", ErrTooLarge, p.samples/1e9, MaxStreamedSamples/1e9)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	p.settleColour()
	return &Reader{Header: p.Header, Meta: p.meta, Warnings: p.warnings, file: file, opts: opts, picture: p, whole: whole}, nil
}

// Region returns an area of a page, with the values that Read gives there. It has alpha only where some of it may
// be transparent. In a TIFF of floats that states no white, White is 1, since Read takes it from all the values.
func (r *Reader) Region(page int, area image.Rectangle) (m *raster.Image, err error) {
	defer nameFile(r.file.Name(), &err)
	if page < 0 || page >= r.Pages || area.Empty() {
		return nil, fmt.Errorf("it has no area %v on page %d", area, page+1)
	}
	if err := r.opts.admit(area.Dx(), area.Dy(), float64(area.Dx())*float64(area.Dy())*float64(r.Channels)); err != nil {
		return nil, err
	}
	if r.picture.region != nil {
		m, err = r.picture.region(page, area)
		return m, plainly(r.Format, err)
	}
	if !area.In(r.whole[page].Bounds()) {
		return nil, errOutside
	}
	return r.whole[page].Crop(area).Clone(), nil
}

const errOutside refusal = "the area is not inside the page"

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
