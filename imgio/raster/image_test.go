package raster_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"imgsep/imgio/raster"
)

func TestSRGBHasItsPublishedValues(t *testing.T) {
	for encoded, light := range map[float64]float64{0: 0, 0.02: 0.02 / 12.92, 0.5: 0.21404, 1: 1} {
		if got := raster.SRGB.Decode(encoded); math.Abs(got-light) > 1e-5 || math.Abs(raster.SRGB.Encode(got)-encoded) > 1e-9 {
			t.Errorf("%v decodes as %v, want %v", encoded, got, light)
		}
	}
}

func TestEveryCodeSurvivesATone(t *testing.T) {
	for _, curve := range []raster.Curve{raster.Linear, raster.SRGB, {Gamma: 1.8}, {Gamma: 5, Offset: 0.8}} {
		m := raster.New(256, 1, 1, raster.Uint8)
		for i := range m.U8 {
			m.U8[i] = uint8(i)
		}
		tone := curve.Tone()
		for _, depth := range []raster.Depth{raster.Uint8, raster.Uint16, raster.Float32} {
			if back := raster.FromPlanes(raster.FromPlanes(m.Planes(tone), depth, tone).Planes(nil), raster.Uint8, nil); !slices.Equal(back.U8, m.U8) {
				t.Errorf("%+v through depth %d: %v", curve, depth, back.U8)
			}
		}
	}
}

func TestReadRepeatsTheEdge(t *testing.T) {
	p, got := raster.Plane{2, 2, []float32{1, 2, 3, 4}}, raster.NewPlane(4, 2)
	for at, want := range map[image.Point][]float32{{-1, -1}: {1, 1, 2, 2, 1, 1, 2, 2}, {9, 0}: {2, 2, 2, 2, 4, 4, 4, 4}, {-9, 9}: {3, 3, 3, 3, 3, 3, 3, 3}} {
		if p.Read(got, at); !slices.Equal(got.Pix, want) {
			t.Errorf("from %v: %v", at, got.Pix)
		}
	}
}

func TestReduceGivesBlockMeans(t *testing.T) {
	ramp := drawn(25, 13, func(x, y float64) float64 { return x + 100*y })
	for k := 1; k <= 6; k++ {
		middle := float64(k-1) / 2
		want := drawn(25/k, 13/k, func(x, y float64) float64 { return x*float64(k) + middle + 100*(y*float64(k)+middle) })
		for _, got := range []raster.Plane{ramp.Reduce(k, nil), raster.FromPlanes([]raster.Plane{ramp}, raster.Float32, nil).Reduce(k, nil)[0]} {
			if !slices.EqualFunc(got.Pix, want.Pix, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }) {
				t.Errorf("by %d: %v", k, got.Pix)
			}
		}
	}
}

func TestBlurSpreadsAPointBySigma(t *testing.T) {
	point := raster.NewPlane(31, 31)
	point.Row(15)[15] = 1
	var total, variance float64
	for i, v := range point.Blur(2, nil).Pix {
		total, variance = total+float64(v), variance+float64(v)*float64((i%31-15)*(i%31-15))
	}
	if math.Abs(total-1) > 1e-5 || math.Abs(variance-4) > 0.1 {
		t.Errorf("total %v, variance %v", total, variance)
	}
}

func TestFillKeepsTheKnownAndContinuesIt(t *testing.T) {
	known := drawn(37, 21, func(x, _ float64) float64 { return min(max(math.Abs(x-18)-8, 0), 1) })
	ramp := drawn(37, 21, func(x, _ float64) float64 { return x })
	holed := drawn(37, 21, func(x, y float64) float64 { return x + 1000*float64(1-known.At(int(x), int(y))) })
	for i, v := range holed.Fill(known).Pix {
		if off := math.Abs(float64(v - ramp.Pix[i])); off > 4 || known.Pix[i] == 1 && off > 0 {
			t.Fatalf("sample %d is %v, want %v", i, v, ramp.Pix[i])
		}
	}
}

func TestTilesCoverAnAreaOnce(t *testing.T) {
	area, covered := image.Rect(-3, 5, 100, 44), 0
	tiles := raster.Tiles(area, 32, 16)
	for i, tile := range tiles {
		covered += tile.Dx() * tile.Dy()
		if !tile.In(area) || tile.Dx() > 32 || tile.Dy() > 16 || slices.ContainsFunc(tiles[:i], tile.Overlaps) {
			t.Errorf("tile %v", tile)
		}
	}
	if covered != area.Dx()*area.Dy() {
		t.Errorf("the tiles cover %d pixels", covered)
	}
}
