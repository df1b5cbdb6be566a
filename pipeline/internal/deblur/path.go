package deblur

import (
	"math"
	"math/cmplx"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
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

// walk calls visit at even times, less than a pixel apart, with the place, the polynomials and that moment's share of the light.
func (c path) walk(visit func(u complex128, p *[pathOrder]float64, share float64)) {
	speed := 0.0
	for n, v := range c {
		speed += float64(n+1) * cmplx.Abs(v)
	}
	steps := 16 + int(3*speed)
	for i := range steps {
		p, u := legendre((2*float64(i)+1)/float64(steps)-1), 0i
		for n, v := range c {
			u += v * complex(p[n], 0)
		}
		visit(u, &p, 1/float64(steps))
	}
}

// canvas returns an empty kernel that holds the path and a margin.
func (c path) canvas(margin int) raster.Plane {
	var rx, ry float64
	c.walk(func(u complex128, _ *[pathOrder]float64, _ float64) {
		rx, ry = max(rx, math.Abs(real(u))), max(ry, math.Abs(imag(u)))
	})
	return raster.NewPlane(2*(int(rx)+margin)+7, 2*(int(ry)+margin)+7)
}

// The softness of a path's kernel as a sensor sees it, and where the path varies within a window.
const fine, averaged = 0.4, 0.7

// spline returns the first of the four pixels on which a point at u falls, their shares, and the derivatives of those by u.
// It is the cubic of Mitchell and Netravali, "Reconstruction Filters in Computer Graphics", 1988, with B + 2C = 1.
// Its variance is B/3, so softness runs from 0, which blurs nothing, to 1.
func spline(u, softness float64) (first int, shares, slopes [4]float64) {
	b, c, floor := softness, (1-softness)/2, math.Floor(u)
	for i := range shares {
		d := u - floor + 1 - float64(i)
		x, sign := math.Abs(d), math.Copysign(1, d)
		p3, p2, p1, p0 := 12-9*b-6*c, -18+12*b+6*c, 0.0, 6-2*b
		if x >= 1 {
			p3, p2, p1, p0 = -b-6*c, 6*b+30*c, -12*b-48*c, 8*b+24*c
		}
		shares[i], slopes[i] = (((p3*x+p2)*x+p1)*x+p0)/6, sign*((3*p3*x+2*p2)*x+p1)/6
	}
	return int(floor) - 1, shares, slopes
}

// draw adds the path to k. If there are derivatives, it adds those of k by the real and imaginary part of each coefficient.
func (c path) draw(k raster.Plane, softness float64, derivatives []raster.Plane) {
	c.walk(func(u complex128, p *[pathOrder]float64, share float64) {
		x0, across, dx := spline(real(u)+float64(k.W/2), softness)
		y0, down, dy := spline(imag(u)+float64(k.H/2), softness)
		for y := range 4 {
			for x := range 4 {
				i := (y0+y)*k.W + x0 + x
				k.Pix[i] += float32(share * across[x] * down[y])
				for n := range len(derivatives) / 2 {
					derivatives[2*n].Pix[i] += float32(share * p[n] * dx[x] * down[y])
					derivatives[2*n+1].Pix[i] += float32(share * p[n] * across[x] * dy[y])
				}
			}
		}
	})
}

// kernel returns the blur of the path.
func (c path) kernel(softness float64) raster.Plane {
	k := c.canvas(0)
	c.draw(k, softness, nil)
	return around(k, middle(k))
}

// positive returns the kernel without the spline's negative lobes, which would unsettle Richardson-Lucy.
func (c path) positive() raster.Plane {
	k := c.kernel(fine / 2)
	vec.Clamp(k.Pix, k.Pix, 0, 1)
	return around(k, middle(k))
}

// length returns about how far the path runs: twelve times its variance is the square of that of an even, straight one.
func (c path) length() float64 {
	variance := 0.0
	for n, v := range c {
		variance += (real(v)*real(v) + imag(v)*imag(v)) / float64(2*n+3)
	}
	return math.Sqrt(12 * variance)
}
