package unmix

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
)

// The determination that a mixing of light needs, and one of any weights. Unrelated photographs give 2 and more. The further
// axes of a real pane, whose polarisation turns across the frame, give a little, and would pass for layers under any weights.
const determined, clearlyDetermined = 0.3, 1.0

// determination returns how much the patches prefer the mixing of c to others. Two Gaussian layers of one spectrum are as independent
// after any rotation. So neighbouring layers are turned by 45°, the furthest they can be, and it is the least share by which that raises the dependence.
func (c *candidate) determination(ctx context.Context) float64 {
	// The finest scale belongs to noise and JPEG.
	s := c.atMost(1)
	dependence := func(change func(*mat.Dense) *mat.Dense) float64 {
		r, err := ica.Refine(ctx, c.groups[s:], ica.Refinement{Mixing: change(c.Mixing), Terms: each(c.Terms, change), Noise: c.Noise[s:]}, ica.RefineOptions{})
		if err != nil {
			return math.Inf(1)
		}
		return r.SourceDependence
	}
	sigmas, own := each(c.layerDetail(c.Mixing), math.Sqrt), dependence(func(m *mat.Dense) *mat.Dense { return m })
	least := math.Inf(1)
	for j := 1; j < c.layers(); j++ {
		turn := func(m *mat.Dense) *mat.Dense {
			turned := mat.DenseCopyOf(m)
			for i := range c.units {
				a, b := sigmas[j-1]*m.At(i, j-1), sigmas[j]*m.At(i, j)
				turned.Set(i, j-1, a+b)
				turned.Set(i, j, a-b)
			}
			return turned
		}
		least = min(least, dependence(turn)/(own+1e-9)-1)
	}
	return least * max(float64(c.layers()*(c.layers()-1))/6, 1) // among many, one pair is only a part of the mean
}

// layerDetail returns the energy of each layer in the patches of the second scale.
func (o *observations) layerDetail(mixing *mat.Dense) []float64 {
	scale := o.scales[o.atMost(1)]
	covariance := pooled(scale, slices.Repeat([]float32{1}, scale.Len()), o.units)
	return each(invert(mixing), func(row []float32) float64 {
		w := mat.NewVecDense(len(row), convert[float64](row))
		return mat.Inner(w, covariance, w)
	})
}
