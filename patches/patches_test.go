package patches

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"imgsep/imgio/raster"
)

func drawn(w, h int, value func(x, y int) float32) raster.Plane {
	p := raster.NewPlane(w, h)
	for i := range p.Pix {
		p.Pix[i] = value(i%w, i/w)
	}
	return p
}

func grey(p raster.Plane) *raster.Image {
	return raster.FromPlanes([]raster.Plane{p}, raster.Float32, nil)
}

func TestAMarginIsLeftOutAndKeepsThePlaces(t *testing.T) {
	framed := drawn(25, 25, func(x, y int) float32 { return float32(min(x, y, 24-x, 24-y, 2)) })
	s := Cut([]*raster.Image{grey(framed)}, Options{Margin: 2, Spoilt: raster.NewPlanes(1, 25, 25)}, new(raster.Arena))[0]
	if energy := slices.Max(s.Covariance[0]); s.Len() != 25 || energy != 0 || s.X[12] != 0 || s.Y[12] != 0 {
		t.Errorf("%d patches with an energy of %g, around %g, %g", s.Len(), energy, s.X[12], s.Y[12])
	}
}

func TestRampsGiveTheirSlopesAtEveryScale(t *testing.T) {
	across := drawn(70, 41, func(x, _ int) float32 { return 5 + float32(x) })
	both := drawn(70, 41, func(x, y int) float32 { return float32(2*x + 3*y) })
	scales := Cut([]*raster.Image{grey(across), grey(both)}, Options{}, new(raster.Arena))
	if len(scales) != 3 || scales[0].Len() != 17*10 {
		t.Fatalf("%d scales, %d patches in the first", len(scales), scales[0].Len())
	}
	for _, s := range scales {
		for e, want := range []float32{1, 2, 2, 13} {
			want *= float32(int(1) << (2 * s.Level))
			if slices.Min(s.Covariance[e]) != want || slices.Max(s.Covariance[e]) != want {
				t.Errorf("level %d, entry %d: %v, want %v", s.Level, e, s.Covariance[e][0], want)
			}
		}
	}
}

func TestSpoiltPixelsReachNoPatch(t *testing.T) {
	invalid := drawn(64, 64, func(x, y int) float32 { return map[bool]float32{true: 1}[x == 20 && y > 30] })
	for _, s := range Cut([]*raster.Image{grey(invalid)}, Options{Spoilt: []raster.Plane{invalid}}, new(raster.Arena)) {
		if slices.Max(s.Covariance[0]) > 0 {
			t.Errorf("level %d holds the invalid line", s.Level)
		}
	}
}

func TestLimitKeepsRowsFromAllOverTheFrame(t *testing.T) {
	s := Cut([]*raster.Image{raster.New(200, 200, 3, raster.Uint8)}, Options{Limit: 300}, new(raster.Arena))[0]
	if s.Len() > 3*300 || slices.Min(s.Y) > -0.7 || slices.Max(s.Y) < 0.7 {
		t.Errorf("%d patches from %.2f to %.2f", s.Len(), slices.Min(s.Y), slices.Max(s.Y))
	}
}

func TestMergeUndoesSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for levels := 1; levels <= 4; levels++ {
		p := drawn((1+random.IntN(9))<<levels, (1+random.IntN(9))<<levels, func(int, int) float32 { return random.Float32() })
		for i, v := range Split(p.Clone(), levels, nil).Merge(nil).Pix {
			if math.Abs(float64(v-p.Pix[i])) > 1e-5 {
				t.Fatalf("%d levels: sample %d is %v, was %v", levels, i, v, p.Pix[i])
			}
		}
	}
}

func TestEvenImageHasNoDetail(t *testing.T) {
	for level, detail := range Split(drawn(32, 16, func(int, int) float32 { return 0.5 }), 3, nil).Detail {
		if slices.Min(detail.Pix) != 0 || slices.Max(detail.Pix) != 0 {
			t.Errorf("level %d has detail", level)
		}
	}
}

func TestObservationsOfNoPatchesOrWithNoLimit(t *testing.T) {
	cut := func(side int) []Scale {
		return Cut([]*raster.Image{raster.New(side, side, 1, raster.Uint8)}, Options{}, nil)
	}
	if _, count := Observations(cut(3), 100); count != 0 {
		t.Errorf("a tiny image gave %d", count)
	}
	if _, count := Observations(cut(17), 0); count != 16 {
		t.Errorf("no limit gave %d of 16", count)
	}
}

func TestGainsScaleAPatchAndDetrendingRemovesItsSlope(t *testing.T) {
	ramp, gain := raster.NewPlane(16, 16), raster.NewPlane(16, 16)
	for p := range ramp.Pix {
		ramp.Pix[p], gain.Pix[p] = float32(p%16+2*(p/16)), 3
	}
	for detrend, want := range map[bool]float32{false: 9 * (1 + 4), true: 0} {
		scales := Cut([]*raster.Image{ramp.Image()}, Options{Gains: []raster.Plane{gain}, Detrend: detrend}, new(raster.Arena))
		for _, got := range scales[0].Covariance[0] {
			if got != want {
				t.Fatalf("with Detrend %t a ramp has the variance %g, want %g", detrend, got, want)
			}
		}
	}
}
