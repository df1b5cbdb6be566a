package deblur

import (
	"image"
	"math"
	"math/cmplx"

	"imgsep/imgio/raster"
)

// motion is the blur of a camera that shifts, turns and advances, as in Whyte, Sivic, Zisserman and Ponce, "Non-uniform
// Deblurring for Shaken Images", 2012, but with its poses on one smooth path. At the place z, the displacement is affine:
//
//	c(z) = m₀ + m₁ z + m₂ z̄
//
// m₀ shifts, the real part of m₁ advances and its imaginary part turns, and m₂ shears, as a receding plane does.
type motion struct {
	terms [motionTerms]path
	// decay is the power of its order by which the prior of a coefficient narrows.
	decay float64
	// base, if set, is a kernel of any shape, whose dots the paths move.
	base *trace
}

const motionTerms = 3

// still returns the motion that has the kernel k everywhere.
func still(k raster.Plane) motion { return motion{decay: 0.7, base: new(traceOf(k))} }

// place returns that of a pixel of a frame as z = x + iy, from the middle and in half diagonals.
func place(frame image.Rectangle, p image.Point) complex128 {
	twice := p.Mul(2).Sub(frame.Min).Sub(frame.Max)
	return complex(float64(twice.X), float64(twice.Y)) / complex(math.Hypot(float64(frame.Dx()), float64(frame.Dy())), 0)
}

func (m motion) at(z complex128) path {
	return m.terms[0].plus(z, m.terms[1]).plus(cmplx.Conj(z), m.terms[2])
}

func (m motion) kernels() kernels {
	return func(z complex128, level int) raster.Plane {
		return m.trace(m.at(z), scaleOf(level)).kernel(m.softness(fine))
	}
}

// length returns about that of its paths, over the frame.
func (m motion) length() float64 { return math.Hypot(m.trace(m.terms[0], 1).length(), m.variation()/2) }

// trace returns that of one of its paths, in a level of the given scale.
func (m motion) trace(c path, scale float64) trace {
	if m.base == nil {
		return c.trace(scale)
	}
	return m.base.moved(c, scale)
}

// softness returns that of a path's kernel, or none if a base brings its own.
func (m motion) softness(of float64) float64 {
	if m.base == nil {
		return of
	}
	return 0
}

// variation returns about how far the paths in the middle and in a corner differ in length.
func (m motion) variation() float64 { return math.Hypot(m.terms[1].length(), m.terms[2].length()) }

func (m motion) with(decay float64) motion {
	m.decay = decay
	return m
}

// scaled returns the motion whose paths are factor times as long.
func (m motion) scaled(factor float64) motion {
	for i, c := range m.terms {
		m.terms[i] = c.scaled(factor)
	}
	return m
}

// mirrored returns the motion whose kernels are turned by half a turn. They have the same power spectra.
func (m motion) mirrored() motion { return m.scaled(-1) }
