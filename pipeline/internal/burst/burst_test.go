package burst_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline/internal/burst"
	"imgsep/pipeline/internal/method"
)

var (
	size  = image.Pt(256, 224)
	inner = image.Rectangle{Max: size}.Inset(20)
)

// window returns a scene and a reflection that moves against it.
func window(size image.Point) (scene, reflection layer) {
	return photo("flowers", size, 0.7).moving(0.015, 0), photo("astronaut", size, 0.18).moving(0.045, 2)
}

type separation struct {
	*method.Fit
	Record *burst.Record
	Layers []*raster.Image
}

// threeShots is the separation that several tests look at.
var threeShots = sync.OnceValue(func() *separation {
	scene, reflection := window(size)
	result, err := separated(context.Background(), series(3, scene, reflection))
	if err != nil {
		panic(err)
	}
	return result
})

// long marks a test that -short leaves out.
func long(t *testing.T) {
	t.Helper()
	testcam.SkipIfShort(t)
	t.Parallel()
}

func separated(ctx context.Context, shots []*raster.Image) (*separation, error) {
	fit, record, err := burst.Fit(ctx, method.Request{Fields: [][]*raster.Image{shots}, Denoise: 1}, nil)
	result := &separation{Fit: fit, Record: record}
	if err == nil && fit.Sources != nil {
		result.Layers, err = fit.Sources[0].Render(ctx)
	}
	return result, err
}

