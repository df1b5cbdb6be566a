package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/unmix"
)

// The bounds of Options.
const (
	MaxLayers  = unmix.MaxChannels
	MaxDenoise = 100.0
)

// Options adjust Separate. The zero value needs no tuning.
type Options struct {
	Mode Mode
	// Layers is the number of layers; zero finds it.
	Layers int
	// Matrix is a known mixing: rows are inputs and columns are layers.
	Matrix [][]float64
	// Names name the columns of Matrix, and ChannelNames the channels of a stack. Both serve Record.Names.
	Names, ChannelNames []string
	// Controls, from MeasureControl, give the first layers in Channels. Dyes that have none are found.
	Controls []Control
	// SkipChannels lists channels to leave out in Channels: by name, by number from 1, or as a range such as "3-5".
	SkipChannels []string
	// Stains name the stains in Stain, in the order of their layers. Nil recognises them.
	Stains []string
	// From is an earlier result's record, whose calibration is applied again.
	From *Record
	// Denoise scales the removal of amplified noise: 0 gives the purely linear result. Nil is the mode's default.
	Denoise *float64
	// Stretch brightens each layer to the full range.
	Stretch bool
	// Crop trims the layers to the area that every input covers.
	Crop bool
	// Deblur sharpens each layer by its own blur.
	Deblur bool
	// Deconvolve, if set, restores the unmixed fields of Channels as a measurement, in place of Deblur.
	// Its functions and optics are those of the channels, and each layer takes those of its strongest.
	Deconvolve *DeconvolveOptions
	// Captures, if set, is what the camera said of each input. It tells a flash pair more surely than the pixels do.
	Captures []Capture
	// Depth is the depth of the layers; zero is that of the first input, or floats in Channels.
	Depth raster.Depth
}

// Method returns the one that Mode names, or else From or an option that only one takes. It is the zero Method if the inputs are to decide.
func (o Options) Method() Method { return o.mode().Method() }

func (o Options) mode() Mode {
	switch {
	case o.From != nil:
		return cmp.Or(o.Mode, o.From.Mode)
	case len(o.Stains) > 0:
		return cmp.Or(o.Mode, Stain)
	case len(o.Controls)+len(o.SkipChannels) > 0:
		return cmp.Or(o.Mode, Channels)
	}
	return o.Mode
}

// Check returns why no inputs could be separated with o, if so: a value out of bounds, or an option that its method does not take.
func (o Options) Check() error {
	switch {
	case o.Method().Mode != o.mode():
		return fmt.Errorf("unknown mode %q", o.mode())
	case o.Layers < 0 || o.Layers > MaxLayers:
		return fmt.Errorf("the number of layers is %d, and must be at most %d", o.Layers, MaxLayers)
	case o.Denoise != nil && !(*o.Denoise >= 0 && *o.Denoise <= MaxDenoise):
		return fmt.Errorf("denoise is %g, and must be from 0 to %g", *o.Denoise, MaxDenoise)
	case o.Matrix != nil && o.From != nil:
		return errors.New("give a matrix or an earlier result, not both")
	case len(o.Controls)+len(o.Stains) > 0 && (o.Matrix != nil || o.From != nil):
		return errors.New("a matrix or an earlier result already gives the mixing, so it takes no controls or stains")
	case len(o.Controls)+len(o.SkipChannels) > 0 && o.mode() != Channels:
		return fmt.Errorf("controls and channels to leave out are for mode %s, not %s", Channels, o.mode())
	case len(o.Stains) > 0 && o.mode() != Stain:
		return fmt.Errorf("stains are for mode %s, not %s", Stain, o.mode())
	case len(o.Stains) > 0 && cmp.Or(o.Layers, len(o.Stains)) != len(o.Stains):
		return fmt.Errorf("the %d stains give a layer each, not %d in all", len(o.Stains), o.Layers)
	case o.mode() == "":
		return checkDepth(o.Depth)
	}
	return cmp.Or(checkDepth(o.Depth), unmix.CheckStains(o.Stains), o.Method().check(0, o))
}
