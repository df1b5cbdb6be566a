package pipeline_test

import (
	"context"
	"image"
	"reflect"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline"
	"imgsep/samples"
)

// Every method gives the same layers from views as from images of their own, and from any part of its sources as from the whole.
func TestEveryMethodTakesViewsAndDrawsAnyArea(t *testing.T) {
	scenes := map[pipeline.Mode]func(context.Context, image.Point) (*samples.Scene, error){
		pipeline.Photo: samples.Reflection, pipeline.Page: samples.Page, pipeline.Channels: samples.Dyes, pipeline.Stain: samples.Slide, pipeline.Moving: samples.Burst,
	}
	for _, method := range pipeline.Methods() {
		t.Run(string(method.Mode), func(t *testing.T) {
			if method.Mode == pipeline.Moving {
				testcam.SkipIfShort(t)
			}
			t.Parallel()
			ctx, opts := t.Context(), pipeline.Options{Mode: method.Mode}
			scene, err := scenes[method.Mode](ctx, image.Pt(300, 400))
			if err != nil {
				t.Fatal(err)
			}
			var views, clones []*raster.Image
			for _, m := range scene.Inputs {
				view := m.Crop(m.Bounds().Inset(3))
				views, clones = append(views, view), append(clones, view.Clone())
			}
			want, err := pipeline.Separate(ctx, clones, opts)
			if err != nil {
				t.Fatal(err)
			}
			fitted, err := pipeline.FitLayers(ctx, views, opts)
			if err != nil || !reflect.DeepEqual(fitted.Record, want.Record) || len(fitted.Solvers) == 0 {
				t.Fatalf("got %+v, %v; want %+v", fitted, err, want.Record)
			}
			area := image.Rect(37, 101, 203, 290)
			part, err := append(fitted.Sources, fitted.Fields...)[0].Crop(area).Render(ctx)
			if err != nil {
				t.Fatal(err)
			}
			got, whole := part[0].Channel(0), want.Layers[0].Crop(area).Channel(0)
			if c, err := pipeline.Compare(ctx, []*raster.Image{got}, []*raster.Image{whole}, pipeline.CompareOptions{Fit: pipeline.FitNone}); err != nil || c.PSNR < 60 {
				t.Errorf("a part differs from the whole: %+v, %v", c, err)
			}
		})
	}
}

func TestOptionThatAMethodDoesNotTakeIsRefused(t *testing.T) {
	strength := 2.0
	for _, method := range pipeline.Methods() {
		for name, c := range map[string]struct {
			opts  pipeline.Options
			taken bool
		}{
			"a matrix":     {pipeline.Options{Matrix: [][]float64{{1, 0}, {0, 1}}}, method.Calibrates},
			"denoising":    {pipeline.Options{Denoise: &strength}, method.Denoises},
			"three layers": {pipeline.Options{Layers: 3}, method.Layers == 0},
			"99 layers":    {pipeline.Options{Layers: 99}, false},
		} {
			if c.opts.Mode = method.Mode; (c.opts.Check() == nil) != c.taken {
				t.Errorf("mode %s and %s: %v", method.Mode, name, c.opts.Check())
			}
		}
	}
}
