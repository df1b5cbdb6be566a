package deconvolve

import (
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

var sigmas = [3]float64{1.5, 1.5, 1.8}

func TestPointsSharpenAndKeepTheirLight(t *testing.T) {
	for _, depth := range []int{1, 17} {
		stars := []star{{extent{15, 20, depth / 2}, 3e5}, {extent{45, 40, depth / 2}, 4e4}}
		pages := record(shine(extent{64, 60, depth}, sigmas, stars...), 1)
		got, result := restore(t, pages, Options{PSFs: gaussian(extent{15, 15, 15}, sigmas)}, stackBlock)
		for _, s := range stars {
			wantNear(t, "the light", lightNear(got, s.at, extent{5, 5, min(5, depth/2)}), s.light, 0.04)
			if before := pages[s.at[2]].F32[s.at[1]*64+s.at[0]] - offset; got.at(s.at)-offset < 3*before {
				t.Errorf("of %d slices, a peak went from %g to only %g", depth, before, got.at(s.at)-offset)
			}
		}
		if low := lowest(got); low < offset-3 {
			t.Errorf("of %d slices, a ring goes down to %g", depth, low)
		}
		wantNear(t, "the background", result.Channels[0].Background, offset, 0.02)
		wantNear(t, "the noise", result.Channels[0].Noise, 2, 0.25)
	}
}

func TestLightFromBeyondTheStackStaysThere(t *testing.T) {
	long := [3]float64{1.5, 1.5, 3}
	pages := record(shine(extent{32, 32, 12}, long, star{extent{16, 16, -3}, 1e6}), 2)
	before := 0.0
	for _, page := range pages {
		before += vec.Sum(page.F32) - offset*32*32
	}
	got, _ := restore(t, pages, Options{PSFs: gaussian(extent{15, 15, 23}, long)}, stackBlock)
	if after := got.sum() - offset*32*32*12; after > before/2 {
		t.Errorf("the stack had %.0f of a point above it, and still has %.0f", before, after)
	}
}

func crowd(size extent, count int) (stars []star) {
	random := rand.New(rand.NewPCG(3, 3))
	for range count {
		stars = append(stars, star{extent{random.IntN(size[0]), random.IntN(size[1]), random.IntN(size[2])}, 1e4 * (1 + 4*random.Float64())})
	}
	return stars
}

func TestBlocksLeaveNoSeams(t *testing.T) {
	if testing.Short() {
		t.Skip("many blocks")
	}
	for _, size := range []extent{{150, 130, 1}, {110, 24, 50}} {
		pages := record(shine(size, sigmas, crowd(size, 150)...), 4)
		opts := Options{PSFs: gaussian(extent{13, 13, 13}, sigmas)}
		voxels := 96 * 96
		if size[2] > 1 {
			voxels = 96 * 48 * 48
		}
		if l := newLayout(size, []volume{volume(opts.PSFs[0].Slices).trimmed(limits(size[2]))}, voxels); l[0].count < 2 || l[1].count*l[2].count < 2 {
			t.Fatalf("the layout %v has too few blocks", l)
		}
		whole, _ := restore(t, pages, opts, stackBlock)
		var done float64
		opts.Progress = func(share float64) { done = max(done, share) }
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		parts, _ := restore(t, pages, opts, voxels)
		for z, p := range parts {
			vec.Sub(p.Pix, p.Pix, whole[z].Pix)
			vec.AddScalar(whole[z].Pix, whole[z].Pix, -offset)
		}
		if share := math.Sqrt(parts.energy() / whole.energy()); share > 0.05 || done != 1 {
			t.Errorf("in blocks, %v differs by %.3f, and its progress ends at %g", size, share, done)
		}
	}
}

func TestTimePointsAreAlikeOnAnyThreads(t *testing.T) {
	size := extent{32, 32, 6}
	pages := record(shine(size, sigmas, crowd(size, 5)...), 5)
	opts := Options{PSFs: gaussian(extent{13, 13, 9}, sigmas), Slices: len(pages)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	many, _ := restore(t, slices.Concat(pages, pages), opts, stackBlock)
	runtime.GOMAXPROCS(1)
	one, _ := restore(t, slices.Concat(pages, pages), opts, stackBlock)
	for z, p := range many {
		if !slices.Equal(p.Pix, one[z%len(pages)].Pix) {
			t.Fatalf("page %d differs", z+1)
		}
	}
}

func TestWhatWasNotMeasuredDoesNotCount(t *testing.T) {
	size, s := extent{48, 48, 1}, star{extent{24, 24, 0}, 1e5}
	opts := Options{PSFs: gaussian(extent{15, 15, 1}, sigmas)}

	page := record(shine(size, sigmas, s), 6)[0]
	page.Alpha = raster.New(48, 48, 1, raster.Float32)
	vec.Fill(page.Alpha.F32, 1)
	page.Alpha.F32[24*48+24], page.F32[24*48+24] = 0, 0
	got, _ := restore(t, []*raster.Image{page}, opts, stackBlock)
	wantNear(t, "the light with a hole", lightNear(got, s.at, extent{6, 6, 0}), s.light, 0.03)

	page = record(shine(size, sigmas, s), 6)[0]
	vec.Clamp(page.F32, page.F32, 0, 4095)
	got, _ = restore(t, []*raster.Image{page.AtDepth(raster.Uint16)}, opts, stackBlock)
	if before, after := lightNear(volume{{W: 48, H: 48, Pix: page.F32}}, s.at, extent{6, 6, 0}), lightNear(got, s.at, extent{6, 6, 0}); after < 1.02*before || after > s.light {
		t.Errorf("the light of a clipped star went from %.0f to %.0f", before, after)
	}
}

func TestTooWideAFunctionIsNarrowed(t *testing.T) {
	size := extent{128, 128, 1}
	pages := record(shine(size, sigmas, crowd(size, 60)...), 7)
	for _, sigma := range []float64{1.5, 1.8} {
		_, result := restore(t, pages, Options{PSFs: gaussian(extent{19, 19, 1}, [3]float64{sigma, sigma, 1})}, stackBlock)
		wantNear(t, "the width", result.Channels[0].Width[0], 2.355*1.5, 0.06)
		if narrowed := strings.Contains(strings.Join(result.Notes, ""), "narrowed"); narrowed != (sigma > 1.5) {
			t.Errorf("for a sigma of %g, the notes are %q", sigma, result.Notes)
		}
	}
}

func TestAnyMeasurementGivesNumbers(t *testing.T) {
	if testing.Short() {
		t.Skip("many fits")
	}
	rapid.Check(t, func(r *rapid.T) {
		side, depth := rapid.IntRange(1, 16), rapid.IntRange(1, 3)
		v := newVolume(extent{side.Draw(r, "width"), side.Draw(r, "height"), depth.Draw(r, "slices")})
		level := rapid.SampledFrom([]float32{0, -5, 1e-9, 1, 1e9})
		base, spread, random := level.Draw(r, "base"), level.Draw(r, "spread"), rand.New(rand.NewPCG(8, 8))
		v.each(func(_ extent, sample *float32) { *sample = base + spread*random.Float32() })
		var pages []*raster.Image
		for _, p := range v {
			pages = append(pages, p.Image())
		}
		got, _ := restore(t, pages, Options{PSFs: gaussian(extent{side.Draw(r, "its width"), side.Draw(r, "its height"), depth.Draw(r, "its slices")}, sigmas)}, stackBlock)
		if !usable(got.sum()) || lowest(got) < 0 {
			r.Fatalf("the total is %g, and the least value %g", got.sum(), lowest(got))
		}
	})
}

func TestEveryLayoutCoversItsMeasurementWithinTheBudget(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		side := rapid.IntRange(1, 20000)
		size := extent{side.Draw(r, "width"), side.Draw(r, "height"), rapid.IntRange(1, 3000).Draw(r, "slices")}
		var reach extent
		for axis, limit := range limits(size[2]) {
			reach[axis] = 2*rapid.IntRange(0, limit).Draw(r, "reach") + 1
		}
		l := newLayout(size, []volume{slices.Repeat(volume{{W: reach[0], H: reach[1]}}, reach[2])}, stackBlock)
		if voxels := l[0].size * l[1].size * l[2].size; voxels == 0 || voxels > stackBlock {
			r.Fatalf("the layout is %v", l)
		}
		for axis, c := range l {
			for i := range c.count {
				lo, hi := c.span(i)
				if axis < 2 {
					lo, hi = max(lo-feather, 0), min(hi+feather, c.length)
				}
				if start := c.start(lo, hi); start < 0 || start > lo || start+c.window < hi || c.size < reach[axis]/2 {
					r.Fatalf("block %d of %v starts at %d", i, c, start)
				}
			}
		}
	})
}

func TestRenderingEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := Fit(ctx, record(newVolume(extent{32, 32, 4}), 9), Options{PSFs: gaussian(extent{9, 9, 5}, sigmas), Progress: func(float64) { cancel() }})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := result.Sources[0].Render(t.Context()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	pages, psf := record(newVolume(extent{8, 8, 4}), 10), gaussian(extent{5, 5, 3}, sigmas)
	voxel, optics := Voxel{0.1, 0.1, 0.3}, Optics{Aperture: 1.4, Immersion: 1.515, Emission: 520}
	changed := func(change func(*Optics)) Options {
		o := optics
		change(&o)
		return Options{Voxel: voxel, Optics: []Optics{o}}
	}
	for want, opts := range map[string]Options{
		"do not divide":                      {Slices: 3, PSFs: psf},
		"there are 2 point spread functions": {PSFs: slices.Concat(psf, psf)},
		"missing: numerical aperture, emission wavelength, immersion medium, pixel size, slice spacing": {},
		"missing: slice spacing":        {Voxel: Voxel{X: 0.1, Y: 0.1}, Optics: []Optics{optics}},
		"check the pixel size":          {Voxel: Voxel{65, 65, 200}, Optics: []Optics{optics}},
		"impossible in a medium":        changed(func(o *Optics) { o.Immersion = 1.333 }),
		`"BrightField"`:                 changed(func(o *Optics) { o.Microscope = "BrightField" }),
		"from 200 to 2000":              changed(func(o *Optics) { o.Emission = 0.52 }),
		"dark.tif shows no point":       {PSFs: []PSF{{Name: "dark.tif", Slices: newVolume(extent{9, 9, 3})}}},
		"bead.tif has a step of 0.9 µm": {Voxel: voxel, PSFs: []PSF{{Name: "bead.tif", Slices: psf[0].Slices, Voxel: Voxel{Z: 0.9}}}},
	} {
		if _, err := Fit(t.Context(), pages, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Fit(t.Context(), append(pages, pages[0].Crop(image.Rect(0, 0, 4, 4))), Options{PSFs: psf}); err == nil {
		t.Error("pages of two sizes pass for a stack")
	}
}

func BenchmarkStack(b *testing.B) {
	size := extent{256, 256, 48}
	pages := record(shine(size, sigmas, crowd(size, 20)...), 11)
	for b.Loop() {
		restore(b, pages, Options{Voxel: Voxel{0.1, 0.1, 0.3}, Optics: []Optics{{Aperture: 1.2, Immersion: 1.333, Emission: 520}}}, stackBlock)
	}
}
