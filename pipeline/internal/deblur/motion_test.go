package deblur

import (
	"image"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/samples"
)

// expose averages the scene over the poses of a camera, which it takes at times from -1 to 1.
func expose(scene raster.Plane, pose func(t float64) raster.Homography) shot {
	const steps, margin = 40, 30
	area := image.Rect(0, 0, scene.W, scene.H).Inset(margin)
	blurred, sharp := raster.NewPlane(area.Dx(), area.Dy()), raster.NewPlane(area.Dx(), area.Dy())
	for i := range steps {
		vec.AddScaled(blurred.Pix, 1.0/steps, scene.Warp(raster.Mapping{H: pose((2*float64(i)+1)/steps - 1)}, area, nil).Pix)
	}
	scene.Read(sharp, area.Min)
	return shot{testcam.Camera{Noise: 0.004}.Shoot(testcam.Light{blurred}), testcam.Camera{}.Shoot(testcam.Light{sharp})}
}

// similar returns the pose that shifts by some pixels, and multiplies by 1 + turn about the middle of a square frame.
func similar(side int, shift, turn complex128) raster.Homography {
	at := shift - turn*complex(float64(side)/2, float64(side)/2)
	return raster.Homography{1 + real(turn), -imag(turn), real(at), imag(turn), 1 + real(turn), imag(at), 0, 0, 1}
}

func TestACameraThatTurnsOrAdvancesIsUndoneInEveryCorner(t *testing.T) {
	testcam.SkipIfShort(t)
	const side = 460
	for name, pose := range map[string]func(t float64) (shift, turn complex128){
		"twist":   func(t float64) (_, _ complex128) { return complex(8*t, 3*t+3*(t*t-1.0/3)), complex(0, 0.025*t) },
		"advance": func(t float64) (_, _ complex128) { return complex(7*t, -6*t), complex(0.02*t, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := expose(leaves(1, side, side, 1)[0], func(t float64) raster.Homography {
				shift, turn := pose(t)
				return similar(side, shift, turn)
			})
			result := run(t, s.blurred, Options{})
			for _, quarter := range raster.Tiles(s.sharp.Bounds(), 200, 200) {
				if gain := s.gain(result.Image, quarter); gain < 4 || result.Outcome != Restored {
					t.Errorf("%v gained %.1f dB: %s", quarter, gain, result.Message)
				}
			}
		})
	}
}

func TestAMovingSubjectIsRestoredAndItsBackgroundKept(t *testing.T) {
	testcam.SkipIfShort(t)
	s := expose(leaves(2, 700, 540, 1)[0], func(t float64) raster.Homography { return raster.Translation(8*t, 3*t) })
	subject, background := image.Rect(0, 160, 320, 480), image.Rect(400, 0, 640, 480)
	photo := s.sharp.Clone()
	photo.Paste(s.blurred.Crop(subject), subject.Min)
	s.blurred = photo
	result := run(t, photo, Options{})
	if gain := s.gain(result.Image, subject.Inset(30)); gain < 3 || result.Outcome != Cautious {
		t.Errorf("gained %.1f dB: %s", gain, result.Message)
	}
	if !slices.Equal(result.Image.Crop(background).Clone().ReduceMean(1).Pix, photo.Crop(background).Clone().ReduceMean(1).Pix) {
		t.Error("the background changed")
	}
}

func TestTheSpectraGiveTheLengthAndDirectionOfAStreak(t *testing.T) {
	for _, end := range []complex128{4, 3 + 6i, -12 + 5i} {
		img := expose(leaves(3, 360, 360, 1)[0], func(t float64) raster.Homography { return raster.Translation(t*real(end), t*imag(end)) }).blurred
		f := newSurvey(img, img.Bounds()).fitFlows(0)[0]
		if min(cmplx.Abs(f.shift-end), cmplx.Abs(f.shift+end)) > 0.15*cmplx.Abs(end) || f.gain < streaked {
			t.Errorf("a streak to %v gave %+v", end, f)
		}
	}
}

func TestLinesOfTheSceneAreNoStreaks(t *testing.T) {
	planks := leaves(4, 12, 300, 1)[0].Resize(300, 300, nil)
	vec.AddScaled(planks.Pix, 0.1, leaves(5, 300, 300, 1)[0].Pix)
	img := testcam.Camera{Noise: 0.004}.Shoot(testcam.Light{planks})
	if result := run(t, img, Options{}); len(result.Kernel.Pix) != 1 {
		t.Error(result.Message)
	}
}

func TestAPathsDerivativesPredictItsKernel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const step = 0.01
		c := path{}.moved(rapid.SliceOfN(rapid.Float64Range(-6, 6), pathSize, pathSize).Draw(t, "path"))
		delta, i := make([]float64, pathSize), rapid.IntRange(0, pathSize-1).Draw(t, "parameter")
		delta[i] = step
		dots := c.trace(1)
		k, moved := dots.canvas(1), dots.canvas(1)
		derivatives := raster.NewPlanes(pathSize, k.W, k.H)
		dots.draw(k, averaged, derivatives)
		dots.moved(path{}.moved(delta), 1).draw(moved, averaged, nil)
		if x, y, _, _ := moments(k); math.Abs(vec.Sum(k.Pix)-1) > 1e-4 || math.Hypot(x-float64(k.W/2), y-float64(k.H/2)) > 0.1 {
			t.Fatalf("the kernel sums to %g around %.2f,%.2f", vec.Sum(k.Pix), x, y)
		}
		vec.AddScaled(k.Pix, step, derivatives[i].Pix)
		vec.Sub(k.Pix, k.Pix, moved.Pix)
		if residual := math.Sqrt(vec.Dot(k.Pix, k.Pix) * effectiveArea(moved)); residual > 0.01 {
			t.Fatalf("the prediction is off by %g of the kernel", residual)
		}
	})
}

func TestAFreeKernelFollowsATwist(t *testing.T) {
	const side = 460
	for _, turn := range []float64{0, 0.012} {
		s := expose(leaves(6, side, side, 1)[0], func(t float64) raster.Homography {
			return similar(side, complex(9*t, 2*math.Sin(9*t)), complex(0, turn*t))
		})
		var zigzag trace
		for i := range 100 {
			t := (2*float64(i)+1)/100 - 1
			zigzag = append(zigzag, dot{u: -complex(9*t, 2*math.Sin(9*t)), share: 0.01})
		}
		m := newSurvey(s.blurred, s.blurred.Bounds()).twist(t.Context(), zigzag.positive())
		if want := 2 * turn * 400 / math.Sqrt2; (m != nil) != (turn > 0) || m != nil && math.Abs(m.variation()/want-1) > 0.4 {
			t.Errorf("a turn of %g gave %+v", turn, m)
		}
	}
}

func TestLinesOfPrintAreNoStreaks(t *testing.T) {
	page, err := samples.Page(t.Context(), image.Pt(620, 800))
	if err != nil {
		t.Fatal(err)
	}
	for _, side := range page.Truths {
		if result := run(t, side, Options{}); result.Outcome != Sharp {
			t.Error(result.Message)
		}
	}
}

func TestTheSpectraShowAStreakThatCurvesLikeAC(t *testing.T) {
	const end = 14i
	img := shoot(leaves(8, 400, 400, 1), path{end, 0.35i * end}.trace(1).positive(), raster.Linear, 0.004).blurred
	if f := newSurvey(img, img.Bounds()).fitFlows(0)[0]; math.Abs(math.Abs(imag(f.shift))-imag(end)) > 3 || f.gain < 2*streaked {
		t.Errorf("%+v", f)
	}
}
