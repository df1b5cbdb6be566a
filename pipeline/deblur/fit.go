package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// evidence is the normal equations of a kernel: the autocorrelation of the sharp
// gradients, and their correlation with the blurred ones.
type evidence struct{ auto, cross raster.Plane }

func newEvidence(k raster.Plane) evidence {
	return evidence{raster.NewPlane(2*k.W-1, 2*k.H-1), raster.NewPlane(k.W, k.H)}
}

func (e evidence) add(other evidence) {
	vec.Add(e.auto.Pix, e.auto.Pix, other.auto.Pix)
	vec.Add(e.cross.Pix, e.cross.Pix, other.cross.Pix)
}

// fitGrid returns a grid on which kernels the size of k can be fitted with no wrapping.
func fitGrid(k raster.Plane, arena *raster.Arena) grid {
	return newGrid(image.Pt(fft.Size(2*k.W-1), fft.Size(2*k.H-1)), arena)
}

// fit moves k to the non-negative kernel that best meets the evidence, by FISTA (Beck and Teboulle, 2009).
func (g grid) fit(k raster.Plane, e evidence, ridge, sparsity float64) {
	defer g.arena.Scope()()
	normal := g.transfer(e.auto).Re
	vec.AddScalar(normal, normal, float32(ridge)*e.auto.At(k.W-1, k.H-1))
	cx, cy, long, _ := moments(k)
	cost, reach := sparsity*float64(vec.Max(e.cross.Pix)), 2*long+2
	for i := range e.cross.Pix {
		x, y := float64(i%k.W)-cx, float64(i/k.W)-cy
		e.cross.Pix[i] -= float32(cost * min((x*x+y*y)/(reach*reach), 4))
	}
	largest := vec.Max(normal)
	if !(largest > 1e-12) {
		return
	}
	vec.Affine(normal, normal, -1/largest, 1)
	ahead, stepped, s := g.zeros(), g.plane(), g.spectrum()
	for y := range k.H {
		copy(ahead.Row(y), k.Row(y))
	}
	t := 1.0
	for range 25 {
		g.Forward(s, ahead.Pix)
		s.Filter(s, normal)
		g.Inverse(stepped.Pix, s)
		next := (1 + math.Sqrt(1+4*t*t)) / 2
		momentum := float32((t - 1) / next)
		for y := range k.H {
			row := stepped.Row(y)[:k.W]
			vec.AddScaled(row, 1/largest, e.cross.Row(y))
			vec.Clamp(row, row, 0, math.MaxFloat32)
			vec.Scale(ahead.Row(y), row, 1+momentum)
			vec.AddScaled(ahead.Row(y), -momentum, k.Row(y))
			copy(k.Row(y), row)
		}
		t = next
	}
}
