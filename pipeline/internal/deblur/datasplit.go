package deblur

import (
	"math"

	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// dataSplit is the state of u₁ = Ax for one term, as spectra. The loss is quadratic in the completed data z, which are
// the observed ones with their outliers and unknown pixels drawn to the prediction. Only z takes transforms to update, and it changes slowly.
type dataSplit struct {
	grid
	term
	completed, multiplier fft.Spectrum
}

func (g grid) newDataSplit(t term) dataSplit {
	s := dataSplit{g, t, g.spectrum(), g.spectrum()}
	g.Forward(s.completed, t.data.Pix)
	clear(s.multiplier.Re)
	clear(s.multiplier.Im)
	return s
}

// update sets dst to Aᵀ(u₁+d₁) for the spectrum x, and updates the multiplier, after z if complete is set.
//
//	v = Ax - d₁,  d₁ ← (z - v) / (1 + μ),  u₁ = v + d₁
func (s dataSplit) update(dst, x fft.Spectrum, huber float32, complete bool) {
	dst.Mul(x, s.otf)
	dst.AddScaled(-1, s.multiplier)
	if complete {
		s.complete(dst, huber)
	}
	advance := func(v, d, z []float32) {
		vec.Sub(d, z, v)
		vec.Scale(d, d, 1/(1+mu))
		vec.AddScaled(v, 2, d)
	}
	for at := 0; at < s.Bins(); at += s.W { // a row at a time stays in the cache
		advance(dst.Re[at:at+s.W], s.multiplier.Re[at:at+s.W], s.completed.Re[at:at+s.W])
		advance(dst.Im[at:at+s.W], s.multiplier.Im[at:at+s.W], s.completed.Im[at:at+s.W])
	}
	dst.MulConj(dst, s.otf)
}

// complete updates z for the spectrum v.
func (s dataSplit) complete(v fft.Spectrum, huber float32) {
	defer s.arena.Scope()()
	z, residual, spare, bound := s.plane(), s.row(), s.row(), huber*(1+mu)/mu/float32(math.Sqrt(float64(s.weight)))
	s.Inverse(z.Pix, v)
	for y := range s.size.Y {
		s.residual(residual, z.Row(y), spare, y)
		vec.Clamp(residual, residual, -bound, bound)
		vec.Add(z.Row(y), z.Row(y), residual)
	}
	s.Forward(s.completed, z.Pix)
}
