package unmix

import (
	"image"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/patches"
	"imgsep/pipeline/internal/method"
	"imgsep/samples"
)

func TestPhotosSeparateWithOnlyTheVariationTheyHave(t *testing.T) {
	scene, reflection := stillPhoto("dog", raster.SRGB).times(0.6), stillPhoto("city", raster.SRGB).times(0.35)
	first := scene.times(0.9).plus(reflection)
	tint := func(l light) light {
		return func(c, x, y int) float64 { return [3]float64{1.25, 1.3, 1}[c] * l(c, x, y) }
	}
	uneven := func(c, x, y int) float64 {
		return (0.05 + 0.5*float64(x*y)/(stillSide*stillSide)) * reflection(c, x, y)
	}
	leaves, glow := stillPhoto("sumac", raster.SRGB).times(0.6), stillPhoto("sunset", raster.SRGB).times(0.35)
	for name, c := range map[string]struct {
		curve         raster.Curve
		shots, truths []light
		terms         int
		psnr          float64
	}{
		"polariser":     {raster.SRGB, []light{first, scene.plus(reflection.times(0.25))}, []light{scene, reflection}, 0, 38},
		"linear":        {raster.Linear, []light{first, scene.plus(reflection.times(0.25))}, []light{scene, reflection}, 0, 45},
		"other gamma":   {raster.Curve{Gamma: 1.8}, []light{first, scene.plus(reflection.times(0.25))}, []light{scene, reflection}, 0, 34},
		"four angles":   {raster.SRGB, []light{first, scene.plus(reflection.times(0.25)), scene.times(0.97).plus(reflection.times(0.5)), scene.times(0.93).plus(reflection.times(0.75))}, []light{scene, reflection}, 0, 38},
		"uneven":        {raster.SRGB, []light{first, scene.plus(uneven)}, []light{scene, reflection}, 5, 38},
		"tinted":        {raster.SRGB, []light{first, tint(scene.plus(reflection.times(0.25)))}, []light{tint(scene), reflection}, 2, 38},
		"faint, tinted": {raster.SRGB, []light{leaves.plus(glow), tint(leaves.plus(glow.times(0.2)))}, []light{tint(leaves), glow}, 2, 30},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			camera := stillCamera{c.curve, 0}
			result := separateStills(t, denoised, camera.shoot(c.shots...)...)
			if result.Verdict != method.Separated || len(result.layers) != 2 {
				t.Fatalf("%d layers, %+v", len(result.layers), result.Finding)
			}
			if terms := slices.Collect(maps.Keys(result.model.Variation)); len(terms) != c.terms {
				t.Errorf("the mixing varies by %v under %+v, want %d terms", terms, result.model.Curve, c.terms)
			}
			if got := testcam.WorstPSNR(t, result.layers, camera.shoot(c.truths...), wholeStill); got < c.psnr {
				t.Errorf("%.1f dB, want %.0f", got, c.psnr)
			}
		})
	}
}

func TestThreePhotosGiveThreeLayers(t *testing.T) {
	camera := stillCamera{raster.Linear, 0}
	a, b, c := stillPhoto("dog", raster.Linear).times(0.6), stillPhoto("city", raster.Linear).times(0.6), stillPhoto("flowers", raster.Linear).times(0.6)
	result := separateStills(t, denoised, camera.shoot(
		a.plus(b.times(0.3)).plus(c.times(0.1)), a.times(0.4).plus(b).plus(c.times(0.2)), a.times(0.4).plus(b.times(0.25)).plus(c))...)
	if got := testcam.WorstPSNR(t, result.layers, camera.shoot(a, b, c), wholeStill); got < 38 {
		t.Errorf("%.1f dB", got)
	}
}

func TestOverlayAtTwoOpacitiesLeavesThePhotoAndItsWhites(t *testing.T) {
	camera, photo := stillCamera{raster.Linear, 0}, stillPhoto("city", raster.Linear)
	bright := light(func(c, x, y int) float64 { return min(1.3*photo(c, x, y), 1) })
	ink := light(func(c, x, y int) float64 {
		if y > 60 && y < 160 && x%24 < 8 && y%30 < 22 {
			return [3]float64{0.9, 0.1, 0.2}[c] - bright(c, x, y)
		}
		return 0
	})
	result := separateStills(t, denoised, camera.shoot(bright.plus(ink.times(0.6)), bright.plus(ink.times(0.2)))...)
	if got := testcam.WorstPSNR(t, result.layers, camera.shoot(bright), wholeStill); got < 48 || !slices.Equal(result.model.Signed, []int{2}) {
		t.Errorf("%.1f dB, signed layers %v", got, result.model.Signed)
	}
}

