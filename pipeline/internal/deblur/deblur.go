// Package deblur finds the blur of a shaken or defocused photo, and undoes it.
//
// A kernel is a plane that sums to 1, with its middle at W/2,H/2: the blurred
// photo is the sharp one convolved with it.
package deblur

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"

	"imgsep/imgio/raster"
)

// Options adjust Fit. The zero value needs no tuning.
type Options struct {
	// Kernel is the blur, if it is known. It need not sum to 1.
	Kernel raster.Plane
	// Region is the part of the photo on which the blur and the noise are estimated; zero is all of it.
	Region image.Rectangle
	// Size, if not zero, says that the photo is blurred, and by about how many pixels.
	Size int
	// Refocus asks for every depth of a photo with a shallow depth of field to be sharpened. It does not change what a shaken photo gets.
	Refocus bool
	// Strength, from 0.1 to 10, trades smoothness for detail and grain; zero means 1.
	Strength float64
	// Depth is the depth of the result; zero is that of the photo.
	Depth raster.Depth
	// Progress, if set, is told the share of the work that is done, rendering included. Calls do not overlap.
	Progress func(done float64)
}

// The bounds of Options.Strength.
const (
	MinStrength = 0.1
	MaxStrength = 10.0
)

// Outcome says what was done to a photo.
type Outcome string

// The outcomes.
const (
	Restored  Outcome = "restored"   // the blur was undone
	Cautious  Outcome = "cautious"   // the blur is uncertain and was undone gently, or only part of the photo was restored
	Sharp     Outcome = "sharp"      // there was no blur to undo
	LeftAlone Outcome = "left-alone" // no estimate could be trusted
)

// Result is a deblurred photo.
type Result struct {
	// Image is nil until Source, which gives it, is rendered.
	Image  *raster.Image
	Source *raster.Tiled
	// Kernel is the blur that was undone: one pixel if the photo is unchanged, and a typical one if the blur varies.
	Kernel raster.Plane
	// Field is a picture of a blur that varies: its kernels on a grid over the frame, each with its peak
	// at 1, and a dot where the photo is kept. It is empty if one kernel serves the whole photo.
	Field   raster.Plane
	Outcome Outcome
	// Message explains the outcome in one line.
	Message string
	// Evidence is that for the blur that was found, whether or not it was undone.
	Evidence Evidence
	// Noise is the standard deviation of the photo's noise, where white is 1.
	Noise float64
	// LinearLight says that the photo was decoded as sRGB before the blur was undone.
	LinearLight bool
}

func (o Options) check(img *raster.Image) error {
	switch {
	case o.Region != (image.Rectangle{}) && (o.Region.Empty() || !o.Region.In(img.Bounds())):
		return fmt.Errorf("the region %d,%d,%d,%d is not inside the %dx%d image",
			o.Region.Min.X, o.Region.Min.Y, o.Region.Dx(), o.Region.Dy(), img.Width, img.Height)
	case o.Strength != 0 && !(o.Strength >= MinStrength && o.Strength <= MaxStrength):
		return fmt.Errorf("the strength must be from %g to %g, not %g", MinStrength, MaxStrength, o.Strength)
	case o.Size != 0 && o.Kernel.Pix != nil:
		return errors.New("a size is a hint for the search, and does not go with a known blur")
	case o.Refocus && o.Kernel.Pix != nil:
		return errors.New("refocusing finds the blur of each depth, and does not go with a known blur")
	case o.Size < 0 || o.Size > min(img.Width, img.Height)/3:
		return fmt.Errorf("the size must be from 1 to %d pixels, a third of the shorter side, not %d", min(img.Width, img.Height)/3, o.Size)
	case o.Kernel.W > img.Width || o.Kernel.H > img.Height:
		return fmt.Errorf("the %dx%d kernel is larger than the %dx%d image", o.Kernel.W, o.Kernel.H, img.Width, img.Height)
	}
	return nil
}

// Fit finds how to deblur img, which must be valid and finite, and is not changed. A photo that is
// sharp, or whose blur cannot be found, is no error: the source gives it as it is, and the result says why.
func Fit(ctx context.Context, img *raster.Image, opts Options) (*Result, error) {
	if err := cmp.Or(opts.check(img), ctx.Err()); err != nil {
		return nil, err
	}
	known := opts.Kernel.Pix != nil || opts.Kernel.W != 0 || opts.Kernel.H != 0
	var err error
	if known {
		if opts.Kernel, err = Normalise(opts.Kernel); err != nil {
			return nil, err
		}
	}
	s, progress := newSurvey(img, cmp.Or(opts.Region, img.Bounds())), &meter{report: opts.Progress}
	var d decision
	if known {
		d = s.accept(opts.Kernel)
	} else {
		progress.begin(4e6 / (4e6 + float64(img.Width*img.Height))) // the search takes about as long as restoring four megapixels
		if d, err = s.decide(ctx, query{opts.Size, opts.Region != image.Rectangle{}}, progress); err != nil {
			return nil, err
		}
	}
	var depths *defocusMap
	if opts.Refocus {
		progress.begin(progress.end + (1-progress.end)/8)
		if d, depths, err = s.refocus(ctx, d, progress); err != nil {
			return nil, err
		}
	}
	result := &Result{Source: unchanged(img, opts.Depth), Kernel: delta(), Outcome: d.outcome, Message: d.message, Evidence: d.evidence, Noise: s.noise}
	if progress.begin(1); d.kernel.Pix == nil {
		progress.begin(1) // no work is left
		return result, nil
	}
	d.strength = cmp.Or(opts.Strength, 1)
	result.Source, result.Kernel, result.LinearLight = d.render(ctx, opts.Depth, progress), d.kernel.Clone(), d.curve == raster.SRGB
	if result.Field = d.field.chart(img.Bounds()); depths != nil {
		result.Source = refocusing{d.restoration, depths}.source(ctx, opts.Depth, progress)
	}
	return result, nil
}
