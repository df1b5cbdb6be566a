package unmix

import (
	"encoding/json"
	"image"
	"math"
	"reflect"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

func TestAtBrewstersAngleAPolariserCutsAllOfTheReflection(t *testing.T) {
	pane := Pane{Incidence: math.Atan(1.5) / degree, Azimuth: 30, View: 60, Angles: []float64{0, 90}, Gains: make([][3]float64, 2)}
	var mixing vec.Matrices
	pane.mixings(&mixing, image.Pt(300, 200), gridBasis(1, 1, 2, 2, 1))
	const surface = 25.0 / 169 // Rs of one, ((n² - 1) / (n² + 1))²
	const slab = 2 * surface / (1 + surface)
	for e, want := range []float64{1, 0, 1 - slab, slab} {
		if math.Abs(float64(mixing.Data[e])-want) > 1e-4 {
			t.Fatalf("the mixing is %v", mixing.Data)
		}
	}
}

// throughPane returns shots through a polariser at some angles, and the scene as the first shows it.
func throughPane(angles ...float64) (shots []light, scene light) {
	return reflecting("dog", stillPhoto("city", raster.SRGB).times(1.1), angles...)
}

// reflecting is throughPane for any scene and reflection.
func reflecting(photo string, reflection light, angles ...float64) (shots []light, scene light) {
	pane := Pane{Incidence: 50, Azimuth: 200, View: 65, Angles: angles, Gains: make([][3]float64, len(angles))}
	var mixing vec.Matrices
	pane.mixings(&mixing, wholeStill.Max, gridBasis(stillSide, stillSide, 2.0/stillSide, 2.0/stillSide, 1))
	layers := []light{stillPhoto(photo, raster.SRGB).times(0.55), reflection}
	part := func(i, j int) light {
		return func(c, x, y int) float64 { return float64(mixing.At(i, j)[y*stillSide+x]) * layers[j](c, x, y) }
	}
	return each(indices(len(angles)), func(i int) light { return part(i, 0).plus(part(i, 1)) }), part(0, 0)
}

// checkReplay applies the model of result again, as it comes back from a record.
func checkReplay(t *testing.T, result outcome[PhotoModel], shots []*raster.Image) {
	t.Helper()
	var stored PhotoModel
	if data, err := json.Marshal(result.model); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("%s: %v", data, err)
	}
	again := replayStills(t, method.Request{Denoise: 1, Mixing: result.Mixing}, &stored, shots)
	if again.Finding != result.Finding || !reflect.DeepEqual(again.Notes, result.Notes) || !reflect.DeepEqual(again.layers, result.layers) {
		t.Errorf("the record gives other layers, or %+v %q", again.Finding, again.Notes)
	}
}

func TestAPaneIsFoundWithNoAnglesGiven(t *testing.T) {
	testcam.SkipIfShort(t)
	for name, angles := range map[string][]float64{"two": {8, 98}, "three": {-10, 50, 110}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lights, scene := throughPane(angles...)
			camera := stillCamera{raster.SRGB, 0}
			shots := camera.shoot(lights...)
			result := separateStills(t, denoised, shots...)
			if result.Verdict != method.Separated || result.model.Pane == nil {
				t.Fatalf("%+v, %+v", result.Finding, result.model.Curve)
			}
			if got := testcam.PSNR(result.layers[0], camera.shoot(scene)[0]); got < 38 || math.Abs(result.model.Pane.Incidence-50) > 4 {
				t.Errorf("%.1f dB under %+v", got, result.model.Pane)
			}
			checkReplay(t, result, shots)
		})
	}
}

func TestASmoothReflectionIsNotTakenForAShadowInTheOtherShot(t *testing.T) {
	testcam.SkipIfShort(t)
	sky := stillPhoto("sunset", raster.SRGB)
	lights, scene := reflecting("sumac", func(c, x, y int) float64 { return 0.6 + 0.15*sky(c, x, y) }, -8, 82)
	camera := stillCamera{raster.SRGB, 0.002}
	result := separateStills(t, denoised, camera.shoot(lights...)...)
	if got := testcam.PSNR(result.layers[0], camera.shoot(scene)[0]); got < 24 || len(result.model.Signed) > 0 {
		t.Errorf("the scene has %.1f dB, and the layers %v are signed", got, result.model.Signed)
	}
}

// phoneGain returns the gain by which a phone exposes l and lifts its shadows.
func phoneGain(l light) light {
	grey := raster.NewPlane(stillSide, stillSide)
	for p := range 3 * len(grey.Pix) {
		grey.Pix[p/3] += float32(l(p%3, p/3%stillSide, p/3/stillSide)) / 3
	}
	exposure, around := 0.15*float64(len(grey.Pix))/vec.Sum(grey.Pix), grey.Blur(stillSide/20, nil)
	return func(_, x, y int) float64 {
		return exposure * math.Pow(0.15/(exposure*float64(around.At(x, y))+0.02), 0.5)
	}
}

func (l light) scaled(gain light) light {
	return func(c, x, y int) float64 { return gain(c, x, y) * l(c, x, y) }
}

func TestEachShotMayHaveItsOwnExposureAndToneMapping(t *testing.T) {
	testcam.SkipIfShort(t)
	scene, reflection := stillPhoto("city", raster.SRGB).times(0.5), stillPhoto("dog", raster.SRGB)
	weak, strong := scene.plus(reflection.times(0.15)), scene.plus(reflection.times(0.5))
	camera := stillCamera{raster.SRGB, 0}
	shots := camera.shoot(weak.scaled(phoneGain(weak)), strong.scaled(phoneGain(strong)))
	result := separateStills(t, denoised, shots...)
	if result.Verdict != method.Separated || result.model.ToneMapping == nil {
		t.Fatalf("%+v, %+v", result.Finding, result.model.Curve)
	}
	if got := testcam.PSNR(result.layers[0], camera.shoot(scene.scaled(phoneGain(weak)))[0]); got < 31 {
		t.Errorf("the scene has %.1f dB under %+v and %+v", got, result.model.Curve, result.model.ToneMapping)
	}
	checkReplay(t, result, shots)
}

func TestStoredOpticsAreChecked(t *testing.T) {
	pane := func(view float64, shots int) *Pane {
		return &Pane{Incidence: 50, View: view, Angles: make([]float64, shots), Gains: make([][3]float64, shots)}
	}
	for name, model := range map[string]Model{
		"a pane for three":       {Pane: pane(60, 3)},
		"no view":                {Pane: pane(0, 2)},
		"no strengths":           {ToneMapping: &ToneMapping{}},
		"a wild tone mapping":    {ToneMapping: &ToneMapping{Curvature: 1e9, Strengths: make([]float64, 2)}},
		"a flash and no ambient": {Flash: true},
	} {
		if model.Mixing, model.Curve = [][]float64{{1, 0}, {0.9, 1}}, raster.SRGB; model.Check(2) == nil {
			t.Errorf("%s passes", name)
		}
	}
}
