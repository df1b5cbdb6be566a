package pipeline

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/pipeline/align"
	"imgsep/pipeline/layers"
	"imgsep/pipeline/verdict"
)

// PhotoModel is what the photo method estimated.
type PhotoModel struct {
	layers.Model
	Motion []raster.Homography `json:"motion"`
	Noise  float64             `json:"noise"`
	Signed []int               `json:"signed,omitempty"`
}

func separatePhotos(ctx context.Context, inputs []*raster.Image, opts Options) (*Result, error) {
	motions := []raster.Homography{raster.Identity}
	for _, m := range inputs[1:] {
		motion, err := align.Register(ctx, inputs[0], m, align.Options{})
		if err != nil {
			return nil, err
		}
		motions = append(motions, motion.H)
	}
	shots := layers.NewShots(inputs, motions)
	n := 2
	if len(inputs) == 3 {
		n = 3
	}
	model, err := layers.Fit(ctx, shots, layers.Options{Layers: n})
	if err != nil {
		return nil, err
	}
	out, err := layers.Render(ctx, shots, model, layers.RenderOptions{Denoise: 1, Depth: opts.Depth})
	if err != nil {
		return nil, err
	}
	return &Result{Record: Record{Mode: Photo, Finding: verdict.Finding{Verdict: verdict.Separated}, Mixing: model.Mixing, Photo: &PhotoModel{*model, motions, out.Noise, out.Signed}}, Layers: out.Layers}, nil
}
