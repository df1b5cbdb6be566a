package deconvolve

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Microscope is a way of forming an image.
type Microscope string

// The microscopes whose function can be computed.
const (
	Widefield Microscope = "widefield"
	Confocal  Microscope = "confocal"
)

// Optics describe how a fluorescence microscope formed one channel. What is not known is zero.
type Optics struct {
	// Microscope is Widefield unless it is stated.
	Microscope Microscope `json:"microscope"`
	// Aperture is the numerical one of the objective, and Immersion the refractive index in front of it.
	Aperture  float64 `json:"aperture"`
	Immersion float64 `json:"immersion"`
	// Emission and Excitation are wavelengths in nanometres. Only a Confocal needs the second, which is otherwise taken as 6% shorter.
	Emission   float64 `json:"emission"`
	Excitation float64 `json:"excitation,omitempty"`
	// Pinhole is the diameter of a Confocal's, in Airy units; zero is 1.
	Pinhole float64 `json:"pinhole,omitempty"`
}

// Quantity is something that a function is computed from.
type Quantity string

// The quantities that have no default.
const (
	Aperture   Quantity = "numerical aperture"
	Wavelength Quantity = "emission wavelength"
	Immersion  Quantity = "immersion medium"
	PixelSize  Quantity = "pixel size"
	SliceStep  Quantity = "slice spacing"
)

// MissingError lists what must be known before a function can be computed.
type MissingError struct{ Quantities []Quantity }

func (e *MissingError) Error() string {
	var names []string
	for _, q := range e.Quantities {
		names = append(names, string(q))
	}
	return "to compute its point spread function, this is missing: " + strings.Join(names, ", ")
}

// MaxPinhole is the widest pinhole, in Airy units.
const MaxPinhole = 10

// complete fills in the defaults for a stack of so many slices, or says what is impossible.
func (o *Optics) complete(voxel Voxel, slices int) (notes []string, err error) {
	if o.Immersion == 0 { // it hardly shapes the focal plane
		const air, oil = 1, 1.515
		if o.Immersion = air; o.Aperture >= air {
			o.Immersion = oil
		}
	}
	if o.Microscope == "" {
		o.Microscope, notes = Widefield, []string{"The kind of microscope is not stated, and was taken as widefield."}
	}
	if o.Microscope == Confocal {
		o.Excitation, o.Pinhole = cmp.Or(o.Excitation, 0.94*o.Emission), cmp.Or(o.Pinhole, 1)
	} else {
		o.Excitation, o.Pinhole = 0, 0
	}
	return notes, o.check(voxel, slices)
}

func (o Optics) check(voxel Voxel, slices int) error {
	light := func(nm float64) bool { return nm >= 200 && nm <= 2000 }
	airy := o.airyRadius()
	switch {
	case o.Microscope != Widefield && o.Microscope != Confocal:
		return fmt.Errorf("its microscope is %q; only a widefield or confocal one's point spread function can be computed, so give a measured one", o.Microscope)
	case !(o.Aperture > 0 && o.Aperture < o.Immersion && o.Immersion >= 1 && o.Immersion <= 2):
		return fmt.Errorf("a numerical aperture of %g is impossible in a medium of index %g", o.Aperture, o.Immersion)
	case !light(o.Emission) || o.Microscope == Confocal && !light(o.Excitation):
		return fmt.Errorf("wavelengths must be from 200 to 2000 nm, and it has emission at %g and excitation at %g", o.Emission, o.Excitation)
	case !(o.Pinhole >= 0 && o.Pinhole <= MaxPinhole):
		return fmt.Errorf("the pinhole is %g Airy units, and can be at most %d", o.Pinhole, MaxPinhole)
	case max(voxel.X, voxel.Y) > 8*airy || min(voxel.X, voxel.Y) < airy/32:
		return fmt.Errorf("its pixels of %.4g x %.4g µm do not suit optics that resolve %.2g µm: check the pixel size and its unit", voxel.X, voxel.Y, airy)
	case slices > 1 && voxel.Z > 1000*airy:
		return fmt.Errorf("its slices, %.4g µm apart, do not suit optics that resolve %.2g µm: check the spacing and its unit", voxel.Z, airy)
	}
	return nil
}

// airyRadius returns that of the first dark ring, in micrometres.
func (o Optics) airyRadius() float64 { return 0.61 * o.Emission / 1000 / o.Aperture }

