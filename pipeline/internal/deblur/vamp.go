package deblur

import (
	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// epState is a Gaussian approximation of the prior of a window's sharp gradients, kept up by expectation propagation
// as in Rangan, Schniter and Fletcher, "Vector Approximate Message Passing", 2019. A linear estimator g₂, which sees
// the data, and a denoiser g₁, which knows the prior, pass each other extrinsic estimates r of precision γ:
//
//	α₂ = ⟨g₂′⟩,  r₁ = (g₂(r₂, γ₂) - α₂ r₂) / (1 - α₂),  γ₁ = γ₂ (1 - α₂) / α₂
//	α₁ = ⟨g₁′⟩,  r₂ = (g₁(r₁, γ₁) - α₁ r₁) / (1 - α₁),  γ₂ = γ₁ (1 - α₁) / α₁
//
// α r is the Onsager term. An L0 latent image has only edges, and lends the texture
// that it lacks to the kernel. This estimate has a variance, so texture counts too.
type epState struct {
	*window
	// r2 holds the two gradients, and r2Adjoint is the spectrum of Dᵀr₂.
	r2        [2]raster.Plane
	r2Adjoint fft.Spectrum
	// variance is 1/γ₂, and noise is the variance of the data.
	variance, noise float64
	// taper fades from 1 to 0 towards the window's rim, and is 0 where it is saturated.
	taper   raster.Plane
	updates int
}

// warmUp is how many updates a new state needs before it is of use.
const warmUp = 5

// newStates starts expectation propagation on each of windows.
func newStates(windows []*window) []*epState {
	fade := func(i, n int) float32 {
		t := min(float32(min(i, n-1-i))/8, 1)
		return t * t * (3 - 2*t)
	}
	return each(windows, func(_ int, w *window) *epState {
		s := &epState{w, [2]raster.Plane{w.zeros(), w.zeros()}, w.spectrum(), 3 * w.energy, w.sigma * w.sigma, w.zeros(), 0}
		clear(s.r2Adjoint.Re)
		clear(s.r2Adjoint.Im)
		across := w.row()[:w.size.X]
		for x := range across {
			across[x] = fade(x, w.size.X)
		}
		for y := range w.size.Y {
			vec.Scale(s.taper.Row(y), across, fade(y, w.size.Y))
		}
		if w.unsaturated.Pix != nil {
			vec.Mul(s.taper.Pix, s.taper.Pix, w.unsaturated.Pix)
		}
		return s
	})
}

// posterior is the Gaussian posterior of the sharp image, in each bin.
type posterior struct {
	mean fft.Spectrum
	// variance is in units of the noise's, and priorShare is the share of the precision that is not the data's.
	variance, priorShare []float32
}

// lmmse sets p to the linear estimate g₂ under the blur A, for noise of precision γw:
//
//	x = (γw AᵀA + γ₂ DᵀD)⁻¹ (γw Aᵀy + γ₂ Dᵀr₂)
func (s *epState) lmmse(p posterior, otf fft.Spectrum) {
	weight := float32(s.noise / s.variance)
	otf.Power(p.variance)
	vec.Scale(p.priorShare, s.laplacian, weight)
	vec.Add(p.variance, p.variance, p.priorShare)
	vec.Reciprocal(p.variance, p.variance)
	vec.Mul(p.priorShare, p.priorShare, p.variance)
	p.mean.MulConj(s.imputed, otf)
	p.mean.AddScaled(weight, s.r2Adjoint)
	p.mean.Filter(p.mean, p.variance)
}

// extrinsic returns r₁, its variance 1/γ₁, and α₂.
func (s *epState) extrinsic(p posterior) (r1 [2]raster.Plane, variance, alpha2 float64) {
	r1 = [2]raster.Plane{s.plane(), s.plane()}
	defer s.arena.Scope()()
	sharp := s.plane()
	s.Inverse(sharp.Pix, p.mean)
	alpha2 = s.average(p.priorShare) / 2
	for y := range s.H {
		gradientRow(r1[0].Row(y), r1[1].Row(y), sharp, y)
		for axis, r := range r1 {
			vec.AddScaled(r.Row(y), float32(-alpha2), s.r2[axis].Row(y))
			vec.Scale(r.Row(y), r.Row(y), float32(1/(1-alpha2)))
		}
	}
	return r1, s.variance * alpha2 / (1 - alpha2), alpha2
}

// denoise updates r₂ and γ₂ from the extrinsic estimate of p.
func (s *epState) denoise(p posterior) {
	defer s.arena.Scope()()
	r1, variance, _ := s.extrinsic(p)
	g1, squares := newDenoiser(s.energy, variance), s.row()
	var alpha1, count float64
	for y := 0; y < s.size.Y; y += 4 {
		vec.SumSquares(squares, r1[0].Row(y), r1[1].Row(y))
		for _, v := range squares[:s.size.X] {
			alpha1 += float64(g1.derivative[sizeBin(v)])
		}
		count += float64(s.size.X)
	}
	alpha1 = min(alpha1/count, 0.9)

	const damping = 0.8 // a full step can oscillate
	s.variance = max(s.variance+damping*(variance*alpha1/(1-alpha1)-s.variance), s.noise/100)
	var gains [sizeBins]float32
	for bin, gain := range g1.gain {
		gains[bin] = float32(damping * (float64(gain) - alpha1) / (1 - alpha1))
	}
	gain, sum := s.row(), gradientAdjoint{s.plane(), s.row()}
	for y := range s.H {
		vec.SumSquares(gain, r1[0].Row(y), r1[1].Row(y))
		for x, v := range gain {
			gain[x] = gains[sizeBin(v)]
		}
		for axis, r := range s.r2 {
			vec.Scale(r.Row(y), r.Row(y), 1-damping)
			vec.MulAdd(r.Row(y), gain, r1[axis].Row(y))
		}
		sum.add(s.r2[0].Row(y), s.r2[1].Row(y), y)
	}
	s.Forward(s.r2Adjoint, sum.dst.Pix)
}

// iterate updates the state, several times if it is new, and returns the posterior.
func (s *epState) iterate(otf fft.Spectrum) posterior {
	p := posterior{s.spectrum(), s.bins(), s.bins()}
	s.lmmse(p, otf)
	for target := max(s.updates+1, warmUp); s.updates < target; s.updates++ {
		s.denoise(p)
		s.lmmse(p, otf)
	}
	return p
}

// scoringEquations updates the state under k, and sets e to a step of Fisher scoring on the kernel's
// marginal likelihood L, whose information I is taken to be diagonal in frequency:
//
//	I k′ = I k + ∂ log L / ∂k
func (s *epState) scoringEquations(e normalEquations, k raster.Plane) {
	defer s.arena.Scope()()
	otf := s.transfer(k)
	p := s.iterate(otf)
	residual, rhs, information := s.plane(), s.spectrum(), s.bins()
	s.impute(residual, p.mean, otf)
	vec.Mul(residual.Pix, residual.Pix, s.taper.Pix)
	s.Forward(rhs, residual.Pix)
	rhs.MulConj(rhs, p.mean)

	vec.Scale(p.variance, p.variance, float32(s.noise*vec.Sum(s.taper.Pix)))
	p.mean.Power(information)
	vec.Add(information, information, p.variance)
	// Shading in the scene looks like a haze around the kernel, so the lowest frequencies move more slowly.
	vec.AddScalar(p.priorShare, p.priorShare, 0.002)
	vec.Mul(information, information, p.priorShare)
	vec.Sub(p.variance, information, p.variance)
	otf.Filter(otf, p.variance)
	rhs.Add(rhs, otf)
	rhs.Re[0], information[0] = 0, 0
	e.set(s.grid, rhs, information)
}
