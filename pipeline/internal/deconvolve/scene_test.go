package deconvolve

import (
	"math"
	"math/rand/v2"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

const offset = 100

// star is a point of light.
type star struct {
	at    extent
	light float64
}

// shine returns stars as a Gaussian of the given sigmas shows them.
func shine(size extent, sigmas [3]float64, stars ...star) volume {
	v := newVolume(size)
	for _, s := range stars {
		var along [3][]float64
		for axis, sigma := range sigmas {
			for i := range size[axis] {
				d := float64(i-s.at[axis]) / sigma
				along[axis] = append(along[axis], math.Exp(-d*d/2)/sigma/math.Sqrt(2*math.Pi))
			}
		}
		if size[2] == 1 {
			along[2][0] = 1
		}
		v.each(func(p extent, sample *float32) {
			*sample += float32(s.light * along[0][p[0]] * along[1][p[1]] * along[2][p[2]])
		})
	}
	return v
}

// record adds the camera's offset and noise to v, and returns it as pages of counts.
func record(v volume, seed uint64) (pages []*raster.Image) {
	random := rand.New(rand.NewPCG(seed, 1))
	v.each(func(_ extent, sample *float32) {
		*sample += float32(offset + math.Sqrt(float64(*sample)+4)*random.NormFloat64())
	})
	for _, p := range v {
		page := p.Image()
		page.White = 65535
		pages = append(pages, page)
	}
	return pages
}

func gaussian(size extent, sigmas [3]float64) []PSF {
	return []PSF{{Slices: shine(size, sigmas, star{extent{size[0] / 2, size[1] / 2, size[2] / 2}, 1})}}
}

// restore returns the first channel of the restored pages, in counts.
func restore(t testing.TB, pages []*raster.Image, opts Options, voxels int) (v volume, result *Result) {
	t.Helper()
	result, err := fit(t.Context(), pages, opts, voxels)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range result.Sources {
		slices, err := source.Render(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range slices {
			v = append(v, raster.Plane{W: m.Width, H: m.Height, Pix: m.Channel(0).F32})
		}
	}
	return v, result
}

// lightNear returns the light above the offset within reach of a place.
func lightNear(v volume, at, reach extent) float64 {
	near := v.around(at, reach)
	return near.sum() - offset*float64(len(near)*len(near[0].Pix))
}

func lowest(v volume) float32 {
	low := float32(math.MaxFloat32)
	for _, p := range v {
		low = min(low, vec.Min(p.Pix))
	}
	return low
}

func wantNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= share) {
		t.Errorf("%s is %.4g, want %.4g", what, got, want)
	}
}
