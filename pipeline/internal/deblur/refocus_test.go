package deblur

import (
	"context"
	"errors"
	"image"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
)

// The parts of the photo that shallow returns.
var (
	inFront   = image.Rect(0, 0, 200, 200)
	inBetween = image.Rect(200, 0, 400, 200)
	farBehind = image.Rect(400, 0, 600, 200)
)

// shallow returns a photo that is sharp in front, and blurred by discs of 3 and 8 pixels behind that.
func shallow(channels int) shot {
	scene := leaves(3, 620, 220, channels)
	var all shot
	for i, k := range []raster.Plane{delta(), must(Defocus(3)), must(Defocus(8))} {
		one := shoot(scene, cut(k, image.Rect(-10, -10, 11, 11).Add(middle(k))), raster.SRGB, 0.003)
		if i == 0 {
			all = one
		}
		for c, p := range one.blurred.Planes(nil) {
			all.blurred.Write(p, c, image.Point{}, inFront.Add(image.Pt(200*i, 0)), nil)
		}
	}
	return all
}

func TestRefocusSharpensEachDepthAndKeepsWhatIsSharp(t *testing.T) {
	photo := shallow(3)
	result := run(t, photo.blurred, Options{Refocus: true})
	if result.Outcome != Restored || result.Field.Pix == nil || len(result.Kernel.Pix) == 1 {
		t.Fatal(result.Message)
	}
	kept := image.Rect(0, 0, 170, 200)
	if !reflect.DeepEqual(result.Image.Crop(kept).Clone(), photo.blurred.Crop(kept).Clone()) {
		t.Error("what was sharp has changed")
	}
	gain := func(area image.Rectangle) float64 {
		return testcam.PSNR(result.Image.Crop(area), photo.sharp.Crop(area)) - testcam.PSNR(photo.blurred.Crop(area), photo.sharp.Crop(area))
	}
	if near, far, border := gain(inBetween), gain(farBehind), gain(image.Rect(180, 0, 220, 200)); near < 2 || far < 1 || border < 0 {
		t.Errorf("the gains are %.1f and %.1f dB, and %.1f at the border of the subject", near, far, border)
	}
}

func TestTheDefocusMapFindsEachRadius(t *testing.T) {
	img := shallow(1).blurred
	m, err := newSurvey(img, img.Bounds()).defocusMap(t.Context(), &meter{})
	if err != nil {
		t.Fatal(err)
	}
	for area, want := range map[image.Rectangle]float64{inFront: 0, inBetween: 3, farBehind: 8} {
		_, _, sigma, _ := moments(m.kernelAt(centreOf(area)))
		if radius := 2 * sigma; math.Abs(radius-want) > 0.2*want {
			t.Errorf("a radius of %g is taken for %.1f", want, radius)
		}
	}
	area := image.Rect(151, 33, 470, 140)
	total := raster.NewPlane(area.Dx(), area.Dy())
	for layer := keptLayer; layer < len(m.radii); layer++ {
		if shares, box := m.shares(layer, area, new(raster.Arena)); !box.Empty() {
			vec.Add(total.Pix, total.Pix, shares.Pix)
		}
	}
	if vec.Min(total.Pix) < 0.999 || vec.Max(total.Pix) > 1.001 {
		t.Errorf("the shares sum to between %g and %g", vec.Min(total.Pix), vec.Max(total.Pix))
	}
}

func TestRefocusChangesNothingWithoutDepths(t *testing.T) {
	scene := leaves(4, 240, 240, 1)
	for want, img := range map[string]*raster.Image{
		"in focus":       shoot(scene, delta(), raster.SRGB, 0.003).blurred,
		"Removed a blur": shoot(scene, hook(11), raster.SRGB, 0.003).blurred,
		"too few edges":  raster.New(90, 90, 1, raster.Uint8),
		"too small":      raster.New(9, 300, 1, raster.Uint8),
	} {
		with, without := run(t, img, Options{Refocus: true}), run(t, img, Options{})
		if !strings.Contains(with.Message, want) || with.Outcome != without.Outcome || !reflect.DeepEqual(with.Image, without.Image) {
			t.Errorf("want %q, as without refocusing: %s", want, with.Message)
		}
	}
}

func TestRefocusIsRepeatableAndCanBeCancelled(t *testing.T) {
	img := shallow(1).blurred
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var steps []float64
	one := run(t, img, Options{Refocus: true, Progress: func(done float64) { steps = append(steps, done) }})
	if !slices.IsSorted(steps) || steps[len(steps)-1] != 1 {
		t.Fatalf("progress was %v", steps)
	}
	runtime.GOMAXPROCS(5)
	if !reflect.DeepEqual(one, run(t, img, Options{Refocus: true})) {
		t.Error("the result depends on the threads")
	}
	for _, at := range []float64{steps[len(steps)-5], steps[len(steps)-3]} { // in the map, and before the tiles
		ctx, cancel := context.WithCancel(t.Context())
		_, err := fitAndRender(ctx, img, Options{Refocus: true, Progress: func(done float64) {
			if done >= at {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %.2f: %v", at, err)
		}
	}
}

func TestRefocusTakesBandsOfAnyRange(t *testing.T) {
	photo := shallow(2)
	planes := photo.blurred.Planes(raster.SRGB.Tone())
	for _, p := range planes {
		vec.Affine(p.Pix, p.Pix, 1000, -200)
	}
	img := raster.FromPlanes(planes, raster.Float32, nil)
	img.Bands = true
	out := run(t, img, Options{Refocus: true}).Image.Planes(nil)
	for _, p := range out {
		vec.Affine(p.Pix, p.Pix, 0.001, 0.2)
	}
	if gain := photo.gain(raster.FromPlanes(out, raster.Uint8, raster.SRGB.Tone()), inBetween); !(gain > 1) {
		t.Errorf("the gain is %.1f dB", gain)
	}
}

func TestTheGeodesicFilterStopsAtAnEdge(t *testing.T) {
	guide, p := raster.NewPlane(40, 20), raster.NewPlane(40, 20)
	for y := range guide.H {
		vec.Fill(guide.Row(y)[20:], 1)
	}
	p.Row(10)[17] = 1
	newGeodesic([]raster.Plane{guide}, 8, 0.1).smooth(p)
	if within, beyond := p.At(12, 10), p.At(22, 10); within < 1e-3 || beyond > within/1000 {
		t.Errorf("a point spreads %g within its side, and %g beyond it", within, beyond)
	}
}
