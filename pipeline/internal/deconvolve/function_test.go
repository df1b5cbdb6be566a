package deconvolve

import (
	"math"
	"testing"

	"imgsep/internal/vec"
)

// misfit returns the share of light by which two functions differ.
func misfit(a, b volume) (share float64) {
	reach := extent{20, 20, 20}
	a, b = a.around(a.middle(), reach), b.around(b.middle(), reach)
	for z, p := range a {
		vec.Sub(p.Pix, p.Pix, b[z].Pix)
		vec.Abs(p.Pix, p.Pix)
	}
	return a.sum()
}

func TestABeadIsTakenAsItWasMeasured(t *testing.T) {
	bead := shine(extent{60, 48, 24}, sigmas, star{extent{17, 30, 9}, 2e5})
	record(bead, 1)
	got, _, err := PSF{Slices: bead}.prepare(Voxel{}, 32)
	if err != nil {
		t.Fatal(err)
	}
	if share := misfit(got, gaussian(extent{21, 21, 21}, sigmas)[0].Slices); share > 0.08 {
		t.Errorf("%.3f of its light is misplaced", share)
	}
}

func TestAFunctionIsResampledToTheVoxel(t *testing.T) {
	measured := gaussian(extent{41, 41, 15}, [3]float64{4.5, 4.5, 1.2})[0]
	measured.Voxel = Voxel{0.04, 0.04, 0.3}
	got, notes, err := measured.prepare(Voxel{0.12, 0.12, 0.2}, 32)
	if err != nil {
		t.Fatal(err)
	}
	if share := misfit(got, gaussian(extent{21, 21, 21}, sigmas)[0].Slices); share > 0.05 || len(notes) != 1 {
		t.Errorf("%.3f of its light is misplaced, and the notes are %q", share, notes)
	}
}

// At a low aperture the widths are known in closed form.
func TestComputedFunctionsHaveTheWidthsOfTheory(t *testing.T) {
	const aperture, wavelength = 0.25, 0.5
	voxel := Voxel{0.16, 0.16, 1.8}
	lateral, axial := 0.514*wavelength/aperture, 0.886*wavelength/(1-math.Sqrt(1-aperture*aperture))
	for _, c := range []struct {
		optics Optics
		share  float64
	}{{Optics{Microscope: Widefield}, 1}, {Optics{Microscope: Confocal, Excitation: 500, Pinhole: 0.05}, 0.72}} {
		o := c.optics
		o.Aperture, o.Immersion, o.Emission = aperture, 1, 1000*wavelength
		h := o.compute(voxel, 24)
		wantNear(t, "the lateral width", h.widths()[0]*voxel.X, c.share*lateral, 0.04)
		wantNear(t, "the axial width", h.widths()[2]*voxel.Z, c.share*axial, 0.04)
		// Only a pinhole takes light from the planes out of focus.
		if kept := vec.Sum(h[len(h)/2+7].Pix) / vec.Sum(h[len(h)/2].Pix); o.Microscope == Widefield && kept < 0.95 || o.Microscope == Confocal && kept > 0.2 {
			t.Errorf("%s keeps %.2f of the light out of focus", o.Microscope, kept)
		}
	}
}
