package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// retouching is a job that turns image files into one like the first.
type retouching struct {
	Codec
	demand  demand
	work    func(loaded) (retouched, error)
	scoring pipeline.CompareOptions
	// kernelPath is where to save the blur, if anywhere.
	kernelPath string
}

// retouched is what became of a file.
type retouched struct {
	retouchedPage
	pages []layer
	meta  imgio.Metadata
	// inputs, truths and whole are what is scored and shown. The last is set only if the task needs the result whole.
	inputs, truths, whole []*raster.Image
	// projected says that those have the brightest of all pages, and not the first.
	projected bool
	// blur is the file for kernelPath.
	blur *imgio.File
}

// retouchedPage is what a method made of one page.
type retouchedPage struct {
	Outcome
	source *raster.Tiled
	// kernel and field are those of a pipeline.DeblurResult.
	kernel, field raster.Plane
}

func (r retouching) do(ctx context.Context, task Task) (Outcome, error) {
	target, webPage := store.Lone{Inputs: task.Inputs, Guard: task.Guard}, store.Beside(task.Output, store.ReportName)
	var paths []string
	if task.Stream == nil {
		paths = append(paths, task.Output)
	}
	if r.kernelPath != "" {
		paths = append(paths, r.kernelPath)
	}
	if task.Report {
		paths = append(paths, webPage)
	}
	if err := target.Check(paths...); err != nil {
		return Outcome{}, err
	}

	l, err := r.load(ctx, task, r.demand)
	if err != nil {
		return Outcome{}, err
	}
	input := l.inputs[0]
	target.Sources = l.sources
	if err := l.checkFit(task.Inputs[0], input); err != nil {
		return Outcome{}, err
	}
	result, err := r.work(l)
	if _, named := errors.AsType[*pipeline.InputError](err); named {
		return Outcome{}, task.blame(err)
	} else if err != nil {
		return Outcome{}, fmt.Errorf("%s: %w", task.Inputs[0], err)
	}
	outcome := result.Outcome
	scores, err := task.score(ctx, result.inputs[:1], result.whole, result.truths, r.scoring)
	if err != nil {
		return Outcome{}, err
	}
	outcome.Score, outcome.Files = meanOf(scores), paths

	var image rendering
	var files []store.Files
	if task.Stream == nil {
		image.add(l.Codec, task.Output, target.Tag(task.Output), result.meta, result.pages...)
		files = append(files, image.output())
	} else {
		image.add(l.Codec, task.Output, "", result.meta, result.pages...)
		if err := image.output().Write(ctx, []io.Writer{task.Stream}); err != nil {
			return Outcome{}, err
		}
	}
	view := task.view(outcome, scores, pictures(task.Inputs, result.inputs), pictures(task.Truths, result.truths))
	if view.Meta, view.Projected = input.Meta, result.projected && len(result.pages) > 1; result.projected {
		view.Outputs = image.projection(task, task.Output, result.pages, result.whole)
	} else {
		view.Outputs = image.pictures(task, []string{task.Output}, result.pages[:1], result.whole)
	}
	view.Kernels, view.Fields = []raster.Plane{result.kernel}, []raster.Plane{result.field}
	if r.kernelPath != "" {
		opts := imgio.WriteOptions{Format: imgio.FormatOf(r.kernelPath), Tag: target.Tag(r.kernelPath)}
		if err := result.blur.Fits(opts.Format); err != nil {
			return Outcome{}, fmt.Errorf("%s: %w", r.kernelPath, err)
		}
		files = append(files, store.Image(r.kernelPath, result.blur, opts))
	}
	if task.Report {
		files = append(files, target.Page(page(filepath.Dir(webPage), webPage, view)))
	}
	// A page that is not written again would show an earlier result.
	if err := target.Replace(ctx, files, webPage); err != nil {
		return Outcome{}, err
	}
	err = task.list(ctx, view, &outcome)
	return outcome, err
}

// byPage returns the work that hands one page of each input at a time to method. The first page stands for all.
func byPage(ctx context.Context, task Task, method func([]*raster.Image) (retouchedPage, error)) func(loaded) (retouched, error) {
	return func(l loaded) (r retouched, err error) {
		r.meta, r.inputs, r.truths = l.inputs[0].Meta, firstPages(l.inputs), l.truths
		for i := range l.inputs[0].Pages {
			shots := make([]*raster.Image, len(l.inputs))
			for n, input := range l.inputs {
				if len(input.Pages) != len(l.inputs[0].Pages) {
					return r, &pipeline.InputError{Input: n, Reason: "does not have as many pages as the first shot"}
				}
				shots[n] = input.Pages[i]
			}
			result, err := method(shots)
			var images []*raster.Image
			if err == nil && task.needsWhole() {
				images, err = result.source.Render(ctx)
				result.source = raster.Whole(images...)
			}
			if err != nil {
				return r, err
			}
			if r.pages = append(r.pages, layer{source: result.source}); i == 0 {
				r.retouchedPage, r.whole, r.blur = result, images, single(pipeline.KernelImage(result.kernel))
			}
		}
		return r, nil
	}
}
