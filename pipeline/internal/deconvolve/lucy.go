package deconvolve

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// faintest is the least light of an estimate, in units of the noise. At zero it could never grow.
const faintest = 1e-3

// shiftInSigmas is s, in units of the background's noise. Detail much fainter than that stays smooth.
const shiftInSigmas = 10

// lucy improves x by Richardson-Lucy (Richardson 1972, Lucy 1974), with Nesterov's momentum after Wang and Miller,
// "Scaled heavy-ball acceleration of the Richardson-Lucy algorithm", 2014:
//
//	x ← x · (1 + hᵀ * r),  r = (y - b - h * x) / (h * x + s)
//
// The shift s stands for the noise of the background, and r is zero where nothing was seen. The iteration keeps the
// light of each source, and sharpens bright ones before faint ones. After each step it calls more with the χ² that
// the step started from, and stops when that returns false.
func (b *block) lucy(more func(chiSquare float64) bool) {
	shift := raster.NewPlane(b.size[0], b.size[1]).Pix
	b.sigmas(shift, b.background.Pix)
	vec.Scale(shift, shift, shiftInSigmas)
	last, misfits := b.spare, make([]float64, len(b.x))
	b.slices(func(w *worker, z int) {
		notBelow(b.x[z].Pix, b.x[z].Pix, faintest)
		copy(last[z].Pix, b.x[z].Pix)
		w.Forward(b.spectra[z], b.x[z].Pix)
	})
	for step, going := float32(1), true; going; step++ {
		b.filter(fft.Spectrum.Mul)
		b.slices(func(w *worker, z int) {
			index, seen := b.nearest(z)
			if !seen {
				clear(b.spectra[z].Re)
				clear(b.spectra[z].Im)
				return
			}
			model, residual, r := w.plane().Pix, w.plane().Pix, w.plane().Pix
			w.Inverse(model, b.spectra[z])
			notBelow(model, model, 0)
			b.residual(residual, &b.seen[index], model)
			vec.Add(model, model, shift)
			vec.Div(r, residual, model)
			notBelow(r, r, -1)
			misfits[z] = vec.Dot(r, residual)
			w.Forward(b.spectra[z], r)
		})
		b.filter(fft.Spectrum.MulConj)
		chiSquare := 0.0
		for _, misfit := range misfits {
			chiSquare += misfit
		}
		going = more(chiSquare) && b.ctx.Err() == nil
		b.slices(func(w *worker, z int) {
			x, factor := b.x[z].Pix, w.plane().Pix
			w.Inverse(factor, b.spectra[z])
			vec.MulAdd(x, x, factor)
			if notBelow(x, x, faintest); !going {
				return
			}
			// Momentum as a factor keeps x positive.
			momentum := step / (step + 3)
			vec.Div(factor, x, last[z].Pix)
			vec.Clamp(factor, factor, 0, 2)
			vec.Affine(factor, factor, momentum, 1-momentum)
			copy(last[z].Pix, x)
			vec.Mul(x, x, factor)
			w.Forward(b.spectra[z], x)
		})
	}
}

// startPlane makes a smoothed copy of the plane the estimate.
func (b *block) startPlane() {
	b.slices(func(w *worker, z int) { notBelow(b.x[z].Pix, b.seen[z].Blur(1, &w.arena).Pix, faintest) })
}

// bestSteps returns after how many steps of lucy the plane is predicted best, by generalised cross-validation
// (Golub, Heath and Wahba 1979). The degrees of freedom are those of the linear iteration that lucy is for faint detail:
//
//	GCV = χ² / mean((1 - |H|²)ᵏ)²
//
// A function that is only roughly right leaves a χ² that steps cannot lower, and so ends them early.
func (b *block) bestSteps() (steps int) {
	const most = 14 // beyond which a function that is a fifth too wide does more harm than good
	logs := make([]float32, len(b.transfer.Re))
	b.transfer.Power(logs)
	vec.Affine(logs, logs, -1, 1)
	notBelow(logs, logs, 1e-6)
	vec.Log(logs, logs)
	padding := float64(len(logs) - b.size[0]*(b.size[1]/2+1))
	left, best, step := make([]float32, len(logs)), math.Inf(1), 0
	b.startPlane()
	b.lucy(func(chiSquare float64) bool {
		vec.Scale(left, logs, float32(step+step*step/8)) // so many plain steps do what these do with momentum
		notBelow(left, left, -50)
		vec.Exp(left, left)
		if gcv := chiSquare / math.Pow(max(vec.Sum(left)-padding, 1), 2); gcv < best {
			best, steps = gcv, step
		}
		step++
		return step <= min(steps+2, most)
	})
	return max(steps, 1)
}
