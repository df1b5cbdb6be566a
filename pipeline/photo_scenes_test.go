package pipeline_test

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

const stillSide = 224

// light is a picture as a function of channel and place.
type light func(c, x, y int) float64

// stillPhoto returns a sample photograph at half size, decoded by curve.
func stillPhoto(t testing.TB, name string, curve raster.Curve) light {
	t.Helper()
	file, err := imgio.Read("../samples/photos/"+name+".jpg", imgio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	planes := file.Pages[0].Reduce(2, curve.Tone())
	return func(c, x, y int) float64 {
		return float64(planes[c].At(min(x+12, planes[c].W-1), min(y+12, planes[c].H-1)))
	}
}

func (l light) times(weight float64) light {
	return func(c, x, y int) float64 { return weight * l(c, x, y) }
}

func (l light) plus(other light) light {
	return func(c, x, y int) float64 { return l(c, x, y) + other(c, x, y) }
}

func (l light) shifted(dx, dy int) light {
	return func(c, x, y int) float64 { return l(c, x+dx, y+dy) }
}

// stillCamera encodes light as 8-bit colour images.
type stillCamera struct {
	curve  raster.Curve
	noise  float64
	random *rand.Rand
}

func newStillCamera(curve raster.Curve, noise float64) stillCamera {
	return stillCamera{curve, noise, rand.New(rand.NewPCG(1, 2))}
}

func (cam stillCamera) shoot(lights ...light) []*raster.Image {
	shots := make([]*raster.Image, len(lights))
	for i, l := range lights {
		shots[i] = raster.New(stillSide, stillSide, 3, raster.Uint8)
		for p := range shots[i].U8 {
			v := cam.curve.Encode(l(p/(stillSide*stillSide), p%stillSide, p/stillSide%stillSide)) + cam.noise*cam.random.NormFloat64()
			shots[i].U8[p] = uint8(math.Round(255 * min(max(v, 0), 1)))
		}
	}
	return shots
}

// polarised returns two shots through a window, and its scene and reflection.
func polarised(t testing.TB, noise float64) (shots, truths []*raster.Image) {
	scene, reflection := stillPhoto(t, "dog", raster.SRGB).times(0.6), stillPhoto(t, "city", raster.SRGB).times(0.35)
	return newStillCamera(raster.SRGB, noise).shoot(scene.times(0.9).plus(reflection), scene.plus(reflection.times(0.25))),
		newStillCamera(raster.SRGB, 0).shoot(scene, reflection)
}

func separateStills(t testing.TB, opts pipeline.Options, shots ...*raster.Image) *pipeline.Result {
	t.Helper()
	result, err := pipeline.Separate(t.Context(), shots, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// worstPSNR scores each layer, as written and in its place, against its truth, and returns the lowest.
func worstPSNR(t testing.TB, layers, truths []*raster.Image, area image.Rectangle) float64 {
	t.Helper()
	if len(layers) < len(truths) {
		t.Fatalf("%d layers for %d truths", len(layers), len(truths))
	}
	worst := math.Inf(1)
	for j, truth := range truths {
		c, err := pipeline.Compare(t.Context(), []*raster.Image{layers[j].Crop(area)}, []*raster.Image{truth.Crop(area)}, pipeline.CompareOptions{Fit: pipeline.FitNone})
		if err != nil {
			t.Fatal(err)
		}
		worst = min(worst, c.PSNR)
	}
	return worst
}

var wholeStill = image.Rect(0, 0, stillSide, stillSide)
