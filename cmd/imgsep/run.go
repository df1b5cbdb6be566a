package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/internal/app/job"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// modes returns those of the table of methods, and a line of help on each.
func modes() (all []pipeline.Mode, help string) {
	for _, method := range pipeline.Methods() {
		all, help = append(all, method.Mode), help+fmt.Sprintf("  %-9s %s\n", method.Mode, method.About)
	}
	return all, help
}

// otherModes points to the modes for just so many inputs, which run does not find by itself.
func otherModes(inputs int) (advice string) {
	for _, method := range pipeline.Methods() {
		if method.MaxInputs == inputs {
			advice += fmt.Sprintf("\nFor %s, add --mode %s.", method.About, method.Mode)
		}
	}
	if inputs == 1 {
		advice += " To sharpen a photo, use imgsep deblur."
	}
	return advice
}

// separationFlags are the settings of run, which batch takes too.
type separationFlags struct {
	set       *pflag.FlagSet
	options   pipeline.Options
	matrix    matrixFlag
	from      string
	controls  []job.ControlFiles
	unstained job.ControlFiles
	function  functionFlags
}

func (f *separationFlags) addTo(cmd *cobra.Command) {
	flags, opts := newFlagSet(), &f.options
	modes, _ := modes()
	define(flags, &opts.Mode, "mode", oneOf(modes...), "the `KIND` of mixture: "+strings.Join(names(modes), ", ")+" (default: found)")
	define(flags, &opts.Layers, "layers", between(1, pipeline.MaxLayers), "separate `N` layers (default: found)")
	define(flags, &f.matrix, "matrix", parseMatrix, "a known mixing `M`, a row for each input: \"0.7,0.3;0.4,0.6\", or a CSV file")
	flags.StringVar(&f.from, "from", "", "apply the calibration in an earlier `result.json`")
	flags.Var(&repeated{parse: func(text string) error {
		control, err := parseControl(text)
		f.controls = append(f.controls, control)
		return err
	}}, "control", "a control with one dye, as `[NAME=]FILE`, or a file for each channel with commas between; repeat it for each dye")
	define(flags, &f.unstained, "unstained", parseControl, "a control with no dye, in `FILE`, which gives a layer of autofluorescence")
	define(flags, &opts.SkipChannels, "skip-channels", parseList, "leave out a `LIST` of channels, by name or number, such as 1,4-6,T-PMT")
	define(flags, &opts.Stains, "stains", parseList, "the `LIST` of a slide's stains, such as H,DAB (default: recognised)")
	define(flags, &opts.Denoise, "denoise", optional(between(0, pipeline.MaxDenoise)), "scale noise removal by `X`; 0 gives the purely linear result")
	flags.BoolVar(&opts.Deblur, "deblur", false, "sharpen each layer by its own blur, or deconvolve unmixed dyes")
	flags.BoolVar(&opts.Stretch, "stretch", false, "brighten each layer to the full range")
	flags.BoolVar(&opts.Crop, "crop", false, "trim the layers to the area that every input covers")
	addDepthFlag(flags, &opts.Depth)
	f.set = flags
	cmd.Flags().AddFlagSet(flags)
	f.function.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("matrix", "from")
	complete(cmd, "mode", modes...)
	complete(cmd, "stains", pipeline.StainNames()...)
}

// job returns the job that the flags describe, and the files that it draws on beside its images.
func (f *separationFlags) job(ctx context.Context, codec job.Codec) (job.Separation, []string, error) {
	separation := job.Separation{Codec: codec, Options: f.options}
	controls := f.controls
	if f.unstained.Paths != nil {
		controls = append(controls, job.ControlFiles{Name: cmp.Or(f.unstained.Name, job.Autofluorescence), Paths: f.unstained.Paths})
	}
	separation.Options.Matrix, separation.Options.Names = f.matrix.Rows, f.matrix.Names
	separation.Options.Controls = make([]pipeline.Control, len(controls))
	if err := separation.Options.Check(); err != nil {
		return separation, nil, statusError{err, exitUsage}
	}
	if name := given(f.function.set); name != "" && !f.options.Deblur {
		return separation, nil, usagef("--%s needs --deblur", name)
	}
	var err error
	separation.Function, err = f.function.read(codec)
	if err = cmp.Or(checkDepth(f.options.Depth, codec.Write.Format), err); err != nil || f.from == "" {
		drawnOn := slices.Concat(f.matrix.drawnOn, f.function.kernels)
		for i := 0; i < len(controls) && err == nil; i++ {
			separation.Options.Controls[i], err = separation.MeasureControl(ctx, controls[i])
			drawnOn = append(drawnOn, controls[i].Paths...)
		}
		return separation, drawnOn, err
	}
	path := store.Within(f.from, store.ResultName)
	separation.Options.From, err = store.ReadCalibration(path)
	return separation, append([]string{path}, f.function.kernels...), cmp.Or(err, separation.Options.Check())
}

