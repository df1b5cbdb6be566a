// Package pipeline is the library's front door: images in, finished layers out.
// It touches no files; package imgio reads and writes them.
package pipeline

import (
	"context"
	"fmt"

	"imgsep/imgio/raster"
	"imgsep/pipeline/verdict"
)

// Mode says what kind of mixture the inputs are.
type Mode string

// The modes. The zero Mode chooses among Photo, Moving and Channels from the inputs.
const (
	Photo    Mode = "photo"    // shots in which the layers have different weights
	Page     Mode = "page"     // the two sides of a sheet
	Channels Mode = "channels" // the channels of a microscope or a spectral camera
	Stain    Mode = "stain"    // one RGB image of a stained slide
	Moving   Mode = "moving"   // shots in which the layers move differently
)

// Options adjust Separate. The zero value needs no tuning.
type Options struct {
	Mode Mode
	// Layers is the number of layers; zero finds it.
	Layers int
	// Matrix is a known mixing: rows are inputs and columns are layers.
	Matrix [][]float64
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
	// Depth is the depth of the layers; zero is that of the first input.
	Depth raster.Depth
}

// Record is what a separation found, in the form that result.json stores.
type Record struct {
	Mode Mode `json:"mode"`
	verdict.Finding
	// Mixing has a row for each input and a column for each layer, whose largest entry is 1.
	Mixing [][]float64 `json:"mixing"`
	// Notes tell the user of choices that were made for them.
	Notes []string `json:"notes,omitempty"`

	// What the mode's method estimated; only one is set.
	Photo    *PhotoModel    `json:"photo,omitempty"`
	Page     *PageModel     `json:"page,omitempty"`
	Channels *ChannelsModel `json:"channels,omitempty"`
	Moving   *MovingModel   `json:"moving,omitempty"`
}

// Result is a finished separation. An inseparable one has no layers.
type Result struct {
	Record
	Layers []*raster.Image
	// Kernels holds each layer's blur under Options.Deblur; that of a sharp layer is empty.
	Kernels []raster.Plane
	// Scatter is a sample of the patches at each step, where the method uses them.
	Scatter *Scatter
}

// Scatter holds the first two coordinates of the same patches as observed, whitened and rotated.
type Scatter struct {
	Observed, Whitened, Rotated [][2]float32
}

// Separate finds the layers that are mixed in inputs. Images that cannot be
// separated are no error: the result's verdict says so, and why.
func Separate(ctx context.Context, inputs []*raster.Image, opts Options) (*Result, error) {
	var method func(context.Context, []*raster.Image, Options) (*Result, error)
	switch opts.Mode {
	case "", Photo:
		method = separatePhotos
	case Page:
		method = separatePage
	case Channels, Stain:
		method = separateChannels
	case Moving:
		method = separateMoving
	default:
		return nil, fmt.Errorf("unknown mode %q", opts.Mode)
	}
	return method(ctx, inputs, opts)
}
