package unmix

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// assay returns a protein that fills each cell and gathers in its nucleus, by an amount that varies, and a dye of the nuclei.
func (s phantom) assay() []raster.Plane {
	const pitch, cell, nucleus = 32, 13, 6
	dyes := raster.NewPlanes(2, s.side, s.side)
	for _, at := range indices(s.side / pitch * (s.side / pitch)) {
		x0, y0 := at%(s.side/pitch)*pitch+pitch/2+s.IntN(5)-2, at/(s.side/pitch)*pitch+pitch/2+s.IntN(5)-2
		protein, gathered, dna := 200+300*s.Float32(), 300+900*s.Float32(), 800+400*s.Float32()
		for y := -cell; y <= cell; y++ {
			for x := -cell; x <= cell; x++ {
				if p := (y0+y)*s.side + x0 + x; x*x+y*y <= nucleus*nucleus {
					dyes[0].Pix[p], dyes[1].Pix[p] = protein+gathered, dna
				} else if x*x+y*y <= cell*cell {
					dyes[0].Pix[p] = protein
				}
			}
		}
	}
	return each(dyes, func(p raster.Plane) raster.Plane { return p.Blur(1, nil) })
}

func TestSharedStructureIsNoLeak(t *testing.T) {
	s := newPhantom(20, 384)
	dyes := s.assay()
	result := separate(t, stackOf(s.shoot([][]float64{{1, 0}, {0, 1}}, dyes)), method.Request{ChannelNames: []string{"GFP", "DNA"}})
	if result.Mixing[0][1] != 0 || result.Mixing[1][0] > 0.02 {
		t.Fatalf("got %.3f", result.Mixing)
	}
	if mean, _ := errorOf(result, 0, dyes[0]); math.Abs(mean) > 1 {
		t.Errorf("the protein is off by %.1f", mean)
	}
	if result.Verdict != method.Doubtful || !strings.Contains(result.Reason, "DNA into GFP") || !slices.Equal(result.model.Undetermined, []Undetermined{{2, 1}}) {
		t.Errorf("got %+v, %v", result.Finding, result.model.Undetermined)
	}
	again := replay(t, stackOf(s.shoot([][]float64{{1, 0}, {0, 1}}, dyes)), method.Request{Mixing: result.Mixing}, result.model)
	if again.Verdict != method.Doubtful {
		t.Errorf("as a calibration it gives %+v", again.Finding)
	}
}

func TestDyesThatDisplaceEachOtherHideNoLeak(t *testing.T) {
	const leak = 0.3
	for seed := range uint64(3) {
		s := newPhantom(32+seed, 384)
		// The nuclei push the protein aside, and it has a texture of its own.
		dyes, texture := s.assay(), s.blobs(1.5, 1)
		for p, dna := range dyes[1].Pix {
			dyes[0].Pix[p] = min(dyes[0].Pix[p], 200) * (3.5 + 4*texture.Pix[p]) * (1 - min(dna, 800)/3500)
		}
		result := separate(t, stackOf(s.shoot([][]float64{{1, leak}, {0, 1}}, dyes)), method.Request{})
		found, bounds := result.Mixing[0][1], result.model.Intervals[0][1]
		if result.Finding == separated && math.Abs(found-leak) > 0.08 || leak < bounds[0]-0.02 || leak > bounds[1]+0.02 {
			t.Errorf("seed %d: got %.2f in %.2f, %+v", seed, found, bounds, result.Finding)
		}
	}
}

func TestIntervalsHoldTheTrueLeaks(t *testing.T) {
	for seed := range uint64(4) {
		s, mixing := newPhantom(21+seed, 256), neighbours(3)
		mixing[1][0], mixing[1][2] = 0.1+0.4*s.Float64(), 0.3*s.Float64()
		result := separate(t, stackOf(s.shoot(mixing, s.crowded(3, 1000))), method.Request{})
		wantMixing(t, result, mixing, 0.04)
		for c, row := range result.model.Intervals {
			for j, bounds := range row {
				if leak := mixing[c][j]; leak < bounds[0]-0.01 || leak > bounds[1]+0.01 || bounds[1]-bounds[0] > 0.2 {
					t.Errorf("seed %d: the leak %.3f has the interval %.3f", seed, leak, bounds)
				}
			}
		}
	}
}

func TestALeakIsTheSharpSlopeBelowSharedOnes(t *testing.T) {
	s := newPhantom(25, 0)
	draw := func(leaking int) []localSlope {
		return each(indices(mostSlopes), func(i int) localSlope {
			local := localSlope{slope: 0.2 + 0.01*s.NormFloat64(), variance: 1e-4, region: i}
			if i >= leaking {
				local.slope += 0.7 + 0.2*s.NormFloat64()
			}
			return local
		})
	}
	all := func(localSlope) bool { return true }
	if p, _ := commonSlope(draw(30), all); math.Abs(p.mean-0.2) > 0.01 || p.reach() > 0.03 {
		t.Errorf("got %+v", p)
	}
	if p, _ := commonSlope(draw(3), all); p.mean < 0.8 || p.spread() < 0.2 {
		t.Errorf("three specks give %+v", p)
	}
}

// control returns that of dye j.
func (s phantom) control(t *testing.T, name string, mixing [][]float64, j int) method.Control {
	t.Helper()
	dyes := raster.NewPlanes(len(mixing[0]), s.side, s.side)
	dyes[j] = s.crowded(1, 1000)[0]
	control, err := MeasureControl(t.Context(), method.Request{Fields: [][]*raster.Image{s.shoot(mixing, dyes)}})
	if control.Name = name; err != nil || !control.Pure {
		t.Fatalf("got %+v, %v", control, err)
	}
	return control
}

