package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"imgsep/imgio"
	"imgsep/pipeline"
)

// Function is what the user says of a measurement's point spread function. It takes precedence over the file's metadata.
type Function struct {
	// PSFs are the measured ones, if any.
	PSFs  []pipeline.PSF
	Voxel pipeline.Voxel
	// Optics are those of every channel, but for the wavelengths: Emission and Excitation have one for all, or one for each.
	Optics               pipeline.Optics
	Emission, Excitation []float64
}

// AddFile adds the measured functions in a file.
func (f *Function) AddFile(path string, file *imgio.File) error {
	if stack := file.Meta.Stack; stack != nil && stack.Slices > 1 && stack.Frames > 1 {
		return fmt.Errorf("%s has %d time points, and a point spread function has one", path, stack.Frames)
	}
	psfs, err := pipeline.PSFsFromPages(path, file.Pages, voxelOf(file.Meta.Stack))
	f.PSFs = append(f.PSFs, psfs...)
	return err
}

func voxelOf(stack *imgio.Stack) (v pipeline.Voxel) {
	if stack != nil {
		v.X, v.Y, v.Z = stack.Microns()
	}
	return v
}

// OnlyMeasurements tells whether f says what no photo's blur needs.
func (f Function) OnlyMeasurements() bool {
	return f.Voxel != pipeline.Voxel{} || f.Optics != pipeline.Optics{} || f.Emission != nil || f.Excitation != nil || len(f.PSFs) > 1 || f.deep()
}

func (f Function) given() bool { return f.PSFs != nil || f.OnlyMeasurements() }

func (f Function) deep() bool {
	return slices.ContainsFunc(f.PSFs, func(p pipeline.PSF) bool { return len(p.Slices) > 1 })
}

// options returns those for so many pages and channels of a file with the given stack, which may be nil. Its error continues a sentence about the file.
func (f Function) options(stack *imgio.Stack, pages, channels int) (pipeline.DeconvolveOptions, error) {
	own := voxelOf(stack)
	opts := pipeline.DeconvolveOptions{Slices: 1, PSFs: f.PSFs, Voxel: pipeline.Voxel{X: cmp.Or(f.Voxel.X, own.X), Y: cmp.Or(f.Voxel.Y, own.Y), Z: cmp.Or(f.Voxel.Z, own.Z)}}
	if stack != nil {
		opts.Slices = max(stack.Slices, 1)
	} else if f.deep() || len(f.PSFs) == 0 { // pages that name no axis
		opts.Slices = pages
	}
	for _, list := range [][]float64{f.Emission, f.Excitation} {
		if len(list) > 1 && len(list) != channels {
			return opts, fmt.Errorf("there are %d wavelengths, and must be one, or one for each of its channels, which number %d", len(list), channels)
		}
	}
	for c := range channels {
		stated := entry(cmp.Or(stack, &imgio.Stack{}).Optics, c)
		opts.Optics = append(opts.Optics, pipeline.Optics{
			Microscope: cmp.Or(f.Optics.Microscope, pipeline.Microscope(stated.Microscope)), Pinhole: f.Optics.Pinhole,
			Aperture: cmp.Or(f.Optics.Aperture, stated.Aperture), Immersion: cmp.Or(f.Optics.Immersion, stated.Immersion),
			Emission: cmp.Or(entry(f.Emission, c), stated.Emission), Excitation: cmp.Or(entry(f.Excitation, c), stated.Excitation),
		})
	}
	return opts, nil
}

// entry returns that of channel c from a list that has one for all, one for each, or none.
func entry[T float64 | imgio.Optics](list []T, c int) (value T) {
	if len(list) > 0 {
		value = list[min(c, len(list)-1)]
	}
	return value
}

// calibrated returns meta with the voxel that the user gave, for pages in stacks of so many slices.
func (f Function) calibrated(meta imgio.Metadata, opts pipeline.DeconvolveOptions, pages int) imgio.Metadata {
	if f.Voxel == (pipeline.Voxel{}) {
		return meta
	}
	stack := *cmp.Or(meta.Stack, &imgio.Stack{Slices: opts.Slices, Frames: pages / opts.Slices})
	stack.PixelWidth, stack.PixelHeight, stack.SliceSpacing, stack.Unit = opts.Voxel.X, opts.Voxel.Y, opts.Voxel.Z, "µm"
	meta.Stack = &stack
	return meta
}

var flagOf = map[pipeline.Quantity]string{
	pipeline.Aperture: "--aperture", pipeline.Wavelength: "--wavelength", pipeline.Immersion: "--immersion",
	pipeline.PixelSize: "--voxel", pipeline.SliceStep: "--voxel",
}

// withFlags returns err with the flags that supply what it finds missing.
func withFlags(err error) error {
	missing, ok := errors.AsType[*pipeline.MissingOpticsError](err)
	if !ok {
		return err
	}
	var flags []string
	for _, q := range missing.Quantities {
		flags = append(flags, flagOf[q])
	}
	return fmt.Errorf("%w; give %s, or a measured function with --kernel", err, strings.Join(slices.Compact(flags), ", "))
}

// asPhoto is the note for a plane that is deblurred blindly, since its optics are missing.
func asPhoto(missing error) string {
	return fmt.Sprintf("It was treated as a photo, which does not keep the amounts of light: %s.", withFlags(missing))
}
