package deconvolve

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// splits is the memory that admm needs beyond a block's.
type splits struct {
	// blurred is the state of the split v = h * x. A slice that was not seen needs no transform, and keeps it in unseen.
	blurred volume
	unseen  []fft.Spectrum
	// estimate holds the spectra of x, as those of the convolver hold h * x.
	estimate []fft.Spectrum
	// solved is x as the last step found it, and reflected is 2v - s of the split v = L x.
	solved, reflected volume
	// trust is how far each seen sample pulls v to itself, and threshold how much curvature is taken for noise there.
	trust, threshold volume
	// inverse holds the reciprocal of the normal equations' diagonal.
	inverse []float32
}

func newSplits(b *block) *splits {
	seen, bins := extent{b.size[0], b.size[1], len(b.seen)}, len(b.spectra[0].Re)
	s := &splits{blurred: newVolume(seen), trust: newVolume(seen), threshold: newVolume(seen), solved: newVolume(b.size), reflected: newVolume(b.size),
		unseen: make([]fft.Spectrum, b.size[2]), estimate: newSpectra(b.size[2], bins), inverse: make([]float32, bins*b.size[2])}
	for z := range s.unseen {
		if _, seen := b.nearest(z); !seen {
			s.unseen[z] = newSpectra(1, bins)[0]
		}
	}
	return s
}

// relaxation is α, which lengthens each step.
const relaxation = 1.8

// modelError is the share of the light that is taken for noise, since no function is exactly right.
const modelError = 0.03

// penalties are the weights ρ of the three splits, λ of the prior, and that of the depth in its Laplacian.
type penalties struct{ data, positive, smooth, lambda, axial float32 }

// penaltiesFor returns those of a specimen with the given detail. Under a Laplace prior, λ is the inverse of its scale.
// The others set only the pace, and follow the power that h passes.
func penaltiesFor(h volume, detail, strength float64) penalties {
	energy, widths := h.energy(), h.widths()
	root := math.Sqrt(energy)
	const lightest, heaviest = 0.1, 1.5
	ideal := min(0.12/(detail*root), heaviest)
	weight := max(ideal, lightest) / strength
	pace := math.Sqrt(max(ideal, lightest/4)/lightest/strength) * energy
	return penalties{
		data: float32(2.5 * root), positive: float32(0.6 * pace), smooth: float32(0.06 * pace), lambda: float32(weight * root),
		axial: float32(min(widths[0]*widths[1]/(widths[2]*widths[2]), 1)),
	}
}

// admm sets x by the alternating direction method of multipliers, with the unknown boundaries of Almeida
// and Figueiredo, "Deconvolving images with unknown boundaries using ADMM", 2013. It minimises
//
//	Σ (y - b - h * x)² / 2σ² + λ Σ |L x| / σ,  x ≥ 0
//
// where σ is the photon noise at each voxel, L the Laplacian, and |·| the magnitude over a few
// neighbours. With the splits A = (h *, 1, L), and in the form of Douglas and Rachford, each step is
//
//	v = prox(s),  x = (Σ ρ AᵀA)⁻¹ Σ ρ Aᵀ(2v - s),  s ← s + α (A x - v)
//
// Each step solves for all frequencies at once, where Richardson-Lucy creeps in those that h hardly passes.
func (b *block) admm(steps int, stepped func()) {
	s, rho := b.splits, b.penalties
	b.invert(rho)
	b.weigh(rho)
	for step := range steps {
		b.slices(func(w *worker, z int) {
			b.stepData(w, z, step == 0)
			if step > 0 {
				w.Inverse(s.solved[z].Pix, s.estimate[z])
			}
		})
		b.slices(func(w *worker, z int) { b.stepSmooth(w, z, step == 0, rho) })
		b.slices(func(w *worker, z int) { b.stepPositive(w, z, step == 0, rho) })
		b.runs(func(w *worker, at, whole int) {
			transfer := b.transfer.Part(whole, len(w.a.Re))
			w.axial.Forward(w.a, b.spectra, at)
			w.axial.Forward(w.b, s.estimate, at)
			w.a.MulConj(w.a, transfer)
			w.b.AddScaled(rho.data/rho.positive, w.a)
			w.b.Filter(w.b, s.inverse[whole:])
			w.a.Mul(w.b, transfer)
			w.axial.Inverse(b.spectra, w.a, at)
			w.axial.Inverse(s.estimate, w.b, at)
		})
		stepped()
	}
	b.slices(func(w *worker, z int) {
		x := w.plane().Pix
		w.Inverse(x, s.estimate[z])
		vec.AddScaled(b.x[z].Pix, relaxation, x)
	})
}

// invert sets inverse to ρ₂ / (ρ₁|H|² + ρ₂ + ρ₃|L|²), over the factor that the axial transforms leave.
func (b *block) invert(rho penalties) {
	// The Laplacian goes the way of the data, so that its bins have their order.
	b.slices(func(_ *worker, z int) { clear(b.spare[z].Pix) })
	b.spare[0].Pix[0] = 1
	b.slices(func(w *worker, z int) {
		stencil := w.plane()
		laplacian(stencil, b.spare, z, rho.axial)
		w.Forward(b.spectra[z], stencil.Pix)
	})
	b.runs(func(w *worker, at, whole int) {
		inverse := b.splits.inverse[whole:][:len(w.a.Re)]
		w.axial.Forward(w.a, b.spectra, at)
		b.transfer.Part(whole, len(inverse)).Power(inverse)
		vec.Affine(inverse, inverse, rho.data, rho.positive)
		w.a.Power(w.b.Re)
		vec.AddScaled(inverse, rho.smooth, w.b.Re)
		vec.Reciprocal(inverse, inverse)
		vec.Scale(inverse, inverse, rho.positive/float32(b.size[2]))
	})
}

