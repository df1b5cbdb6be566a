package main

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/job"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// deblurFlags are the settings of deblur, which batch takes too.
type deblurFlags struct {
	set        *pflag.FlagSet
	options    pipeline.DeblurOptions
	function   *functionFlags
	saveKernel string
}

// addTo adds the flags to cmd, which has those of function already.
func (f *deblurFlags) addTo(cmd *cobra.Command, function *functionFlags) {
	flags, opts := newFlagSet(), &f.options
	define(flags, &opts.Kernel, "motion", parseMotion, "a known straight blur, as `LENGTH,ANGLE` in pixels and degrees")
	define(flags, &opts.Kernel, "defocus", parseDefocus, "a known defocus, as a `RADIUS` in pixels")
	define(flags, &opts.Size, "size", between(1, 1000), "say that the photo is blurred, by about `N` pixels")
	define(flags, &opts.Region, "region", parseRegion, "estimate the blur in the rectangle `X,Y,W,H`")
	flags.BoolVar(&opts.Refocus, "refocus", false, "sharpen every depth of a photo with a shallow depth of field")
	define(flags, &opts.Strength, "strength", between(pipeline.MinStrength, pipeline.MaxStrength), "sharpen more or less, by a factor `X` from 0.1 to 10 (default 1)")
	define(flags, &f.saveKernel, "save-kernel", parseKernelPath, "write the blur to `FILE`, which --kernel reads")
	f.set, f.function = flags, function
	cmd.Flags().AddFlagSet(flags)
	cmd.MarkFlagsMutuallyExclusive("kernel", "motion", "defocus", "size")
}

func parseMotion(text string) (raster.Plane, error) {
	v, err := parseNumbers(text)
	if err != nil || len(v) != 2 {
		return raster.Plane{}, errors.New("give LENGTH,ANGLE in pixels and degrees, as in 15,30")
	}
	return pipeline.MotionKernel(v[0], v[1])
}

func parseDefocus(text string) (raster.Plane, error) {
	v, err := parseNumbers(text)
	if err != nil || len(v) != 1 {
		return raster.Plane{}, errors.New("give a radius in pixels, as in 3.5")
	}
	return pipeline.DefocusKernel(v[0])
}

func parseRegion(text string) (image.Rectangle, error) {
	v, err := parseNumbers(text)
	unusable := func(n float64) bool { return n != math.Trunc(n) || math.Abs(n) > 1e9 }
	if err != nil || len(v) != 4 || slices.ContainsFunc(v, unusable) || v[2] < 1 || v[3] < 1 {
		return image.Rectangle{}, errors.New("give X,Y,W,H in whole pixels from the top left, as in 200,100,640,480")
	}
	return image.Rect(int(v[0]), int(v[1]), int(v[0]+v[2]), int(v[1]+v[3])), nil
}

func parseKernelPath(path string) (string, error) {
	if format := imgio.FormatOf(path); format != imgio.PNG && format != imgio.TIFF {
		return "", errors.New("name a .png or .tif file, which keeps the kernel exactly")
	}
	return path, nil
}

// known tells whether the blur was given.
func (f *deblurFlags) known() bool { return f.function.kernels != nil || f.options.Kernel.Pix != nil }

// checkShots refuses a known blur, or refocusing, for more than one shot.
func (f *deblurFlags) checkShots(count int) error {
	if count > 1 && f.options.Refocus {
		return usagef("--refocus takes one shot; for many photos, use: imgsep batch DIR --job deblur --refocus")
	}
	if count > 1 && (f.known() || f.function.stated.OnlyMeasurements()) {
		return usagef("a known blur goes with one shot, since each has its own; for many photos with one blur, use: imgsep batch DIR --job deblur")
	}
	return nil
}

// job returns the job that the flags describe, and the files that it draws on beside its image.
func (f *deblurFlags) job(codec job.Codec) (job.Deblurring, []string, error) {
	deblurring := job.Deblurring{Codec: codec, Options: f.options}
	if f.options.Refocus && f.known() {
		return deblurring, nil, usagef("--refocus finds the blur of each depth, and goes with none of --kernel, --motion and --defocus")
	}
	var err error
	if deblurring.Function, err = f.function.read(codec); err != nil {
		return deblurring, nil, err
	}
	kernels := f.function.kernels
	switch measurement := deblurring.Function.OnlyMeasurements(); {
	case measurement && (f.options.Refocus || f.options.Size != 0 || !f.options.Region.Empty()):
		return deblurring, nil, usagef("--size, --region and --refocus search a photo for its blur, and go with no optics and no point spread function of a stack")
	case f.options.Kernel.Pix != nil && given(f.function.set) != "":
		return deblurring, nil, usagef("--motion and --defocus give the blur in pixels, and do not go with --%s", given(f.function.set))
	case !measurement && kernels != nil:
		deblurring.Options.Kernel, deblurring.KernelFault = readAs(kernels[0], codec, pipeline.KernelFromImage)
	}
	return deblurring, kernels, nil
}

