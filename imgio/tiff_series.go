package imgio

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"imgsep/imgio/internal/ifd"
)

// series is the images of a file that form one array, with what the program that wrote them says of it.
type series struct {
	images []*tiffImage
	// axes are those of the array as it is stored, pixels and samples included.
	axes axes
	// stack is nil unless the file is a microscope's, or axes are named.
	stack *Stack
	// resolution stands in for that of the directory.
	resolution  Resolution
	calibration *calibration
	// array says that a script saved the images. Python's tifffile stores any three or four planes as RGB.
	array bool
	// slide says that a scanner made the file, or that it is an OME-TIFF with a pyramid.
	slide    bool
	warnings []string
}

// unnamed is the letter of an axis whose meaning the file does not tell.
const unnamed = 'Q'

var errStackCutOff = errors.New("it holds fewer images than its stack lists")

const errSeries refusal = "it holds several series of images: save each as a file, as with `bfconvert FILE series%s.ome.tif`"

// findSeries tells from the first image which program wrote a file. In listed, thumbnails and masks are nil.
func findSeries(listed []*tiffImage) (*series, error) {
	images := slices.DeleteFunc(slices.Clone(listed), func(t *tiffImage) bool { return t == nil })
	if len(images) == 0 {
		return nil, rare("TIFF that lists only a thumbnail")
	}
	dir := images[0].dir
	switch description := dir[ifd.ImageDescription].Text(); {
	case strings.HasPrefix(description, imageJPrefix):
		return imageJSeries(images, description)
	case isOME(description):
		return omeSeries(listed, images, description)
	case dir.Has(ifd.LSMInfo):
		return lsmSeries(images)
	case dir.Has(ifd.UIC2):
		return stkSeries(images)
	case strings.HasPrefix(description, aperioPrefix):
		return aperioSeries(images, description), nil
	case strings.HasPrefix(dir[ifd.Software].Text(), qptiffPrefix):
		return qptiffSeries(images), nil
	}
	return shapedSeries(images)
}

// newSeries returns the series whose images run along the given axes.
func newSeries(images []*tiffImage, stack *Stack, along ...axis) *series {
	return &series{images: images, stack: stack, axes: slices.Concat(along, images[0].axes('S'))}
}

// plainSeries returns the series of images of which nothing is known.
func plainSeries(images []*tiffImage) *series {
	return newSeries(images, nil, axis{unnamed, len(images)})
}

func (s *series) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

// axes returns those of the samples of t as they are stored. The samples of a pixel get the given letter.
func (t *tiffImage) axes(samples byte) axes {
	y, x, s := axis{'Y', t.height}, axis{'X', t.width}, axis{samples, t.layout.Samples}
	switch {
	case s.size == 1:
		return axes{y, x}
	case t.planar():
		return axes{s, y, x}
	}
	return axes{y, x, s}
}

// following returns t and the images that lie behind it without directories of their own, up to n in all.
// ImageJ stores stacks so beyond 4 GB, tifffile when asked to truncate, and MetaMorph always.
func (t *tiffImage) following(n int) []*tiffImage {
	images := []*tiffImage{t}
	if t.dir.Int(ifd.Compression, compressNone) != compressNone || t.dir.Has(ifd.TileWidth) {
		return images
	}
	size := float64(t.layout.RowBytes(t.width)) * float64(t.height) // a float cannot overflow
	room := float64(t.src.Size()-t.dir[ifd.StripOffsets].Int(0)) / size
	for i := 1; i < int(min(room, float64(n))); i++ {
		next := *t
		next.shift = int64(size) * int64(i)
		images = append(images, &next)
	}
	return images
}

// split returns the axes that run from image to image, and those within one.
func (s *series) split() (outer, inner axes) {
	n := len(s.axes) - len(s.images[0].axes('S'))
	return s.axes[:n], s.axes[n:]
}

