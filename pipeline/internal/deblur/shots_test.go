package deblur

import (
	"context"
	"errors"
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

var shotFrame = image.Rect(0, 0, 256, 256)

// handHeld returns a shot of scene under k, from a camera that has moved by h and changed its exposure.
func handHeld(scene []raster.Plane, k raster.Plane, h raster.Homography, exposure float32) shot {
	var moved []raster.Plane
	for _, p := range scene {
		p = p.Warp(raster.Mapping{H: raster.Translation(30, 30).Mul(h)}, image.Rect(0, 0, shotFrame.Dx()+k.W-1, shotFrame.Dy()+k.H-1).Sub(middle(k)), nil)
		raster.SRGB.Tone().Decode(p.Pix)
		vec.Scale(p.Pix, p.Pix, exposure)
		raster.SRGB.Tone().Encode(p.Pix)
		moved = append(moved, p)
	}
	return shoot(moved, k, raster.SRGB, 0.006)
}

func together(t *testing.T, shots ...*raster.Image) (*Result, *raster.Image) {
	t.Helper()
	result, err := FitShots(t.Context(), shots, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result, testcam.Render(result.Source)[0]
}

var turnAndShift = raster.Homography{0.9998, -0.02, 7.5, 0.02, 0.9998, -6.3, 0, 0, 1}

func TestTwoShotsBeatEitherInTheFrameAndExposureOfTheFirst(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	scene := leaves(21, 320, 320, 3)
	a, b := handHeld(scene, must(Motion(15, 20)), raster.Identity, 1), handHeld(scene, must(Motion(15, 110)), turnAndShift, 0.7)
	inner := shotFrame.Inset(16)
	best := max(testcam.PSNR(a.blurred.Crop(inner), a.sharp.Crop(inner))+a.gain(run(t, a.blurred, Options{}).Image, inner),
		testcam.PSNR(b.blurred.Crop(inner), b.sharp.Crop(inner))+b.gain(run(t, b.blurred, Options{}).Image, inner))
	_, got := together(t, a.blurred, b.blurred)
	if both := testcam.PSNR(a.blurred.Crop(inner), a.sharp.Crop(inner)) + a.gain(got, inner); both < best+1 {
		t.Errorf("%.1f dB together, and %.1f alone", both, best)
	}
}

func TestALongBlurThatWasNotFoundIsFittedToTheOtherShot(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	scene := leaves(22, 320, 320, 1)
	a, b := handHeld(scene, hook(45), raster.Identity, 1), handHeld(scene, hook(25), raster.Identity, 1)
	lost, _ := fitSingle(t.Context(), a.blurred, shotFrame, 0, &meter{})
	found, _ := fitSingle(t.Context(), b.blurred, shotFrame, 0, &meter{})
	lost.kernel, lost.outcome, lost.unexplained = delta(), LeftAlone, true
	j, err := fitJoint(t.Context(), []single{lost, found}, shotFrame, &meter{})
	if err != nil {
		t.Fatal(err)
	}
	if like := similarity(centred(j.views[0].kernel), centred(hook(45))); j.anchor != 1 || like < 0.7 {
		t.Errorf("the anchor is shot %d, and the kernel has a similarity of %.2f", j.anchor, like)
	}
}

func TestAWrongOrMissingKernelIsMended(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	scene := leaves(22, 320, 320, 1)
	a, b := handHeld(scene, hook(17), raster.Identity, 1), handHeld(scene, must(Motion(13, 100)), turnAndShift, 1)
	for name, k := range map[string]raster.Plane{"missing": delta(), "wrong": must(Motion(9, 60))} {
		alone := make([]single, 2)
		for i, img := range []*raster.Image{a.blurred, b.blurred} {
			alone[i], _ = fitSingle(t.Context(), img, shotFrame, 0, &meter{})
		}
		alone[0].kernel = k
		j, err := fitJoint(t.Context(), alone, shotFrame, &meter{})
		if err != nil {
			t.Fatal(err)
		}
		if gain := a.gain(testcam.Render(j.result().source(t.Context(), 0, &meter{}))[0], shotFrame); j.anchor != 1 || gain < 7 {
			t.Errorf("%s: gained %.1f dB from shot %d", name, gain, j.anchor)
		}
	}
}

func TestWhatOnlyALaterShotShowsLeavesNoGhost(t *testing.T) {
	t.Parallel()
	scene, passer := leaves(27, 320, 320, 1), image.Rect(110, 110, 160, 160)
	a := handHeld(scene, hook(15), raster.Identity, 1)
	for y := passer.Min.Y; y < passer.Max.Y; y++ {
		vec.Fill(scene[0].Row(y + 30)[passer.Min.X+30:passer.Max.X+30], 0.9)
	}
	_, got := together(t, a.blurred, handHeld(scene, must(Motion(13, 100)), raster.Translation(3, 2), 1).blurred)
	if gain := a.gain(got, passer.Inset(-20)); gain < 7 {
		t.Errorf("gained %.1f dB where it passed", gain)
	}
}

func TestASharpShotWins(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	scene := leaves(23, 320, 320, 1)
	blurred, sharp := handHeld(scene, hook(17), raster.Identity, 1), handHeld(scene, delta(), raster.Translation(5, -3), 1)
	if result, got := together(t, sharp.blurred, blurred.blurred); result.Outcome != Sharp || !slices.Equal(got.U8, sharp.blurred.U8) {
		t.Errorf("as the first: %s", result.Message)
	}
	if result, got := together(t, blurred.blurred, sharp.blurred); blurred.gain(got, shotFrame.Inset(8)) < 12 {
		t.Errorf("as the second, it gained %.1f dB: %s", blurred.gain(got, shotFrame.Inset(8)), result.Message)
	}
}

func TestAShotThatDoesNotBelongIsNamed(t *testing.T) {
	testcam.SkipIfShort(t)
	t.Parallel()
	of := func(seed uint64, k raster.Plane) *raster.Image {
		return handHeld(leaves(seed, 320, 320, 1), k, raster.Identity, 1).blurred
	}
	a, b, other := of(24, hook(11)), of(24, must(Motion(9, 90))), of(25, hook(13))
	for _, c := range []struct {
		shots []*raster.Image
		odd   int
	}{
		{[]*raster.Image{a, other}, 1},
		{[]*raster.Image{other, a, b}, 0},
		{[]*raster.Image{a, b, other}, 2},
		{[]*raster.Image{a, b.Crop(shotFrame.Inset(1))}, 1},
		{[]*raster.Image{a, raster.New(a.Width, a.Height, 3, raster.Uint8)}, 1},
	} {
		_, err := FitShots(t.Context(), c.shots, Options{})
		if fault, ok := errors.AsType[*method.InputError](err); !ok || fault.Input != c.odd {
			t.Errorf("got %v, want an error about shot %d", err, c.odd+1)
		}
	}
}

func TestShotsOfAnyShapeGiveFinitePixelsOrAreNamed(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.OneOf(rapid.IntRange(1, 9), rapid.IntRange(1, 80))
		planes := leaves(rapid.Uint64().Draw(t, "seed"), side.Draw(t, "w"), side.Draw(t, "h"), 1)
		vec.Scale(planes[0].Pix, planes[0].Pix, rapid.SampledFrom([]float32{0, 1, -1, 1000}).Draw(t, "scale"))
		result, err := FitShots(context.Background(), []*raster.Image{planes[0].Blur(2, nil).Image(), planes[0].Image()}, Options{})
		if _, named := errors.AsType[*method.InputError](err); !named && (err != nil || !finite(vec.Sum(testcam.Render(result.Source)[0].F32))) {
			t.Fatalf("the result is not finite, or %v", err)
		}
	})
}

func TestShotsStopWhenCancelled(t *testing.T) {
	t.Parallel()
	img := handHeld(leaves(26, 320, 320, 1), hook(9), raster.Identity, 1).blurred
	for _, at := range []float64{0.1, 0.5, 0.6} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := FitShots(ctx, []*raster.Image{img, img}, Options{Progress: func(done float64) {
			if done >= at {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %.2f: %v", at, err)
		}
	}
}
