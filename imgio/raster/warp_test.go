package raster_test

import (
	"image"
	"math"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
)

func waves(x, y float64) float64 {
	return 0.5 + 0.2*math.Sin(0.9*x+0.3*y) + 0.2*math.Cos(0.2*x-0.8*y)
}

func drawn(w, h int, f func(x, y float64) float64) raster.Plane {
	p := raster.NewPlane(w, h)
	for i := range p.Pix {
		p.Pix[i] = float32(f(float64(i%w), float64(i/w)))
	}
	return p
}

func turned(degrees, scale, cx, cy float64) raster.Homography {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	turn := raster.Homography{scale * cos, -scale * sin, 0, scale * sin, scale * cos, 0, 0, 0, 1}
	return raster.Translation(cx, cy).Mul(turn).Mul(raster.Translation(-cx, -cy))
}

func TestWarpFollowsAnyMapping(t *testing.T) {
	src := drawn(200, 160, waves)
	rapid.Check(t, func(t *rapid.T) {
		degrees := rapid.OneOf(rapid.Float64Range(-8, 8), rapid.Float64Range(-180, 180)).Draw(t, "degrees")
		m := raster.Mapping{H: turned(degrees, rapid.Float64Range(0.4, 1.15).Draw(t, "scale"), 100.3, 80.6)}
		m.H[6] = rapid.Float64Range(-2e-4, 2e-4).Draw(t, "perspective")
		if rapid.Bool().Draw(t, "mirrored") {
			m.H = raster.Mirror(src.W).Mul(m.H)
		}
		if rapid.Bool().Draw(t, "local") {
			bend := drawn(8, 8, func(x, y float64) float64 { return 2 + math.Sin(x/3+y/4) })
			m.Local = &raster.Field{Origin: 3, Step: 30, DX: bend, DY: bend}
		}
		corner := image.Pt(rapid.IntRange(-20, 120).Draw(t, "x"), rapid.IntRange(-20, 120).Draw(t, "y"))
		area := image.Rect(0, 0, rapid.IntRange(1, 150).Draw(t, "w"), rapid.IntRange(1, 20).Draw(t, "h")).Add(corner)
		for i, got := range src.Warp(m, area, nil).Pix {
			u, v := m.Apply(float64(corner.X+i%area.Dx()), float64(corner.Y+i/area.Dx()))
			inside := u > 8 && v > 8 && u < 191 && v < 151
			if inside && math.Abs(float64(got)-waves(u, v)) > 0.005 || !(got > -0.1 && got < 1.1) {
				t.Fatalf("at %.2f,%.2f: got %v, want %v", u, v, got, waves(u, v))
			}
		}
	})
}

func TestWarpSurvivesWildHomographies(t *testing.T) {
	src := drawn(3, 2, func(_, _ float64) float64 { return 0.25 })
	rapid.Check(t, func(t *rapid.T) {
		var h raster.Homography
		for i := range h {
			h[i] = rapid.OneOf(rapid.Just(raster.Identity[i]), rapid.Float64Range(-3, 3), rapid.Float64Range(-1e9, 1e9)).Draw(t, "entry")
		}
		for _, got := range src.Warp(raster.Mapping{H: h}, image.Rect(-5, -5, 30, 9), nil).Pix {
			if !(math.Abs(float64(got)-0.25) < 1e-4) {
				t.Fatalf("a flat plane became %v", got)
			}
		}
	})
}

func TestWarpCopiesWholeShiftsAndDecodes(t *testing.T) {
	img := raster.FromPlanes([]raster.Plane{drawn(30, 20, waves)}, raster.Uint8, nil)
	tone := raster.SRGB.Tone()
	got := []raster.Plane{raster.NewPlane(8, 8)}
	raster.Mapping{H: raster.Translation(2, -1)}.Warp(got, image.Pt(4, 5), img, tone, nil)
	if want := img.Planes(tone)[0].At(9, 6); got[0].At(3, 2) != want {
		t.Errorf("got %v, want %v", got[0].At(3, 2), want)
	}
}

