package imgio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// The limits, which are checked on the header before any pixels are stored.
const (
	// DefaultMaxPixels is the size of the largest image that is read unless ReadOptions says otherwise.
	DefaultMaxPixels = 250_000_000
	// MaxStreamedSamples bounds a file that Open does not hold whole, counting every page and channel: 100 gigapixels of RGB.
	MaxStreamedSamples = 300_000_000_000
	// MaxPages is the most images that a file may hold, counting each channel of a stack.
	MaxPages = 1 << 16
	// samplesPerPixel times the limit on pixels bounds the samples of all pages and channels together.
	samplesPerPixel = 4
	// maxSide bounds the buffers that hold a row.
	maxSide = 1 << 20
	// maxMetadata bounds one block of metadata.
	maxMetadata = 16 << 20
)

// ReadOptions steers reading. The zero value suits photographs.
type ReadOptions struct {
	// MaxPixels is the size of the largest image to read; 0 means DefaultMaxPixels.
	// All pages and channels together may hold four times as many samples.
	MaxPixels int64
	// Indexed takes stored values as measurements, as an ImageJ or OME file always does:
	// a palette index is the value, instead of the colour that it shows.
	Indexed bool
	// Axes names the axes of a TIFF file, as in "TCYX", in place of any that the file names.
	// ParseAxes gives the form. Other formats have no axes, and ignore it.
	Axes string
}

// Read reads the image file at path. Its errors name the file.
func Read(path string, opts ReadOptions) (*File, error) {
	return withFile(path, func(src *io.SectionReader) (*File, error) { return decode(src, opts) })
}

// Decode reads an image file that is held in memory.
func Decode(data []byte, opts ReadOptions) (*File, error) { return decode(section(data), opts) }

// ReadAll reads the inputs of one job side by side, and makes their values comparable: photos
// are brought to the colour profile of the first, and float images to one white.
func ReadAll(ctx context.Context, paths []string, opts ReadOptions) ([]*File, error) {
	files, errs := make([]*File, len(paths)), make([]error, len(paths))
	err := par.Each(ctx, len(paths), func(i int) { files[i], errs[i] = Read(paths[i], opts) })
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return nil, err
	}
	shareWhite(files)
	for i := 1; i < len(files) && !opts.Indexed && ctx.Err() == nil; i++ {
		if err := files[i].MatchColour(files[0].Meta); err != nil {
			return nil, fmt.Errorf("%s: %w", paths[i], err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return files, nil
}

// Probe reads the header of the image file at path. It refuses what Read would refuse by the header.
func Probe(path string, opts ReadOptions) (Header, error) {
	return withFile(path, func(src *io.SectionReader) (Header, error) {
		p, err := open(src, opts)
		if err != nil {
			return Header{}, err
		}
		return p.Header, nil
	})
}

// ProbeStack is Probe for the file's Metadata.Stack.
func ProbeStack(path string, opts ReadOptions) (*Stack, error) {
	return withFile(path, func(src *io.SectionReader) (*Stack, error) {
		p, err := open(src, opts)
		if err != nil {
			return nil, err
		}
		return p.meta.Stack, nil
	})
}

func withFile[T any](path string, use func(src *io.SectionReader) (T, error)) (result T, err error) {
	defer nameFile(path, &err)
	f, src, err := openFile(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	return use(src)
}

// nameFile puts path before an error, in place of the file system's own words for it.
func nameFile(path string, err *error) {
	if named, ok := errors.AsType[*fs.PathError](*err); ok {
		*err = named.Err
	}
	if *err != nil {
		*err = fmt.Errorf("%s: %w", path, *err)
	}
}

func openFile(path string) (*os.File, *io.SectionReader, error) {
	info, err := os.Stat(path) // before opening, which would wait on a pipe
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("it is a folder, not an image")
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is a pipe or device: save the image as a file first")
	}
	f, err := os.Open(path)
	return f, io.NewSectionReader(f, 0, info.Size()), err
}

// picture is a file whose header has been read.
type picture struct {
	Header
	meta        Metadata
	orientation pixel.Orientation
	warnings    []string
	// adobeRGB says that EXIF names that colour space, which counts if there is no profile.
	adobeRGB bool
	// samples counts those of all pages and channels, if they can be more than four a pixel.
	samples float64
	// decode returns the upright pages; it may change meta.
	decode func() ([]*raster.Image, error)
	// region, if set, decodes only an area of one page.
	region func(page int, area image.Rectangle) (*raster.Image, error)
}

// onePage returns p with the decoder of a format without pages, which gives the image as stored.
func (p *picture) onePage(decode func() (*raster.Image, error)) *picture {
	p.decode = func() ([]*raster.Image, error) {
		m, err := decode()
		if err != nil {
			return nil, err
		}
		p.orientation.Upright(m)
		return []*raster.Image{m}, nil
	}
	return p
}

func open(src *io.SectionReader, opts ReadOptions) (*picture, error) {
	kind, err := sniff(src)
	if err != nil {
		return nil, err
	}
	p, err := kind.open(src, opts)
	if err == nil {
		err = opts.admit(p.Width, p.Height, p.samples)
	}
	if err != nil {
		return nil, plainly(kind.format, err)
	}
	p.Format, p.Pages, p.Tag = cmp.Or(p.Format, kind.format), max(p.Pages, 1), p.meta.Tag
	if p.orientation.Transposes() {
		p.Width, p.Height = p.Height, p.Width
		p.meta.transpose()
	}
	return p, nil
}

// Admit returns the error that Read would give for the size of an image, if any.
func (o ReadOptions) Admit(width, height int) error { return o.admit(width, height, 0) }

// admit checks a size against the limits.
func (o ReadOptions) admit(width, height int, samples float64) error {
	limit, pixels := float64(cmp.Or(o.MaxPixels, DefaultMaxPixels)), float64(width)*float64(height)
	switch {
	case width <= 0 || height <= 0:
		return fmt.Errorf("its size is %d x %d pixels", width, height)
	case pixels > limit:
		return fmt.Errorf("%w: %d x %d is %.4g megapixels, over the limit of %g that --max-pixels sets", ErrTooLarge, width, height, pixels/1e6, limit/1e6)
	case samples > samplesPerPixel*limit:
		return fmt.Errorf("%w: its pages and channels hold %.0f million samples, over %d times the limit of %g megapixels that --max-pixels sets",
			ErrTooLarge, samples/1e6, samplesPerPixel, limit/1e6)
	case max(width, height) > maxSide:
		return fmt.Errorf("%w: a side of %d pixels is over the limit of %d", ErrTooLarge, max(width, height), maxSide)
	}
	return nil
}

func decode(src *io.SectionReader, opts ReadOptions) (*File, error) {
	p, err := open(src, opts)
	if err != nil {
		return nil, err
	}
	pages, err := p.decode()
	if err != nil {
		return nil, plainly(p.Format, err)
	}
	p.settleColour()
	return &File{Pages: pages, Meta: p.meta, Warnings: p.warnings}, nil
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// readAt returns n bytes of src, and allocates them only if they exist.
func readAt(src *io.SectionReader, offset, n int64) ([]byte, error) {
	if n < 0 || offset < 0 || offset+n > src.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(src, offset, n), data)
	return data, err
}

// from returns a reader of src from offset to its end.
func from(src *io.SectionReader, offset int64) *io.SectionReader {
	return io.NewSectionReader(src, offset, max(src.Size()-offset, 0))
}