func newRun(ui *console) *cobra.Command {
	var (
		settings separationFlags
		files    fileFlags
		scoring  scoringFlags
	)
	_, help := modes()
	cmd := &cobra.Command{
		Use:        "run IMAGE...",
		Short:      "Separate images into the layers that are mixed in them",
		SuggestFor: []string{"separate", "unmix", "split"},
		Long: `Separate images into the layers that are mixed in them, and write layer-1.png,
layer-2.png... and result.json into a folder.

The modes:
` + help + `
Without --mode, photo, moving and channels are told apart from the inputs.
A whole slide, or a large stack in tiles, is streamed into layers.ome.tif.
A lone MP4 or MOV file is read through ffmpeg, and its frames are the shots.
Camera RAW files are developed through LibRaw's dcraw_emu, all alike.`,
		Example: `  imgsep run a.jpg b.jpg
  imgsep run --mode moving 1.jpg 2.jpg 3.jpg -o window
  imgsep run clip.mp4
  imgsep run --mode page front.png back.png
  imgsep run --mode stain slide.png --format tiff
  imgsep run slide.svs
  imgsep run field.tif --control dapi-only.tif --control gfp-only.tif
  imgsep run field-2.tif --from field-1-layers/result.json
  imgsep run a.png b.png --truth scene.png --report`,
		Args: needs(math.MaxInt, "the images to separate"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := files.checkFolder(); err != nil {
				return err
			}
			separation, drawnOn, err := settings.job(cmd.Context(), files.Codec)
			if err != nil {
				return err
			}
			task := scoring.task(ui, args, drawnOn, files.force)
			if err := refuseFolders(task.Inputs); err != nil {
				return err
			}
			task.Output = cmp.Or(files.output, store.Stem(task.Inputs[0])+"-layers")
			shown := ui.showActivity("Separating")
			bar := sync.OnceValue(func() *progress {
				shown.close()
				label := "Writing tiles"
				if separation.Options.Deblur {
					label = "Deconvolving"
				}
				shown = ui.showShare(label)
				return shown
			})
			separation.Progress = func(done float64) { bar().setShare(done) }
			record, outcome, err := separation.Run(cmd.Context(), task)
			shown.close()
			if err != nil {
				return err
			}
			ui.saySeparation(record, outcome)
			finding := record.Finding
			if finding.Verdict == pipeline.Inseparable && record.Mode == pipeline.Photo && settings.options.Mode == "" {
				finding.Advice += otherModes(len(task.Inputs))
			}
			return cmp.Or(emit(ui, record), ui.judge(finding))
		},
	}
	cmd.Flags().SortFlags = false
	settings.addTo(cmd)
	scoring.addTo(cmd, "score the layers against a true layer in `FILE`, and any that follow it")
	files.addTo(cmd, ui, "the `DIR` to write into (default ./<first image>-layers)")
	return cmd
}

func (c *console) saySeparation(record *store.Result, outcome job.Outcome) {
	if record.Verdict == pipeline.Inseparable {
		c.sayNotes(outcome.Notes)
		return
	}
	c.sayf("Separated %s into %s (mode %s).", count(len(record.Inputs), "file"), count(len(record.Layers), "layer"), record.Mode)
	c.sayNotes(outcome.Notes)
	if record.Names != nil {
		c.sayf("Layers: %s.", strings.Join(record.Names, ", "))
	}
	c.sayf("Mixing, a column for each layer:")
	for i, row := range record.Mixing {
		label := fmt.Sprintf("channel %d", i+1)
		switch colours := []string{"red", "green", "blue"}; {
		case record.Channels != nil && record.Channels.Labels != nil:
			label = record.Channels.Labels[i]
		case len(record.Mixing) == len(record.Inputs):
			label = record.Inputs[i]
		case record.Mode == pipeline.Moving:
			label = fmt.Sprintf("shot %d", i+1)
		case record.Mode.Method().Colour && len(record.Mixing) == len(colours):
			label = colours[i]
		}
		c.sayf("  %s  %s", strings.Trim(fmt.Sprintf("%6.3f", row), "[]"), label)
	}
	if scores := record.Scores; scores != nil {
		c.sayComparison(scores.Layers, record.Layers, scores.Truths)
		c.sayf("  %7.2f  %.4f          doing nothing, on average", scores.Inputs.PSNR, scores.Inputs.SSIM)
	}
	c.sayFiles(outcome.Files)
}

func (c *console) sayNotes(notes []string) {
	for _, note := range notes {
		c.sayf("%s", note)
	}
}

func (c *console) sayFiles(paths []string) {
	if len(paths) > 0 {
		c.sayf("Wrote:\n  %s", strings.Join(paths, "\n  "))
	}
}
