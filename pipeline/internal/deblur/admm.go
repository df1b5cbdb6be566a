package deblur

import (
	"context"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// prior holds the terms of deconvolve's objective, and how long it is minimised.
type prior struct {
	iterations int
	// lambda weighs gradients against the data.
	lambda float32
	// start multiplies lambda for the first, linear estimate. A smooth one has no ripples that later steps would take for edges.
	start float32
	// threshold is the size of gradient that is half kept; weaker ones are taken for noise.
	threshold float32
	// noiseGain scales the square of threshold at each pixel.
	noiseGain raster.Plane
	// huber is the residual beyond which the loss is linear, for a term of weight 1.
	huber float32
	// tikhonov, τ, ties the image to the data as they are, which bounds the ringing of a doubtful kernel.
	tikhonov float32
	// positivity, ν, is the penalty parameter of x ≥ 0. It is zero for a signal that may be negative.
	positivity float32
}

// term is one observation yᵢ of the sharp image, under the blur whose transfer function is otf.
type term struct {
	*observation
	otf fft.Spectrum
	// weight, wᵢ, is its share of the precision of all terms.
	weight float32
	// covered is 1 where the shot saw the scene, and 0 elsewhere. It is empty if it saw all of it.
	covered raster.Plane
}

// residual is that of the observation, and zero where the shot saw nothing.
func (t term) residual(dst, predicted, spare []float32, y int) {
	if t.observation.residual(dst, predicted, spare, y); t.covered.Pix != nil {
		vec.Mul(dst, dst, t.covered.Row(y))
	}
}

const (
	mu             = 0.3 // the penalty parameter of u₁
	overRelaxation = 1.6 // of u₂
	// completionPeriod is how many iterations share the completed data of a dataSplit.
	completionPeriod = 3
)

// solve returns the sharp image x of the observations yᵢ under the blurs Aᵢ. It follows Almeida and Figueiredo,
// "Deconvolving Images With Unknown Boundaries Using the Alternating Direction Method of Multipliers", 2013,
// where Mᵢ selects the observed pixels, D takes gradients and y = Σ wᵢyᵢ:
//
//	minimise Σ wᵢ Huber(yᵢ - MᵢAᵢx) + λ φ(Dx) + τ/2 ‖x - y‖² over x ≥ 0, with u₁ᵢ = Aᵢx, u₂ = Dx, u₃ = x
//	x ← (Σ wᵢAᵢᵀAᵢ + λ/μ DᵀD + ν + τ/μ)⁻¹ (Σ wᵢAᵢᵀ(u₁ᵢ+d₁ᵢ) + λ/μ Dᵀ(u₂+d₂) + ν (u₃+d₃) + τ/μ y)
//
// If ctx ends, x is arbitrary.
func (g grid) solve(ctx context.Context, terms []term, p prior) raster.Plane {
	// Under a large kernel one transform takes a good part of a second, so ctx is asked between them.
	x := g.plane()
	if ctx.Err() != nil {
		return x
	}
	defer g.arena.Scope()()
	work, spectrum, rhs, part, inverse, data := g.plane(), g.spectrum(), g.spectrum(), g.spectrum(), g.bins(), g.spectrum()
	splits, d2, d3 := make([]dataSplit, len(terms)), [2]raster.Plane{g.zeros(), g.zeros()}, g.zeros()
	weight, tikhonov := p.lambda/mu, p.tikhonov/mu
	invert := func(weight, positivity float32) {
		g.power(inverse, terms)
		vec.AddScaled(inverse, weight, g.laplacian)
		vec.AddScalar(inverse, inverse, tikhonov+positivity)
		vec.Reciprocal(inverse, inverse)
	}
	updateX := func() {
		if ctx.Err() != nil {
			return
		}
		if tikhonov > 0 {
			rhs.AddScaled(tikhonov, data)
		}
		spectrum.Filter(rhs, inverse)
		g.Inverse(x.Pix, spectrum)
	}
	for i, t := range terms {
		splits[i] = g.newDataSplit(t)
		accumulate(data, i, t.weight, splits[i].completed)
		part.MulConj(splits[i].completed, t.otf)
		accumulate(rhs, i, t.weight, part)
	}
	invert(p.start*weight, 0)
	updateX()

	invert(weight, p.positivity)
	for i, step := 0, float32(1); i < p.iterations && ctx.Err() == nil; i, step = i+1, overRelaxation {
		for n, t := range terms {
			if len(terms) == 1 {
				part = rhs
			}
			// A shot that did not see all of the scene has wide holes, which must follow the others from the start.
			splits[n].update(part, spectrum, p.huber, i%completionPeriod == 1 || t.covered.Pix != nil)
			if len(terms) > 1 {
				accumulate(rhs, n, t.weight, part)
			}
		}
		if ctx.Err() != nil {
			break
		}
		// Faint detail is let in early, while it can still grow.
		threshold := p.threshold * float32(i+5) / float32(p.iterations+4)
		g.proxGradients(work, x, d2, p.noiseGain, threshold, step)
		for y := 0; y < g.H && p.positivity > 0; y++ {
			row := x.Row(y)
			vec.Add(row, row, d3.Row(y))
			vec.Clamp(d3.Row(y), row, -math.MaxFloat32, 0)
			vec.Abs(row, row)
			vec.AddScaled(work.Row(y), p.positivity/weight, row)
		}
		g.Forward(spectrum, work.Pix)
		rhs.AddScaled(weight, spectrum)
		updateX()
	}
	return x
}

// accumulate adds the part number i, times weight, to a sum.
func accumulate(sum fft.Spectrum, i int, weight float32, part fft.Spectrum) {
	if i > 0 {
		sum.AddScaled(weight, part)
		return
	}
	vec.Scale(sum.Re, part.Re, weight)
	vec.Scale(sum.Im, part.Im, weight)
}

// power sets dst to Σ wᵢAᵢᵀAᵢ.
func (g grid) power(dst []float32, terms []term) {
	defer g.arena.Scope()()
	clear(dst)
	one := g.bins()
	for _, t := range terms {
		t.otf.Power(one)
		vec.AddScaled(dst, t.weight, one)
	}
}

// proxGradients sets dst to Dᵀ(u₂+d₂), and updates the multipliers. In place of the proximal map of a fixed φ,
// each gradient is shrunk by a Wiener gain from the energy of its neighbours, which spares texture.
func (g grid) proxGradients(dst, x raster.Plane, multipliers [2]raster.Plane, noiseGain raster.Plane, threshold, step float32) {
	defer g.arena.Scope()()
	d, gain, spare := [2][]float32{g.row(), g.row()}, g.row(), g.row()
	energy := [2]raster.Plane{g.arena.Plane(g.W, 3), g.arena.Plane(g.W, 3)} // three rows, in turn
	const side = 0.7                                                        // a neighbour's weight
	advance := func(y int) {
		gradientRow(d[0], d[1], x, y)
		for axis, m := range multipliers {
			vec.AddScaled(m.Row(y), step, d[axis])
			out := energy[axis].Row(y % 3)
			vec.Mul(spare, m.Row(y), m.Row(y))
			copy(out, spare)
			vec.AddScaledPair(out[1:], side, spare, spare[2:])
		}
	}
	floor := threshold * threshold * (1 + 2*side) * (1 + 2*side)
	sum := gradientAdjoint{dst, g.row()}
	advance(0)
	for y := range g.H {
		if y+1 < g.H {
			advance(y + 1)
		}
		for axis, e := range energy {
			copy(gain, e.Row(y%3))
			vec.AddScaledPair(gain, side, e.Row(max(y-1, 0)%3), e.Row(min(y+1, g.H-1)%3))
			copy(spare, gain)
			vec.AddScaled(spare, floor, noiseGain.Row(y))
			vec.Div(gain, gain, spare)
			m := multipliers[axis].Row(y)
			vec.Mul(gain, gain, m)
			vec.Add(d[axis], gain, gain)
			vec.Sub(d[axis], d[axis], m)
			vec.AddScaled(m, -overRelaxation, gain)
		}
		sum.add(d[0], d[1], y)
	}
}
