package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/channels"
)

// ChannelsModel is what the channels method estimated, of dyes or of stains.
type ChannelsModel = channels.Model

// StackResult is a finished separation of several fields. Its Layers show the first.
type StackResult struct {
	Result
	// Fields holds an image for each field, whose bands are the amounts of the layers.
	Fields []*raster.Image
}

// previewSide is the longer side below which a preview is not reduced further.
const previewSide = 1024

// Preview returns layer j for the eye: 8 bits, brightened to the full range, and reduced if it is
// large. Each pixel is the brightest over the fields that have the size of the first.
func (r *StackResult) Preview(j int) *raster.Image {
	first := r.Fields[0]
	k := max(min(max(first.Width, first.Height)/previewSide, first.Width, first.Height), 1)
	brightest := first.Channel(j).Reduce(k, nil)[0]
	for _, field := range r.Fields[1:] {
		if field.Bounds() == first.Bounds() {
			for p, v := range field.Channel(j).Reduce(k, nil)[0].Pix {
				brightest.Pix[p] = max(brightest.Pix[p], v)
			}
		}
	}
	return stretch(brightest.Image(), raster.Uint8)
}

// FieldError says which image of a stack cannot be used, so that a caller can name its file.
type FieldError struct {
	Field, Input int // its indices
	Reason       string
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("input %d of field %d %s", e.Input+1, e.Field+1, e.Reason)
}

// SeparateStack separates fields that share one mixing: z-slices, time points, or controls of one dye each.
// A field is one image with all the channels, or a grey image for each. The mode is Channels or Stain.
//
// In Channels a layer is a grey image in the units of the inputs, of floats unless opts gives a depth. In Stain
// it is the slide with that stain alone, or, at the depth Float32, a grey image of its optical density.
func SeparateStack(ctx context.Context, fields [][]*raster.Image, opts Options) (*StackResult, error) {
	result, err := separateFields(ctx, fields, opts)
	if err != nil || result.Layers == nil || !opts.Stretch && !opts.Deblur {
		return result, err
	}
	if err := finish(ctx, &result.Result, opts, result.Layers[0].Depth); err != nil {
		return nil, err
	}
	if result.Layers[0].Channels == 1 {
		result.Fields[0] = raster.Join(result.Layers)
	}
	return result, nil
}

func separateChannels(ctx context.Context, inputs []*raster.Image, opts Options) (*Result, error) {
	result, err := SeparateStack(ctx, [][]*raster.Image{inputs}, opts)
	if err != nil {
		return nil, err
	}
	return &result.Result, nil
}

func separateFields(ctx context.Context, fields [][]*raster.Image, opts Options) (*StackResult, error) {
	if opts.From != nil {
		opts.Mode = cmp.Or(opts.Mode, opts.From.Mode)
	}
	opts.Mode = cmp.Or(opts.Mode, Channels)
	stack, err := newStack(fields, opts.Mode)
	if err != nil {
		return nil, err
	}
	known, err := channelOptions(stack, opts)
	if err != nil {
		return nil, err
	}
	if known.Mixing == nil {
		if err := checkNoneEmpty(stack, len(fields[0])); err != nil {
			return nil, err
		}
	}
	found, err := channels.Separate(ctx, stack, known)
	if err != nil {
		return nil, err
	}
	result := &StackResult{Fields: found.Fields, Result: Result{
		Record:  Record{Mode: opts.Mode, Finding: found.Finding, Mixing: found.Mixing, Notes: found.Notes, Channels: found.Model},
		Scatter: found.Scatter,
	}}
	if found.Fields != nil {
		result.Layers = found.Fields[0].Split()
	}
	if stack.Stained && opts.Depth != raster.Float32 {
		for j := range result.Layers {
			result.Layers[j] = channels.Colour(found.Fields[0], found.Mixing, j, cmp.Or(opts.Depth, fields[0][0].Depth))
		}
	}
	return result, nil
}

