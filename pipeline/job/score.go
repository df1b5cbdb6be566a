package job

import (
	"context"
	"slices"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/pipeline/report"
	"imgsep/pipeline/store"
)

// read returns the task's inputs and truths, all in the colour profile of the first input.
func (c Codec) read(ctx context.Context, task Task) (inputs []*imgio.File, truths []*raster.Image, err error) {
	files, err := imgio.ReadAll(ctx, slices.Concat(task.Inputs, task.Truths), c.Read)
	if err != nil {
		return nil, nil, err
	}
	return files[:len(task.Inputs)], firstPages(files[len(task.Inputs):]), nil
}

// Compare scores the images at the paths layers against those at the paths truths.
func (c Codec) Compare(ctx context.Context, layers, truths []string, opts pipeline.CompareOptions) (*pipeline.Comparison, error) {
	task := Task{Inputs: layers, Truths: truths}
	files, truthImages, err := c.read(ctx, task)
	if err != nil {
		return nil, err
	}
	return task.compare(ctx, firstPages(files), truthImages, opts)
}

func (t Task) compare(ctx context.Context, layers, truths []*raster.Image, opts pipeline.CompareOptions) (*pipeline.Comparison, error) {
	comparison, err := pipeline.Compare(ctx, layers, truths, opts)
	return comparison, t.blame(err)
}

// score compares both outputs and inputs with the truths. It returns nil where there is nothing to compare.
func (t Task) score(ctx context.Context, inputs, outputs, truths []*raster.Image, opts pipeline.CompareOptions) (*store.Scores, error) {
	if len(truths) == 0 || len(outputs) == 0 {
		return nil, nil
	}
	scores := &store.Scores{Truths: t.Truths}
	var err error
	if scores.Layers, err = t.compare(ctx, outputs, truths, opts); err != nil {
		return nil, err
	}
	opts.Reuse = true
	scores.Inputs, err = t.compare(ctx, inputs, truths, opts)
	return scores, err
}

func meanOf(scores *store.Scores) *report.Score {
	if scores == nil {
		return nil
	}
	return &report.Score{PSNR: scores.Layers.PSNR, SSIM: scores.Layers.SSIM, InputPSNR: scores.Inputs.PSNR, InputSSIM: scores.Inputs.SSIM}
}