// weigh sets the trust and the threshold from the noise that a smoothed copy of y implies. That copy is also the start.
func (b *block) weigh(rho penalties) {
	s := b.splits
	b.each(len(b.seen), func(w *worker, z int) {
		smooth, sigma := b.seen[z].Blur(1, &w.arena).Pix, w.plane().Pix
		copy(s.blurred[z].Pix, smooth)
		vec.Affine(sigma, smooth, b.unit(), float32(b.noise.Dark))
		b.sigmas(sigma, sigma)
		vec.Scale(smooth, smooth, modelError)
		vec.SumSquares(sigma, sigma, smooth)
		notBelow(sigma, sigma, 0.01) // or the darkest parts would hardly move
		vec.Affine(s.trust[z].Pix, sigma, rho.data, 1)
		vec.Reciprocal(s.trust[z].Pix, s.trust[z].Pix)
		vec.Sqrt(sigma, sigma)
		vec.Reciprocal(sigma, sigma)
		vec.Scale(s.threshold[z].Pix, sigma, rho.lambda/rho.smooth)
	})
	b.slices(func(w *worker, z int) {
		index, seen := b.nearest(z)
		copy(b.x[z].Pix, s.blurred[index].Pix)
		if clear(b.spare[z].Pix); !seen {
			w.Forward(s.unseen[z], b.x[z].Pix)
		}
	})
}

// stepData takes slice z of h * x from the spectra, unless this is the first step, and leaves 2v - s there.
func (b *block) stepData(w *worker, z int, first bool) {
	index, seen := b.nearest(z)
	if !seen { // v = s
		state := b.splits.unseen[z]
		if !first {
			state.AddScaled(relaxation, b.spectra[z])
		}
		copy(b.spectra[z].Re, state.Re)
		copy(b.spectra[z].Im, state.Im)
		scale(state, 1-relaxation)
		return
	}
	state, pull, v := b.splits.blurred[index].Pix, w.plane().Pix, w.plane().Pix
	if !first {
		w.Inverse(v, b.spectra[z])
		vec.AddScaled(state, relaxation, v)
	}
	b.residual(pull, &b.seen[index], state)
	vec.FMA(v, pull, b.splits.trust[index].Pix, state)
	reflect(pull, state, v)
	w.Forward(b.spectra[z], pull)
}

// stepSmooth is stepData for the split v = L x, whose state is spare. It leaves 2v - s in reflected.
func (b *block) stepSmooth(w *worker, z int, first bool, rho penalties) {
	index, _ := b.nearest(z)
	state, p := b.spare[z].Pix, w.plane()
	if !first {
		laplacian(p, b.splits.solved, z, rho.axial)
		vec.AddScaled(state, relaxation, p.Pix)
	}
	// v = s · max(1 - threshold/|s|, 0)
	vec.Mul(p.Pix, state, state)
	v := p.Filter([]float32{0.4, 0.3}, &w.arena).Pix
	inSpans(len(v), func(lo, hi int) {
		v, state := v[lo:hi], state[lo:hi]
		notBelow(v, v, 1e-12)
		vec.Sqrt(v, v)
		vec.Div(v, b.splits.threshold[index].Pix[lo:], v)
		vec.Clamp(v, v, 0, 1)
		vec.Mul(v, v, state)
		vec.Sub(v, state, v)
		reflect(b.splits.reflected[z].Pix[lo:], state, v)
	})
}

// stepPositive is stepData for the split v = x, whose state is x. It leaves the spectrum of both priors' terms in estimate.
func (b *block) stepPositive(w *worker, z int, first bool, rho penalties) {
	sum, scratch := w.plane(), w.plane().Pix
	laplacian(sum, b.splits.reflected, z, rho.axial)
	inSpans(len(scratch), func(lo, hi int) {
		state, v, sum := b.x[z].Pix[lo:hi], scratch[:hi-lo], sum.Pix[lo:hi]
		if !first {
			vec.AddScaled(state, relaxation, b.splits.solved[z].Pix[lo:])
		}
		notBelow(v, state, 0)
		vec.Scale(sum, sum, rho.smooth/rho.positive)
		vec.AddScaled(sum, 2, v)
		vec.Sub(sum, sum, state)
		vec.AddScaled(state, -relaxation, v)
	})
	w.Forward(b.splits.estimate[z], sum.Pix)
}

// inSpans calls work on parts of 0..n that stay in the first cache.
func inSpans(n int, work func(lo, hi int)) {
	const span = 1024
	for lo := 0; lo < n; lo += span {
		work(lo, min(lo+span, n))
	}
}

// reflect sets dst = 2v - s, and takes α v from s.
func reflect(dst, s, v []float32) {
	vec.Sub(dst, v, s)
	vec.Add(dst, dst, v)
	vec.AddScaled(s, -relaxation, v)
}

// laplacian sets dst to slice z of the seven-point Laplacian of the periodic volume v, with a weight for the depth.
func laplacian(dst raster.Plane, v volume, z int, axial float32) {
	p, above, below := v[z], v[(z+len(v)-1)%len(v)], v[(z+1)%len(v)]
	last := p.W - 1
	for y := range p.H {
		row, out := p.Row(y), dst.Row(y)
		vec.Scale(out, row, -4-2*axial)
		vec.AddScaledPair(out, axial, above.Row(y), below.Row(y))
		vec.AddScaledPair(out, 1, p.Row((y+p.H-1)%p.H), p.Row((y+1)%p.H))
		vec.AddScaledPair(out[1:last], 1, row, row[2:])
		out[0] += row[last] + row[1]
		out[last] += row[last-1] + row[0]
	}
}
