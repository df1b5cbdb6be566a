package deblur

import (
	"image"
	"math"
	"testing"

	"imgsep/imgio/raster"
)

func TestAnEvenDefocusIsUndoneAsADisc(t *testing.T) {
	for _, radius := range []float64{2.6, 4.4, 9} {
		img := shoot(leaves(6, 300, 300, 1), must(Defocus(radius)), raster.SRGB, 0.004).blurred
		if fit, err := newSurvey(img, img.Bounds()).fitDisc(t.Context()); err != nil || math.Abs(fit.radius/radius-1) > 0.06 {
			t.Errorf("a radius of %g is taken for %.2f: %v", radius, fit.radius, err)
		}
	}
	k := must(Defocus(4.4))
	img := shoot(leaves(6, 300, 300, 1), k, raster.SRGB, 0.004).blurred
	if result := run(t, img, Options{}); result.Outcome != Restored || similarity(result.Kernel, k) < 0.99 {
		t.Errorf("the kernel's likeness is %.3f: %s", similarity(result.Kernel, k), result.Message)
	}
}

func TestOnlyAnEvenDefocusHasTheEvidenceOfADisc(t *testing.T) {
	scene := leaves(5, 300, 300, 1)
	subject := shoot(scene, must(Defocus(4)), raster.SRGB, 0.004)
	subject.blurred.Write(subject.sharp.Planes(nil)[0], 0, image.Point{}, image.Rect(120, 120, 180, 180), nil)
	for name, img := range map[string]*raster.Image{
		"a sharp photo":      subject.sharp,
		"a subject in focus": subject.blurred,
		"a shake":            shoot(scene, hook(15), raster.SRGB, 0.004).blurred,
	} {
		if _, evidence := newSurvey(img, img.Bounds()).disc(t.Context()); !(evidence < margins.Defocus) {
			t.Errorf("%s has the evidence %.2f", name, evidence)
		}
	}
}
