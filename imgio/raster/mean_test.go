package raster_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
)

func TestMeansAgreeWithTheChannels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.SampledFrom([]int{1, 2, 3, 4, 6, 8, 32, 44}).Draw(t, "k")
		w, h := rapid.IntRange(k, 100).Draw(t, "w"), rapid.IntRange(k, 50).Draw(t, "h")
		random, least := rand.New(rand.NewPCG(uint64(w), uint64(h))), rapid.Float64Range(0, 1).Draw(t, "least")
		planes := make([]raster.Plane, rapid.IntRange(1, 4).Draw(t, "channels"))
		for c := range planes {
			planes[c] = drawn(w, h, func(_, _ float64) float64 { return max(random.Float64(), least) })
		}
		m := raster.FromPlanes(planes, rapid.SampledFrom([]raster.Depth{raster.Uint8, raster.Uint16, raster.Float32}).Draw(t, "depth"), nil)
		moved := raster.Mapping{H: turned(2, 1, 3, 4)}
		for name, pair := range map[string][2]raster.Plane{
			"ReduceMean": {m.ReduceMean(k), raster.Mean(m.Reduce(k, nil), nil)},
			"WarpMean":   {moved.WarpMean(m, m.Bounds(), nil), raster.Mean(m.Planes(nil), nil).Warp(moved, m.Bounds(), nil)},
		} {
			for i, want := range pair[1].Pix {
				if got := pair[0].Pix[i]; math.Abs(float64(got-want)) > 1e-5 {
					t.Fatalf("%s: sample %d is %v, want %v", name, i, got, want)
				}
			}
		}
	})
}
