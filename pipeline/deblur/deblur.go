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
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Options adjust Run. The zero value needs no tuning.
type Options struct {
	// Kernel is the blur, if it is known. It need not sum to 1.
	Kernel raster.Plane
	// Region is the part of the photo on which the blur and the noise are estimated; zero is all of it.
	Region image.Rectangle
	// Strength, from 0.1 to 10, trades smoothness for detail and grain; zero means 1.
	Strength float64
	// Depth is the depth of the result; zero is that of the photo.
	Depth raster.Depth
	// Progress, if set, is told the share of the work that is done. Calls do not overlap.
	Progress func(done float64)
}

// Outcome says what was done to a photo.
type Outcome string

// The outcomes.
const (
	Restored  Outcome = "restored"   // the blur was undone
	Cautious  Outcome = "cautious"   // the blur is uncertain, and was undone gently
	Sharp     Outcome = "sharp"      // there was no blur to undo
	LeftAlone Outcome = "left-alone" // no estimate could be trusted
)

// Result is a deblurred photo.
type Result struct {
	Image *raster.Image
	// Kernel is the blur that was undone: one pixel if the photo is unchanged.
	Kernel  raster.Plane
	Outcome Outcome
	// Message explains the outcome in one line.
	Message string
	// Noise is the standard deviation of the photo's noise, where white is 1.
	Noise float64
	// LinearLight says that the photo was decoded as sRGB before the blur was undone.
	LinearLight bool
}

func (o Options) check(img *raster.Image) error {
	switch {
	case img == nil || img.Width < 1 || img.Height < 1 || img.Channels < 1:
		return errors.New("the image is empty")
	case o.Region != (image.Rectangle{}) && (o.Region.Empty() || !o.Region.In(img.Bounds())):
		return fmt.Errorf("the region %d,%d,%d,%d is not inside the %dx%d image",
			o.Region.Min.X, o.Region.Min.Y, o.Region.Dx(), o.Region.Dy(), img.Width, img.Height)
	case o.Strength != 0 && !(o.Strength >= 0.1 && o.Strength <= 10):
		return fmt.Errorf("the strength must be from 0.1 to 10, not %g", o.Strength)
	case o.Kernel.W > img.Width || o.Kernel.H > img.Height:
		return fmt.Errorf("the %dx%d kernel is larger than the %dx%d image", o.Kernel.W, o.Kernel.H, img.Width, img.Height)
	case !finite(vec.Sum(img.F32)):
		return errors.New("the image has values that are not finite")
	}
	return nil
}

// Run deblurs img, which it does not change.
func Run(ctx context.Context, img *raster.Image, opts Options) (*Result, error) {
	err := opts.check(img)
	if err != nil {
		return nil, err
	}
	progress := &meter{report: opts.Progress}
	progress.begin(0, 0.5)
	s := newSurvey(img, cmp.Or(opts.Region, img.Bounds()))
	unchanged := func(outcome Outcome, message string) (*Result, error) {
		out := img.Map(img.Channels, opts.Depth, func(row []float32, c, y int) { img.ReadRow(row, c, 0, y, nil) })
		out.Bands = img.Bands
		return &Result{out, point(), outcome, message, s.noise, false}, nil
	}
	const sharp = "The photo is sharp already, and is unchanged."
	var b blur
	known := opts.Kernel.Pix != nil
	switch {
	case known:
		k, err := Normalise(opts.Kernel)
		if err != nil {
			return nil, err
		}
		b = s.complete(k)
	case len(s.levels.octaves) < 3:
		return unchanged(LeftAlone, "The photo is too small to show its blur, and is unchanged.")
	case s.sharpness().overall > 0.58:
		return unchanged(Sharp, sharp)
	default:
		if b, err = s.estimate(ctx, progress); err != nil {
			return nil, err
		}
	}
	r := restoration{photo: newPhoto(img, b.curve), kernel: b.kernel, span: s.levels.span}
	r.noise = math.Hypot(s.noise, 0.0055*r.span) / cmp.Or(opts.Strength, 1)
	if !known {
		if vec.Dot(b.kernel.Pix, b.kernel.Pix) > 0.11 {
			return unchanged(Sharp, sharp)
		}
		level, small := s.reduced(b.kernel)
		t, err := s.try(ctx, r, small, s.lay(level, small, 300000))
		if err != nil {
			return nil, err
		}
		if f := t.features(); !(f[0]-f[1] < -0.08) {
			return unchanged(LeftAlone, "No one blur explains the photo, so it is unchanged.")
		}
	}
	progress.begin(0.5, 1)
	out, err := r.render(ctx, opts.Depth, progress)
	if err != nil {
		return nil, err
	}
	return &Result{out, r.kernel, Restored, fmt.Sprintf("Removed a blur of %d pixels.", extent(r.kernel)), s.noise, r.curve == raster.SRGB}, nil
}