// rename gives the series the axes that the user names.
func (s *series) rename(text string) error {
	given, err := parseAxes(text)
	if err != nil {
		return err
	}
	s.stack = cmp.Or(s.stack, &Stack{})
	t := s.images[0]
	// An array with its channels last is stored as grey pages of X by C, so there the names may move Y and X.
	channelsLast := given[len(given)-1].letter != 'X' && t.layout.Samples == 1
	outer, inner := s.split()
	for _, shape := range []axes{s.axes, slices.Concat(outer.squeezed(), inner)} {
		if named, ok := given.over(shape); ok && (channelsLast && s.array || named.index('X') == shape.index('X')) {
			s.axes = named
			return nil
		}
	}
	along, samples := given[:given.index('Y')], given[len(given)-1]
	if samples.letter == 'X' {
		samples = axis{letter: 'S'}
		if last := len(along) - 1; t.layout.Samples > 1 && last >= 0 && along[last].letter == 'C' && cmp.Or(along[last].size, t.layout.Samples) == t.layout.Samples {
			along, samples = along[:last], along[last]
		}
	}
	if cmp.Or(samples.size, t.layout.Samples) != t.layout.Samples || channelsLast && len(s.images) > 1 {
		return fmt.Errorf("--axes %s does not fit its pixels, which have %d samples each", given, t.layout.Samples)
	}
	if along, err = along.sized(len(s.images)); err != nil {
		return fmt.Errorf("--axes %s %w", given, err)
	}
	s.axes = slices.Concat(along, t.axes(samples.letter))
	return nil
}

// settle gives each axis one of the letters TZCSYX, and puts the samples of a pixel before its row and column,
// as decoding does. It reports false, and leaves no stack, if the images are just pages.
func (s *series) settle() bool {
	a, t := slices.Clone(s.axes), s.images[0]
	if n := len(a); t.layout.Samples > 1 && !t.planar() { // samples are decoded into planes
		a[n-3], a[n-2], a[n-1] = a[n-1], a[n-3], a[n-2]
	}
	var unknown axes
	for i, d := range a {
		sample := t.layout.Samples > 1 && i == len(a)-3
		switch {
		case d.letter == 'E' || d.letter == 'S' && !sample && d.size > 1: // wavelengths, and samples that are stored as pages
			a[i].letter = 'C'
		case strings.IndexByte("TZCYXS", d.letter) >= 0:
		case sample:
			a[i].letter = 'S'
		default:
			if a[i].letter = 'T'; d.size > 1 {
				unknown = append(unknown, d)
			}
		}
	}
	if a.index('C') < 0 && (len(unknown) > 0 || s.stack == nil) {
		if outer, _ := s.split(); len(outer.squeezed()) > 1 || outer.index('Y') >= 0 {
			s.warn("its pages form an array of %s that names no channel axis, and are taken one by one: --axes names the axes", s.axes)
		}
		s.stack = nil
		return false
	}
	if s.axes, s.stack = a, cmp.Or(s.stack, &Stack{}); len(unknown) > 0 {
		s.stack.FrameInterval = 0
		s.warn("what lies along %s is neither slices nor time, and is counted as frames", unknown)
	}
	s.stack.Slices, s.stack.Frames = a.size('Z'), a.size('T')
	return true
}

// pages sorts the images of a settled series into pages, each with its channels.
func (s *series) pages() [][]*tiffImage {
	along, _ := s.split()
	sorted := make([]*tiffImage, len(s.images))
	transpose(sorted, s.images, along, along.strides("TZCS"))
	return slices.Collect(slices.Chunk(sorted, along.size('C')))
}

// crosswise reports whether the pages of a settled series cut across its images.
func (s *series) crosswise() bool {
	n := len(s.axes)
	return s.axes[n-2].letter != 'Y' || s.axes[n-1].letter != 'X' || s.images[0].layout.Samples > 1 && strings.IndexByte("CS", s.axes[n-3].letter) < 0
}
