package deblur

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// midGamma is the tone curve between none and sRGB's, from which the photo's own is estimated.
var midGamma = raster.Curve{Gamma: 1.5}

// estimateCurve finds the tone curve that goes with the kernel k of a level.
func (s *survey) estimateCurve(k raster.Plane, level int) raster.Curve {
	defer s.scope()()
	return curveOf(gammaEstimate(newStates(s.windows(s.layOut(level, k.W, k.H), midGamma)), k))
}

// gammaEstimate is positive if windows that were decoded by midGamma need a higher gamma, and negative if they need none.
// If light was mixed as their values to the power 1+t, the data exceed the model by t times a Jensen gap. It returns t by least squares:
//
//	y - k∗x ≈ t (k∗f(x) - f(k∗x)),  f(x) = x log x
func gammaEstimate(states []*epState, k raster.Plane) float64 {
	return pooledGamma(each(states, func(_ int, s *epState) [2]float64 { return s.gammaEquation(k) }))
}

// pooledGamma solves the gammaEquation of several windows together.
func pooledGamma(equations [][2]float64) float64 {
	var products, squares float64
	for _, sums := range equations {
		products, squares = products+sums[0], squares+sums[1]
	}
	const bias = 0.025 // most photos are sRGB
	return products/(squares+tiny) + bias
}

func curveOf(gammaEstimate float64) raster.Curve {
	if gammaEstimate > 0 {
		return raster.SRGB
	}
	return raster.Linear
}

// gammaEquation returns the product of the window's residual and Jensen gap, and the square of the gap.
func (s *epState) gammaEquation(k raster.Plane) [2]float64 {
	defer s.arena.Scope()()
	otf := s.transfer(k)
	p := s.iterate(otf)
	gap, work, logs, spectrum, residual := s.plane(), s.plane(), s.plane(), s.spectrum(), s.spectrum()
	f := func(x raster.Plane) {
		vec.AddScalar(x.Pix, x.Pix, s.black)
		vec.Clamp(logs.Pix, x.Pix, 0.01, math.MaxFloat32)
		vec.Log(logs.Pix, logs.Pix)
		vec.Mul(x.Pix, x.Pix, logs.Pix)
	}
	s.Inverse(work.Pix, p.mean)
	f(work)
	s.Forward(spectrum, work.Pix)
	spectrum.Mul(spectrum, otf)
	s.Inverse(gap.Pix, spectrum)
	spectrum.Mul(p.mean, otf)
	s.Inverse(work.Pix, spectrum)
	vec.Sub(logs.Pix, s.data.Pix, work.Pix)
	vec.Mul(logs.Pix, logs.Pix, s.taper.Pix)
	s.Forward(residual, logs.Pix)
	f(work)
	vec.Sub(gap.Pix, gap.Pix, work.Pix)
	vec.Mul(gap.Pix, gap.Pix, s.taper.Pix)
	s.Forward(spectrum, gap.Pix)
	// The bins that the kernel all but erases count most: there, no sharp image could mimic the gap.
	residual.Filter(residual, p.priorShare)
	vec.Mul(p.priorShare, p.priorShare, p.priorShare)
	spectrum.Power(p.variance)
	return [2]float64{vec.Dot(residual.Re, spectrum.Re) + vec.Dot(residual.Im, spectrum.Im), vec.Dot(p.variance, p.priorShare)}
}
