package deblur

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// belief is a Gaussian guess at the sharp gradients of a window, kept up by expectation propagation:
// Rangan, Schniter and Fletcher, "Vector Approximate Message Passing", 2019. A cartoon knows only edges,
// and lends the texture that it lacks to the kernel. A belief knows how unsure it is, so texture counts too.
type belief struct {
	*window
	// mean is the guess at the gradients, and pull is the spectrum of its adjoint.
	mean [2]raster.Plane
	pull fft.Spectrum
	// variance is that of the guess, and noise is that of the data.
	variance, noise float64
	// trust fades from 1 to 0 towards the window's rim, and is 0 where it is clipped.
	trust   raster.Plane
	updates int
}

func newBelief(w *window, noise float64) *belief {
	b := &belief{w, [2]raster.Plane{w.zeros(), w.zeros()}, w.spectrum(), 3 * w.energy, noise * noise, w.zeros(), 0}
	clear(b.pull.Re)
	clear(b.pull.Im)
	fade := func(i, n int) float32 {
		t := min(float32(min(i, n-1-i))/8, 1)
		return t * t * (3 - 2*t)
	}
	across := w.row()[:w.size.X]
	for x := range across {
		across[x] = fade(x, w.size.X)
	}
	for y := range w.size.Y {
		vec.Scale(b.trust.Row(y), across, fade(y, w.size.Y))
	}
	if w.exact.Pix != nil {
		vec.Mul(b.trust.Pix, b.trust.Pix, w.exact.Pix)
	}
	return b
}

// posterior is the sharp image as the data and a belief see it together, in each bin.
type posterior struct {
	mean fft.Spectrum
	// spread is its variance, in units of the noise's, and guessed is the share of it that the data leave to the belief.
	spread, guessed []float32
}

func (b *belief) combine(p posterior, blur fft.Spectrum) {
	weight := float32(b.noise / b.variance)
	blur.Power(p.spread)
	vec.Scale(p.guessed, b.roughness, weight)
	vec.Add(p.spread, p.spread, p.guessed)
	vec.Reciprocal(p.spread, p.spread)
	vec.Mul(p.guessed, p.guessed, p.spread)
	p.mean.MulConj(b.filled, blur)
	p.mean.AddScaled(weight, b.pull)
	p.mean.Filter(p.mean, p.spread)
}

// update shrinks what p says of the gradients into a new belief. Each side takes out the echo of what the other told it.
func (b *belief) update(p posterior) {
	defer b.arena.Scope()()
	work, seen := b.plane(), [2]raster.Plane{b.plane(), b.plane()}
	b.Inverse(work.Pix, p.mean)
	bins := b.W * b.H / 2 // without the padding
	echo := vec.Sum(p.guessed[:bins]) / float64(2*bins)
	doubt := b.variance * echo / (1 - echo)
	shrink, squares := newShrinkage(b.energy, doubt), b.row()
	var slope, count float64
	for y := range b.H {
		gradientRow(seen[0].Row(y), seen[1].Row(y), work, y)
		for axis, s := range seen {
			vec.AddScaled(s.Row(y), float32(-echo), b.mean[axis].Row(y))
			vec.Scale(s.Row(y), s.Row(y), float32(1/(1-echo)))
		}
		if y < b.size.Y && y%4 == 0 {
			vec.SumSquares(squares, seen[0].Row(y), seen[1].Row(y))
			for _, v := range squares[:b.size.X] {
				slope += shrink.slope[sizeBin(v)]
			}
			count += float64(b.size.X)
		}
	}
	slope = min(slope/count, 0.9)

	step := 0.8
	b.variance += step * (doubt*slope/(1-slope) - b.variance)
	b.variance = max(b.variance, b.noise*0.01)
	var gains [sizeBins]float32
	for bin, keep := range shrink.keep {
		gains[bin] = float32(step * (keep - slope) / (1 - slope))
	}
	gain, sum := b.row(), adjoint{work, b.row()}
	for y := range b.H {
		vec.SumSquares(gain, seen[0].Row(y), seen[1].Row(y))
		for x, v := range gain {
			gain[x] = gains[sizeBin(v)]
		}
		for axis, m := range b.mean {
			vec.Scale(m.Row(y), m.Row(y), float32(1-step))
			vec.MulAdd(m.Row(y), gain, seen[axis].Row(y))
		}
		sum.add(b.mean[0].Row(y), b.mean[1].Row(y), y)
	}
	b.Forward(b.pull, work.Pix)
}

