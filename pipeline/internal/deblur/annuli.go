package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// A round blur shows in the spectra of patches of patchSide pixels, patchStep apart, averaged over annuli of frequency.
const (
	patchSide = 32
	patchStep = 8
	annuli    = patchSide / 2
)

// annularMeter measures the power of a patch's Laplacian in each annulus. The Laplacian flattens the
// spectrum, so that the taper leaks little from the low frequencies into the zeros of a disc.
type annularMeter struct {
	grid
	// frequency is that of each bin, in cycles a pixel, and annulus is where it lies: annuli for none.
	frequency []float32
	annulus   []uint8
	// count is the number of bins in each annulus.
	count [annuli + 1]float32
	// taper is a Hann window of unit energy, in the top left corner of the grid.
	taper raster.Plane
}

func newAnnularMeter(side int) *annularMeter {
	m := &annularMeter{grid: newGrid(image.Pt(side, side), new(raster.Arena)), taper: raster.NewPlane(side, side)}
	across, down := m.Separable(math.Abs, math.Abs)
	vec.SumSquares(across, across, down)
	vec.Sqrt(across, across)
	m.frequency = across
	for _, f := range m.frequency {
		a := int(f*patchSide+0.5) - 1
		if a < 0 || a > annuli {
			a = annuli
		}
		m.annulus = append(m.annulus, uint8(a))
		m.count[a]++
	}
	hann := func(i int) float64 { return 1 - math.Cos(2*math.Pi*(float64(i)+0.5)/patchSide) }
	for i := range patchSide * patchSide {
		m.taper.Row(i / patchSide)[i%patchSide] = float32(hann(i/patchSide) * hann(i%patchSide) / (1.5 * patchSide))
	}
	return m
}

// means returns the mean of bins in each annulus.
func (m *annularMeter) means(bins []float32) [annuli]float32 {
	var sums [annuli + 1]float32
	for i, v := range bins {
		sums[m.annulus[i]] += v
	}
	vec.Div(sums[:], sums[:], m.count[:])
	return [annuli]float32(sums[:])
}

// expected returns what a patch shows of a signal with the given power at each frequency. The taper mixes
// neighbouring frequencies, and so fills the zeros of a disc. The grid must be twice as wide as a patch.
func (m *annularMeter) expected(power func(frequency float64) float64) [annuli]float32 {
	defer m.arena.Scope()()
	s, overlap, covariance := m.spectrum(), m.plane(), m.plane()
	m.Forward(s, m.taper.Pix)
	s.MulConj(s, s)
	m.Inverse(overlap.Pix, s)
	for i, f := range m.frequency {
		s.Re[i] = m.laplacian[i] * m.laplacian[i] * float32(power(float64(f)+1e-6))
	}
	m.Inverse(covariance.Pix, s)
	vec.Mul(covariance.Pix, covariance.Pix, overlap.Pix)
	m.Forward(s, covariance.Pix)
	return m.means(s.Re)
}

// measure sets row y of each plane of power, for patches of p that are step apart. Those at the rim move inwards.
func (m *annularMeter) measure(power []raster.Plane, p raster.Plane, y, step int) {
	defer m.arena.Scope()()
	strip, detail := m.arena.Plane(p.W, patchSide+2), m.arena.Plane(p.W-2, patchSide)
	corner := func(i, size int) int { return max(min(i*step+(step-patchSide)/2, size-patchSide-2), 0) }
	p.Read(strip, image.Pt(0, corner(y, p.H)))
	for j := range detail.H {
		vec.Scale(detail.Row(j), strip.Row(j + 1)[1:], -4)
		vec.AddScaledPair(detail.Row(j), 1, strip.Row(j+1), strip.Row(j + 1)[2:])
		vec.AddScaledPair(detail.Row(j), 1, strip.Row(j)[1:], strip.Row(j + 2)[1:])
	}
	patch, s := m.plane(), m.spectrum()
	for x := range power[0].W {
		detail.Read(patch, image.Pt(corner(x, p.W), 0))
		vec.Mul(patch.Pix, patch.Pix, m.taper.Pix)
		m.Forward(s, patch.Pix)
		s.Power(s.Re)
		for a, v := range m.means(s.Re) {
			power[a].Row(y)[x] = v
		}
	}
}

// annularPower returns a plane for each annulus, with the power of each patch of p.
func annularPower(ctx context.Context, p raster.Plane, step int) ([]raster.Plane, error) {
	power := raster.NewPlanes(annuli, max(p.W/step, 1), max(p.H/step, 1))
	return power, par.With(ctx, power[0].H, func(m **annularMeter, y int) {
		if *m == nil {
			*m = newAnnularMeter(patchSide)
		}
		(*m).measure(power, p, y, step)
	})
}