// channelOptions checks opts against stack.
func channelOptions(stack channels.Stack, opts Options) (channels.Options, error) {
	known := channels.Options{Layers: opts.Layers, Mixing: opts.Matrix, Depth: raster.Float32}
	if err := opts.check(); err != nil {
		return known, err
	}
	if len(stack.Fields) > 1 && (opts.Stretch || opts.Deblur) {
		return known, errors.New("stretching and deblurring would treat each slice of a stack differently, and take one image only")
	}
	if !stack.Stained {
		known.Depth = cmp.Or(opts.Depth, raster.Float32)
	}
	known.Denoise = opts.denoise(0)
	if opts.From == nil {
		return known, checkLayers(opts.Layers, known.Mixing, len(stack.Fields[0]), "channels")
	}
	if opts.From.Channels == nil || opts.From.Mode != opts.Mode {
		return known, fmt.Errorf("the earlier result holds no calibration for mode %s", opts.Mode)
	}
	known.Mixing, known.Calibration = opts.From.Mixing, opts.From.Channels
	if err := cmp.Or(checkLayers(opts.Layers, known.Mixing, len(stack.Fields[0]), "channels"), known.Calibration.Check(stack)); err != nil {
		return known, fmt.Errorf("the earlier result does not apply: %w", err)
	}
	return known, nil
}

// newStack takes the channels out of each field's images.
func newStack(fields [][]*raster.Image, mode Mode) (channels.Stack, error) {
	stack := channels.Stack{Stained: mode == Stain}
	if mode != Channels && mode != Stain {
		return stack, fmt.Errorf("mode %s does not separate a stack", mode)
	}
	if len(fields) == 0 {
		return stack, errors.New("there are no inputs")
	}
	for f, inputs := range fields {
		if stack.Stained && len(inputs) > 1 {
			return stack, fmt.Errorf("mode stain takes one slide at a time, not %d images: for many, use a batch with groups of 1", len(inputs))
		}
		field, err := channelsOf(inputs, f)
		if err != nil {
			return stack, err
		}
		stack.Fields = append(stack.Fields, field)
		switch n := len(field); {
		case stack.Stained && n != 3:
			return stack, &FieldError{f, 0, "is not an RGB image, which mode stain needs"}
		case n == 1:
			return stack, &FieldError{f, 0, "has only one channel: give a stack, or one grey image for each channel"}
		case n > channels.MaxChannels:
			return stack, &FieldError{f, len(inputs) - 1, fmt.Sprintf("makes %d channels, and the most is %d", n, channels.MaxChannels)}
		case n != len(stack.Fields[0]):
			return stack, &FieldError{f, 0, fmt.Sprintf("has %d channels, and the first has %d", n, len(stack.Fields[0]))}
		}
	}
	return stack, nil
}

// channelsOf returns the channels of field f: those of a lone image, or else one from each image.
func channelsOf(inputs []*raster.Image, f int) (channels.Field, error) {
	if len(inputs) == 0 {
		return nil, fmt.Errorf("field %d has no inputs", f+1)
	}
	var field channels.Field
	for i, m := range inputs {
		if fault := faultOf(m); fault != "" {
			return nil, &FieldError{f, i, fault}
		}
		if first := inputs[0]; m.Bounds() != first.Bounds() {
			return nil, &FieldError{f, i, fmt.Sprintf("is %d x %d, and the first channel is %d x %d: all must have one size", m.Width, m.Height, first.Width, first.Height)}
		}
		if len(inputs) == 1 {
			return m.Split(), nil
		}
		channel := channels.Untint(m)
		if channel == nil {
			return nil, &FieldError{f, i, "holds more than one channel: give it alone, or one grey image for each channel"}
		}
		field = append(field, channel)
	}
	return field, nil
}

// checkNoneEmpty refuses a channel that has one value throughout. Each field came from so many inputs.
func checkNoneEmpty(stack channels.Stack, inputs int) error {
	for c := range stack.Fields[0] {
		if slices.ContainsFunc(stack.Fields, func(field channels.Field) bool { return !channels.Flat(field[c]) }) {
			continue
		}
		if inputs > 1 {
			return &FieldError{0, c, "is an empty channel, with one value throughout: leave it out"}
		}
		return &FieldError{0, 0, fmt.Sprintf("has an empty channel: channel %d has one value throughout", c+1)}
	}
	return nil
}