func TestControlsSettleWhatTheImageCannot(t *testing.T) {
	s, mixing := newPhantom(26, 256), [][]float64{{1, 0.3}, {0.1, 1}}
	request := method.Request{Controls: []method.Control{s.control(t, "DNA", mixing, 1), s.control(t, "GFP", mixing, 0)}}
	result := separate(t, stackOf(s.shoot(mixing, s.assay())), request)
	wantMixing(t, result, [][]float64{{0.3, 1}, {1, 0.1}}, 0.01)
	if !slices.Equal(result.Names, []string{"DNA", "GFP"}) || !slices.Equal(result.model.Home, []int{2, 1}) {
		t.Errorf("got %q in the channels %v", result.Names, result.model.Home)
	}
}

func TestADyeWithNoControlIsFound(t *testing.T) {
	s := newPhantom(27, 256)
	for _, mixing := range [][][]float64{neighbours(3), spectra} {
		dyes, request := s.crowded(len(mixing[0]), 1000), method.Request{Controls: []method.Control{s.control(t, "first", mixing, 0)}}
		wantMixing(t, separate(t, stackOf(s.shoot(mixing, dyes)), request), mixing, 0.04)
	}
	request := method.Request{Controls: []method.Control{s.control(t, "first", spectra, 0)}, Layers: 3}
	if got := separate(t, stackOf(s.shoot(spectra, s.crowded(2, 1000))), request); !strings.Contains(got.Reason, "the rest are guesses") {
		t.Errorf("a layer too many gives %+v", got.Finding)
	}
}

func TestBadControls(t *testing.T) {
	s := newPhantom(28, 128)
	field, one := s.shoot(neighbours(2), s.crowded(2, 1000)), s.control(t, "one", neighbours(2), 0)
	if both, err := MeasureControl(t.Context(), method.Request{Fields: [][]*raster.Image{field}}); err != nil || both.Pure {
		t.Errorf("two dyes give %+v, %v", both, err)
	}
	if _, err := MeasureControl(t.Context(), method.Request{Fields: [][]*raster.Image{s.shoot(neighbours(2), raster.NewPlanes(2, s.side, s.side))}}); !errors.Is(err, ErrNoDye) {
		t.Errorf("no dye gives %v", err)
	}
	for want, controls := range map[string][]method.Control{
		"show the same dye":   {one, one},
		"wide has 3 channels": {{Name: "wide", Spectrum: []float64{1, 0, 0}}},
		"cannot tell 3 dyes":  {one, {Spectrum: []float64{0, 1}}, {Spectrum: []float64{1, 1}}},
	} {
		if _, _, err := FitDyes(t.Context(), method.Request{Fields: [][]*raster.Image{field}, Controls: controls}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASpectrumThatShiftsIsOneDye(t *testing.T) {
	s := newPhantom(29, 192)
	shifting := each(indices(12), func(c int) []float64 {
		return []float64{math.Exp(-math.Pow(float64(c)-5, 2) / 8), math.Exp(-math.Pow(float64(c)-5.5, 2) / 8)}
	})
	if result := separate(t, stackOf(s.shoot(shifting, s.crowded(2, 3000))), method.Request{}); len(result.Names) != 1 || result.Finding != separated {
		t.Errorf("got %d layers, %+v", len(result.Names), result.Finding)
	}
}

func TestEachMarkerOfAPanelKeepsItsLayer(t *testing.T) {
	const markers = 32
	s := newPhantom(30, 64)
	dyes := each(indices(markers), func(j int) raster.Plane {
		p := s.blobs(2, 0.3)
		vec.Scale(p.Pix, p.Pix, float32(12+200*max(2-j, 0)))
		return p
	})
	if result := separate(t, stackOf(s.shoot(rows(identity(markers)), dyes)), method.Request{}); len(result.Names) != markers {
		t.Errorf("got %d layers, %+v", len(result.Names), result.Finding)
	}
}

func TestChannelsAreLeftOut(t *testing.T) {
	s := newPhantom(31, 192)
	field := s.shoot(neighbours(2), s.crowded(2, 1000))
	field = slices.Insert(field, 1, field[0].Blank(1, 0), s.shoot([][]float64{{1}}, s.crowded(1, 1000))[0])
	want, names := [][]float64{{1, 0.15}, {0, 0}, {0, 0}, {0.4, 1}}, []string{"DAPI", "", "T-PMT", "GFP"}
	for _, skip := range [][]string{{"2-3"}, {"t-pmt", "2"}} {
		result := separate(t, stackOf(field), method.Request{Skip: skip, ChannelNames: names})
		if wantMixing(t, result, want, 0.04); !slices.Equal(result.Names, []string{"DAPI", "GFP"}) {
			t.Errorf("got %q", result.Names)
		}
		if again := replay(t, stackOf(field), method.Request{Mixing: result.Mixing}, result.model); !slices.Equal(again.layers[0].F32, result.layers[0].F32) {
			t.Error("its calibration gives other layers")
		}
	}
	for _, skip := range []string{"5", "0", "3-2", "RFP", "2-4"} {
		_, _, err := FitDyes(t.Context(), method.Request{Fields: [][]*raster.Image{field}, Skip: []string{skip}}, nil)
		if _, ok := errors.AsType[*method.FieldError](err); !ok {
			t.Errorf("%s gives %v", skip, err)
		}
	}
}

func FuzzKeptChannels(f *testing.F) {
	for _, word := range []string{"1", "2-3", "T-PMT", "488", "-1"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if kept, err := keptChannels([]string{"488", "T-PMT", "GFP"}, []string{word}); err == nil && len(kept) == 3 {
			t.Errorf("%q leaves nothing out, and is no error", word)
		}
	})
}
