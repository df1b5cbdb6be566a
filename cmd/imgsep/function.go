package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/imgio"
	"imgsep/internal/app/job"
	"imgsep/pipeline"
)

// functionFlags describe a known blur, or the optics that give a measurement's. Deblur, run and batch take them.
type functionFlags struct {
	set     *pflag.FlagSet
	kernels []string
	stated  job.Function
}

func (f *functionFlags) addTo(cmd *cobra.Command) {
	flags, optics := newFlagSet(), &f.stated.Optics
	flags.Var(&repeated{parse: func(path string) error {
		f.kernels = append(f.kernels, path)
		return nil
	}}, "kernel", "a known blur or a measured point spread function, in `FILE`; repeat it for each channel")
	define(flags, &optics.Microscope, "microscope", oneOf(pipeline.Widefield, pipeline.Confocal), "compute the function of a `widefield|confocal` microscope (default: from the file)")
	define(flags, &optics.Aperture, "aperture", between(0.01, 1.7), "the objective's numerical aperture `NA`")
	define(flags, &optics.Immersion, "immersion", parseImmersion, "the objective's `MEDIUM`: air, water, silicone, glycerol, oil or a refractive index")
	define(flags, &f.stated.Emission, "wavelength", parseWavelengths, "the emission in nanometres, as one `NM` or a list with one for each channel")
	define(flags, &f.stated.Excitation, "excitation", parseWavelengths, "a confocal's excitation in `NM`, likewise (default 6% below the emission)")
	define(flags, &optics.Pinhole, "pinhole", between(0.05, pipeline.MaxPinhole), "a confocal's pinhole, in Airy `UNITS` (default 1)")
	define(flags, &f.stated.Voxel, "voxel", parseVoxel, "the pixel size and the slice spacing in micrometres, as `XY[,Z]`")
	f.set = flags
	cmd.Flags().AddFlagSet(flags)
	for _, computed := range []string{"microscope", "aperture", "immersion", "wavelength", "excitation", "pinhole"} {
		cmd.MarkFlagsMutuallyExclusive("kernel", computed)
	}
	complete(cmd, "microscope", pipeline.Widefield, pipeline.Confocal)
	complete(cmd, "immersion", "air", "water", "silicone", "glycerol", "oil")
}

func parseImmersion(text string) (float64, error) {
	index, _ := between(1.0, 2)(text) // 0 for what is no such number
	if index = cmp.Or(index, imgio.ImmersionIndex(text)); index == 0 {
		return 0, errors.New("give air, water, silicone, glycerol, oil, or a refractive index from 1 to 2")
	}
	return index, nil
}

func parseWavelengths(text string) ([]float64, error) {
	v, err := parseNumbers(text)
	if err != nil || len(v) == 0 || slices.Min(v) < 200 || slices.Max(v) > 2000 {
		return nil, errors.New("give nanometres from 200 to 2000, as in 520, or 460,520 for two channels")
	}
	return v, nil
}

func parseVoxel(text string) (pipeline.Voxel, error) {
	v, err := parseNumbers(text)
	if err != nil || len(v) == 0 || len(v) > 2 || slices.Min(v) <= 0 {
		return pipeline.Voxel{}, errors.New("give the pixel size in micrometres, and for a stack the slice spacing, as in 0.065,0.2")
	}
	v = append(v, 0)
	return pipeline.Voxel{X: v[0], Y: v[0], Z: v[1]}, nil
}

// read returns what the flags say, with the content of their files.
func (f *functionFlags) read(codec job.Codec) (job.Function, error) {
	function := f.stated
	if function.Optics.Pinhole > 0 || function.Excitation != nil {
		if function.Optics.Microscope == pipeline.Widefield {
			return function, usagef("--pinhole and --excitation are for --microscope confocal")
		}
		function.Optics.Microscope = pipeline.Confocal
	}
	for _, path := range f.kernels {
		file, err := imgio.Read(path, imgio.ReadOptions{MaxPixels: codec.Read.MaxPixels})
		if err != nil {
			return function, err
		}
		if err := function.AddFile(path, file); err != nil {
			return function, err
		}
	}
	return function, nil
}
