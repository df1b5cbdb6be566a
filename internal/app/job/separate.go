package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// Separation is the job that writes the layers of its inputs into a folder.
type Separation struct {
	Codec
	Options pipeline.Options
	// Function is for the deconvolution of dyes under Options.Deblur.
	Function Function
	// Progress, if set, hears how far that is, or the writing of a streamed slide.
	Progress func(done float64)
}

// Plan says what the task would take.
func (s Separation) Plan(task Task) (Plan, error) {
	if s, h, ok := s.streamed(task); ok {
		return Plan{Memory: s.streamingMemory(h) * 3 / 2}, nil // with what awaits the collector
	}
	plan, err := s.plan(task, s.demand(len(task.Inputs)))
	plan.Extension = ""
	return plan, s.adviseTiles(task, err)
}

// demand returns what separating so many inputs takes, with the fewest layers that they may hold.
func (s Separation) demand(inputs int) demand {
	opts, method := s.Options, s.Options.Method()
	d := demand{kind: "run", Memory: method.Memory, results: max(opts.Layers, 2), depth: opts.Depth, whole: opts.Stretch || opts.Deblur}
	if method.Mode == "" {
		d.Memory = pipeline.Photo.Method().Memory
		if inputs == 1 {
			d.Memory = pipeline.Channels.Method().Memory
		} else if inputs > 2 {
			d.Memory = pipeline.Moving.Method().Memory
		}
	}
	if inputs == 1 && !method.Colour { // a stack, whose layers are one stack of floats
		d.results, d.depth, d.deconvolves = 1, raster.Float32, opts.Deblur
	}
	if opts.Deblur {
		d.Fixed += deblurring.Fixed
	}
	return d
}

// Do is Run without the record.
func (s Separation) Do(ctx context.Context, task Task) (Outcome, error) {
	_, outcome, err := s.Run(ctx, task)
	return outcome, err
}

// separated is a fitted model, and the files that are to hold its layers.
type separated struct {
	*pipeline.Fitted
	// mixtures are the images that the layers are made from.
	mixtures []*raster.Image
	// whole holds the layers if they are to be scored.
	whole []*raster.Image

	images rendering
	// layers are what a page shows, and names their files.
	layers []layer
	names  []string
	// previews are made from what images renders.
	previews []store.Files
}

// newSeparated renders the layers of fitted at once if the task has truths.
func newSeparated(ctx context.Context, task Task, fitted *pipeline.Fitted, mixtures []*raster.Image) (*separated, error) {
	s := &separated{Fitted: fitted, mixtures: mixtures}
	if len(task.Truths) > 0 {
		result, err := fitted.Render(ctx)
		if err != nil {
			return nil, err
		}
		s.whole = result.Layers
	}
	s.layers = layersOf(fitted.Sources...)
	return s, nil
}

// Run returns the record that it wrote. An inseparable job writes no layers, and is no error.
func (s Separation) Run(ctx context.Context, task Task) (*store.Result, Outcome, error) {
	folder := store.Folder{Dir: task.Output, RecordName: store.ResultName, Inputs: task.Inputs, Guard: task.Guard}
	if err := folder.Check(); err != nil {
		return nil, Outcome{}, err
	}
	if s, h, ok := s.streamed(task); ok {
		return s.runStreamed(ctx, task, folder, h)
	}
	load := Codec.load
	if s.isClip(task) {
		load, s.Options.Mode = Codec.loadClip, cmp.Or(s.Options.Method().Mode, pipeline.Moving)
	}
	s.Read.Indexed = s.Options.Method().Stack && !s.Options.Method().Colour
	l, err := load(s.Codec, ctx, task, s.demand(len(task.Inputs)))
	if err != nil {
		return nil, Outcome{}, s.adviseTiles(task, err)
	}
	inputs, truths := l.inputs, l.truths
	s.Codec, folder.Sources = l.Codec, l.sources
	separate := s.separateImages
	if s.isStack(task.Inputs, inputs) {
		separate = s.separateStack
	}
	if s.Function.given() && (!s.isStack(task.Inputs, inputs) || s.Options.Method().Colour) {
		return nil, Outcome{}, fmt.Errorf("%s: a point spread function or optics are for mode %s", task.Inputs[0], pipeline.Channels)
	}
	result, err := separate(ctx, task, inputs)
	if err != nil {
		return nil, Outcome{}, task.blame(err)
	}

	result.Notes = append(l.notes, result.Notes...)
	record := &store.Result{Record: result.Record, Layers: append([]string{}, result.names...)}
	_, untouched := byChannel(task.Inputs, result.mixtures)
	task.Truths, truths = byChannel(task.Truths, truths)
	if len(truths) > 0 {
		untouched, truths = result.cropped(ctx, untouched), result.cropped(ctx, truths)
	}
	if record.Scores, err = task.score(ctx, untouched, result.whole, truths, pipeline.CompareOptions{}); err != nil {
		return nil, Outcome{}, err
	}
	outcome := Outcome{Finding: record.Finding, Notes: record.Notes, Score: meanOf(record.Scores)}
	view := task.view(outcome, record.Scores, pictures(task.Inputs, result.mixtures), pictures(task.Truths, truths))
	view.Outputs, view.Meta = result.images.pictures(task, task.paths(result.names), result.layers, result.whole), inputs[0].Meta
	view.Record, view.Kernels, view.Fields, view.Scatter = result.Record, result.Kernels, result.KernelFields, result.Scatter
	files := append([]store.Files{result.images.output()}, result.previews...)
	return task.store(ctx, folder, record, outcome, files, func() report.Job { return view })
}

