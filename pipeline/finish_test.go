package pipeline_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline"
	"imgsep/samples"
)

// shakeLength is that of the horizontal motion that blurs the first layer in these tests.
const shakeLength = 9

func shakenSideways(light testcam.Light) (blurred testcam.Light) {
	for _, p := range light {
		sum, moved := raster.NewPlane(p.W, p.H), raster.NewPlane(p.W, p.H)
		for dx := range shakeLength {
			p.Read(moved, image.Pt(dx-shakeLength/2, 0))
			vec.AddScaled(sum.Pix, 1.0/shakeLength, moved.Pix)
		}
		blurred = append(blurred, sum)
	}
	return blurred
}

// checkDeblurring separates inputs with and without Options.Deblur. The first layer is a shaken copy of sharp, and the second is sharp.
func checkDeblurring(t *testing.T, inputs []*raster.Image, opts pipeline.Options, sharp *raster.Image) {
	t.Helper()
	var results [2]*pipeline.Result
	var psnr [2]float64
	for i := range results {
		opts.Deblur = i == 1
		result, err := pipeline.Separate(t.Context(), inputs, opts)
		if err != nil || len(result.Layers) != 2 {
			t.Fatalf("got %+v, %v", result, err)
		}
		score, err := pipeline.Compare(t.Context(), result.Layers[:1], []*raster.Image{sharp}, pipeline.CompareOptions{Shift: true})
		if err != nil {
			t.Fatal(err)
		}
		results[i], psnr[i] = result, score.PSNR
	}
	plain, deblurred := results[0], results[1]
	if plain.Kernels != nil || len(deblurred.Kernels) != 2 {
		t.Fatalf("got %d and %d kernels", len(plain.Kernels), len(deblurred.Kernels))
	}
	if psnr[1] < psnr[0]+3 {
		t.Errorf("the shaken layer went from %.1f to %.1f dB: %q", psnr[0], psnr[1], deblurred.Notes)
	}
	k, middle := deblurred.Kernels[0], 0.0
	for y := max(k.H/2-1, 0); y < min(k.H/2+2, k.H); y++ {
		middle += vec.Sum(k.Row(y))
	}
	if k.W < shakeLength || k.W > 2*shakeLength || middle < 0.85 {
		t.Errorf("the %dx%d kernel has %.2f of its weight on its three middle rows", k.W, k.H, middle)
	}
	if agreement := testcam.PSNR(deblurred.Layers[1], plain.Layers[1]); agreement < 200 || len(deblurred.Kernels[1].Pix) != 1 {
		t.Errorf("the sharp layer changed, to an agreement of %.1f dB", agreement)
	}
	if !slices.ContainsFunc(deblurred.Notes, func(note string) bool { return strings.HasPrefix(note, "Layer 2: The photo is already sharp") }) {
		t.Errorf("the notes are %q", deblurred.Notes)
	}
}

func TestDeblurSharpensOnlyTheShakenLayerOfPhotos(t *testing.T) {
	testcam.SkipIfShort(t)
	size := image.Pt(320, 320)
	sharp, other := testcam.Photo("astronaut", size, raster.SRGB), testcam.Photo("nyc", size, raster.SRGB)
	shaken, cam := shakenSideways(sharp), testcam.Camera{Curve: raster.SRGB, Depth: raster.Uint16}
	inputs := []*raster.Image{cam.Shoot(shaken.Times(0.7).Plus(other.Times(0.1))), cam.Shoot(shaken.Times(0.4).Plus(other.Times(0.4)))}
	checkDeblurring(t, inputs, pipeline.Options{Mode: pipeline.Photo}, cam.Shoot(sharp.Times(0.7)))
}

func TestDeblurSharpensOnlyTheShakenLayerOfAStack(t *testing.T) {
	testcam.SkipIfShort(t)
	size := image.Pt(320, 320)
	sharp, other := testcam.Photo("astronaut", size, raster.Linear)[1:2], testcam.Photo("nyc", size, raster.Linear)[1:2]
	shaken, cam := shakenSideways(sharp), testcam.Camera{Depth: raster.Uint16, Noise: 0.002}
	stack := raster.Join([]*raster.Image{cam.Shoot(shaken.Times(0.7).Plus(other.Times(0.14))), cam.Shoot(shaken.Times(0.21).Plus(other.Times(0.7)))})
	opts := pipeline.Options{Mode: pipeline.Channels, Matrix: [][]float64{{1, 0.2}, {0.3, 1}}}
	checkDeblurring(t, []*raster.Image{stack}, opts, sharp[0].Image())

	opts.Deblur = true
	result, err := pipeline.SeparateStack(t.Context(), [][]*raster.Image{{stack}}, opts)
	if err != nil {
		t.Fatal(err)
	}
	if field := result.Fields[0]; !field.Bands || len(result.Kernels) != 2 || !slices.Equal(field.Channel(0).F32, result.Layers[0].F32) {
		t.Error("the field does not hold the deblurred layers as its bands")
	}
	if _, err := pipeline.SeparateStack(t.Context(), [][]*raster.Image{{stack}, {stack}}, opts); err == nil {
		t.Error("several fields were deblurred")
	}
}

func TestDeblurSharpensOnlyTheShakenSideOfAPage(t *testing.T) {
	testcam.SkipIfShort(t)
	size := image.Pt(320, 400)
	page, err := samples.Page(t.Context(), size)
	if err != nil {
		t.Fatal(err)
	}
	// The front has a photograph amid bare paper, and the back has text.
	front, back := raster.NewPlane(size.X, size.Y), page.Truths[0].Planes(nil)[1]
	vec.Fill(front.Pix, 0.93)
	photo := testcam.Photo("astronaut", image.Pt(240, 240), raster.Linear).Times(0.9)[1]
	front.Image().Paste(photo.Image(), image.Pt(40, 40))
	scan := func(own, other raster.Plane) *raster.Image {
		behind := other.Warp(raster.Mapping{H: raster.Mirror(size.X)}, page.Truths[0].Bounds(), nil).Blur(1.2, nil)
		vec.Affine(behind.Pix, behind.Pix, 0.25, 0.77)
		vec.Mul(behind.Pix, behind.Pix, own.Pix)
		return testcam.Camera{Noise: 0.003}.Shoot(testcam.Light{behind})
	}
	shaken := shakenSideways(testcam.Light{front})[0]
	checkDeblurring(t, []*raster.Image{scan(shaken, back), scan(back, shaken)}, pipeline.Options{Mode: pipeline.Page}, front.Image())
}
