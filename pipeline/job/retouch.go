package job

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/pipeline/store"
)

// retouching is a job that turns one image file into another, page by page.
type retouching struct {
	Codec
	method  func(*raster.Image) (retouched, error)
	scoring pipeline.CompareOptions
	// kernelPath is where to save the blur, if anywhere.
	kernelPath string
}

// retouched is what a method made of one page.
type retouched struct {
	Outcome
	image  *raster.Image
	kernel raster.Plane
}

// do returns the outcome of the first page.
func (r retouching) do(ctx context.Context, task Task) (Outcome, error) {
	lone := func(path string) store.Lone { return store.Lone{Path: path, Inputs: task.Inputs, Guard: task.Guard} }
	target, kernel, webPage := lone(task.Output), lone(r.kernelPath), lone(store.Beside(task.Output, store.ReportName))
	err := target.Check()
	if r.kernelPath != "" {
		err = cmp.Or(err, kernel.Check())
	}
	if task.Report {
		err = cmp.Or(err, webPage.Check())
	}
	if err != nil {
		return Outcome{}, err
	}

	inputs, truths, err := r.read(ctx, task)
	if err != nil {
		return Outcome{}, err
	}
	if err := r.checkFit(task.Inputs[0], inputs[0]); err != nil {
		return Outcome{}, err
	}
	output, first, err := r.apply(inputs[0])
	if err != nil {
		return Outcome{}, fmt.Errorf("%s: %w", task.Inputs[0], err)
	}
	before, after := firstPages(inputs), output.Pages[:1]
	scores, err := task.score(ctx, before, after, truths, r.scoring)
	if err != nil {
		return Outcome{}, err
	}
	outcome := first.Outcome
	outcome.Score = meanOf(scores)
	view := task.view(outcome, scores, pictures(task.Inputs, before), pictures(task.Truths, truths))
	view.Outputs, view.ICC, view.Kernels = pictures([]string{task.Output}, after), output.Meta.ICC, []raster.Plane{first.kernel}

	files := []store.File{target.Image(output, r.optionsFor(output))}
	if r.kernelPath != "" {
		blur := single(pipeline.KernelImage(first.kernel), imgio.Metadata{})
		files = append(files, kernel.Image(blur, imgio.WriteOptions{Format: imgio.FormatOf(r.kernelPath)}))
	}
	if task.Report {
		files = append(files, webPage.Page(page(filepath.Dir(webPage.Path), webPage.Path, view)))
	}
	for _, file := range files {
		outcome.Files = append(outcome.Files, file.Name)
	}
	if err := store.Put(ctx, files...); err != nil {
		return Outcome{}, err
	}
	if !task.Report {
		err = webPage.Discard() // it would show an earlier result
	}
	err = cmp.Or(err, task.list(ctx, view, &outcome))
	return outcome, err
}

// apply returns input with every page retouched, and what became of the first.
func (r retouching) apply(input *imgio.File) (output *imgio.File, first retouched, err error) {
	output = &imgio.File{Meta: input.Meta}
	for i, page := range input.Pages {
		result, err := r.method(page)
		if err != nil {
			return nil, first, err
		}
		if i == 0 {
			first = result
		}
		output.Pages = append(output.Pages, result.image)
	}
	return output, first, nil
}
