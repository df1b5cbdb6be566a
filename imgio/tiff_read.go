package imgio

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"

	"imgsep/imgio/internal/ifd"
	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

// tiffFile is the header of a TIFF file. No Go library reads float, signed or planar samples, BigTIFF or stacks.
type tiffFile struct {
	picture
	// pages holds the images that make each page: one, or one for each channel of a stack.
	pages  [][]*tiffImage
	series *series
	// crosswise says that the pages cut across the images. Each then lists only the first, for its kind.
	crosswise bool
}

var errPages = fmt.Errorf("%w: it holds more than %d images", ErrTooLarge, MaxPages)

func openTIFF(src *io.SectionReader, opts ReadOptions) (*picture, error) {
	listed, err := listTIFF(src)
	if err != nil {
		return nil, err
	}
	s, err := findSeries(listed)
	if err == nil && opts.Axes != "" {
		err = s.rename(opts.Axes)
	}
	if err != nil {
		return nil, err
	}
	f := &tiffFile{series: s, pages: slices.Collect(slices.Chunk(s.images, 1))}
	measured, allBands := opts.Indexed || s.stack != nil, opts.Indexed && s.array && s.images[0].layout.Samples != 3
	if s.settle() {
		measured, allBands = true, allBands || s.images[0].layout.Samples > 1 && s.axes[len(s.axes)-3].letter != 'S'
		if f.crosswise = s.crosswise(); !f.crosswise {
			f.pages = s.pages()
		}
	}
	for _, t := range s.images {
		if err := cmp.Or(opts.admit(t.width, t.height, 0), t.locate()); err != nil {
			return nil, err
		}
		if err := t.interpret(measured, allBands); err != nil {
			return nil, err
		}
	}
	// The first directory speaks for the file, even if its image is left out.
	return &f.picture, f.describe(cmp.Or(listed...))
}

// listTIFF returns the images of a file, with nil for each thumbnail and mask.
func listTIFF(src *io.SectionReader) ([]*tiffImage, error) {
	r, err := ifd.NewReader(src)
	if err != nil {
		return nil, err
	}
	var images []*tiffImage
	seen, found, zeiss := map[int64]bool{}, false, false
	for at := r.First; at != 0 && !seen[at]; {
		if seen[at] = true; len(seen) > MaxPages {
			return nil, errPages
		}
		var dir ifd.Dir
		if dir, at, err = r.Dir(at); err != nil {
			return nil, err
		}
		const reduced, mask = 1, 4
		lesser := dir.Int(ifd.NewSubfileType, 0)&(reduced|mask) != 0
		if !found && (isRaw(r, dir) || lesser && dir.Has(ifd.SubIFDs) && dir.Has(ifd.Make)) {
			return nil, ErrRaw
		}
		if lesser {
			images = append(images, nil)
			continue
		}
		if zeiss = zeiss || dir.Has(ifd.LSMInfo); zeiss {
			mendLSM(src, dir)
		}
		t, err := newTIFFImage(src, dir, r.LittleEndian)
		if err != nil {
			return nil, err
		}
		images, found = append(images, t), true
	}
	return images, nil
}

// describe fills the header and the metadata from the pages and the first directory.
func (f *tiffFile) describe(first *tiffImage) error {
	for _, page := range f.pages {
		for _, t := range page {
			if !t.sameShape(page[0]) || len(page) > 1 && (t.kept != t.layout.Samples || t.photometric == tiffInks) {
				return rare("a stack whose channels differ in size or kind, or have alpha,")
			}
			f.samples += float64(t.width) * float64(t.height) * float64(t.layout.Samples)
		}
	}
	t, dir := f.pages[0][0], first.dir
	f.Width, f.Height, f.Depth = t.width, t.height, t.layout.Depth()
	f.Channels, f.Bands, f.Pages = t.channels()*len(f.pages[0]), t.bands || len(f.pages[0]) > 1, len(f.pages)
	if err := f.describeSeries(); err != nil {
		return err
	}
	if tag, ok := strings.CutPrefix(dir[ifd.Software].Text(), tagPrefix); ok {
		f.meta.Tag = tag
		delete(dir, ifd.Software)
	}
	if describesLayout(dir[ifd.ImageDescription].Text()) {
		delete(dir, ifd.ImageDescription)
	}
	f.takeEXIF(dir)
	f.adobeRGB = t.photometric == tiffRGB && namesAdobeRGB(dir)
	if t.photometric != tiffLab {
		f.meta.ICC = dir[ifd.ICCProfile].Data
	}
	f.meta.Premultiplied = t.premultiplied
	f.decode = f.decodePages
	if !f.crosswise && !slices.ContainsFunc(f.pages, func(page []*tiffImage) bool { return f.orientationOf(page).Turns() }) {
		f.region = f.decodeRegion
		if !slices.ContainsFunc(f.series.images, func(other *tiffImage) bool { return !other.dir.Has(ifd.TileWidth) || !other.sameShape(t) }) {
			f.Tile, f.Slide = t.size, f.series.slide
		}
	}
	return nil
}