// readAs returns what convert makes of the image at path.
func readAs[T any](path string, codec job.Codec, convert func(*raster.Image) (T, error)) (value T, err error) {
	file, err := imgio.Read(path, imgio.ReadOptions{MaxPixels: codec.Read.MaxPixels})
	if err != nil {
		return value, err
	}
	if value, err = convert(file.Pages[0]); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func newDeblur(ui *console) *cobra.Command {
	var (
		settings deblurFlags
		function functionFlags
		files    fileFlags
		scoring  scoringFlags
	)
	cmd := &cobra.Command{
		Use:        "deblur IMAGE...",
		Short:      "Sharpen a shaken or out-of-focus photo, or deconvolve a stack",
		SuggestFor: []string{"sharpen", "unblur", "restore"},
		Long: `Sharpen a shaken or out-of-focus photo. The blur, its size and the noise are
found from the photo. A photo that is sharp already comes back as it was, and so
does a sharp subject before a soft background, unless --refocus is given.

Several shots of one scene are restored together, into one photo in the frame of
the first.

A z-stack, or a microscope's or telescope's image, is deconvolved into floats that
keep its light. Its point spread function comes from --kernel, or is computed from
the optics in the file or in the flags.

For many photos, use: imgsep batch DIR --job deblur`,
		Example: `  imgsep deblur shaken.jpg
  imgsep deblur shaken.jpg -o sharp.jpg --region 800,600,900,700
  imgsep deblur shaken.jpg --save-kernel blur.png --report
  imgsep deblur first.jpg second.jpg third.jpg
  imgsep deblur portrait.jpg --refocus
  imgsep deblur car.png --motion 21,0
  imgsep deblur stack.tif --kernel bead.tif
  imgsep deblur stack.tif --aperture 1.4 --immersion oil --wavelength 460,520`,
		Args: needs(pipeline.MaxDeblurShots, fmt.Sprintf("one image, or up to %d shots of one scene; -o names the output, and a folder is done by: imgsep batch DIR --job deblur", pipeline.MaxDeblurShots)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := files.formatFromOutput(); err != nil {
				return err
			}
			deblurring, drawnOn, err := settings.job(files.Codec)
			if err != nil {
				return err
			}
			task := scoring.task(ui, args, drawnOn, files.force)
			if err := cmp.Or(cmd.Args(cmd, task.Inputs), refuseFolders(task.Inputs, "--job", "deblur")); err != nil {
				return err
			}
			if err := settings.checkShots(len(task.Inputs)); err != nil {
				return err
			}
			if len(task.Truths) > 1 {
				return usagef("deblur takes one --truth, the sharp image")
			}
			plan, err := deblurring.Plan(task)
			if err != nil {
				return err
			}
			if err := files.direct(ui, &task, plan.Extension); err != nil {
				return err
			}
			deblurring.KernelPath = func(string) string { return settings.saveKernel }

			bar := ui.showShare("Deblurring")
			deblurring.Options.Progress = bar.setShare
			outcome, err := deblurring.Do(cmd.Context(), task)
			bar.close()
			if err != nil {
				return err
			}
			ui.sayf("%s", strings.TrimSpace(outcome.Reason+"\n"+outcome.Advice))
			ui.sayNotes(outcome.Notes)
			if s := outcome.Score; s != nil {
				ui.sayf("Against the truth, at the best shift: PSNR %.2f dB, SSIM %.4f. Doing nothing: %.2f dB, %.4f.", s.PSNR, s.SSIM, s.InputPSNR, s.InputSSIM)
			}
			ui.sayFiles(outcome.Files)
			return emit(ui, outcome)
		},
	}
	cmd.Flags().SortFlags = false
	function.addTo(cmd)
	settings.addTo(cmd, &function)
	scoring.addTo(cmd, "score the result against the sharp image in `FILE`")
	files.addTo(cmd, ui, "the `FILE` to write, whose extension sets the format, or - for standard output (default ./<image>-sharp.png)")
	return cmd
}

// direct sets where the image of task goes, given the extension of its format.
func (f *fileFlags) direct(ui *console, task *job.Task, extension string) error {
	named := imgio.FormatOf(f.output)
	switch task.Output = f.output; {
	case f.output == "-" && (ui.json || task.Report):
		return usagef("-o - writes the image to standard output, and so goes with neither --json nor --report")
	case f.output == "-" && isTerminal(ui.out.Writer):
		return usagef("-o - writes the image to standard output, which is a terminal; redirect it, or name a file")
	case f.output == "-":
		task.Stream, ui.streaming = ui.out, true
	case namesFolder(f.output):
		task.Output = filepath.Join(f.output, store.Stem(task.Inputs[0])+"-sharp"+extension)
	case named != "" && named != imgio.FormatOf(extension):
		return usagef("-o %s and --format same disagree: %s gives a %s file", f.output, task.Inputs[0], extension)
	}
	return nil
}

// namesFolder tells whether path is meant as a folder. The empty path is the current one.
func namesFolder(path string) bool {
	info, err := os.Stat(path)
	return path == "" || os.IsPathSeparator(path[len(path)-1]) || (err == nil && info.IsDir())
}

// formatFromOutput takes the format from the name of the one output file.
func (f *fileFlags) formatFromOutput() error {
	if f.output == "-" || namesFolder(f.output) {
		return f.check()
	}
	named, err := imgio.ParseFormat(string(imgio.FormatOf(f.output)))
	switch {
	case err != nil && (f.Write.Format == "" || imgio.FormatOf(f.output) != ""):
		return usagef("-o %s: end the name in .png, .jpg or .tif, or in / for a folder", f.output)
	case err == nil && cmp.Or(f.Write.Format, named) != named && f.Write.Format != job.Same:
		return usagef("-o %s and --format %s disagree", f.output, f.Write.Format)
	}
	f.Write.Format = cmp.Or(f.Write.Format, named)
	return f.check()
}
