package main

import (
	"cmp"
	"context"
	"image"
	"path/filepath"

	"github.com/spf13/cobra"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/batch"
	"imgsep/internal/app/job"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
	"imgsep/samples"
)

// exhibit is one sample, and the command that undoes it.
type exhibit struct {
	name    string
	build   func(context.Context, image.Point) (*samples.Scene, error)
	command string
	mode    pipeline.Mode
	// bead says that the sample is a z-stack, with its point spread function in a file beside it.
	bead bool
}

var exhibits = []exhibit{
	{name: "reflection", build: samples.Reflection, command: "run"},
	{name: "shaken", build: samples.Shaken, command: "deblur"},
	{name: "burst", build: samples.Burst, command: "run", mode: pipeline.Moving},
	{name: "page", build: samples.Page, command: "run", mode: pipeline.Page},
	{name: "dyes", build: samples.Dyes, command: "run", mode: pipeline.Channels},
	{name: "stack", build: samples.Stack, command: "deblur", bead: true},
	{name: "slide", build: samples.Slide, command: "run", mode: pipeline.Stain},
	{name: "whole-slide", build: samples.WholeSlide, command: "run"},
	{name: "caption", build: stampedFolder, command: "overlay"},
}

// stampedFolder returns photos that share a caption, and the truth of the first.
func stampedFolder(ctx context.Context, size image.Point) (*samples.Scene, error) {
	var folder samples.Scene
	for i := range samples.StampedCount {
		photo, err := samples.Stamped(ctx, size, i)
		if err != nil {
			return nil, err
		}
		folder.Inputs = append(folder.Inputs, photo.Inputs...)
		if i == 0 {
			folder.Truths = photo.Truths
		}
	}
	return &folder, nil
}

func newDemo(ui *console) *cobra.Command {
	var flags folderFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try every command on built-in samples",
		Long: `Write a sample for every command and mode, undo each, and make a page that shows
the results beside the truth. The samples stay there to try the commands on.`,
		Example: "  imgsep demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.checkFolder(); err != nil {
				return err
			}
			out := cmp.Or(flags.output, "imgsep-demo")
			b := batch.Batch{Source: filepath.Join(out, "samples"), Out: out, Guard: ui.guard(flags.force, nil, out), Settings: programVersion(), Report: true}
			if err := b.Check(); err != nil {
				return err
			}
			ui.sayf("The samples, and the commands that undo them:")
			var jobs []batch.Job
			work := assorted{}
			for _, e := range exhibits {
				j, err := e.write(cmd.Context(), b)
				if err != nil {
					return err
				}
				ui.sayf("  %s", e.commandLine(j))
				if work[j.Inputs[0]], err = e.work(cmd.Context(), b, &j); err != nil {
					return err
				}
				jobs = append(jobs, j)
			}
			b.Work = work
			return flags.run(cmd.Context(), ui, b, jobs)
		},
	}
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the `DIR` to write into (default ./imgsep-demo)")
	cmd.Flags().BoolVarP(&flags.force, "force", "f", false, "move files that an earlier demo did not make to a backup")
	return cmd
}

// write puts the exhibit's images below the batch's source, and returns their job.
func (e exhibit) write(ctx context.Context, b batch.Batch) (batch.Job, error) {
	j := batch.Job{Name: e.name}
	scene, err := e.build(ctx, image.Point{})
	if err != nil {
		return j, err
	}
	j.Inputs, j.Truths, err = writeScene(ctx, scene, filepath.Join(b.Source, e.name), e.name, filepath.Join(b.Out, "truths", e.name), b.Guard)
	return j, err
}