// describeSeries adds what the series says to the header and the metadata.
func (f *tiffFile) describeSeries() error {
	s, first := f.series, f.pages[0][0]
	f.meta.Stack, f.meta.Resolution, f.warnings = s.stack, s.resolution, s.warnings
	if (f.crosswise || s.calibration != nil) && slices.ContainsFunc(s.images, func(t *tiffImage) bool { return !t.sameShape(first) }) {
		return rare("a stack whose images differ in size or kind")
	}
	if s.calibration != nil {
		f.Depth = raster.Float32
	}
	if f.crosswise {
		f.Width, f.Height, f.Channels, f.Pages = s.axes.size('X'), s.axes.size('Y'), s.axes.size('C', 'S'), s.axes.size('T', 'Z')
		if f.Bands = s.axes.areBands(); float64(f.Pages)*float64(f.Channels) > MaxPages || f.Pages < 1 {
			return errPages
		}
		f.pages = slices.Repeat(f.pages[:1], f.Pages)
	}
	if s.stack == nil {
		return nil
	}
	// Labels name channels only if every page has the same.
	labels := func(page []*tiffImage) (names []string) {
		for _, t := range page {
			names = append(names, t.label)
		}
		return names
	}
	if names := labels(f.pages[0]); slices.Max(names) != "" && !slices.ContainsFunc(f.pages, func(page []*tiffImage) bool { return !slices.Equal(labels(page), names) }) {
		s.stack.ChannelNames = names
	}
	d := &s.stack.Display
	s.stack.ChannelNames, d.LUTs = perChannel(s.stack.ChannelNames, f.Channels), perChannel(d.LUTs, f.Channels)
	s.stack.Optics = perChannel(s.stack.Optics, f.Channels)
	if d.Ranges = perChannel(d.Ranges, f.Channels); d.Ranges == nil {
		d.RangeDepth = 0
	}
	return nil
}

// describesLayout tells a program's account of how a file is stored, which would mislead in another file, from a caption.
func describesLayout(description string) bool {
	return slices.ContainsFunc([]string{imageJPrefix, "<", "{", "shape=", aperioPrefix}, func(start string) bool {
		return strings.HasPrefix(description, start)
	})
}

func (f *tiffFile) decodePages() ([]*raster.Image, error) {
	pages := make([]*raster.Image, len(f.pages))
	read := func(i int) (*raster.Image, error) { return decodePage(f.pages[i], f.pages[i][0].bounds()) }
	if f.crosswise {
		planes, err := f.series.decodeCrosswise()
		if err != nil {
			return nil, err
		}
		read = func(i int) (*raster.Image, error) { return planes.Slice(i*f.Channels, (i+1)*f.Channels), nil }
	}
	var peak float32
	for i, images := range f.pages {
		page, err := read(i)
		if err != nil {
			return nil, err
		}
		if c := f.series.calibration; c != nil {
			page = c.apply(page)
		}
		pagePeak, holes := peakOf(page)
		pages[i], peak, f.meta.NaN = page, max(peak, pagePeak), f.meta.NaN || holes
		f.orientationOf(images).Upright(page)
	}
	for i, page := range pages {
		if page.Depth == raster.Float32 {
			page.White = cmp.Or(f.white(f.pages[i][0]), whiteFor(peak))
		}
	}
	return pages, nil
}

func (f *tiffFile) orientationOf(page []*tiffImage) pixel.Orientation {
	return pixel.Orientation(page[0].dir.Int(ifd.Orientation, int(f.orientation)))
}

func (f *tiffFile) decodeRegion(page int, area image.Rectangle) (*raster.Image, error) {
	t := f.pages[page][0]
	if !area.In(t.bounds()) {
		return nil, errOutside
	}
	m, err := decodePage(f.pages[page], area)
	if err != nil {
		return nil, err
	}
	if c := f.series.calibration; c != nil {
		m = c.apply(m)
	}
	if peakOf(m); m.Depth == raster.Float32 {
		m.White = cmp.Or(f.white(t), 1)
	}
	return m, nil
}

// white returns the value of white if the type or the directory states it, and otherwise 0.
func (f *tiffFile) white(t *tiffImage) float32 {
	if c := f.series.calibration; c != nil {
		return c.white(t.layout.Bits)
	}
	if t.layout.Kind == pixel.Signed && t.layout.Bits <= 16 {
		return float32(int(1)<<t.layout.Bits - 1) // a count reads as it does in an unsigned file
	}
	// Together with a minimum, the maximum is only a statistic.
	if white := t.dir[ifd.SMaxSampleValue].Float(); !t.dir.Has(ifd.SMinSampleValue) && white > 0x1p-101 {
		return float32(white)
	}
	return 0
}

func decodePage(images []*tiffImage, area image.Rectangle) (*raster.Image, error) {
	if len(images) == 1 {
		return images[0].decode(area)
	}
	return readBands(images, area)
}

// readBands returns an area of the samples of images of one shape as the bands of one.
func readBands(images []*tiffImage, area image.Rectangle) (*raster.Image, error) {
	t := images[0]
	n := t.layout.Samples
	page := raster.New(area.Dx(), area.Dy(), n*len(images), t.layout.Depth())
	page.Bands = true
	for c, t := range images {
		if err := t.readSamples(pixel.Channels(page, c*n, (c+1)*n), area.Min); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// areBands reports whether the channels along a are separate measurements, and not grey or a colour.
func (a axes) areBands() bool { return a.size('C') > 1 || a.size('S') != 1 && a.size('S') != 3 }

// decodeCrosswise returns the channels of all pages as one image.
func (s *series) decodeCrosswise() (*raster.Image, error) {
	stored, err := readBands(s.images, s.images[0].bounds())
	if err != nil {
		return nil, err
	}
	a := s.axes
	m, strides := raster.New(a.size('X'), a.size('Y'), a.size('T', 'Z', 'C', 'S'), stored.Depth), a.strides("TZCSYX")
	m.Bands = a.areBands()
	transpose(m.U8, stored.U8, a, strides)
	transpose(m.U16, stored.U16, a, strides)
	transpose(m.F32, stored.F32, a, strides)
	return m, nil
}