func separate(tb testing.TB, shots []*raster.Image) *separation {
	tb.Helper()
	result, err := separated(tb.Context(), shots)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

// expectGain checks that the first layer is nearer to scene than the first shot is, by the given decibels.
func expectGain(t *testing.T, shots []*raster.Image, scene layer, area image.Rectangle, least float64) *separation {
	t.Helper()
	result := separate(t, shots)
	if result.Layers == nil {
		t.Fatalf("refused: %s", result.Reason)
	}
	gain := decibels(result.Layers[0], scene, area) - decibels(shots[0], scene, area)
	t.Logf("gained %.1f dB", gain)
	if !(gain >= least) {
		t.Errorf("gained %.1f dB, want %v", gain, least)
	}
	return result
}

func TestMoreShotsRemoveMore(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	for _, c := range []struct {
		shots   int
		gain    float64
		verdict method.Verdict
	}{{2, 2, method.Doubtful}, {3, 6, method.Separated}, {burst.MaxShots, 10, method.Separated}} {
		t.Run(fmt.Sprint(c.shots), func(t *testing.T) {
			if got := expectGain(t, series(c.shots, scene, reflection), scene, inner, c.gain); got.Verdict != c.verdict {
				t.Errorf("%s: %s", got.Verdict, got.Reason)
			}
		})
	}
}

func TestModelHoldsMotionsAndExposures(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	exposures := []float32{1, 0.7, 1, 1.2}
	var shots []*raster.Image
	for shot, exposure := range exposures {
		shots = append(shots, shoot(shot, exposure, scene, reflection))
	}
	for i, shot := range expectGain(t, shots, scene, inner, 7).Record.Shots {
		sceneOff := shot.Scene.Distance(raster.Translation(scene.shift(i)), inner)
		reflectionOff := shot.Reflection.Distance(raster.Translation(reflection.shift(i)), inner)
		if sceneOff > 0.2 || reflectionOff > 1 || math.Abs(float64(shot.Exposure[1]/exposures[i]-1)) > 0.03 {
			t.Errorf("shot %d: scene %.2f and reflection %.2f pixels off, exposure %v", i, sceneOff, reflectionOff, shot.Exposure)
		}
	}
}

func TestLargeShotsAreRenderedAtFullSize(t *testing.T) {
	long(t)
	size := image.Pt(801, 603)
	scene, reflection := window(size)
	shots := series(3, scene, reflection)
	for _, layer := range expectGain(t, shots, scene, shots[0].Bounds().Inset(60), 6).Layers {
		if layer.Bounds() != shots[0].Bounds() {
			t.Errorf("a layer covers %v", layer.Bounds())
		}
	}
}

func TestReflectionAtTwoDepths(t *testing.T) {
	long(t)
	near := image.Rect(30, 60, 100, 160)
	scene := photo("sumac", size, 0.7)
	far := photo("city", size, 0.2).within(image.Rect(120, 0, size.X, size.Y)).moving(0.03, 1)
	expectGain(t, series(3, scene, far, photo("astronaut", size, 0.1).within(near).moving(0.07, 1)), scene, near, 5)
}

func TestNearObjectIsNotDoubled(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	var shots []*raster.Image
	for shot := range 5 {
		shots = append(shots, shoot(shot, 1, withNearObject(scene, shot), reflection))
	}
	expectGain(t, shots, withNearObject(scene, 0), nearObject.Inset(-20), 3)
}

func TestNearObjectIsNoSecondLayer(t *testing.T) {
	long(t)
	scene, _ := window(size)
	var shots []*raster.Image
	for shot := range 5 {
		shots = append(shots, shoot(shot, 1, withNearObject(scene, shot)))
	}
	if got := separate(t, shots); got.Verdict != method.Inseparable {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
	if suits, err := burst.NewSurvey(shots).Suits(t.Context(), true); !suits {
		t.Error("the shots are left to the polariser's method", err)
	}
}

func TestFenceIsRemovedAndBecomesTheAlpha(t *testing.T) {
	scene, _ := window(size)
	for name, metal := range map[string]float32{"dark": 0.01, "bright": 0.6} {
		t.Run(name, func(t *testing.T) {
			long(t)
			got := expectGain(t, behind(fence(size).moving(0.05, 2), metal, 5, scene), scene, inner, 10)
			if !got.Record.Obstruction || got.Verdict != method.Separated || got.Layers[0].Alpha != nil || got.Layers[1].Alpha == nil {
				t.Fatalf("%+v, obstruction %v", got.Finding, got.Record.Obstruction)
			}
			var missed, wires, extra, gaps float32
			alpha, near := got.Layers[1].Alpha.Crop(inner).Planes(nil)[0], fence(size).planes[0].Blur(1.5, nil).Image().Crop(inner).Planes(nil)[0]
			light := raster.Mean(scene.planes, nil).Image().Crop(inner).Planes(nil)[0].Pix
			for i, cover := range near.Pix {
				// A wire that has the light of the scene behind it cannot be seen.
				if cover > 0.6 && math.Abs(float64(light[i]-metal)) > 0.05 {
					missed, wires = missed+1-alpha.Pix[i], wires+1
				} else if cover < 0.02 {
					extra, gaps = extra+alpha.Pix[i], gaps+1
				}
			}
			if missed > 0.05*wires || extra > 0.02*gaps {
				t.Errorf("the alpha misses %.3f of the wires and covers %.3f of the gaps", missed/wires, extra/gaps)
			}
		})
	}
}

func TestDenseNettingIsDoubtedAndNotPaintedOver(t *testing.T) {
	long(t)
	scene := photo("astronaut", size, 0.7).moving(0.015, 0)
	if got := expectGain(t, behind(netting(size).moving(0.03, 2), 0.05, 5, scene), scene, inner, 1); got.Verdict != method.Doubtful {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
}

func TestWhatNoShotShowsIsFilledAndNoted(t *testing.T) {
	scene, _ := window(size)
	got := expectGain(t, behind(fence(size).moving(0.035, 2), 0.6, 3, scene), scene, inner, 6)
	if filled := got.Record.Filled; filled < 0.001 || filled > 0.1 || !strings.Contains(strings.Join(got.Notes, " "), "filled in") {
		t.Errorf("filled %v, notes %q", filled, got.Notes)
	}
}

func TestClippedLampsGo(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	lamp := image.Rect(120, 100, 128, 108)
	got := separate(t, series(5, scene, reflection, lit(lamp).moving(reflection.reach, reflection.heading)))
	truth := raster.FromPlanes(scene.planes, raster.Uint8, raster.SRGB.Tone())
	if psnr := testcam.PSNR(got.Layers[0].Crop(lamp), truth.Crop(lamp)); psnr < 24 {
		t.Errorf("under the lamp the scene has %.1f dB", psnr)
	}
}

func TestSmallLampAtItsOwnDepthGoes(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	lamp := image.Rect(120, 100, 127, 107)
	got := separate(t, series(5, scene, reflection, lit(lamp).moving(0.08, 4)))
	truth := raster.FromPlanes(scene.planes, raster.Uint8, raster.SRGB.Tone())
	if psnr := testcam.PSNR(got.Layers[0].Crop(lamp.Inset(-3)), truth.Crop(lamp.Inset(-3))); psnr < 24 {
		t.Errorf("under the lamp the scene has %.1f dB", psnr)
	}
}

func TestToneCurveIsChosenByTheShots(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	flat := raster.Curve{Gamma: 1.2, Offset: raster.SRGB.Offset}
	var shots []*raster.Image
	for _, shot := range series(4, scene, reflection) {
		shots = append(shots, raster.FromPlanes(shot.Planes(raster.SRGB.Tone()), raster.Uint8, flat.Tone()))
	}
	if got, usual := separate(t, shots).Record.Curve, threeShots().Record.Curve; got != flat || usual != raster.SRGB {
		t.Errorf("got %v, and for sRGB %v", got, usual)
	}
}

func TestPickTakesSharpFramesThatDiffer(t *testing.T) {
	scene, reflection := window(size)
	const count, resting = 21, 8 // the camera starts to move at the frame resting
	shaken := func(i int) bool { return i%3 == 2 }
	var frames []*raster.Image
	for i := range count {
		steps := float64(max(i, resting) - count/2)
		frame := shoot(1, 1, scene.moving(0.002*steps, 0), reflection.moving(0.007*steps, 1)).Grey()
		if shaken(i) {
			frame = raster.FromPlanes([]raster.Plane{frame.ReduceMean(1).Blur(1.5, nil)}, raster.Uint8, nil)
		}
		frames = append(frames, frame)
	}
	got, err := burst.Pick(t.Context(), frames)
	if err != nil || len(got) != 5 || got[0] != count/2 || slices.ContainsFunc(got, shaken) || got[2] <= resting || got[4] < count-3 {
		t.Errorf("picked %v, %v", got, err)
	}
}

func TestSharpSceneComesFirstUnderABroadReflection(t *testing.T) {
	long(t)
	scene, sky := photo("sumac", size, 0.3).moving(0.015, 0), photo("sunset", size, 0.5).moving(0.045, 2)
	for c, p := range sky.planes {
		sky.planes[c] = p.Blur(1.5, nil)
	}
	expectGain(t, series(4, scene, sky), scene, inner, 4)
}

func TestBrightSceneComesFirstUnderAReflectionWithMoreEdges(t *testing.T) {
	long(t)
	scene := photo("sunset", size, 0.7).moving(0.015, 0)
	expectGain(t, series(4, scene, photo("city", size, 0.15).moving(0.045, 2)), scene, inner, 4)
}

func TestReflectionThatEachShotHasAnotherOf(t *testing.T) {
	long(t)
	scene := photo("astronaut", size, 0.7).moving(0.015, 0)
	var shots []*raster.Image
	for shot, name := range []string{"city", "flowers", "nyc", "sumac", "sunset"} {
		shots = append(shots, shoot(shot, 1, scene, photo(name, size, 0.08)))
	}
	if got := expectGain(t, shots, scene, inner, 1); got.Verdict != method.Doubtful {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
}

func TestWhatWalksByStaysWhole(t *testing.T) {
	long(t)
	scene, reflection := photo("city", size, 0.3).moving(0.015, 0), photo("astronaut", size, 0.08).moving(0.045, 2)
	shots, first := series(5, scene, reflection), withObject(scene, photo("flowers", size, 0.8), 0)
	shots[0] = shoot(0, 1, first, reflection)
	expectGain(t, shots, first, nearObject, -1)
}

func TestLittleParallaxIsDoubtedAndDoesNoHarm(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	if got := expectGain(t, series(4, scene, reflection.moving(scene.reach+0.01, scene.heading)), scene, inner, 0); got.Verdict != method.Doubtful {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
	if got := separate(t, series(4, scene, reflection.moving(scene.reach+0.002, scene.heading))); got.Verdict != method.Inseparable {
		t.Errorf("with half a pixel of parallax, %s: %s", got.Verdict, got.Reason)
	}
}

func TestAStrangerIsLeftOut(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	shots := slices.Insert(series(3, scene, reflection), 1, shoot(0, 1, photo("city", size, 1)))
	if model := expectGain(t, shots, scene, inner, 6).Record; model.Shots[1].Scene != nil {
		t.Errorf("the stranger has the motion %v", model.Shots[1].Scene)
	}
}

func TestFaintReflectionOnFineTextureIsRecognised(t *testing.T) {
	long(t)
	size := image.Pt(576, 576)
	shots := series(3, photo("sand", size, 0.7).moving(0.011, 0), photo("nyc", size, 0.1).moving(0.045, 2))
	if found, err := burst.NewSurvey(shots).Suits(t.Context(), false); !found {
		t.Error("no burst", err)
	}
}

func TestGreyShots(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	scene.planes, reflection.planes = scene.planes[1:2], reflection.planes[1:2]
	expectGain(t, series(4, scene, reflection), scene, inner, 6)
}

func TestOnlyBurstsAreSeparated(t *testing.T) {
	long(t)
	scene, reflection := window(size)
	tiny, tinyReflection := window(image.Pt(60, 40))
	black := raster.New(size.X, size.Y, 3, raster.Uint8)
	var polarised []*raster.Image
	for shot, weight := range []float32{0.3, 0.05, 0.18, 0.1} {
		polarised = append(polarised, shoot(shot, 1, scene, photo("astronaut", size, weight).moving(scene.reach, scene.heading)))
	}
	for name, c := range map[string]struct {
		shots   []*raster.Image
		isBurst bool
		verdict method.Verdict
	}{
		"burst":            {series(3, scene, reflection), true, method.Separated},
		"no reflection":    {series(3, scene), false, method.Inseparable},
		"no parallax":      {series(4, scene, reflection.moving(scene.reach, scene.heading)), false, method.Inseparable},
		"polariser pair":   {polarised[:2], false, method.Inseparable},
		"polariser angles": {polarised, false, method.Inseparable},
		"unrelated":        {[]*raster.Image{shoot(0, 1, scene), shoot(0, 4, reflection)}, false, method.Inseparable},
		"black":            {[]*raster.Image{black, black, black}, false, method.Inseparable},
		"tiny":             {series(3, tiny, tinyReflection), false, method.Inseparable},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := burst.NewSurvey(c.shots).Suits(t.Context(), false); got != c.isBurst || err != nil {
				t.Errorf("Suits gives %v, %v", got, err)
			}
			got := separate(t, c.shots)
			if got.Verdict != c.verdict || (got.Layers == nil) != (c.verdict == method.Inseparable) || (got.Advice == "") != c.isBurst {
				t.Errorf("%d layers, %+v", len(got.Layers), got.Finding)
			}
		})
	}
}

func TestNarrowShotsOfDifferentSizes(t *testing.T) {
	for _, size := range []image.Point{{64, 64}, {65, 300}, {300, 67}} {
		scene, reflection := window(size)
		shots := series(3, scene, reflection.moving(8/float64(size.X), 2))
		shots[2] = shots[2].Crop(image.Rect(0, 0, max(size.X-9, 64), max(size.Y-9, 64)))
		if got := separate(t, shots); got.Layers != nil && decibels(got.Layers[0], scene, shots[0].Bounds()) < decibels(shots[0], scene, shots[0].Bounds())-0.5 {
			t.Errorf("%v: worse than the first shot", size)
		}
	}
}

func TestSamePixelsOnAnyNumberOfThreads(t *testing.T) {
	scene, reflection := window(size)
	usual := threeShots()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 3))
	if many := separate(t, series(3, scene, reflection)); !slices.Equal(usual.Layers[0].U8, many.Layers[0].U8) {
		t.Error("the scenes differ")
	}
}

func TestAnyAreaCanBeDrawnAgain(t *testing.T) {
	result, area := threeShots(), image.Rect(37, 101, 150, 123)
	for l, part := range testcam.Render(result.Sources[0].Crop(area)) {
		if got := testcam.PSNR(part, result.Layers[l].Crop(area)); got < 70 {
			t.Errorf("a part of layer %d is %.1f dB from the whole", l+1, got)
		}
	}
}

func TestSolversAreReported(t *testing.T) {
	var names []string
	for _, s := range threeShots().Solvers {
		// The layers' schedule ends while a round still changes the reflection by twice the tolerance.
		if names = append(names, s.Name); s.Iterations == 0 || s.Converged == (s.Name == "reweighted conjugate gradients") {
			t.Errorf("on an ideal burst: %+v", s)
		}
	}
	want := []string{"reweighted exposure", "reweighted conjugate gradients", "reweighted shading"}
	if !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
}

func TestSeparateStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	scene, reflection := window(size)
	if _, _, err := burst.Fit(ctx, method.Request{Fields: [][]*raster.Image{series(3, scene, reflection)}}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFiveShots(b *testing.B) {
	for name, size := range map[string]image.Point{"1MP": {1155, 866}, "12MP": {4000, 3000}} {
		b.Run(name, func(b *testing.B) {
			scene, reflection := window(size)
			shots := series(5, scene, reflection)
			b.ReportAllocs()
			for b.Loop() {
				if result := separate(b, shots); result.Verdict != method.Separated {
					b.Fatal(result.Reason)
				}
			}
		})
	}
}

func BenchmarkSurvey(b *testing.B) {
	scene, reflection := window(image.Pt(4000, 3000))
	shots := series(2, scene, reflection)
	for b.Loop() {
		if found, err := burst.NewSurvey(shots).Suits(b.Context(), false); !found {
			b.Fatal("no burst", err)
		}
	}
}
