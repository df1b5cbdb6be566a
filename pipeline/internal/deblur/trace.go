package deblur

import (
	"math"
	"math/cmplx"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// dot is where some of the light of a point fell.
type dot struct {
	u     complex128
	share float64
	// basis is how far it moves with each coefficient of a path.
	basis [pathOrder]float64
}

// trace is a blur as dots, which can move by fractions of a pixel.
type trace []dot

// traceOf returns the pixels of k as dots. The order in which the light fell is lost, so in place of the polynomials
// in time their basis has polynomials in place: along the kernel and across it. They are orthogonal, with the norms of Legendre's.
func traceOf(k raster.Plane) (t trace) {
	cx, cy, _, _ := moments(k)
	var square complex128
	for i, v := range k.Pix {
		if u := complex(float64(i%k.W)-cx, float64(i/k.W)-cy); v > 0 {
			t, square = append(t, dot{u: complex(float64(i%k.W-k.W/2), float64(i/k.W-k.H/2)), share: float64(v)}), square+u*u*complex(float64(v), 0)
		}
	}
	back := cmplx.Rect(1, -cmplx.Phase(square)/2)
	product := func(f, g func(d dot) float64) (sum float64) {
		for _, d := range t {
			sum += d.share * f(d) * g(d)
		}
		return sum
	}
	one := func(dot) float64 { return 1 }
	for n, power := range [pathOrder][2]float64{{1, 0}, {0, 1}, {2, 0}, {1, 1}, {0, 2}, {3, 0}} {
		own := func(d dot) float64 { return d.basis[n] }
		remove := func(other func(d dot) float64) {
			part := product(own, other) / (product(other, other) + tiny)
			for i, d := range t {
				t[i].basis[n] -= part * other(d)
			}
		}
		for i, d := range t {
			t[i].basis[n] = math.Pow(real(d.u*back), power[0]) * math.Pow(imag(d.u*back), power[1])
		}
		remove(one)
		for before := range n {
			remove(func(d dot) float64 { return d.basis[before] })
		}
		norm := math.Sqrt(product(own, own)*float64(2*n+3)) + 1e-6
		for i := range t {
			t[i].basis[n] /= norm
		}
	}
	return t
}

// moved returns t with each dot moved by c, and then scaled.
func (t trace) moved(c path, scale float64) trace {
	out := make(trace, len(t))
	for i, d := range t {
		for n, v := range c {
			d.u += v * complex(d.basis[n], 0)
		}
		d.u *= complex(scale, 0)
		out[i] = d
	}
	return out
}

// canvas returns an empty kernel that holds t and a margin.
func (t trace) canvas(margin int) raster.Plane {
	var rx, ry float64
	for _, d := range t {
		rx, ry = max(rx, math.Abs(real(d.u))), max(ry, math.Abs(imag(d.u)))
	}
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

// draw adds t to k. If there are derivatives, it adds those of k by the real and imaginary part of each coefficient.
func (t trace) draw(k raster.Plane, softness float64, derivatives []raster.Plane) {
	for _, d := range t {
		x0, across, dx := spline(real(d.u)+float64(k.W/2), softness)
		y0, down, dy := spline(imag(d.u)+float64(k.H/2), softness)
		for y := range 4 {
			for x := range 4 {
				i := (y0+y)*k.W + x0 + x
				k.Pix[i] += float32(d.share * across[x] * down[y])
				for n := range len(derivatives) / 2 {
					derivatives[2*n].Pix[i] += float32(d.share * d.basis[n] * dx[x] * down[y])
					derivatives[2*n+1].Pix[i] += float32(d.share * d.basis[n] * across[x] * dy[y])
				}
			}
		}
	}
}

// kernel returns the blur of t.
func (t trace) kernel(softness float64) raster.Plane {
	k := t.canvas(0)
	t.draw(k, softness, nil)
	return around(k, middle(k))
}

// positive returns the kernel without the spline's negative lobes, which would unsettle Richardson-Lucy.
func (t trace) positive() raster.Plane {
	k := t.kernel(0)
	vec.Clamp(k.Pix, k.Pix, 0, 1)
	return around(k, middle(k))
}

// length returns about how far t runs: twelve times its variance is the square of that of an even, straight streak.
func (t trace) length() float64 {
	variance := 0.0
	for _, d := range t {
		variance += d.share * (real(d.u)*real(d.u) + imag(d.u)*imag(d.u))
	}
	return math.Sqrt(12 * variance)
}