func TestAnOverlayThatNoBlendRemovesIsDoubted(t *testing.T) {
	photo := stillPhoto("city", raster.Linear)
	stamped := func(upper, lower float64) light {
		return func(c, x, y int) float64 {
			if y < 60 || y > 160 || x%24 >= 8 || y%30 >= 22 {
				return photo(c, x, y)
			} else if y < 115 {
				return photo(c, x, y) + upper*(1-photo(c, x, y))
			}
			return photo(c, x, y) + lower*(1-photo(c, x, y))
		}
	}
	for reason, other := range map[string]light{"changed unequally": stamped(0.2, 0.5), "so alike": stamped(0.83, 0.83)} {
		result := separateStills(t, denoised, stillCamera{raster.Linear, 0}.shoot(stamped(0.9, 0.9), other)...)
		if result.Verdict != method.Doubtful || !strings.Contains(result.Reason, reason) {
			t.Errorf("want %q, got %+v", reason, result.Finding)
		}
	}
}

func TestAnOverlayThatMovedIsDoubted(t *testing.T) {
	testcam.SkipIfShort(t)
	photo := stillPhoto("city", raster.Linear)
	stamped := func(opacity float64, shift int) light {
		return func(c, x, y int) float64 {
			if u, v := x+shift, y+shift/2; v < 60 || v > 130 || u < 40 || u > 190 || u%23 >= 8 || v%30 >= 22 {
				return photo(c, x, y)
			}
			return photo(c, x, y) + opacity*([3]float64{0.1, 0.6, 0.3}[c]-photo(c, x, y))
		}
	}
	for _, shift := range []int{2, 5} {
		if result := separateStills(t, denoised, stillCamera{raster.Linear, 0}.shoot(stamped(0.6, 0), stamped(0.2, shift))...); result.Verdict != method.Doubtful {
			t.Errorf("moved by %d: %+v", shift, result.Finding)
		}
	}
}

func TestLightsInADarkReflectionAreNoOverlay(t *testing.T) {
	camera, scene := stillCamera{raster.SRGB, 0}, stillPhoto("sand", raster.SRGB).times(0.6)
	lamps := light(func(_, x, y int) float64 {
		return 0.3 * math.Pow(1+(math.Pow(float64(x%37-18), 2)+math.Pow(float64(y%41-20), 2))/3, -1.5)
	})
	result := separateStills(t, denoised, camera.shoot(scene.plus(lamps), scene.plus(lamps.times(0.25)))...)
	if got := testcam.WorstPSNR(t, result.layers, camera.shoot(scene), wholeStill); got < 42 || result.model.Blend {
		t.Errorf("%.1f dB, blend %v", got, result.model.Blend)
	}
}

func TestClippedHighlightsStayOutOfTheReflection(t *testing.T) {
	dog, reflection := stillPhoto("dog", raster.SRGB), stillPhoto("city", raster.SRGB).times(0.4)
	scene := light(func(c, x, y int) float64 {
		return 0.6*dog(c, x, y) + [3]float64{1.2, 0.9, 0.5}[c]*math.Exp(-float64((x-60)*(x-60)+(y-150)*(y-150))/300)
	})
	camera := stillCamera{raster.SRGB, 0}
	result := separateStills(t, denoised, camera.shoot(scene.times(0.9).plus(reflection), scene.plus(reflection.times(0.2)))...)
	if got := testcam.WorstPSNR(t, result.layers, camera.shoot(scene, reflection), image.Rect(35, 125, 85, 175)); got < 24 {
		t.Errorf("%.1f dB around the highlight", got)
	}
}

func TestSpareShotsSeeThroughAClippedSky(t *testing.T) {
	scene := stillPhoto("dog", raster.SRGB).times(0.55)
	sky := stillPhoto("city", raster.SRGB).plus(func(c, _, y int) float64 { return [3]float64{1.6, 2.2, 3.2}[c] * max(1-float64(y)/110, 0) })
	camera := stillCamera{raster.SRGB, 0}
	result := separateStills(t, denoised, camera.shoot(scene.plus(sky.times(0.1)), scene.plus(sky.times(0.2)), scene.plus(sky.times(0.4)))...)
	if got := testcam.PSNR(result.layers[0], camera.shoot(scene)[0]); got < 31 {
		t.Errorf("%.1f dB", got)
	}
}

