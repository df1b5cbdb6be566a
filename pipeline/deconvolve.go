package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/deconvolve"
)

type (
	// DeconvolveOptions say what the pages of a measurement are, and give its point spread functions or its Optics.
	DeconvolveOptions = deconvolve.Options
	// Deconvolution is a measurement whose pages are yet to be rendered, with what was found of its Channels.
	Deconvolution = deconvolve.Result
	// DeconvolvedChannel is the point spread function, the background and the noise of one channel.
	DeconvolvedChannel = deconvolve.Channel
	// PSF is a measured point spread function.
	PSF = deconvolve.PSF
	// Optics describe how a fluorescence microscope formed one channel.
	Optics = deconvolve.Optics
	// Microscope is a way of forming an image.
	Microscope = deconvolve.Microscope
	// Voxel is the step from one sample to the next, in micrometres.
	Voxel = deconvolve.Voxel
	// MissingOpticsError lists the Quantities that must be known before a function can be computed.
	MissingOpticsError = deconvolve.MissingError
	// Quantity is one of those.
	Quantity = deconvolve.Quantity
)

// The microscopes whose function can be computed.
const (
	Widefield = deconvolve.Widefield
	Confocal  = deconvolve.Confocal
)

// The quantities that a MissingOpticsError can list.
const (
	Aperture   = deconvolve.Aperture
	Wavelength = deconvolve.Wavelength
	Immersion  = deconvolve.Immersion
	PixelSize  = deconvolve.PixelSize
	SliceStep  = deconvolve.SliceStep
)

// MaxPinhole is the widest Optics.Pinhole.
const MaxPinhole = deconvolve.MaxPinhole

// Deconvolve restores a measurement of light, such as a z-stack or a star field. There is a page for each slice
// and time point, slices running fastest. The pages come back as floats in their own units, none below zero.
func Deconvolve(ctx context.Context, pages []*raster.Image, opts DeconvolveOptions) ([]*raster.Image, *Deconvolution, error) {
	result, err := FitDeconvolution(ctx, pages, opts)
	if err != nil {
		return nil, nil, err
	}
	if pages, err = renderAll(ctx, result.Sources); err != nil {
		return nil, nil, err
	}
	return pages, result, nil
}

// FitDeconvolution is Deconvolve up to the rendering. The pages must stay as they are, and ctx must last, until that is done.
func FitDeconvolution(ctx context.Context, pages []*raster.Image, opts DeconvolveOptions) (*Deconvolution, error) {
	if len(pages) == 0 {
		return nil, errors.New("there are no pages")
	}
	for i, page := range pages {
		if fault := faultOf(page); fault != "" {
			return nil, fmt.Errorf("page %d %s", i+1, fault)
		}
	}
	if s := cmp.Or(opts.Strength, 1); !(s >= MinStrength && s <= MaxStrength) {
		return nil, fmt.Errorf("the strength is %g, and must be from %g to %g", s, float64(MinStrength), float64(MaxStrength))
	}
	return deconvolve.Fit(ctx, pages, opts)
}

// PSFsFromPages returns the point spread functions that the slices of a bead or star show: one for each band,
// or else one, from the mean of the colours. Transparency counts as black.
func PSFsFromPages(name string, pages []*raster.Image, voxel Voxel) ([]PSF, error) {
	var psfs []PSF
	for _, page := range pages {
		if fault := faultOf(page); fault != "" {
			return nil, fmt.Errorf("%s %s", name, fault)
		}
		planes := page.InUnitsOf(pages[0]).Planes(nil)
		if !page.Bands {
			planes = []raster.Plane{raster.Mean(planes, nil)}
		}
		if psfs == nil {
			psfs = make([]PSF, len(planes))
		} else if len(psfs) != len(planes) {
			return nil, fmt.Errorf("%s has pages that differ in their channels", name)
		}
		for c, p := range planes {
			if page.Alpha != nil {
				vec.Mul(p.Pix, p.Pix, page.Alpha.Planes(nil)[0].Pix)
			}
			psfs[c] = PSF{Name: name, Slices: append(psfs[c].Slices, p), Voxel: voxel}
		}
	}
	return psfs, nil
}

// PSFPages returns the functions of channels as the slices of one stack of floats, which PSFsFromPages reads. Each peak is 1.
func PSFPages(channels []DeconvolvedChannel) []*raster.Image {
	shape, depth := raster.Shape{Channels: len(channels), Bands: len(channels) > 1, Depth: raster.Float32}, 0
	for _, ch := range channels {
		// A dark rim shows a reader that there is no offset.
		const rim = 2
		shape.Width, shape.Height, depth = max(shape.Width, ch.PSF[0].W+2*rim), max(shape.Height, ch.PSF[0].H+2*rim), max(depth, len(ch.PSF))
	}
	pages := make([]*raster.Image, depth)
	for z := range pages {
		pages[z] = shape.New()
	}
	for c, ch := range channels {
		var peak float32
		for _, p := range ch.PSF {
			peak = max(peak, vec.Max(p.Pix))
		}
		for z, p := range ch.PSF {
			p = p.Clone()
			vec.Scale(p.Pix, p.Pix, 1/peak)
			pages[z+(depth-len(ch.PSF))/2].Channel(c).Paste(p.Image(), image.Pt(shape.Width-p.W, shape.Height-p.H).Div(2))
		}
	}
	return pages
}

// deconvolve restores the fields of a stack of dyes, which takes them whole.
func (f *Fitted) deconvolve(ctx context.Context, opts DeconvolveOptions, depth raster.Depth) (err error) {
	if opts.PSFs, err = ofLayers(opts.PSFs, f.Mixing); err != nil {
		return err
	}
	if opts.Optics, err = ofLayers(opts.Optics, f.Mixing); err != nil {
		return err
	}
	fields, err := renderAll(ctx, f.Fields)
	if err != nil {
		return err
	}
	fields, result, err := Deconvolve(ctx, fields, opts)
	if err != nil {
		return err
	}
	for i, field := range fields {
		f.Fields[i] = raster.Whole(field.AtDepth(cmp.Or(depth, raster.Float32)))
	}
	f.Deconvolution, f.Notes = result.Channels, append(f.Notes, result.Notes...)
	return nil
}

// ofLayers turns a list with an entry for each channel into one for the layers of mixing. Each takes that of its strongest channel.
func ofLayers[T PSF | Optics](list []T, mixing [][]float64) ([]T, error) {
	if len(list) <= 1 {
		return list, nil
	}
	if len(list) != len(mixing) {
		return nil, fmt.Errorf("there are %d point spread functions, and must be one, or one for each of the %d channels", len(list), len(mixing))
	}
	picked := make([]T, len(mixing[0]))
	for j := range picked {
		most := math.Inf(-1)
		for c, row := range mixing {
			if row[j] > most {
				picked[j], most = list[c], row[j]
			}
		}
	}
	return picked, nil
}
