package deblur

import (
	"math"
	"math/cmplx"
)

// pathOrder is the degree of a path's polynomial. A hand is heavy, so a short exposure has few turns.
const pathOrder = 6

// path is the track of a point of the image over the exposure, in pixels, as x + iy. It is a series of Legendre
// polynomials from the first on, so its mean is zero:
//
//	u(t) = Σ cₙ Pₙ(t),  -1 ≤ t ≤ 1
type path [pathOrder]complex128

// legendre returns P₁(t) and those that follow, by Bonnet's recursion.
func legendre(t float64) (p [pathOrder]float64) {
	before, last := 1.0, t
	for i := range p {
		n := float64(i + 1)
		p[i], before, last = last, last, ((2*n+1)*t*last-n*before)/(n+1)
	}
	return p
}

func (c path) scaled(factor float64) path {
	for n := range c {
		c[n] *= complex(factor, 0)
	}
	return c
}

// plus returns c + factor d.
func (c path) plus(factor complex128, d path) path {
	for n := range c {
		c[n] += factor * d[n]
	}
	return c
}

// moved returns c plus the real and imaginary parts with which delta starts.
func (c path) moved(delta []float64) path {
	for n := range c {
		c[n] += complex(delta[2*n], delta[2*n+1])
	}
	return c
}

// trace returns the dots of c at even times, less than a pixel apart, in a level of the given scale.
func (c path) trace(scale float64) trace {
	speed := 0.0
	for n, v := range c {
		speed += float64(n+1) * cmplx.Abs(v) * scale
	}
	t := make(trace, 16+int(3*speed))
	for i := range t {
		t[i] = dot{share: 1 / float64(len(t)), basis: legendre((2*float64(i)+1)/float64(len(t)) - 1)}
	}
	return t.moved(c, scale)
}

// length is that of its trace.
func (c path) length() float64 {
	variance := 0.0
	for n, v := range c {
		variance += (real(v)*real(v) + imag(v)*imag(v)) / float64(2*n+3)
	}
	return math.Sqrt(12 * variance)
}