// paths returns those of files in the task's folder.
func (t Task) paths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(t.Output, name))
	}
	return paths
}

// store writes the files of a separation, and then the pages that show its view.
func (t Task) store(ctx context.Context, folder store.Folder, record *store.Result, outcome Outcome, files []store.Files, view func() report.Job) (_ *store.Result, _ Outcome, err error) {
	if t.Report {
		files = append(files, store.File(store.ReportName, func(ctx context.Context, w io.Writer) error {
			return report.WriteJob(ctx, w, seenFrom(t.Output, view()))
		}))
	}
	if outcome.Files, err = folder.Replace(ctx, record, files); errors.Is(err, store.ErrLayersKept) {
		outcome.Files, outcome.Notes = []string{}, append(outcome.Notes, fmt.Sprintf("The earlier result in %s was left as it is.", t.Output))
	} else if err != nil {
		return nil, Outcome{}, err
	}
	err = t.list(ctx, view(), &outcome)
	return record, outcome, err
}

// separateImages takes each input as one mixture, or else each page of a lone input.
func (s Separation) separateImages(ctx context.Context, task Task, inputs []*imgio.File) (*separated, error) {
	mixtures := firstPages(inputs)
	if len(inputs) == 1 {
		mixtures = inputs[0].Pages
	} else {
		s.Options.Captures = captures(inputs)
	}
	fitted, err := pipeline.FitLayers(ctx, mixtures, s.Options)
	if err != nil {
		return nil, err
	}
	for i, input := range inputs {
		if len(inputs) > 1 && len(input.Pages) > 1 {
			fitted.Notes = append(fitted.Notes, fmt.Sprintf("%s has %d pages; only the first was used.", task.Inputs[i], len(input.Pages)))
		}
	}
	result, err := newSeparated(ctx, task, fitted, mixtures)
	if err != nil {
		return nil, err
	}
	result.addLayers(s.Codec, inputs)
	return result, nil
}

// captures returns what the EXIF data of each file say of its shot.
func captures(files []*imgio.File) []pipeline.Capture {
	all := make([]pipeline.Capture, len(files))
	for i, file := range files {
		all[i].Exposure = file.Meta.Exposure()
		if fired, stated := file.Meta.Flash(); fired {
			all[i].Flash = pipeline.FlashFired
		} else if stated {
			all[i].Flash = pipeline.FlashOff
		}
	}
	return all
}

// addLayers plans a file for each layer, with the metadata of the input in whose frame it lies.
func (s *separated) addLayers(c Codec, inputs []*imgio.File) {
	for j, l := range s.layers {
		own := inputs[0]
		if s.Mode.Method().OwnFrames {
			own = inputs[min(j, len(inputs)-1)]
		}
		s.names = append(s.names, s.images.addNumbered(c, "layer", j, layerTag, own.Meta, l))
	}
}
