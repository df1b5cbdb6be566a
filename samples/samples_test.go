package samples_test

import (
	"context"
	"errors"
	"image"
	"math"
	"reflect"
	"slices"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline"
	"imgsep/samples"
)

type builder func(context.Context, image.Point) (*samples.Scene, error)

func stamped(i int) builder {
	return func(ctx context.Context, size image.Point) (*samples.Scene, error) {
		return samples.Stamped(ctx, size, i)
	}
}

var builders = map[string]builder{
	"reflection": samples.Reflection, "burst": samples.Burst, "shaken": samples.Shaken,
	"page": samples.Page, "dyes": samples.Dyes, "slide": samples.Slide, "whole slide": samples.WholeSlide, "stamped": stamped(15),
}

func built(t *testing.T, build builder, size image.Point) *samples.Scene {
	t.Helper()
	scene, err := build(t.Context(), size)
	if err != nil {
		t.Fatal(err)
	}
	return scene
}

func psnr(t *testing.T, a, b *raster.Image) float64 {
	t.Helper()
	c, err := pipeline.Compare(t.Context(), []*raster.Image{a}, []*raster.Image{b}, pipeline.CompareOptions{Fit: pipeline.FitNone})
	if err != nil {
		t.Fatal(err)
	}
	return c.Pairs[0].PSNR
}

func TestEverySceneAtAnySize(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, build := range builders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, size := range []image.Point{{64, 64}, {1001, 70}} {
				scene := built(t, build, size)
				for _, m := range slices.Concat(scene.Inputs, scene.Truths) {
					if pix := m.Planes(nil)[0].Pix; m.Bounds().Size() != size || vec.Max(pix)-vec.Min(pix) < 0.1 {
						t.Errorf("%v: an image is %v, or flat", size, m.Bounds())
					}
				}
			}
			if !reflect.DeepEqual(built(t, build, image.Pt(90, 140)), built(t, build, image.Pt(90, 140))) {
				t.Error("two runs differ")
			}
			if _, err := build(t.Context(), image.Pt(-1, 100)); err == nil {
				t.Error("a negative width was accepted")
			}
			if _, err := build(ended, image.Point{}); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled: %v", err)
			}
		})
	}
}

func TestFilesAreUpToDate(t *testing.T) {
	scene := built(t, samples.Reflection, image.Point{})
	images := slices.Concat(scene.Inputs, scene.Truths)
	for i, name := range []string{"a.png", "b.png", "truth-1.png", "truth-2.png"} {
		data, err := samples.Files.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		file, err := imgio.Decode(data, imgio.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got := psnr(t, file.Pages[0], images[i]); got < 55 { // processors round differently
			t.Errorf("%s is %.0f dB from its scene: run go generate", name, got)
		}
	}
}

func TestMixingExplainsTheInputs(t *testing.T) {
	for name, tone := range map[string]*raster.Tone{"reflection": raster.SRGB.Tone(), "dyes": nil} {
		scene := built(t, builders[name], image.Pt(200, 150))
		for i, weights := range scene.Mixing {
			rest := scene.Inputs[0].Planes(tone)[0]
			if scene.Inputs[0].Bands {
				rest = scene.Inputs[0].Planes(tone)[i]
			} else if i > 0 {
				rest = scene.Inputs[i].Planes(tone)[0]
			}
			for j, truth := range scene.Truths {
				vec.AddScaled(rest.Pix, -float32(weights[j]), truth.Planes(tone)[0].Pix)
			}
			n := float64(len(rest.Pix))
			if deviation := math.Sqrt(vec.Dot(rest.Pix, rest.Pix)/n - math.Pow(vec.Sum(rest.Pix)/n, 2)); deviation > 0.005 {
				t.Errorf("%s, row %d: %.4f is left", name, i, deviation)
			}
		}
	}
}

func TestKernelExplainsTheShakenPhoto(t *testing.T) {
	scene := built(t, samples.Shaken, image.Pt(256, 256))
	tone, k := raster.SRGB.Tone(), scene.Kernel
	sharp, blurred := scene.Truths[0].Planes(tone)[1], scene.Inputs[0].Planes(tone)[1]
	for at := 20; at < 236; at++ {
		want := float32(0)
		for i, tap := range k.Pix {
			want += tap * sharp.At(at-(i%k.W-k.W/2), at-(i/k.W-k.H/2))
		}
		if got := blurred.At(at, at); math.Abs(float64(got-want)) > 0.03 {
			t.Fatalf("pixel %d is %.3f, want %.3f", at, got, want)
		}
	}
}

func TestStampedPhotosDifferAndKeepTheirOtherPixels(t *testing.T) {
	size, corner := image.Pt(128, 128), image.Rect(0, 0, 128, 50)
	first := built(t, stamped(0), size)
	if psnr(t, first.Inputs[0].Crop(corner), first.Truths[0].Crop(corner)) != 100 || psnr(t, first.Inputs[0], first.Truths[0]) > 35 {
		t.Error("the caption is misplaced or too faint")
	}
	for i := 1; i <= samples.StampedCount; i++ {
		if psnr(t, built(t, stamped(i), size).Truths[0], first.Truths[0]) > 20 {
			t.Errorf("photo %d looks like the first", i)
		}
	}
}
