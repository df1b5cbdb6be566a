package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/method"
)

// Result is a finished separation. An inseparable one has no layers.
type Result struct {
	Record
	Layers []*raster.Image
	// Areas holds, under Options.Crop, the area of its frame that each layer covers; nil means the whole frame.
	// The frame is that of the first input, or with Method.OwnFrames that of the layer's own.
	Areas []image.Rectangle
	// Kernels holds each layer's blur under Options.Deblur; that of an unchanged layer is one pixel.
	Kernels []raster.Plane
	// KernelFields holds each layer's DeblurResult.Field likewise.
	KernelFields []raster.Plane
	// Scatter is a sample of the patches at each step, where the method uses them.
	Scatter *Scatter
}

// StackResult is a finished separation of several fields. Its Layers show the first.
type StackResult struct {
	Result
	// Fields holds an image for each field, whose bands are the amounts of the layers.
	Fields []*raster.Image
}

// Fitted is a separation whose layers are yet to be rendered, so its Layers are nil.
type Fitted struct {
	Result
	// Sources give the layers, in order. A stack has them only where its layers are pictures, and not its bands.
	Sources []*raster.Tiled
	// Fields give each field of a stack, as one layer whose bands are the amounts.
	Fields []*raster.Tiled

	pictures func(field *raster.Tiled) *raster.Tiled
}

// Separate finds the layers that are mixed in inputs. Images that cannot be
// separated are no error: the result's verdict says so, and why.
func Separate(ctx context.Context, inputs []*raster.Image, opts Options) (*Result, error) {
	fitted, err := FitLayers(ctx, inputs, opts)
	if err != nil {
		return nil, err
	}
	result, err := fitted.Render(ctx)
	if err != nil {
		return nil, err
	}
	return &result.Result, nil
}

// SeparateStack separates fields that share one mixing: z-slices, time points or wells.
// A field is one image with all the channels, or a grey image for each. The mode is Channels or Stain.
//
// In Channels a layer is a grey image in the units of the inputs, of floats unless opts gives a depth. In Stain
// it is the slide with that stain alone, or, at the depth Float32, a grey image of its optical density.
func SeparateStack(ctx context.Context, fields [][]*raster.Image, opts Options) (*StackResult, error) {
	fitted, err := FitStack(ctx, fields, opts)
	if err != nil {
		return nil, err
	}
	return fitted.Render(ctx)
}

// FitLayers is Separate up to the rendering. The inputs must stay as they are until that is done.
func FitLayers(ctx context.Context, inputs []*raster.Image, opts Options) (*Fitted, error) {
	if err := cmp.Or(checkInputs(inputs), opts.Check()); err != nil {
		return nil, err
	}
	if opts.Captures != nil && len(opts.Captures) != len(inputs) {
		return nil, fmt.Errorf("there are %d captures for %d inputs", len(opts.Captures), len(inputs))
	}
	request := method.Request{Fields: [][]*raster.Image{inputs}, Captures: opts.Captures}
	if opts.mode() == "" {
		return choose(ctx, request, opts)
	}
	return opts.Method().run(ctx, request, opts)
}

// FitStack is FitLayers for SeparateStack.
func FitStack(ctx context.Context, fields [][]*raster.Image, opts Options) (*Fitted, error) {
	opts.Mode = cmp.Or(opts.mode(), Channels)
	if err := cmp.Or(checkFields(fields), opts.Check()); err != nil {
		return nil, err
	}
	if !opts.Method().Stack {
		return nil, fmt.Errorf("mode %s does not separate a stack", opts.Mode)
	}
	if len(fields) > 1 && (opts.Stretch || opts.Deblur && opts.Deconvolve == nil) {
		return nil, errors.New("stretching and deblurring would treat each slice of a stack differently, and take one image only")
	}
	return opts.Method().run(ctx, method.Request{Fields: fields}, opts)
}

// run fits the images of request, and applies the options that all methods share.
func (m Method) run(ctx context.Context, request method.Request, opts Options) (*Fitted, error) {
	for _, inputs := range request.Fields {
		if err := m.check(len(inputs), opts); err != nil {
			return nil, err
		}
	}
	request.Layers, request.Mixing, request.Depth, request.Denoise = opts.Layers, opts.Matrix, opts.Depth, *cmp.Or(opts.Denoise, &m.denoise)
	request.Names, request.ChannelNames, request.Skip, request.Controls, request.Stains = opts.Names, opts.ChannelNames, opts.SkipChannels, opts.Controls, opts.Stains
	var stretched raster.Depth
	if opts.Stretch && !m.Stack && cmp.Or(opts.Depth, request.Inputs()[0].Depth) == raster.Uint8 {
		request.Depth, stretched = raster.Uint16, raster.Uint8 // a dim layer has too few of 256 levels to be stretched
	}
	if opts.Deconvolve != nil {
		request.Depth, opts.Deblur = raster.Float32, false
	}
	f := &Fitted{Mode: m.Mode}
	fit, err := m.fit(ctx, request, opts.From, &f.Record)
	if err != nil {
		return nil, err
	}
	f.Finding, f.Mixing, f.Notes, f.Information, f.Solvers, f.Scatter = fit.Finding, fit.Mixing, fit.Notes, fit.Information, fit.Solvers, fit.Scatter
	if f.Names = fit.Names; fit.Sources == nil {
		return f, nil
	}
	if f.Sources = fit.Sources; m.Stack {
		f.Sources, f.Fields, f.pictures = nil, fit.Sources, fit.Pictures
	}
	if f.pictures != nil {
		f.Sources = []*raster.Tiled{f.pictures(f.Fields[0])}
	}
	if opts.Crop {
		f.crop(fit.Covered)
	}
	if opts.Deconvolve != nil {
		if err := f.deconvolve(ctx, *opts.Deconvolve, opts.Depth); err != nil {
			return nil, err
		}
	}
	if opts.Stretch || opts.Deblur {
		err = f.finish(ctx, opts, stretched)
	}
	return f, err
}

// crop trims each of the Sources to its covered area, unless that is empty.
func (f *Fitted) crop(covered []image.Rectangle) {
	if covered == nil {
		f.Notes = append(f.Notes, "There was nothing to crop.")
	}
	for i, area := range covered {
		if area.Empty() {
			area = f.Sources[i].Bounds()
		}
		f.Areas, f.Sources[i] = append(f.Areas, slices.Repeat([]image.Rectangle{area}, len(f.Sources[i].Layers))...), f.Sources[i].Crop(area)
	}
}

// Render computes the layers in memory. From then on, the sources of f give those images at no cost.
func (f *Fitted) Render(ctx context.Context) (result *StackResult, err error) {
	result = &StackResult{Result: f.Result}
	if result.Fields, err = renderAll(ctx, f.Fields); err != nil {
		return nil, err
	}
	if f.pictures != nil {
		f.Sources[0], f.pictures = f.pictures(f.Fields[0]), nil // from the rendered amounts
	}
	if result.Layers, err = renderAll(ctx, f.Sources); err != nil {
		return nil, err
	}
	if f.Fields != nil && f.Sources == nil {
		result.Layers = result.Fields[0].Split()
	}
	return result, nil
}

// renderAll returns the layers of all sources, each of which it replaces by its images.
func renderAll(ctx context.Context, sources []*raster.Tiled) (all []*raster.Image, err error) {
	for i, source := range sources {
		layers, err := source.Render(ctx)
		if err != nil {
			return nil, err
		}
		all, sources[i] = append(all, layers...), raster.Whole(layers...)
	}
	return all, nil
}
