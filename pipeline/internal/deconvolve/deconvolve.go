// Package deconvolve restores measurements of light, such as z-stacks and star fields, whose point spread function is
// measured or follows from the optics. The model for each channel and time point is
//
//	y = b + h * x + n,  x ≥ 0
//
// with the background b, the function h and photon noise n. The specimen x goes on beyond what y shows. The result is b + x.
package deconvolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"imgsep/imgio/raster"
)

// Voxel is the step from one sample to the next, in micrometres. A step that is not known is zero.
type Voxel struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	Z float64 `json:"z"`
}

// Options say what the pages of a measurement are, and what blurred them.
type Options struct {
	// Slices is how many pages make one time point; zero is all of them.
	Slices int
	Voxel  Voxel
	// PSFs holds one measured function for all channels, or one for each. Without any, they are computed from Optics.
	PSFs []PSF
	// Optics holds one entry for all channels, or one for each.
	Optics []Optics
	// Strength scales the sharpening; zero is 1.
	Strength float64
	// Progress, if set, is told the share that is rendered, from any goroutine.
	Progress func(done float64)
}

// Channel is what was found and chosen for one channel. Its levels are in the units of the samples.
type Channel struct {
	// Optics are those from which the function was computed, unless it was measured.
	Optics *Optics `json:"optics,omitempty"`
	// Width is the full width of the function at half its maximum, in samples along x, y and z.
	Width [3]float64 `json:"width"`
	// Background is the darkest level, and Noise the standard deviation there.
	Background float64 `json:"background"`
	Noise      float64 `json:"noise"`
	Iterations int     `json:"iterations"`
	// PSF holds the slices of the function as it is used, with a total of 1.
	PSF []raster.Plane `json:"-"`
}

// Result is a deconvolution that is yet to be rendered.
type Result struct {
	Channels []Channel
	// Sources give the pages as floats in the units of the input. The layers of each are slices that are restored together.
	Sources []*raster.Tiled
	// Notes tell the user of choices that were made for them.
	Notes []string
}

// Fit prepares the deconvolution of pages, which are valid images. They must stay as they are, and ctx must last,
// until the Sources are rendered.
func Fit(ctx context.Context, pages []*raster.Image, opts Options) (*Result, error) {
	return fit(ctx, pages, opts, stackBlock)
}

// fit is Fit with blocks of at most so many voxels.
func fit(ctx context.Context, pages []*raster.Image, opts Options, voxels int) (*Result, error) {
	opts.Slices, opts.Strength = cmp.Or(opts.Slices, len(pages)), cmp.Or(opts.Strength, 1)
	if err := opts.check(pages); err != nil {
		return nil, err
	}
	result := &Result{}
	psfs, err := opts.functions(pages[0].Channels, result)
	if err != nil {
		return nil, err
	}
	depth := opts.Slices
	if depth > 1 && !slices.ContainsFunc(psfs, func(h volume) bool { return len(h) > 1 }) {
		depth = 1
		result.Notes = append(result.Notes, "The point spread function has one slice, so each slice of the stack was restored by itself.")
	}
	r := &renderer{ctx: ctx, progress: opts.Progress, strength: opts.Strength}
	for c, h := range psfs {
		ch := channel{index: c, psf: h}
		if ch.detector, err = fitDetector(ctx, pages, c); err != nil {
			return nil, err
		}
		e := gather(pages[ch.busiest.page/depth*depth:][:depth], pages[0], &ch)
		if len(opts.PSFs) == 0 || !opts.PSFs[min(c, len(opts.PSFs)-1)].Exact {
			var factor float64
			if ch.psf, factor = e.narrowed(h); factor < 1 {
				result.Notes = append(result.Notes, fmt.Sprintf("Channel %d has finer detail than its point spread function allows, so that was narrowed to %.0f%%.", c+1, 100*factor))
			}
		}
		ch.penalties = penaltiesFor(ch.psf, e.detail(ch.psf), opts.Strength)
		r.channels = append(r.channels, ch)
	}
	r.layout = newLayout(extent{pages[0].Width, pages[0].Height, depth}, psfs, voxels)
	for c := range r.channels {
		ch, white := &r.channels[c], float64(pages[0].White)
		ch.iterations = r.iterations(pages, ch)
		found := &result.Channels[c]
		found.PSF, found.Width, found.Iterations = ch.psf, ch.psf.widths(), ch.iterations
		found.Background, found.Noise = white*ch.noise.Dark, white*math.Sqrt(ch.noise.Floor)
		r.steps += int64(ch.iterations * len(pages) / depth * r.blocks())
	}
	for stack := range slices.Chunk(pages, depth) {
		result.Sources = append(result.Sources, r.source(stack, pages[0]))
	}
	return result, ctx.Err()
}

