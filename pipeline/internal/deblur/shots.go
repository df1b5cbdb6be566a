package deblur

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/method"
)

// MaxShots is the most shots that FitShots takes.
const MaxShots = 16

// FitShots is Fit for shots of one scene, which are restored together in the frame of the first.
// The result's kernel is the first shot's. A shot that does not go with the first gives a method.InputError.
func FitShots(ctx context.Context, shots []*raster.Image, opts Options) (*Result, error) {
	if len(shots) == 1 {
		return Fit(ctx, shots[0], opts)
	}
	if err := cmp.Or(checkShots(shots, opts), opts.check(shots[0]), ctx.Err()); err != nil {
		return nil, err
	}
	progress, region := &meter{report: opts.Progress}, cmp.Or(opts.Region, shots[0].Bounds())
	alone := make([]single, len(shots))
	for i, img := range shots {
		progress.begin(0.5 * float64(i+1) / float64(len(shots)))
		var err error
		if alone[i], err = fitSingle(ctx, img, region, opts.Size, progress); err != nil {
			return nil, err
		}
	}
	progress.begin(0.85)
	j, err := fitJoint(ctx, alone, region, progress)
	if err != nil {
		return nil, err
	}
	result := &Result{Source: unchanged(shots[0], opts.Depth), Kernel: delta(), Noise: alone[0].sigma}
	progress.begin(1)
	if result.Outcome, result.Message = j.outcome(); result.Outcome == Sharp || result.Outcome == LeftAlone {
		progress.begin(1) // no work is left
		return result, nil
	}
	r := j.result()
	r.strength *= cmp.Or(opts.Strength, 1)
	result.Source, result.Kernel, result.LinearLight = r.source(ctx, opts.Depth, progress), j.views[0].kernel.Clone(), r.curve == raster.SRGB
	return result, nil
}

func checkShots(shots []*raster.Image, opts Options) error {
	switch {
	case len(shots) > MaxShots:
		return fmt.Errorf("there are %d shots, and at most %d can be deblurred together", len(shots), MaxShots)
	case opts.Kernel.Pix != nil:
		return errors.New("a known blur goes with one shot, since each has its own")
	}
	first := shots[0]
	for i, m := range shots {
		switch {
		case m.Bounds() != first.Bounds():
			return &method.InputError{Input: i, Reason: fmt.Sprintf("is %d x %d, but the first shot is %d x %d: shots must have one size",
				m.Width, m.Height, first.Width, first.Height)}
		case m.Channels != first.Channels || m.Bands != first.Bands:
			return &method.InputError{Input: i, Reason: "does not have the channels of the first shot"}
		}
	}
	return nil
}

// single is what one shot tells by itself. If no blur was found, its kernel is one pixel.
type single struct {
	restoration
	outcome Outcome
	// grey is the shot's luma, or its first band.
	grey *raster.Image
	// sigma is that of the shot's own noise.
	sigma float64
	// unexplained says that the shot is plainly blurred, though no kernel was found.
	unexplained bool
}

func fitSingle(ctx context.Context, img *raster.Image, region image.Rectangle, length int, progress *meter) (single, error) {
	s := newSurvey(img, region)
	d, err := s.decide(ctx, query{length, true}, progress)
	if d.kernel.Pix == nil {
		d.restoration = s.restoration(blur{delta(), camera.Curves(img)[0]})
	}
	grey := img.Channel(0)
	if isColour(img) {
		grey = img.Grey()
	}
	return single{d.restoration, d.outcome, grey, s.noise, err == nil && d.outcome == LeftAlone && len(s.levels) >= 3 && s.sharpness() <= soft}, err
}

// outcome says what the shots allow.
func (j *joint) outcome() (Outcome, string) {
	switch sharp := j.sharp(); {
	case sharp == 0:
		return Sharp, "The first shot is already sharp, and is unchanged."
	case sharp > 0:
		return Restored, fmt.Sprintf("Shot %d is sharp, and was moved into the frame of the first.", sharp+1)
	case !slices.ContainsFunc(j.alone, func(s single) bool { return s.outcome != LeftAlone }):
		return LeftAlone, "No blur was found in any of the shots, so the first is unchanged."
	}
	outcome := Restored
	if j.alone[j.anchor].outcome == LeftAlone {
		outcome = Cautious
	}
	lengths := make([]int, len(j.views))
	for i, v := range j.views {
		lengths[i] = extent(v.kernel)
	}
	return outcome, fmt.Sprintf("Removed blurs of %d to %d pixels from %d shots together.", slices.Min(lengths), slices.Max(lengths), len(lengths))
}