// compute returns the function of complete optics, as pixels of the given voxel gather it.
func (o Optics) compute(voxel Voxel, slices int) volume {
	const (
		perAiry   = 16  // radial samples
		rings     = 8   // Airy radii that hold the light in focus
		farthest  = 100 // Airy radii, beyond which light is an even haze
		pinholeIn = 3   // Airy radii beyond the pinhole from which a confocal still gathers light
	)
	airy, limit := o.airyRadius(), limits(slices)
	slope := math.Tan(math.Asin(o.Aperture / o.Immersion))
	if slices > 1 {
		// As deep as the stack, so that a specimen in its middle keeps the light that the stack shows.
		limit[2] = min(limit[2], max(slices/2, 2), int(farthest*airy/slope/voxel.Z))
	}
	radius := rings*airy + float64(limit[2])*voxel.Z*slope
	if o.Microscope == Confocal {
		radius = min(radius, (2*o.Pinhole+pinholeIn)*airy)
	}
	reach := extent{min(int(radius/voxel.X)+1, limit[0]), min(int(radius/voxel.Y)+1, limit[1]), limit[2]}
	radius = math.Hypot(float64(reach[0]+1)*voxel.X, float64(reach[1]+1)*voxel.Y)
	step := airy / perAiry
	count := int(radius/step+o.Pinhole*perAiry) + 2
	profiles := o.intensity(o.Emission, step, count, voxel.Z, reach[2]+1)
	if o.Microscope == Confocal {
		// h = h_ex · (h_em * pinhole)
		for z, lit := range o.intensity(o.Excitation, step, count, voxel.Z, reach[2]+1) {
			vec.Mul(profiles[z], lit, throughPinhole(profiles[z], max(o.Pinhole*perAiry, 1)))
		}
	}
	h := newVolume(extent{2*reach[0] + 1, 2*reach[1] + 1, 2*reach[2] + 1})
	parts := int(math.Ceil(max(voxel.X, voxel.Y) / (2 * step)))
	par.For(len(profiles), func(z int) {
		p := h[reach[2]+z]
		for i := range (reach[0] + 1) * (reach[1] + 1) {
			x, y := i%(reach[0]+1), i/(reach[0]+1)
			var light float32
			for part := range parts * parts {
				dx, dy := (float64(part%parts)+0.5)/float64(parts)-0.5, (float64(part/parts)+0.5)/float64(parts)-0.5
				r, t := math.Modf(math.Hypot((float64(x)+dx)*voxel.X, (float64(y)+dy)*voxel.Y) / step)
				light += float32(1-t)*profiles[z][int(r)] + float32(t)*profiles[z][int(r)+1]
			}
			for _, row := range [][]float32{p.Row(reach[1] - y), p.Row(reach[1] + y)} {
				row[reach[0]-x], row[reach[0]+x] = light, light
			}
		}
		h[reach[2]-z] = p
	})
	return h.trimmed(reach)
}

// intensity returns the light of a point at count radii, step apart, in each of so many planes, spacing apart from the focus on.
// It is that of unpolarised light in Richards and Wolf, "Electromagnetic diffraction in optical systems II", 1959:
//
//	h = |I₀|² + 2|I₁|² + |I₂|²,  Iₘ = ∫ √cos θ sin θ gₘ Jₘ(k r sin θ) exp(i k z cos θ) dθ,  g = (1 + cos θ, sin θ, 1 - cos θ)
func (o Optics) intensity(wavelength, step float64, count int, spacing float64, planes int) [][]float32 {
	k, alpha := 2*math.Pi*o.Immersion/(wavelength/1000), math.Asin(o.Aperture/o.Immersion)
	// The integrand turns by at most a radian and a half from one angle to the next.
	angles := 32 + int(k*alpha*(float64(count)*step+float64(planes-1)*spacing*math.Sin(alpha))/1.5)
	angle := func(i int) (sin, cos float64) { return math.Sincos(alpha * (float64(i) + 0.5) / float64(angles)) }
	phases, profiles := make([][]float32, 2*planes), make([][]float32, planes)
	for z := range planes {
		profiles[z], phases[2*z], phases[2*z+1] = make([]float32, count), make([]float32, angles), make([]float32, angles)
		for i := range angles {
			_, cos := angle(i)
			im, re := math.Sincos(k * float64(z) * spacing * cos)
			phases[2*z][i], phases[2*z+1][i] = float32(re), float32(im)
		}
	}
	par.For(count, func(r int) {
		amplitude, integrals := make([]float32, angles), make([]float32, 2*planes)
		for m := range 3 {
			for i := range amplitude {
				sin, cos := angle(i)
				g := [3]float64{1 + cos, math.Sqrt2 * sin, 1 - cos}[m]
				amplitude[i] = float32(math.Sqrt(cos) * sin * g * math.Jn(m, k*float64(r)*step*sin) / float64(angles) / alpha)
			}
			vec.Dots(integrals, phases, amplitude)
			for i, part := range integrals {
				profiles[i/2][r] += part * part
			}
		}
	})
	return profiles
}

// throughPinhole returns the light of a radial profile that passes a disc of the given radius, in samples, at each distance from the axis.
func throughPinhole(profile []float32, radius float64) []float32 {
	passed := make([]float32, len(profile))
	for at := range passed {
		d := float64(at) + 1e-9
		for ring := max(int(d-radius), 0); ring <= min(int(d+radius), len(profile)-2); ring++ {
			r := float64(ring) + 0.5
			arc := math.Acos(min(max((r*r+d*d-radius*radius)/(2*r*d), -1), 1))
			passed[at] += float32(r*arc) * (profile[ring] + profile[ring+1])
		}
	}
	return passed
}
