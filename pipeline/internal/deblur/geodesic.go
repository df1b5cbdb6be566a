package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// geodesic smooths within the objects of a guide and not across their edges. It is the recursive filter of
// Gastal and Oliveira, "Domain Transform for Edge-Aware Image and Video Processing", 2011, along rows and columns:
//
//	J[n] ← J[n] + a (J[n-1] - J[n]),  a = exp(-√2 (1/σs + Σ|I[n] - I[n-1]|/σr))
type geodesic struct {
	// right and down are a between each sample and the next.
	right, down raster.Plane
}

// newGeodesic returns the filter that reaches about spatial samples, or across a step of about tonal in the mean channel of guide.
func newGeodesic(guide []raster.Plane, spatial, tonal float64) geodesic {
	link := func(step image.Point) raster.Plane {
		a, next := raster.NewPlane(guide[0].W, guide[0].H), raster.NewPlane(guide[0].W, guide[0].H)
		for _, p := range guide {
			p.Read(next, step)
			vec.Sub(next.Pix, next.Pix, p.Pix)
			vec.Abs(next.Pix, next.Pix)
			vec.Add(a.Pix, a.Pix, next.Pix)
		}
		vec.Affine(a.Pix, a.Pix, float32(-math.Sqrt2/tonal/float64(len(guide))), float32(-math.Sqrt2/spatial))
		vec.Exp(a.Pix, a.Pix)
		return a
	}
	return geodesic{link(image.Pt(1, 0)), link(image.Pt(0, 1))}
}

// smooth filters p, which has the size of the guide, in place.
func (g geodesic) smooth(p raster.Plane) {
	step := make([]float32, p.W)
	pull := func(y, from int) {
		vec.Sub(step, p.Row(from), p.Row(y))
		vec.MulAdd(p.Row(y), step, g.down.Row(min(y, from)))
	}
	for range 2 { // the second pass goes round corners
		for y := range p.H {
			row, a := p.Row(y), g.right.Row(y)
			for x := 1; x < p.W; x++ {
				row[x] += a[x-1] * (row[x-1] - row[x])
			}
			for x := p.W - 2; x >= 0; x-- {
				row[x] += a[x] * (row[x+1] - row[x])
			}
		}
		for y := 1; y < p.H; y++ {
			pull(y, y-1)
		}
		for y := p.H - 2; y >= 0; y-- {
			pull(y, y+1)
		}
	}
}
