package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// measuredPrior returns the prior for the noise that terms show: its median over the tile, and its value at each place.
func (r restoration) measuredPrior(g grid, terms []term) prior {
	return r.mappedPrior(g, terms[0].observation, g.noiseMap(terms))
}

// mappedPrior is measuredPrior for the noiseMap of o.
func (r restoration) mappedPrior(g grid, o *observation, variances raster.Plane) prior {
	const everywhere, locally = 0.5, 1.5 // the weights of those two
	size, gains := o.size, r.noiseGains(g, o)
	encoded := g.arena.Plane(max(size.X/noiseCell, 1), max(size.Y/noiseCell, 1))
	for y := range encoded.H {
		vec.Div(encoded.Row(y), variances.Row(y), gains.Row(y))
	}
	variance := r.noise*r.noise + everywhere*float64(vec.Quantile(encoded.Pix, 0.5))
	vec.AddScaled(gains.Pix, float32(locally/variance), variances.Blur(1.5, g.arena).Pix)
	r.noise = math.Sqrt(variance)
	return r.prior(g, gains)
}

// prior returns the prior for noise whose variance in each cell is gains times that of r.
func (r restoration) prior(g grid, gains raster.Plane) prior {
	noise := r.noise / r.strength
	level := noise / r.span / 0.005
	p := prior{
		iterations: r.iterations,
		lambda:     float32(0.023 * level),
		start:      32,
		threshold:  float32(0.02 * math.Sqrt(level) * r.span),
		huber:      float32(10 * noise),
		tikhonov:   float32(r.tikhonov * vec.Dot(r.kernel.Pix, r.kernel.Pix)),
		noiseGain:  g.plane(),
	}
	gains.Enlarge(p.noiseGain, image.Point{}, noiseCell, g.arena)
	if !r.signed {
		p.positivity = 0.015
	}
	return p
}

// noiseGains returns the tone curve's noise gain in each cell of o. A line from the shadows to the mid-tones restores JPEGs better than the gain itself.
func (r restoration) noiseGains(g grid, o *observation) raster.Plane {
	gains, ends := o.data.Reduce(noiseCell, g.arena), []float32{float32(r.curve.Decode(0.25)), float32(r.curve.Decode(0.59))}
	camera.NewNoiseGain(r.curve).Apply(ends, ends)
	vec.Clamp(gains.Pix, gains.Pix, 0, 1)
	vec.Affine(gains.Pix, gains.Pix, (ends[1]-ends[0])/float32(r.curve.Decode(0.6)), ends[0])
	return gains
}

// noiseCell is the reduction of a noise map.
const noiseCell = 8

// noiseMap returns, for each cell, the variance of what the terms hold at the middle frequencies that their kernels erase.
// No sharp image can explain that, so it measures photon noise, JPEG's rounding and a kernel's own error alike, where they are.
// The finest frequencies would not do: denoising and JPEG remove those, and sharpening raises the ones below.
//
//	H = B c DᵀD / (c DᵀD + AᵀA),  σ² = ⟨(Hy)²⟩ / ⟨H²⟩,  for a band-pass B
func (g grid) noiseMap(terms []term) raster.Plane {
	total := g.arena.Plane(g.W/noiseCell, g.H/noiseCell)
	clear(total.Pix)
	defer g.arena.Scope()()
	const low, high, c = 0.8, 2.5, 0.002 // the band is in DᵀD: about 0.15 to 0.3 cycles a pixel
	band, h, spectrum, erased := g.bins(), g.bins(), g.spectrum(), g.plane()
	vec.Mul(band, g.laplacian, g.laplacian)
	vec.AddScalar(h, band, low*low)
	vec.Affine(spectrum.Re, band, 1/(high*high), 1)
	vec.Mul(h, h, spectrum.Re)
	vec.Div(band, band, h)
	least := 0.01 * vec.Dot(band, band) // a kernel that erases nothing tells nothing
	vec.Mul(band, band, g.laplacian)
	for _, t := range terms {
		t.otf.Power(h)
		vec.Affine(h, h, 1/c, tiny)
		vec.Add(h, h, g.laplacian)
		vec.Div(h, band, h)
		g.Forward(spectrum, t.data.Pix)
		spectrum.Filter(spectrum, h)
		g.Inverse(erased.Pix, spectrum)
		vec.Mul(erased.Pix, erased.Pix, erased.Pix)
		vec.AddScaled(total.Pix, t.weight*t.weight*float32(float64(len(h))/(vec.Dot(h, h)+least)), erased.Reduce(noiseCell, g.arena).Pix)
	}
	return total
}
