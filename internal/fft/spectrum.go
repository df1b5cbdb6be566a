package fft

import "github.com/tphakala/simd/f32"

// Spectrum is the half of an image's transform that symmetry does not give.
// Its bins are in the plan's own order, with the zero frequency first, and a few
// are padding that Forward clears and Inverse ignores. Work on it bin by bin.
type Spectrum struct{ Re, Im []float32 }

// Bins returns the length of a spectrum's slices.
func (p *Plan) Bins() int { return p.strips * lanes * p.W }

// NewSpectrum returns a spectrum of zeros.
func (p *Plan) NewSpectrum() Spectrum {
	return Spectrum{make([]float32, p.Bins()), make([]float32, p.Bins())}
}

// Separable returns across(fx) and down(fy) for every bin, from which most filters can be built.
// The frequencies are in cycles a sample, from 0 to 0.5: the functions are taken to be even.
func (p *Plan) Separable(across, down func(frequency float64) float64) (x, y []float32) {
	x, y = make([]float32, p.Bins()), make([]float32, p.Bins())
	n := p.W * lanes
	for k := range p.W {
		v := float32(across(float64(min(k, p.W-k)) / float64(p.W)))
		for lane := range lanes {
			x[k*lanes+lane] = v
		}
	}
	for i := range p.strips {
		copy(x[i*n:], x[:n])
		var g group
		for lane := range g {
			g[lane] = float32(down(float64(min(i*lanes+lane, p.H/2)) / float64(p.H)))
		}
		for k := range p.W {
			*(*group)(y[i*n+k*lanes:]) = g
		}
	}
	return x, y
}

// Parseval returns the weight of each bin, with which a sum over two spectra's products is that over their images'.
func (p *Plan) Parseval() []float32 {
	_, weights := p.Separable(func(float64) float64 { return 0 }, func(frequency float64) float64 {
		if frequency == 0 || frequency == 0.5 {
			return 1 / float64(p.W*p.H)
		}
		return 2 / float64(p.W*p.H) // the bin stands for its mirror image too
	})
	return weights
}

// Mul sets s = a * b, which convolves the images. s may be a or b.
func (s Spectrum) Mul(a, b Spectrum) { f32.MulComplex(s.Re, s.Im, a.Re, a.Im, b.Re, b.Im) }

// MulConj sets s = a * conj(b), which correlates the images. s may be a or b.
func (s Spectrum) MulConj(a, b Spectrum) { f32.MulConjComplex(s.Re, s.Im, a.Re, a.Im, b.Re, b.Im) }

// Filter sets s = a * gain, with a real gain for each bin.
func (s Spectrum) Filter(a Spectrum, gain []float32) {
	f32.Mul(s.Re, a.Re, gain)
	f32.Mul(s.Im, a.Im, gain)
}

// Add sets s = a + b.
func (s Spectrum) Add(a, b Spectrum) {
	f32.Add(s.Re, a.Re, b.Re)
	f32.Add(s.Im, a.Im, b.Im)
}

// AddScaled sets s += scale * a.
func (s Spectrum) AddScaled(scale float32, a Spectrum) {
	f32.AddScaled(s.Re, scale, a.Re)
	f32.AddScaled(s.Im, scale, a.Im)
}

// Power sets dst to the squared magnitude of each bin.
func (s Spectrum) Power(dst []float32) { f32.AbsSqComplex(dst, s.Re, s.Im) }
