package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/unmix"
)

// FitStreamed is FitStack for fields that need not fit in memory, such as those of imgio.Reader.Tiled. Each is
// one layer with all the channels. It fits on windows from all over their tissue, and the Fields of its result read
// the rest as they are rendered, as by imgio.WritePyramid.
func FitStreamed(ctx context.Context, fields []*raster.Tiled, opts Options) (*Fitted, error) {
	opts.Mode = cmp.Or(opts.mode(), Channels)
	switch err := opts.Check(); {
	case err != nil:
		return nil, err
	case !opts.Method().Stack:
		return nil, fmt.Errorf("mode %s does not separate a stack", opts.Mode)
	case opts.Stretch || opts.Deblur || opts.Deconvolve != nil:
		return nil, errors.New("stretching and deblurring need the layers whole, so they cannot be streamed")
	case len(fields) == 0 || slices.ContainsFunc(fields, func(field *raster.Tiled) bool {
		return field == nil || len(field.Layers) != 1 || field.Layers[0] != fields[0].Layers[0] || field.Bounds().Empty() || field.Feather != 0
	}):
		return nil, errors.New("the fields must each be one layer of the same shape, with no feather")
	}
	fields = slices.Clone(fields)
	for f, field := range fields {
		alike := *field
		alike.Tiles, fields[f] = fields[0].Areas(), &alike
	}
	windows, err := unmix.SampleWindows(ctx, fields, opts.Method().Colour)
	if err == nil {
		err = checkFields(windows)
	}
	if err != nil {
		return nil, err
	}
	fitted, err := opts.Method().run(ctx, method.Request{Fields: windows, Streamed: fields}, opts)
	if err == nil && fitted.Fields != nil {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("The fit, and any share of the pixels given here, are of %d windows from all over the tissue.", len(windows)))
	}
	return fitted, err
}

// Previews returns each layer for the eye, given a Projection of the Fields, or of reduced copies: a stain in its own colour, and a dye brightened.
func (f *Fitted) Previews(ctx context.Context, p *Projection) (previews []*raster.Image, err error) {
	if f.pictures == nil {
		for j := range f.Names {
			previews = append(previews, p.Preview(j))
		}
		return previews, nil
	}
	previews, err = f.pictures(raster.Whole(p.reducer.Image)).Render(ctx)
	for j, picture := range previews {
		previews[j] = picture.AtDepth(raster.Uint8)
	}
	return previews, err
}
