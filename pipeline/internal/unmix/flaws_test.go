package unmix

import (
	"image"
	"math"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline/internal/method"
)

// Each of these shots breaks the plain model in one way.
func TestFlawsOfRealShotsStayOutOfTheLayers(t *testing.T) {
	testcam.SkipIfShort(t)
	dog, city, sand := stillPhoto("dog", raster.SRGB).times(0.55), stillPhoto("city", raster.SRGB).times(0.4), stillPhoto("sand", raster.SRGB).times(0.7)
	veil := light(func(c, x, y int) float64 {
		return 0.12 + 0.06*math.Sin(float64(x+20*c)/35)*math.Cos(float64(y)/45)
	})
	sky := city.plus(func(c, x, y int) float64 {
		return [3]float64{0.6, 0.9, 1.4}[c] * (0.5 + float64(x)/stillSide) / (1 + math.Exp(float64(y-90)))
	})
	sharpened := func(l light) light {
		return func(c, x, y int) float64 {
			return 1.6*l(c, x, y) - 0.15*(l(c, max(x-1, 0), y)+l(c, x+1, y)+l(c, x, max(y-1, 0))+l(c, x, y+1))
		}
	}
	for name, c := range map[string]struct {
		strong, weak, truth light
		noise, psnr         float64
	}{
		"a veil on a busy scene": {sand.times(0.9).plus(veil), sand.plus(veil.times(0.25)), sand, 0, 35},
		"a clipped blue sky":     {dog.plus(sky), dog.plus(sky.times(0.25)), dog, 0, 27},
		"one shot sharpened":     {dog.plus(city), sharpened(dog.plus(city.times(0.3))), dog, 0.004, 33},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := separateStills(t, denoised, stillCamera{raster.SRGB, c.noise}.shoot(c.strong, c.weak)...)
			if result.layers == nil {
				t.Fatalf("%+v", result.Finding)
			}
			inner := image.Rect(2, 2, stillSide-2, stillSide-2)
			if got := testcam.PSNR(result.layers[0].Crop(inner), stillCamera{raster.SRGB, 0}.shoot(c.truth)[0].Crop(inner)); got < c.psnr {
				t.Errorf("%.1f dB, want %.0f; %+v", got, c.psnr, result.Finding)
			}
		})
	}
}

func TestAHazeWithNoDetailIsNotCalledSeparated(t *testing.T) {
	scene := stillPhoto("sumac", raster.SRGB).times(0.5)
	haze := light(func(_, x, y int) float64 { return 0.3 + 0.05*float64(x+y)/stillSide })
	result := separateStills(t, denoised, stillCamera{raster.SRGB, 0.002}.shoot(scene.plus(haze), scene.plus(haze.times(0.3)))...)
	if result.Verdict == method.Separated || !strings.Contains(result.Reason, "haze") {
		t.Errorf("%+v", result.Finding)
	}
}

func TestALineAlongTheFrameIsNoDetail(t *testing.T) {
	framed := light(func(_, x, y int) float64 { return 0.5 * float64(min(x, y, 1)) })
	all, err := unmoved(stillCamera{raster.SRGB, 0}.shoot(framed, framed)).observe(t.Context(), prior{})
	if err != nil || all[0].detail(0, 0, 1) != 0 {
		t.Errorf("the patches hold the line, or %v", err)
	}
}

func TestAPartlyPolarisedSceneLeavesLessOfAGhost(t *testing.T) {
	scene, glow := stillPhoto("city", raster.SRGB).times(0.4), stillPhoto("sunset", raster.SRGB).times(0.3)
	polarising := light(func(_, x, y int) float64 { return 0.9 + 0.09*math.Sin(float64(x)/14)*math.Sin(float64(y)/17) })
	camera := stillCamera{raster.SRGB, 0}
	shots := camera.shoot(scene.scaled(polarising).plus(glow), scene.plus(glow.times(0.2)))
	psnr := func(strength float64) float64 {
		result := separateStills(t, method.Request{Denoise: strength, Mixing: [][]float64{{0.9, 1}, {1, 0.2}}}, shots...)
		return testcam.PSNR(result.layers[1], camera.shoot(glow)[0])
	}
	if linear, cleaned := psnr(0), psnr(1); cleaned < linear+2 {
		t.Errorf("the reflection has %.1f dB, and %.1f with its ghosts", cleaned, linear)
	}
}
