package unmix

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// weighted mixes sources by each row of mixing. If stretched, each mixture fills the range.
func weighted(sources []*raster.Image, mixing [][]float32, stretched bool) []*raster.Image {
	return each(mixing, func(row []float32) *raster.Image {
		m := raster.New(stillSide, stillSide, 3, raster.Float32)
		for j, weight := range row {
			vec.AddScaled(m.F32, weight, sources[j].AtDepth(raster.Float32).F32)
		}
		if black, span := vec.Min(m.F32), vec.Max(m.F32)-vec.Min(m.F32); stretched {
			vec.Affine(m.F32, m.F32, 1/span, -black/span)
		}
		return m.AtDepth(raster.Uint8)
	})
}

// likeness returns the correlation of truth with the layer that is most like it or its negative.
func likeness(layers []*raster.Image, truth *raster.Image) (best float64) {
	values := func(m *raster.Image) []float64 { return convert[float64](m.AtDepth(raster.Float32).F32) }
	for _, layer := range layers {
		if r := stat.Correlation(values(layer), values(truth), nil); math.Abs(r) > math.Abs(best) {
			best = r
		}
	}
	return best
}

func samplePhotos(names ...string) []*raster.Image {
	return stillCamera{raster.Linear, 0}.shoot(each(names, func(name string) light { return stillPhoto(name, raster.Linear) })...)
}

func TestStretchedMixturesWithNegativeWeightsGiveTheirSources(t *testing.T) {
	sources := samplePhotos("dog", "sumac", "city")
	for name, mixing := range map[string][][]float32{
		"a difference":  {{1, 0.6}, {1, -0.8}},
		"three sources": {{1, -0.5, 0.4}, {-0.6, -0.3, 1}, {0.5, 1, 0.7}},
		"a spare shot":  {{1, 0.6}, {1, -0.8}, {-0.3, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shots := weighted(sources, mixing, true)
			result := separateStills(t, denoised, shots...)
			if result.Verdict != method.Separated || len(result.layers) != len(mixing[0]) || !result.model.Stretched {
				t.Fatalf("%d layers, %+v", len(result.layers), result.Finding)
			}
			for j, truth := range sources[:len(mixing[0])] {
				if r := math.Abs(likeness(result.layers, truth)); r < 0.998 {
					t.Errorf("source %d has a correlation of %.4f", j, r)
				}
			}
			request := denoised
			request.Mixing = result.Mixing
			if again := replayStills(t, request, result.model, shots); !reflect.DeepEqual(again.layers, result.layers) {
				t.Error("the stored model gives other layers")
			}
		})
	}
}

func TestLayersAreNotNegatives(t *testing.T) {
	sources := samplePhotos("dog", "sumac")
	for _, sign := range []float32{1, -1} {
		layers := separateStills(t, denoised, weighted(sources, [][]float32{{sign, 0.6 * sign}, {-0.7 * sign, -sign}}, true)...).layers
		if r := each(sources, func(truth *raster.Image) float64 { return likeness(layers, truth) }); slices.Min(r) < 0.99 {
			t.Errorf("with the sign %g the correlations are %.3f", sign, r)
		}
	}
}

func TestAThirdLayerWithNearlyTheWeightsOfAnotherIsFound(t *testing.T) {
	sources := samplePhotos("sumac", "dog", "city")
	result := separateStills(t, denoised, weighted(sources, [][]float32{{0.36, 0.3, 0.22}, {0.5, 0.15, 0.2}, {0.17, 0.4, 0.4}}, false)...)
	if len(result.layers) != 3 || result.model.Stretched {
		t.Errorf("%d layers, %+v", len(result.layers), result.model)
	}
}

func TestGaussianTexturesAreNotCalledSeparated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texture := func(string) light {
		p := raster.NewPlane(stillSide, stillSide)
		for i := range p.Pix {
			p.Pix[i] = float32(random.NormFloat64())
		}
		p = p.Blur(1.5, nil)
		return func(_, x, y int) float64 { return 0.5 + 0.5*float64(p.At(x, y)) }
	}
	sources := stillCamera{raster.Linear, 0}.shoot(each([]string{"one", "another"}, texture)...)
	result := separateStills(t, denoised, weighted(sources, [][]float32{{0.7, 0.3}, {0.35, 0.65}}, false)...)
	if result.Verdict != method.Doubtful || !strings.Contains(result.Reason, "Other mixings") {
		t.Errorf("%+v", result.Finding)
	}
}

func TestAPictureAndItsShiftedCopyAreNoSumAndDifference(t *testing.T) {
	for _, name := range []string{"dog", "sumac", "city"} {
		photo := stillPhoto(name, raster.Linear)
		for _, shots := range [][]light{{photo, photo.shifted(2, 1)}, {photo, photo.shifted(1, 0), photo.shifted(0, 2)}} {
			if result := separateStills(t, denoised, stillCamera{raster.Linear, 0}.shoot(shots...)...); result.Verdict != method.Inseparable {
				t.Errorf("%d shots of %s: %+v", len(shots), name, result.Finding)
			}
		}
	}
}