// settle updates the belief, several times if it is new, and returns the posterior.
func (b *belief) settle(blur fft.Spectrum) posterior {
	p := posterior{b.spectrum(), b.bins(), b.bins()}
	b.combine(p, blur)
	for target := max(b.updates+1, 5); b.updates < target; b.updates++ {
		b.update(p)
		b.combine(p, blur)
	}
	return p
}

// observe updates the belief under k, and sets e to a step of Fisher scoring on the likelihood of the kernel.
func (b *belief) observe(e evidence, k raster.Plane) {
	defer b.arena.Scope()()
	blur := b.transfer(k)
	p := b.settle(blur)
	misfit, slope, curvature := b.plane(), b.spectrum(), b.bins()
	b.refill(misfit, p.mean, blur)
	vec.Mul(misfit.Pix, misfit.Pix, b.trust.Pix)
	b.Forward(slope, misfit.Pix)
	slope.MulConj(slope, p.mean)

	vec.Scale(p.spread, p.spread, float32(b.noise*vec.Sum(b.trust.Pix)))
	p.mean.Power(curvature)
	vec.Add(curvature, curvature, p.spread)
	// Shading in the scene looks like a haze around the kernel, so the lowest frequencies move more slowly.
	vec.AddScalar(p.guessed, p.guessed, float32(0.002))
	vec.Mul(curvature, curvature, p.guessed)
	vec.Sub(p.spread, curvature, p.spread)
	blur.Filter(blur, p.spread)
	slope.Add(slope, blur)
	slope.Re[0], curvature[0] = 0, 0
	b.record(e, slope, curvature)
}

// bend tests the tone curve. If light was mixed as the window's values to the power 1+t, the data exceed the model by
// t times the gap in Jensen's inequality for x log x. It returns the two sides of the least squares equation for t.
func (b *belief) bend(k raster.Plane) (product, square float64) {
	defer b.arena.Scope()()
	blur := b.transfer(k)
	p := b.settle(blur)
	gap, work, logs, spectrum, misfit := b.plane(), b.plane(), b.plane(), b.spectrum(), b.spectrum()
	convex := func(x raster.Plane) {
		vec.AddScalar(x.Pix, x.Pix, b.black)
		vec.Clamp(logs.Pix, x.Pix, float32(0.01), math.MaxFloat32)
		vec.Log(logs.Pix, logs.Pix)
		vec.Mul(x.Pix, x.Pix, logs.Pix)
	}
	b.Inverse(work.Pix, p.mean)
	convex(work)
	b.Forward(spectrum, work.Pix)
	spectrum.Mul(spectrum, blur)
	b.Inverse(gap.Pix, spectrum)
	spectrum.Mul(p.mean, blur)
	b.Inverse(work.Pix, spectrum)
	vec.Sub(logs.Pix, b.data.Pix, work.Pix)
	vec.Mul(logs.Pix, logs.Pix, b.trust.Pix)
	b.Forward(misfit, logs.Pix)
	convex(work)
	vec.Sub(gap.Pix, gap.Pix, work.Pix)
	vec.Mul(gap.Pix, gap.Pix, b.trust.Pix)
	b.Forward(spectrum, gap.Pix)
	// The bins that the kernel all but erases count most: there, no sharp image could mimic the gap.
	misfit.Filter(misfit, p.guessed)
	vec.Mul(p.guessed, p.guessed, p.guessed)
	spectrum.Power(p.spread)
	return vec.Dot(misfit.Re, spectrum.Re) + vec.Dot(misfit.Im, spectrum.Im), vec.Dot(p.spread, p.guessed)
}
