package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

// treatment is how the input of a Deblurring is restored.
type treatment struct {
	demand
	// options are set for a measurement that is deconvolved.
	options *pipeline.DeconvolveOptions
	// notes say why one is not.
	notes []string
}

// treat chooses between deconvolving the task's input and deblurring it as a photo, from its header.
func (d Deblurring) treat(ctx context.Context, task Task) (treatment, error) {
	photo, path := treatment{demand: deblurringOf(task)}, task.Inputs[0]
	if len(task.Inputs) > 1 || d.Options.Refocus || d.Options.Size != 0 || d.Options.Region != (image.Rectangle{}) {
		return photo, nil
	}
	h, err := d.header(ctx, path)
	if err != nil {
		return photo, err
	}
	stack, err := imgio.ProbeStack(path, d.Read)
	if err != nil && !errors.Is(err, imgio.ErrRaw) {
		return photo, err
	}
	f := d.Function
	if f.PSFs == nil && d.Options.Kernel.Pix != nil {
		f.PSFs = []pipeline.PSF{{Slices: []raster.Plane{d.Options.Kernel}, Exact: true}}
	}
	if !f.OnlyMeasurements() && !isMeasurement(h, stack) {
		return photo, nil
	}
	opts, err := f.options(stack, h.Pages, h.Channels)
	missing := opts.Missing()
	if missing != nil && !f.OnlyMeasurements() && (stack == nil || stack.Slices <= 1) {
		photo.notes = []string{asPhoto(missing)}
		return photo, nil
	}
	if err = cmp.Or(err, withFlags(missing)); err != nil {
		return photo, fmt.Errorf("%s: %w", path, err)
	}
	opts.Strength, opts.Progress = d.Options.Strength, d.Options.Progress
	need := demand{kind: deblurring.kind, results: 1, depth: raster.Float32, Fixed: opts.Memory(h.Width, h.Height, h.Channels)}
	return treatment{demand: need, options: &opts}, nil
}

// isMeasurement tells a microscope's or a telescope's file from a photo, also from one that is in floats or that ImageJ saved.
func isMeasurement(h imgio.Header, stack *imgio.Stack) bool {
	if stack == nil {
		return h.Depth == raster.Float32 && h.Channels != 3
	}
	return h.Depth != raster.Uint8 || h.Channels != 3 || stack.PixelWidth > 0 || stack.ChannelNames != nil || stack.Optics != nil || stack.Display.Mode != ""
}

// deconvolve is the work of a retouching on a measurement. Its pages show, and its score compares, the brightest of all slices.
func (d Deblurring) deconvolve(ctx context.Context, task Task, l loaded, opts pipeline.DeconvolveOptions) (retouched, error) {
	input := l.inputs[0]
	result, err := pipeline.FitDeconvolution(ctx, input.Pages, opts)
	if err != nil {
		return retouched{}, err
	}
	r := retouched{Verdict: pipeline.Verdict(pipeline.Restored), Reason: describe(result.Channels, opts), Notes: result.Notes, Deconvolution: result.Channels}
	r.meta, r.pages = d.Function.calibrated(input.Meta, opts, len(input.Pages)), layersOf(result.Sources...)
	r.blur = &imgio.File{Pages: pipeline.PSFPages(result.Channels)}
	if depth := len(r.blur.Pages); depth > 1 || opts.Voxel.X > 0 {
		r.blur.Meta.Stack = &imgio.Stack{Slices: depth, Frames: 1, PixelWidth: opts.Voxel.X, PixelHeight: opts.Voxel.Y, SliceSpacing: opts.Voxel.Z, Unit: "µm"}
	}
	if r.inputs, r.projected = input.Pages[:1], true; task.shown() || len(l.truths) > 0 {
		r.inputs = []*raster.Image{raster.Brightest(input.Pages)}
	}
	for i, truth := range l.truthFiles {
		if slices.ContainsFunc(truth.Pages, func(m *raster.Image) bool {
			return m.Bounds() != truth.Pages[0].Bounds() || m.Channels != truth.Pages[0].Channels
		}) {
			return r, fmt.Errorf("the pages of its truth %s differ in size or channels", task.Truths[i])
		}
		pages := slices.Clone(truth.Pages)
		for z, page := range pages {
			pages[z] = page.InUnitsOf(input.Pages[0])
		}
		r.truths = append(r.truths, raster.Brightest(pages))
	}
	if !task.needsWhole() {
		return r, nil
	}
	var pages []*raster.Image
	r.pages = nil
	for _, source := range result.Sources {
		slices, err := source.Render(ctx)
		if err != nil {
			return r, err
		}
		for _, page := range slices {
			pages, r.pages = append(pages, page), append(r.pages, layer{source: raster.Whole(page)})
		}
	}
	r.whole = []*raster.Image{raster.Brightest(pages)}
	return r, nil
}

// describe says in a sentence what became of channels.
func describe(channels []pipeline.DeconvolvedChannel, opts pipeline.DeconvolveOptions) string {
	first, what, origin := channels[0], "in two dimensions", "the given point spread function"
	if len(first.PSF) > 1 {
		what = fmt.Sprintf("%d slices in three dimensions", opts.Slices)
	}
	if o := first.Optics; o != nil {
		origin = fmt.Sprintf("the point spread function of a %s microscope of aperture %g", o.Microscope, o.Aperture)
	}
	return fmt.Sprintf("Deconvolved %s, with %s.", what, origin)
}

// deconvolution returns the options with which the unmixed channels of inputs are deconvolved, or nil and why they are
// to be deblurred as photos.
func (s Separation) deconvolution(a arrangement, inputs []*imgio.File) (_ *pipeline.DeconvolveOptions, notes []string, err error) {
	first, channels := inputs[0].Meta.Stack, 0
	for _, m := range a.fields[0] {
		channels += m.Channels
	}
	if first != nil && a.fileEach {
		stack := *first
		first, stack.Optics = &stack, nil
		for _, input := range inputs {
			stack.Optics = append(stack.Optics, entry(cmp.Or(input.Meta.Stack, &imgio.Stack{}).Optics, 0))
		}
	}
	opts, err := s.Function.options(first, a.fieldsOf(inputs[0]), channels)
	missing := opts.Missing()
	if missing != nil && !s.Function.OnlyMeasurements() && len(a.fields) == 1 {
		return nil, []string{asPhoto(missing)}, nil
	}
	if err = cmp.Or(err, withFlags(missing)); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", a.paths[0], err)
	}
	for i, input := range inputs {
		if stack := input.Meta.Stack; !a.fileEach && first != nil && (stack == nil || stack.Slices != first.Slices || voxelOf(stack) != voxelOf(first) || !slices.Equal(stack.Optics, first.Optics)) {
			return nil, nil, fmt.Errorf("%s differs from %s in its slices, voxel or optics: deconvolve each by itself, with --from", a.paths[i], a.paths[0])
		}
	}
	opts.Progress = s.Progress
	return &opts, nil, nil
}
