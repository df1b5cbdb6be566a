package deblur

import (
	"image"
	"math"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// kernelError is the error that an inexact kernel leaves in a window, as a share of its root mean square gradient. With
// less, the free energy would rather have a dot that is exactly right than a long kernel that is nearly so.
const kernelError = 0.4

// freeEnergies returns the free energy of each window of l, decoded by curve, under each of kernels: the lower, the likelier.
func (s *survey) freeEnergies(l layout, curve raster.Curve, kernels ...raster.Plane) [][]float64 {
	defer s.scope()()
	windows := s.windows(l, curve)
	energies := make([][]float64, len(kernels))
	for i, k := range kernels {
		energies[i] = each(windows, func(_ int, w *window) float64 { return w.freeEnergy(k) })
	}
	return energies
}

// meanFreeEnergies returns the free energy of all windows of l under each of kernels.
func (s *survey) meanFreeEnergies(l layout, curve raster.Curve, kernels ...raster.Plane) (means []float64) {
	for _, energies := range s.freeEnergies(l, curve, kernels...) {
		means = append(means, stat.Mean(energies, nil))
	}
	return means
}

// freeEnergy returns that of the window under an inexact kernel. It leaves the window as it is.
func (w *window) freeEnergy(k raster.Plane) float64 {
	defer w.arena.Scope()()
	own := *w
	own.imputed, own.sigma = w.spectrum(), math.Hypot(w.sigma, kernelError*math.Sqrt(w.energy))
	copy(own.imputed.Re, w.imputed.Re)
	copy(own.imputed.Im, w.imputed.Im)
	return newStates([]*window{&own})[0].freeEnergy(k)
}

// freeEnergy returns -2 log p(y | k) for a pixel, less a constant, as expectation propagation approximates
// it: Minka, "Expectation Propagation for Approximate Bayesian Inference", 2001. With x and C from lmmse,
//
//	F = ⟨γw (y - k∗x)² - 2 log p(r₁) - α₂ (1 - α₂) γ₂ |r₁ - r₂|²⟩ - 2 log(1 + γ₂/γ₁) - ⟨log γw C⟩ - log ‖Dx‖²
//
// The prior counts two gradients for each pixel, so it charges for contrast twice. The last term gives that back.
func (s *epState) freeEnergy(k raster.Plane) float64 {
	defer s.arena.Scope()()
	otf, residual := s.transfer(k), s.plane()
	var p posterior
	for range 3 {
		p = s.iterate(otf)
		s.impute(residual, p.mean, otf)
	}
	r1, variance, alpha2 := s.extrinsic(p)
	g1, terms, squares := newDenoiser(s.energy, variance), s.row(), s.row()
	total := 0.0
	for y := range s.size.Y {
		vec.SumSquares(terms, r1[0].Row(y), r1[1].Row(y))
		for x, v := range terms {
			terms[x] = g1.deviance[sizeBin(v)]
		}
		for axis, r := range r1 {
			vec.Sub(squares, r.Row(y), s.r2[axis].Row(y))
			vec.Mul(squares, squares, squares)
			vec.AddScaled(terms, float32(-alpha2*(1-alpha2)/s.variance), squares)
		}
		vec.Mul(squares, residual.Row(y), residual.Row(y))
		vec.AddScaled(terms, float32(1/s.noise), squares)
		total += vec.Dot(terms, s.taper.Row(y))
	}
	sharp := s.plane()
	s.Inverse(sharp.Pix, p.mean)
	contrast := s.gradientNorms(sharp, image.Rectangle{Max: s.size}.Inset(6)).squares
	vec.Log(p.variance, p.variance)
	return total/(vec.Sum(s.taper.Pix)+tiny) - 2*math.Log1p(variance/s.variance) - s.average(p.variance) - math.Log(contrast+tiny)
}