// The pictures of a polarisation sensor lie half a pixel apart, and its highlights clip first where the reflection is strongest.
func TestASensorsFourAnglesAreNoBurstAndLeaveNoDarkMarks(t *testing.T) {
	sky := stillPhoto("sunset", raster.SRGB).times(0.1).plus(func(_, _, _ int) float64 { return 0.3 })
	fish := func(dx, dy float64) light {
		dog := stillPhoto("dog", raster.SRGB)
		whole := light(func(c, x, y int) float64 {
			return 0.4*dog(c, x, y) + 1.5/(1+math.Exp(2*(math.Hypot(float64(x-60), float64(y-150))-14)))
		})
		return func(c, x, y int) float64 {
			return (1-dx)*((1-dy)*whole(c, x, y)+dy*whole(c, x, y+1)) + dx*((1-dy)*whole(c, x+1, y)+dy*whole(c, x+1, y+1))
		}
	}
	camera := stillCamera{raster.Linear, 0.002}
	request := method.Request{Mixing: [][]float64{{1, 1}, {1, 0.4}, {1, 0.1}, {1, 0.7}}, Elsewhere: func(bool) (bool, error) { return true, nil }}
	result := separateStills(t, request, camera.shoot(fish(0, 0).plus(sky), fish(0, 0.5).plus(sky.times(0.4)), fish(0.5, 0.5).plus(sky.times(0.1)), fish(0.5, 0).plus(sky.times(0.7)))...)
	if got := testcam.PSNR(result.layers[1].Crop(image.Rect(40, 130, 80, 170)), camera.shoot(sky)[0].Crop(image.Rect(40, 130, 80, 170))); got < 32 {
		t.Errorf("the sky has %.1f dB around the highlight", got)
	}
}

// Resampling cannot restore what lies between a sensor's pixels, so its shots differ at edges even once they are aligned.
func TestWhatIsLeftOfAShiftUnderAPixelIsNoParallax(t *testing.T) {
	scene, reflection := stillPhoto("dog", raster.Linear).times(0.6), stillPhoto("flowers", raster.Linear).times(0.3)
	between := scene.times(0.92).plus(scene.shifted(1, 0).times(0.08))
	images := stillCamera{raster.Linear, 0}.shoot(scene.plus(reflection), between.plus(reflection.times(0.2)))
	for shift, want := range map[float64]bool{0.01: false, 0: true} {
		p := newPhotos(shots{images: images, motions: []raster.Homography{raster.Identity, raster.Translation(shift, 0)}}, indices(2))
		if err := p.reduce(t.Context(), raster.Linear); err != nil {
			t.Fatal(err)
		}
		if got := p.hasParallax(&Model{Mixing: [][]float64{{1, 1}, {1, 0.2}}, Curve: raster.Linear}); got != want {
			t.Errorf("registered %g pixels apart: parallax %v", shift, got)
		}
	}
}

func TestTheSceneIsLayerOneUnderAnyExposures(t *testing.T) {
	equallyBright := &observations{scales: []patches.Scale{{Mean: [][]float32{{0.2}, {0.2}}}}}
	for name, c := range map[string]struct {
		mixing      [][]float64
		toneMapping *ToneMapping
		captures    []method.Capture
		scene       int
	}{
		"locked":              {mixing: [][]float64{{1, 0.8}, {0.3, 1}}, scene: 1},
		"neither is steady":   {mixing: [][]float64{{0.6, 1}, {1, 0.45}}, scene: 1},
		"a phone's":           {mixing: [][]float64{{1, 0.8}, {0.3, 1}}, toneMapping: &ToneMapping{}, scene: 0},
		"stated, weak second": {mixing: [][]float64{{1, 0.45}, {0.6, 1}}, captures: []method.Capture{{Exposure: 1}, {Exposure: 2}}, scene: 1},
	} {
		model, want := &Model{Mixing: c.mixing, Curve: raster.SRGB, ToneMapping: c.toneMapping}, column(c.mixing, c.scene)
		if (&photos{captures: c.captures}).putSceneFirst(model, equallyBright); !slices.Equal(column(model.Mixing, 0), want) {
			t.Errorf("%s: %v", name, model.Mixing)
		}
	}
}

func TestDenoisingBeatsTheLinearResultAndSparesCleanShots(t *testing.T) {
	linear := method.Request{}
	shots, truths := polarised(0.015)
	result := separateStills(t, denoised, shots...)
	if gain := testcam.WorstPSNR(t, result.layers, truths, wholeStill) - testcam.WorstPSNR(t, separateStills(t, linear, shots...).layers, truths, wholeStill); gain < 3 {
		t.Errorf("denoising gains %.1f dB", gain)
	}
	if math.Abs(result.model.Noise-0.015) > 0.004 {
		t.Errorf("noise 0.015 was measured as %.4f", result.model.Noise)
	}
	shots, _ = polarised(0)
	if !reflect.DeepEqual(separateStills(t, denoised, shots...).layers, separateStills(t, linear, shots...).layers) {
		t.Error("clean shots were denoised")
	}
}

