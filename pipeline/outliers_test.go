package pipeline_test

import (
	"image"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline"
	"imgsep/samples"
)

func TestHotPixelsDoNotSteerTheFitAndStayInTheLayers(t *testing.T) {
	shots, truths := polarised(t, 0)
	inLight := func(images []*raster.Image) {
		for i, m := range images {
			images[i] = raster.FromPlanes(m.Planes(raster.SRGB.Tone()), raster.Float32, nil)
		}
	}
	inLight(shots)
	inLight(truths)
	for _, hot := range []float32{50, 1e3, 1e30} {
		for i := range 4 {
			shots[i%2].F32[shots[0].Offset(i%3, 30+40*i, 20)] = hot
		}
		result := separateStills(t, pipeline.Options{}, shots...)
		if got := testcam.WorstPSNR(t, result.Layers, truths, image.Rect(0, 50, stillSide, stillSide)); got < 40 || result.Verdict != pipeline.Separated {
			t.Errorf("with pixels of %g: %.1f dB, %+v", hot, got, result.Finding)
		}
		if got := result.Layers[1].F32[shots[0].Offset(0, 30, 20)]; !(got > hot) {
			t.Errorf("a pixel of %g became %g", hot, got)
		}
	}
}

// withHotPixels returns images as floats, each with four pixels of 1000.
func withHotPixels(images []*raster.Image) (floats []*raster.Image) {
	for _, m := range images {
		m = raster.FromPlanes(m.Planes(nil), raster.Float32, nil)
		for i := range 4 * m.Channels {
			m.F32[m.Offset(i/4, 60+i%4*50, 40)] = 1000
		}
		floats = append(floats, m)
	}
	return floats
}

func TestHotPixelsDoNotPassForSharpDetail(t *testing.T) {
	t.Parallel()
	scene, err := samples.Shaken(t.Context(), image.Pt(400, 400))
	if err != nil {
		t.Fatal(err)
	}
	result, err := pipeline.Deblur(t.Context(), withHotPixels(scene.Inputs)[0], pipeline.DeblurOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if hot := result.Image.F32[result.Image.Offset(0, 60, 40)]; result.Outcome != pipeline.Restored || hot != 1000 {
		t.Errorf("%s, and a pixel of 1000 became %g", result.Outcome, hot)
	}
}

func TestHotPixelsDoNotSpoilABurst(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	scene, err := samples.Burst(t.Context(), image.Pt(256, 256))
	if err != nil {
		t.Fatal(err)
	}
	result := separateStills(t, pipeline.Options{}, withHotPixels(scene.Inputs)...)
	if result.Mode != pipeline.Moving || result.Verdict != pipeline.Separated || result.Layers[0].F32[result.Layers[0].Offset(0, 60, 40)] != 1000 {
		t.Errorf("mode %s, %+v", result.Mode, result.Finding)
	}
}
