package pipeline_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline"
	"imgsep/samples"
)

func TestABurstIsRecognisedAndCropped(t *testing.T) {
	testcam.SkipIfShort(t)
	scene, err := samples.Burst(t.Context(), image.Pt(256, 256))
	if err != nil {
		t.Fatal(err)
	}
	result, err := pipeline.Separate(t.Context(), scene.Inputs, pipeline.Options{Crop: true})
	if err != nil {
		t.Fatal(err)
	}
	if result.Mode != pipeline.Moving || result.Verdict != pipeline.Separated || len(result.Notes) == 0 {
		t.Fatalf("mode %s, %+v, notes %q", result.Mode, result.Finding, result.Notes)
	}
	if area, layer := result.Moving.Covered, result.Layers[0]; layer.Width != area.Width || layer.Height != area.Height || area.Width >= 256 {
		t.Errorf("the scene is %v, and the covered area %+v", layer.Bounds(), area)
	}
}

func TestMovingRefusesWhatItCannotUse(t *testing.T) {
	colour, grey := raster.New(80, 80, 3, raster.Uint8), raster.New(80, 80, 1, raster.Uint8)
	pair := []*raster.Image{colour, colour}
	for want, c := range map[string]struct {
		inputs []*raster.Image
		opts   pipeline.Options
	}{
		"not 12 images":        {slices.Repeat(pair, 6), pipeline.Options{}},
		"cannot give 3 layers": {pair, pipeline.Options{Layers: 3}},
		"takes no matrix":      {pair, pipeline.Options{Matrix: [][]float64{{1, 1}, {1, 0}}}},
		"input 2 has 1":        {[]*raster.Image{colour, grey}, pipeline.Options{}},
	} {
		c.opts.Mode = pipeline.Moving
		if _, err := pipeline.Separate(t.Context(), c.inputs, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