func (o Options) check(pages []*raster.Image) error {
	first := pages[0]
	if slices.ContainsFunc(pages, func(m *raster.Image) bool {
		return m.Bounds() != first.Bounds() || m.Channels != first.Channels || m.Depth != first.Depth
	}) {
		return errors.New("its pages differ in size, depth or channels, so they are no stack")
	}
	if o.Slices < 1 || len(pages)%o.Slices != 0 {
		return fmt.Errorf("its %d pages do not divide into stacks of %d slices", len(pages), o.Slices)
	}
	if !usable(o.Voxel.X, o.Voxel.Y, o.Voxel.Z) {
		return fmt.Errorf("the voxel is %g x %g x %g µm, and no side may be negative", o.Voxel.X, o.Voxel.Y, o.Voxel.Z)
	}
	return o.Missing()
}

// Missing returns a MissingError if o has no function, and lacks what it takes to compute one. It needs Slices.
func (o Options) Missing() error {
	if len(o.PSFs) > 0 {
		return nil
	}
	var missing []Quantity
	need := func(q Quantity, absent func(Optics) bool) {
		if slices.ContainsFunc(o.Optics, absent) || len(o.Optics) == 0 && absent(Optics{}) {
			missing = append(missing, q)
		}
	}
	need(Aperture, func(c Optics) bool { return c.Aperture == 0 })
	need(Wavelength, func(c Optics) bool { return c.Emission == 0 })
	need(Immersion, func(c Optics) bool { return c.Immersion == 0 && o.Slices > 1 })
	need(PixelSize, func(Optics) bool { return o.Voxel.X == 0 || o.Voxel.Y == 0 })
	need(SliceStep, func(Optics) bool { return o.Voxel.Z == 0 && o.Slices > 1 })
	if missing == nil {
		return nil
	}
	return &MissingError{missing}
}

// Memory returns about the most bytes that restoring pages of the given size takes beside them, when the result is streamed. It needs Slices.
func (o Options) Memory(width, height, channels int) int64 {
	const perVoxel, rowsInFlight = 40, 3
	block, rows := min((width+64)*(height+64)*(o.Slices+64), stackBlock), 320
	if o.Slices == 1 {
		block, rows = min((width+128)*(height+128), planeBlock)*runtime.GOMAXPROCS(0), 1024
	}
	return 30e6 + perVoxel*int64(block) + 4*int64(width)*int64(min(height, rowsInFlight*rows))*int64(o.Slices*channels)
}

// usable tells whether all values are finite and not negative.
func usable(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v >= 0 && v <= math.MaxFloat64) })
}

// functions returns the point spread function of each of so many channels, and tells result where they came from.
func (o Options) functions(channels int, result *Result) ([]volume, error) {
	given, kind := len(o.PSFs), "point spread functions"
	if given == 0 {
		given, kind = len(o.Optics), "sets of optics"
	}
	if given != 1 && given != channels {
		return nil, fmt.Errorf("there are %d %s, and must be one, or one for each of its channels, which number %d", given, kind, channels)
	}
	result.Channels = make([]Channel, channels)
	psfs := make([]volume, channels)
	for c := range psfs {
		var notes []string
		var err error
		switch {
		case c >= given:
			psfs[c], result.Channels[c] = psfs[0], result.Channels[0]
		case len(o.PSFs) > 0:
			psfs[c], notes, err = o.PSFs[c].prepare(o.Voxel, o.Slices)
		default:
			optics := o.Optics[c]
			if notes, err = optics.complete(o.Voxel, o.Slices); err == nil {
				psfs[c], result.Channels[c].Optics = optics.compute(o.Voxel, o.Slices), &optics
			}
		}
		if err != nil {
			return nil, err
		}
		for _, note := range notes {
			if !slices.Contains(result.Notes, note) {
				result.Notes = append(result.Notes, note)
			}
		}
	}
	return psfs, nil
}
