package pipeline_test

import (
	"math"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

// malformed returns images whose fields disagree, each in another way.
func malformed() map[string]*raster.Image {
	images := map[string]*raster.Image{"nil": nil, "zero": {}}
	for name, spoil := range map[string]func(*raster.Image){
		"no white":       func(m *raster.Image) { m.White = 0 },
		"infinite white": func(m *raster.Image) { m.White = float32(math.Inf(1)) },
		"few samples":    func(m *raster.Image) { m.U8 = m.U8[:10] },
		"other depth":    func(m *raster.Image) { m.Depth = raster.Uint16 },
		"unknown depth":  func(m *raster.Image) { m.Depth = 12 },
		"vast":           func(m *raster.Image) { m.Width, m.Height = math.MaxInt/2+1, 4 },
		"small alpha":    func(m *raster.Image) { m.Alpha = raster.New(2, 2, 1, raster.Uint8) },
		"its own alpha":  func(m *raster.Image) { m.Alpha = m },
		"not a number": func(m *raster.Image) {
			*m = *raster.New(40, 40, 3, raster.Float32)
			m.F32[7] = float32(math.NaN())
		},
	} {
		images[name] = evenImage(40, 40, 3, 90)
		spoil(images[name])
	}
	return images
}

// everyCall returns each call that takes an image, given m.
func everyCall(t *testing.T, m *raster.Image) map[string]func() error {
	t.Helper()
	logo := evenImage(40, 40, 3, 200)
	logo.Alpha = evenImage(40, 40, 1, 100)
	overlay, err := pipeline.OverlayFromImage(logo)
	if err != nil {
		t.Fatal(err)
	}
	ctx, one, good := t.Context(), []*raster.Image{m}, []*raster.Image{evenImage(40, 40, 3, 50)}
	calls := map[string]func() error{
		"SeparateStack":    func() error { return errOf(pipeline.SeparateStack(ctx, [][]*raster.Image{one}, pipeline.Options{})) },
		"Deblur":           func() error { return errOf(pipeline.Deblur(ctx, m, pipeline.DeblurOptions{})) },
		"Mix":              func() error { return errOf(pipeline.Mix(ctx, one, pipeline.MixOptions{Matrix: [][]float64{{0.5}}})) },
		"Compare layers":   func() error { return errOf(pipeline.Compare(ctx, one, good, pipeline.CompareOptions{})) },
		"Compare truths":   func() error { return errOf(pipeline.Compare(ctx, good, one, pipeline.CompareOptions{})) },
		"KernelFromImage":  func() error { return errOf(pipeline.KernelFromImage(m)) },
		"OverlayFromImage": func() error { return errOf(pipeline.OverlayFromImage(m)) },
		"RemoveOverlay":    func() error { return errOf(pipeline.RemoveOverlay(ctx, m, overlay)) },
	}
	for _, mode := range []pipeline.Mode{pipeline.Photo, pipeline.Page, pipeline.Moving, pipeline.Channels} {
		calls["Separate "+string(mode)] = func() error {
			return errOf(pipeline.Separate(ctx, append(good, m), pipeline.Options{Mode: mode}))
		}
	}
	return calls
}

func TestEveryCallRefusesMalformedImages(t *testing.T) {
	for fault, m := range malformed() {
		for name, call := range everyCall(t, m) {
			if call() == nil {
				t.Errorf("%s accepts an image that is spoilt by: %s", name, fault)
			}
		}
		found, err := pipeline.FindOverlay(t.Context(), 8, func(int) (*raster.Image, error) { return m, nil })
		if err != nil || found.Verdict != pipeline.Inseparable || found.Photos != 0 {
			t.Errorf("FindOverlay, %s: %+v, %v", fault, found, err)
		}
	}
}

func TestNoCallPanicsOnAnUnusualImage(t *testing.T) {
	for _, m := range []*raster.Image{evenImage(1, 1, 3, 9), evenImage(40, 40, 2, 9), evenImage(40, 40, 4, 9), evenImage(90, 1, 1, 9)} {
		for _, m.Alpha = range []*raster.Image{nil, evenImage(m.Width, m.Height, 1, 99)} {
			for _, call := range everyCall(t, m) {
				_ = call() // an answer and an error are both right
			}
		}
	}
}

func TestMalformedOptionsAreRefused(t *testing.T) {
	ctx, m := t.Context(), evenImage(40, 40, 3, 90)
	for name, err := range map[string]error{
		"depth":         errOf(pipeline.Deblur(ctx, m, pipeline.DeblurOptions{Depth: 12})),
		"short kernel":  errOf(pipeline.Deblur(ctx, m, pipeline.DeblurOptions{Kernel: raster.Plane{W: 3, H: 3}})),
		"refocused two": errOf(pipeline.DeblurShots(ctx, []*raster.Image{m, m}, pipeline.DeblurOptions{Refocus: true})),
		"no overlay":    errOf(pipeline.RemoveOverlay(ctx, m, nil)),
		"empty overlay": errOf(pipeline.RemoveOverlay(ctx, m, &pipeline.Overlay{})),
		"no loader":     errOf(pipeline.FindOverlay(ctx, 8, nil)),
		"empty matrix":  errOf(pipeline.Separate(ctx, []*raster.Image{m, m}, pipeline.Options{Matrix: [][]float64{}})),
		"empty record":  errOf(pipeline.Separate(ctx, []*raster.Image{m, m}, pipeline.Options{From: &pipeline.Record{Photo: &pipeline.PhotoModel{}}})),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	for _, kernel := range []raster.Plane{{}, {W: 3, H: 3}, raster.NewPlane(3, 3)} {
		if pipeline.KernelImage(kernel) != nil {
			t.Errorf("%v has a picture", kernel)
		}
	}
}