func TestWarpAveragesALargerSource(t *testing.T) {
	stripes := drawn(120, 120, func(x, _ float64) float64 { return math.Mod(x, 2) })
	if got := stripes.Warp(raster.Mapping{H: raster.Scaling(3, 3)}, image.Rect(0, 0, 40, 40), nil).At(20, 20); math.Abs(float64(got)-0.5) > 0.03 {
		t.Errorf("stripes aliased to %v", got)
	}
}

func TestReducedMappingAgreesWithReduce(t *testing.T) {
	bend := drawn(4, 4, func(x, y float64) float64 { return x - y/2 })
	m := raster.Mapping{H: turned(4, 1.1, 50, 20), Local: &raster.Field{Step: 20, DX: bend, DY: bend}}
	u, v := m.Apply(4*7+1.5, 4*9+1.5)
	s, r := m.Reduced(4).Apply(7, 9)
	if math.Hypot(4*s+1.5-u, 4*r+1.5-v) > 1e-5 {
		t.Errorf("reduced %v,%v is not %v,%v", s, r, u, v)
	}
	if d := m.H.Inverse().Mul(m.H.Reduced(3).Enlarged(3)).Distance(raster.Identity, image.Rect(0, 0, 99, 99)); d > 1e-9 {
		t.Errorf("there and back is %v pixels off", d)
	}
}

func TestMappingsComposeAndInvert(t *testing.T) {
	frame, bend := image.Rect(0, 0, 200, 160), drawn(11, 9, func(x, y float64) float64 { return 2 * math.Sin(x/3+y/4) })
	first := raster.Mapping{H: turned(2, 1.02, 50, 20), Local: &raster.Field{Step: 20, DX: bend, DY: bend}}
	second := raster.Mapping{H: turned(-3, 0.97, 90, 70), Local: &raster.Field{Origin: 5, Step: 18, DX: bend, DY: bend}}
	u, v := second.Apply(first.Apply(83, 61))
	if s, r := second.After(first, frame).Apply(83, 61); math.Hypot(s-u, r-v) > 0.1 {
		t.Errorf("composed %v,%v is not %v,%v", s, r, u, v)
	}
	if x, y := first.Inverse(frame).Apply(first.Apply(83, 61)); math.Hypot(x-83, y-61) > 0.1 {
		t.Errorf("there and back gives %v,%v", x, y)
	}
}

func TestResizeAndEnlargeKeepARamp(t *testing.T) {
	ramp := drawn(40, 24, func(x, y float64) float64 { return x + 2*y })
	tile := raster.NewPlane(5, 5)
	ramp.Reduce(4, nil).Enlarge(tile, image.Pt(10, 8), 4, nil)
	for name, pair := range map[string][2]float32{
		"shrunk":   {ramp.Resize(10, 6, nil).At(3, 2), 13.5 + 2*9.5},
		"grown":    {ramp.Resize(80, 48, nil).At(9, 9), 3 * 4.25},
		"enlarged": {tile.At(1, 2), 11 + 2*10},
		"sampled":  {ramp.Sample(2.5, 99), 2.5 + 2*23},
		"one":      {drawn(1, 1, waves).Resize(3, 3, nil).At(2, 2), float32(waves(0, 0))},
	} {
		if math.Abs(float64(pair[0]-pair[1])) > 1e-4 {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func BenchmarkWarp12MP(b *testing.B) {
	src, tone := raster.New(4000, 3000, 3, raster.Uint8), raster.SRGB.Tone()
	var arena raster.Arena
	for b.Loop() {
		for _, tile := range raster.Tiles(src.Bounds(), 512, 128) {
			done := arena.Scope()
			raster.Mapping{H: turned(0.5, 1.005, 900, 700)}.Warp(arena.Planes(3, tile.Dx(), tile.Dy()), tile.Min, src, tone, &arena)
			done()
		}
	}
}
