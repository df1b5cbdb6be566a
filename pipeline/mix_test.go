package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

func evenImage(w, h, channels int, value uint8) *raster.Image {
	m := raster.New(w, h, channels, raster.Uint8)
	for i := range m.U8 {
		m.U8[i] = value
	}
	return m
}

func mixOf(t *testing.T, opts pipeline.MixOptions, sources ...*raster.Image) []*raster.Image {
	t.Helper()
	mixtures, err := pipeline.Mix(t.Context(), sources, opts)
	if err != nil {
		t.Fatal(err)
	}
	return mixtures
}

func ExampleCompare() {
	truths := []*raster.Image{evenImage(64, 64, 1, 0), evenImage(64, 64, 1, 0)}
	for i := range 64 * 64 {
		truths[0].U8[i], truths[1].U8[i] = uint8(4*(i%64)), uint8(4*(i/64))
	}
	ctx := context.Background()
	mixtures, err := pipeline.Mix(ctx, truths, pipeline.MixOptions{Matrix: [][]float64{{0.2, 0.8}, {0.9, 0.09}}})
	if err != nil {
		log.Fatal(err)
	}
	comparison, err := pipeline.Compare(ctx, mixtures, truths, pipeline.CompareOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range comparison.Pairs {
		fmt.Printf("truth %d is in mixture %d, %.0f dB above the other\n", p.Truth+1, p.Layer+1, *p.SIR)
	}
	// Output:
	// truth 1 is in mixture 2, 20 dB above the other
	// truth 2 is in mixture 1, 12 dB above the other
}

func TestMixKnownValues(t *testing.T) {
	for light, want := range map[bool][3]uint8{false: {64, 255, 0}, true: {137, 255, 0}} {
		opts := pipeline.MixOptions{Matrix: [][]float64{{0.75, 0.25}, {0, 2}, {1, -1}}, Light: light}
		for i, m := range mixOf(t, opts, evenImage(600, 140, 1, 0), evenImage(600, 140, 3, 255)) {
			if m.Channels != 3 || slices.Min(m.U8) != want[i] || slices.Max(m.U8) != want[i] {
				t.Errorf("light %v, row %d: %d, want %d", light, i, m.U8[0], want[i])
			}
		}
	}
}

func TestMixKeepsValuesAndUnits(t *testing.T) {
	a, b := raster.New(2, 1, 1, raster.Float32), raster.New(2, 1, 1, raster.Float32)
	a.F32, a.White, b.F32, b.White = []float32{-0.1, 512}, 512, []float32{8, 0}, 8
	if got := mixOf(t, pipeline.MixOptions{Matrix: [][]float64{{1}}, Light: true}, a)[0]; !slices.Equal(got.F32, a.F32) {
		t.Errorf("alone: %v", got.F32)
	}
	if got := mixOf(t, pipeline.MixOptions{Matrix: [][]float64{{0, 1}}}, a, b)[0]; !slices.Equal(got.F32, b.F32) {
		t.Errorf("in the first's units: %v", got.F32)
	}
}

func TestMixNoiseIsSeededAndFreshInEachMixture(t *testing.T) {
	grey := evenImage(600, 200, 1, 128)
	opts := pipeline.MixOptions{Matrix: [][]float64{{1}, {1}}, Noise: 0.1, Light: true}
	first, again := mixOf(t, opts, grey), mixOf(t, opts, grey)
	opts.Seed++
	if !slices.Equal(first[0].U8, again[0].U8) || slices.Equal(first[0].U8, mixOf(t, opts, grey)[0].U8) {
		t.Error("the seed alone should choose the noise")
	}
	c, err := pipeline.Compare(t.Context(), first[:1], first[1:], pipeline.CompareOptions{Fit: pipeline.FitNone})
	if want := -10 * math.Log10(2*0.1*0.1); err != nil || math.Abs(c.PSNR-want) > 0.1 {
		t.Errorf("two mixtures: %+v, %v; want %.2f dB", c, err, want)
	}
}

func TestMixBlurHasNoSeams(t *testing.T) {
	source := evenImage(600, 140, 1, 0)
	for i := range source.U8 {
		source.U8[i] = uint8(i * i / 7)
	}
	got := mixOf(t, pipeline.MixOptions{Matrix: [][]float64{{1}}, Blur: []float64{2}, Depth: raster.Float32}, source)[0]
	for i, want := range source.Planes(nil)[0].Blur(2, nil).Pix {
		if math.Abs(float64(got.F32[i]/got.White-want)) > 1e-5 {
			t.Fatalf("sample %d is %g, want %g", i, got.F32[i]/got.White, want)
		}
	}
}

func TestMixRefusesBadInput(t *testing.T) {
	two, half := []*raster.Image{evenImage(4, 4, 1, 0), evenImage(4, 4, 1, 0)}, [][]float64{{0.5, 0.5}}
	for _, opts := range []pipeline.MixOptions{
		{}, {Matrix: [][]float64{{1}}}, {Matrix: [][]float64{{1, math.NaN()}}}, {Matrix: half, Noise: -1},
		{Matrix: half, Blur: []float64{1, 1, 1}}, {Matrix: half, Blur: []float64{1e9}}, {Matrix: half, Depth: 12},
	} {
		if _, err := pipeline.Mix(t.Context(), two, opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
	two[1] = evenImage(5, 4, 1, 0)
	var named *pipeline.InputError
	if _, err := pipeline.Mix(t.Context(), two, pipeline.MixOptions{Matrix: half}); !errors.As(err, &named) || named.Input != 1 {
		t.Errorf("another size: %v", err)
	}
}
