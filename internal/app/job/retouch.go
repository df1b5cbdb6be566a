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

// retouching is a job that turns image files into one like the first, page by page.
type retouching struct {
	Codec
	demand demand
	// method takes one page of each input.
	method  func([]*raster.Image) (retouched, error)
	scoring pipeline.CompareOptions
	// kernelPath is where to save the blur, if anywhere.
	kernelPath string
}

// retouched is what a method made of one page.
type retouched struct {
	Outcome
	source *raster.Tiled
	// kernel and field are those of a pipeline.DeblurResult.
	kernel, field raster.Plane
}

// do returns the outcome of the first page.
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
	// A score takes the first page whole, and a pipe cannot take the channels of a stack side by side.
	pages, first, whole, err := r.apply(ctx, l.inputs, len(l.truths) > 0 || task.Stream != nil)
	if _, named := errors.AsType[*pipeline.InputError](err); named {
		return Outcome{}, task.blame(err)
	} else if err != nil {
		return Outcome{}, fmt.Errorf("%s: %w", task.Inputs[0], err)
	}
	outcome := first.Outcome
	scores, err := task.score(ctx, input.Pages[:1], whole, l.truths, r.scoring)
	if err != nil {
		return Outcome{}, err
	}
	outcome.Score, outcome.Files = meanOf(scores), paths

	var image rendering
	var files []store.Files
	if task.Stream == nil {
		image.add(l.Codec, task.Output, target.Tag(task.Output), input.Meta, pages...)
		files = append(files, image.output())
	} else {
		image.add(l.Codec, task.Output, "", input.Meta, pages...)
		if err := image.output().Write(ctx, []io.Writer{task.Stream}); err != nil {
			return Outcome{}, err
		}
	}
	view := task.view(outcome, scores, pictures(task.Inputs, firstPages(l.inputs)), pictures(task.Truths, l.truths))
	view.Outputs, view.Meta = image.pictures(task, []string{task.Output}, pages[:1], whole), input.Meta
	view.Kernels, view.Field = []raster.Plane{first.kernel}, first.field
	if r.kernelPath != "" {
		opts := imgio.WriteOptions{Format: imgio.FormatOf(r.kernelPath), Tag: target.Tag(r.kernelPath)}
		files = append(files, store.Image(r.kernelPath, single(pipeline.KernelImage(first.kernel)), opts))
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

// apply returns every page retouched, and what became of the first. If they are to be rendered at once, it also returns that whole.
func (r retouching) apply(ctx context.Context, inputs []*imgio.File, render bool) (pages []layer, first retouched, whole []*raster.Image, err error) {
	for i := range inputs[0].Pages {
		shots := make([]*raster.Image, len(inputs))
		for n, input := range inputs {
			if len(input.Pages) != len(inputs[0].Pages) {
				return nil, first, nil, &pipeline.InputError{Input: n, Reason: "does not have as many pages as the first shot"}
			}
			shots[n] = input.Pages[i]
		}
		result, err := r.method(shots)
		var images []*raster.Image
		if err == nil && render {
			images, err = result.source.Render(ctx)
			result.source = raster.Whole(images...)
		}
		if err != nil {
			return nil, first, nil, err
		}
		if pages = append(pages, layer{source: result.source}); i == 0 {
			first, whole = result, images
		}
	}
	return pages, first, whole, nil
}
