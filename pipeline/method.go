package pipeline

import (
	"cmp"
	"context"
	"fmt"

	"imgsep/pipeline/internal/method"
)

// Method describes how one Mode is separated. Every method takes Options.Stretch, Crop, Deblur and Depth.
type Method struct {
	Mode Mode
	// About says what its inputs are.
	About string

	// MaxInputs is the most images that it takes, and Layers the number that it always gives. Zero is any.
	MaxInputs, Layers int
	// Calibrates says that it takes Options.Matrix and From, and Denoises that it takes Options.Denoise.
	Calibrates, Denoises bool

	// Stack says that its mixtures are the channels of the inputs, and Colour that those are red, green and blue.
	Stack, Colour bool
	// OwnFrames says that each layer lies in the frame of its own input, and not of the first.
	OwnFrames bool
	// Caption is that of its mixing, if that is not simply of layers in inputs.
	Caption Caption
	Memory  Memory

	denoise float64 // the default
	fit     fitter
}

// Caption names a table, and says what its numbers mean.
type Caption struct{ Title, Meaning string }

// Memory is the bytes that a method needs beside its inputs: a fixed part, and a part for each pixel of the first.
type Memory struct{ Fixed, PerPixel int64 }

// fitter fits a request, with the model of an earlier record if there is one, and stores its own in record.
type fitter func(ctx context.Context, request method.Request, earlier, record *Record) (*method.Fit, error)

// storing returns the fitter of a method whose model has the place slot in a Record.
func storing[M any](fit func(context.Context, method.Request, *M) (*method.Fit, *M, error), slot func(*Record) **M) fitter {
	return func(ctx context.Context, request method.Request, earlier, record *Record) (found *method.Fit, err error) {
		var known *M
		if earlier != nil {
			if known, request.Mixing, request.Names = *slot(earlier), earlier.Mixing, earlier.Names; known == nil || cmp.Or(earlier.Mode, record.Mode) != record.Mode {
				return nil, fmt.Errorf("the earlier result holds no calibration for mode %s", record.Mode)
			}
		}
		found, *slot(record), err = fit(ctx, request, known)
		return found, err
	}
}

// check returns why m does not take so many inputs, or one of opts, if so.
func (m Method) check(inputs int, opts Options) error {
	switch {
	case m.MaxInputs > 0 && inputs > m.MaxInputs:
		return fmt.Errorf("mode %s takes %s, not %d images: for many, use a batch with groups", m.Mode, m.About, inputs)
	case m.Layers > 0 && cmp.Or(opts.Layers, m.Layers) != m.Layers:
		return fmt.Errorf("mode %s always finds %d, so it cannot give %d layers", m.Mode, m.Layers, opts.Layers)
	case !m.Calibrates && (opts.Matrix != nil || opts.From != nil):
		return fmt.Errorf("mode %s measures its inputs afresh, and takes no matrix or earlier result", m.Mode)
	case opts.Deconvolve != nil && m.Mode != Channels:
		return fmt.Errorf("deconvolving is for mode %s, not %s", Channels, m.Mode)
	case !m.Denoises && opts.Denoise != nil && *opts.Denoise != 0:
		return fmt.Errorf("mode %s keeps the noise of its inputs, and does not denoise", m.Mode)
	}
	return nil
}
