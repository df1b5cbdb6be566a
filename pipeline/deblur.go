package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/deblur"
)

type (
	// DeblurOptions adjust Deblur. The zero value finds the blur by itself.
	DeblurOptions = deblur.Options
	// DeblurResult is a deblurred photo, with its kernel and what was done to it.
	DeblurResult = deblur.Result
	// DeblurEvidence is how much better a blur that was found explains the photo than no blur does.
	DeblurEvidence = deblur.Evidence
	// DeblurOutcome says what Deblur did to a photo.
	DeblurOutcome = deblur.Outcome
)

// The outcomes of Deblur.
const (
	Restored     = deblur.Restored  // the blur was undone
	Cautious     = deblur.Cautious  // the blur is uncertain and was undone gently, or only part of the photo was restored
	AlreadySharp = deblur.Sharp     // there was no blur to undo
	LeftAlone    = deblur.LeftAlone // no estimate could be trusted
)

// The bounds of DeblurOptions.Strength.
const (
	MinStrength = deblur.MinStrength
	MaxStrength = deblur.MaxStrength
)

// MaxDeblurShots is the most shots that DeblurShots takes.
const MaxDeblurShots = deblur.MaxShots

// Deblur restores a shaken or defocused photo. A photo that is sharp, or whose blur
// cannot be found, is no error: it comes back unchanged, and the result says why.
func Deblur(ctx context.Context, img *raster.Image, opts DeblurOptions) (*DeblurResult, error) {
	result, err := FitBlur(ctx, img, opts)
	if err != nil {
		return nil, err
	}
	return renderSharp(ctx, result, img)
}

// DeblurShots restores shaken shots of one scene together, in the frame of the first. They must have one size, and
// be at most MaxDeblurShots. A shot that does not go with the first, as one of another scene, gives an InputError.
func DeblurShots(ctx context.Context, shots []*raster.Image, opts DeblurOptions) (*DeblurResult, error) {
	result, err := FitBlurShots(ctx, shots, opts)
	if err != nil {
		return nil, err
	}
	return renderSharp(ctx, result, shots[0])
}

// renderSharp gives result its Image, which shares nothing with img.
func renderSharp(ctx context.Context, result *DeblurResult, img *raster.Image) (*DeblurResult, error) {
	images, err := result.Source.Render(ctx)
	if err != nil {
		return nil, err
	}
	if result.Image = images[0]; result.Image == img {
		result.Image = img.Clone()
	}
	result.Source = raster.Whole(result.Image)
	return result, nil
}

// FitBlur is Deblur up to the rendering: the result has a Source, and no Image.
// The image must stay as it is, and ctx must last, until the Source is rendered: under a ctx that has ended, rendering fails.
func FitBlur(ctx context.Context, img *raster.Image, opts DeblurOptions) (*DeblurResult, error) {
	if err := checkImage(img, "image"); err != nil {
		return nil, err
	}
	return FitBlurShots(ctx, []*raster.Image{img}, opts)
}

// FitBlurShots is to DeblurShots what FitBlur is to Deblur.
func FitBlurShots(ctx context.Context, shots []*raster.Image, opts DeblurOptions) (*DeblurResult, error) {
	if err := cmp.Or(checkInputs(shots), checkDepth(opts.Depth)); err != nil {
		return nil, err
	}
	if opts.Refocus && len(shots) > 1 {
		return nil, errors.New("refocusing takes one shot, and does not go with several")
	}
	limited := make([]*raster.Image, len(shots))
	for i, shot := range shots {
		limited[i] = shot.WithoutOutliers()
	}
	result, err := deblur.FitShots(ctx, limited, opts)
	if err != nil {
		return nil, err
	}
	result.Source = result.Source.WithOutliers(shots[0], limited[0])
	return result, nil
}

// MotionKernel returns the blur of a straight motion of length pixels,
// at an angle in degrees anticlockwise from the horizontal.
func MotionKernel(length, degrees float64) (raster.Plane, error) {
	return deblur.Motion(length, degrees)
}

// DefocusKernel returns the blur of a lens that spreads a point over a disc of radius pixels.
func DefocusKernel(radius float64) (raster.Plane, error) { return deblur.Defocus(radius) }

// KernelFromImage reads a picture of a kernel, light on black and centred on its middle pixel.
// Colours are averaged, transparency counts as black, and no tone curve is applied.
func KernelFromImage(img *raster.Image) (raster.Plane, error) {
	if err := checkImage(img, "kernel"); err != nil {
		return raster.Plane{}, err
	}
	if max(img.Width, img.Height) > deblur.MaxKernel {
		return raster.Plane{}, fmt.Errorf("the kernel is %dx%d; its sides can be at most %d pixels", img.Width, img.Height, deblur.MaxKernel)
	}
	k := raster.Mean(img.Planes(nil), nil)
	if img.Alpha != nil {
		vec.Mul(k.Pix, k.Pix, img.Alpha.Planes(nil)[0].Pix)
	}
	return deblur.Normalise(k)
}

// KernelImage returns the 16-bit grey picture of a kernel, with its peak white, that KernelFromImage reads.
// It returns nil for a plane that is empty, malformed or nowhere above zero.
func KernelImage(kernel raster.Plane) *raster.Image {
	if faultOf(kernel.Image()) != "" || vec.Max(kernel.Pix) <= 0 {
		return nil
	}
	k := kernel.Clone()
	vec.Scale(k.Pix, k.Pix, 1/vec.Max(k.Pix))
	return raster.FromPlanes([]raster.Plane{k}, raster.Uint16, nil)
}