func TestMovedShotOfAnotherSizeIsRegisteredAndCropped(t *testing.T) {
	shots, truths := polarised(0)
	covered := image.Rect(9, 5, stillSide-4, stillSide)
	shots[1] = shots[1].Crop(covered)
	result := separateStills(t, denoised, shots...)
	if want := (method.Area{X: 9, Y: 5, Width: covered.Dx(), Height: covered.Dy()}); result.model.Covered != want {
		t.Errorf("covered %+v, want %+v", result.model.Covered, want)
	}
	if inside, all := testcam.WorstPSNR(t, result.layers, truths, covered.Inset(6)), testcam.WorstPSNR(t, result.layers, truths, wholeStill); inside < 38 || all < 25 {
		t.Errorf("%.1f dB where both cover, %.1f in all", inside, all)
	}
}

func TestShotOfHalfTheResolutionDoesNotBiasTheMixing(t *testing.T) {
	window, err := samples.Reflection(t.Context(), image.Point{})
	if err != nil {
		t.Fatal(err)
	}
	tone := raster.SRGB.Tone()
	result := separateStills(t, denoised, window.Inputs[0], raster.FromPlanes(window.Inputs[1].Reduce(2, tone), raster.Uint8, tone))
	if got, want := result.Mixing[1][1], window.Mixing[1][1]; math.Abs(got-want) > 0.02 {
		t.Errorf("the reflection's weight is %.3f, want %.3f", got, want)
	}
}

func TestTransparentPixelsDoNotSteerTheFit(t *testing.T) {
	shots, truths := polarised(0)
	shots[0].Alpha = raster.New(stillSide, stillSide, 1, raster.Uint8)
	for p := range stillSide * stillSide / 2 {
		shots[0].Alpha.U8[stillSide*stillSide/2+p] = 255
		for c := range 3 {
			shots[0].U8[shots[0].Offset(c, 0, 0)+p] = shots[1].U8[shots[0].Offset(c, 0, 0)+p] / 3
		}
	}
	result := separateStills(t, denoised, shots...)
	if got := testcam.WorstPSNR(t, result.layers, truths, image.Rect(0, stillSide/2, stillSide, stillSide)); got < 36 || result.layers[0].Alpha == nil {
		t.Errorf("%.1f dB, alpha %v", got, result.layers[0].Alpha != nil)
	}
}

func TestVerdictsNameTheCause(t *testing.T) {
	a, b := stillPhoto("dog", raster.SRGB), stillPhoto("city", raster.SRGB)
	relit := light(func(c, x, y int) float64 {
		return (0.5 + 0.2*math.Sin(float64(x)/9)*math.Sin(float64(y)/7)) * a(c, x, y)
	})
	for reason, c := range map[string]struct {
		want  method.Verdict
		shots []light
	}{
		"One photo alone":     {method.Inseparable, []light{a}},
		"the same picture":    {method.Inseparable, []light{a, a}},
		"different exposures": {method.Inseparable, []light{a, a.times(0.5)}},
		"no layer in common":  {method.Inseparable, []light{a, b}},
		"Input 2 is flat":     {method.Inseparable, []light{a, a.times(0)}},
		"too alike":           {method.Inseparable, []light{a.times(0.6).plus(b.times(0.3)), a.times(0.6).plus(b.times(0.28))}},
		"moved against":       {method.Doubtful, []light{a.times(0.6).plus(b.times(0.3)), a.times(0.6).plus(b.shifted(6, 3).times(0.12))}},
		"traces of each":      {method.Doubtful, []light{a.times(0.2).plus(b.times(0.2)), relit.plus(b.times(0.1))}},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			result := separateStills(t, denoised, stillCamera{raster.SRGB, 0}.shoot(c.shots...)...)
			if result.Verdict != c.want || !strings.Contains(result.Reason, reason) || result.Advice == "" || (result.layers == nil) != (c.want == method.Inseparable) {
				t.Errorf("%d layers, %+v", len(result.layers), result.Finding)
			}
		})
	}
}

func TestKnownMatrixKeepsItsOrderAndIsJudged(t *testing.T) {
	shots, truths := polarised(0)
	slices.Reverse(truths)
	result := separateStills(t, method.Request{Denoise: 1, Mixing: [][]float64{{4, 9}, {1, 10}}}, shots...)
	if got := testcam.WorstPSNR(t, result.layers, truths, wholeStill); got < 38 || result.Verdict != method.Separated {
		t.Errorf("%.1f dB, %+v", got, result.Finding)
	}
	if wrong := separateStills(t, method.Request{Denoise: 1, Mixing: [][]float64{{1, 0}, {0, 1}}}, shots...); wrong.Verdict != method.Doubtful {
		t.Errorf("a wrong matrix is %s", wrong.Verdict)
	}
}
