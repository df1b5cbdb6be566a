package job

import (
	"context"
	"fmt"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/pipeline/store"
)

// retouched is what a method made of one image.
type retouched struct {
	Outcome
	image  *raster.Image
	kernel raster.Plane
}

// retouch does a job that turns one file into another, page by page. The outcome is that of the first page.
func (c Codec) retouch(ctx context.Context, task Task, kernelPath string, scoring pipeline.CompareOptions, method func(*raster.Image) (retouched, error)) (Outcome, error) {
	target := store.Lone{Path: task.Output, Inputs: task.Inputs, Guard: task.Guard}
	kernel := store.Lone{Path: kernelPath, Inputs: task.Inputs, Guard: task.Guard}
	if err := target.Check(); err != nil {
		return Outcome{}, err
	}
	if kernelPath != "" {
		if err := kernel.Check(); err != nil {
			return Outcome{}, err
		}
	}
	input, truths, err := c.read(ctx, task)
	if err != nil {
		return Outcome{}, err
	}
	output := &imgio.File{Meta: input[0].Meta}
	var first retouched
	for i, page := range input[0].Pages {
		result, err := method(page)
		if err != nil {
			return Outcome{}, fmt.Errorf("%s: %w", task.Inputs[0], err)
		}
		if i == 0 {
			first = result
		}
		output.Pages = append(output.Pages, result.image)
	}
	scores, err := task.score(ctx, input[0].Pages[:1], output.Pages[:1], truths, scoring)
	if err != nil {
		return Outcome{}, err
	}
	first.Score = meanOf(scores)

	files := []store.File{target.Image(output, c.optionsFor(output))}
	if kernelPath != "" {
		image := single(pipeline.KernelImage(first.kernel), imgio.Metadata{})
		files = append(files, kernel.Image(image, imgio.WriteOptions{Format: imgio.FormatOf(kernelPath)}))
	}
	for _, file := range files {
		first.Files = append(first.Files, file.Name)
	}
	return first.Outcome, store.Put(ctx, files...)
}