// writeScene writes the inputs of scene into dir as files of a kind, beside any bead, and its truths into truthDir.
func writeScene(ctx context.Context, scene *samples.Scene, dir, kind, truthDir string, guard store.Guard) (inputs, truths []string, err error) {
	if scene.Scanned {
		target, path := sampleTarget(guard), filepath.Join(dir, store.Numbered(kind, 0, ".ome.tif"))
		meta := imgio.Metadata{Stack: &imgio.Stack{PixelWidth: 0.5, PixelHeight: 0.5, Unit: "um"}}
		file := store.Pyramid(path, []*raster.Tiled{raster.Whole(scene.Inputs...)}, meta, imgio.PyramidOptions{Tag: target.Tag(path)})
		return []string{path}, nil, target.Replace(ctx, []store.Files{file})
	}
	filesOf := func(images []*raster.Image) (files []*imgio.File) {
		if scene.Bead != nil {
			return []*imgio.File{{Pages: images, Meta: imgio.Metadata{Stack: &imgio.Stack{Slices: len(images), Frames: 1}}}}
		}
		for _, image := range images {
			files = append(files, &imgio.File{Pages: []*raster.Image{image}})
		}
		return files
	}
	if scene.Bead != nil {
		if _, err := writeSamples(ctx, dir, beadKind, filesOf(scene.Bead), guard); err != nil {
			return nil, nil, err
		}
	}
	if inputs, err = writeSamples(ctx, dir, kind, filesOf(scene.Inputs), guard); err != nil {
		return nil, nil, err
	}
	truths, err = writeSamples(ctx, truthDir, "truth", filesOf(scene.Truths), guard)
	return inputs, truths, err
}

const beadKind = "bead"

// beadOf returns the path of the point spread function of a stack's job.
func beadOf(j batch.Job) string {
	return filepath.Join(filepath.Dir(j.Inputs[0]), store.Numbered(beadKind, 0, imgio.TIFF.Extension()))
}

func sampleTarget(guard store.Guard) store.Lone {
	return store.Lone{Sources: store.Sources{store.Sample}, Guard: guard}
}

func writeSamples(ctx context.Context, dir, kind string, images []*imgio.File, guard store.Guard) (paths []string, err error) {
	target := sampleTarget(guard)
	var files []store.Files
	for i, image := range images {
		format := imgio.PNG
		if image.Pages[0].Bands || len(image.Pages) > 1 {
			format = imgio.TIFF
		}
		path := filepath.Join(dir, store.Numbered(kind, i, format.Extension()))
		files = append(files, store.Image(path, image, imgio.WriteOptions{Format: format, Tag: target.Tag(path)}))
		paths = append(paths, path)
	}
	return paths, target.Replace(ctx, files)
}

func (e exhibit) commandLine(j batch.Job) string {
	words, dir := []string{e.command}, asArgument(filepath.Dir(j.Inputs[0]))
	if e.mode != "" {
		words = append(words, "--mode", string(e.mode))
	}
	switch {
	case e.command == "overlay":
		return commandLine(append(words, dir)...)
	case len(j.Inputs) > 2:
		return commandLine(append(words, dir+string(filepath.Separator)+"*")...) // imgsep expands a quoted pattern itself
	}
	for _, input := range j.Inputs {
		words = append(words, asArgument(input))
	}
	if e.bead {
		words = append(words, "--kernel", asArgument(beadOf(j)))
	}
	return commandLine(words...)
}

// work returns what undoes the exhibit. An overlay is found from all of the job's photos, of which the first remains.
func (e exhibit) work(ctx context.Context, b batch.Batch, j *batch.Job) (batch.Work, error) {
	switch e.command {
	case "deblur":
		var flags functionFlags
		if e.bead {
			flags.kernels = []string{beadOf(*j)}
		}
		function, err := flags.read(job.Codec{})
		return job.Deblurring{Function: function}, err
	case "overlay":
		path := filepath.Join(b.Out, store.OverlayName)
		if _, err := b.Once(ctx, []batch.Job{*j}, path, job.OverlaySearch{Folder: b.Source}.Do); err != nil {
			return nil, err
		}
		j.Inputs = j.Inputs[:1]
		overlay, err := readAs(path, job.Codec{}, pipeline.OverlayFromImage)
		return job.Removal{Overlay: overlay}, err
	}
	return job.Separation{Options: pipeline.Options{Mode: e.mode}}, nil
}

// assorted is work whose kind depends on a job's first input.
type assorted map[string]batch.Work

func (a assorted) Plan(task job.Task) (job.Plan, error) { return a[task.Inputs[0]].Plan(task) }

func (a assorted) Do(ctx context.Context, task job.Task) (job.Outcome, error) {
	return a[task.Inputs[0]].Do(ctx, task)
}
