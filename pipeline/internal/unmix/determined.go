package unmix

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/internal/vec"
)

// The determination that a mixing of light needs, and one of any weights. Unrelated photographs give 2 and more. The further
// axes of a real pane, whose polarisation turns across the frame, give a little, and would pass for layers under any weights.
const determined, clearlyDetermined = 0.3, 1.0

// determination returns how much the patches prefer the mixing of c to others. Two Gaussian layers of one spectrum are as independent
// after any rotation. So neighbouring layers are turned by 45°, the furthest they can be, and it is the least share by which that raises the dependence.
func (c *candidate) determination(ctx context.Context) float64 {
	// The finest scale belongs to noise and JPEG.
	s := c.firstCoarse()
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

// moments is a scale of patches as a model's layers.
type moments struct {
	covariance, noise vec.Matrices
	means             [][]float32
}

// moments unmixes scale s of the patches of c by model.
func (c *candidate) moments(model *Model, s int) (*moments, error) {
	r, group, n, size := model.refinement(c.colours), c.groups[s], len(c.units), c.scales[s].Len()
	entries, err := model.unmixings(&r, size, c.frame, group.Basis)
	if err != nil {
		return nil, err
	}
	m := &moments{means: applyEach(entries, c.scales[s].Mean)}
	unmixing := &vec.Matrices{Rows: model.layers(), Cols: n, Len: size, Data: slices.Concat(entries...)}
	var product vec.Matrices
	product.Mul(unmixing, &vec.Matrices{Rows: n, Cols: n, Len: size, Data: slices.Concat(group.Entries...)})
	m.covariance.MulSymmetric(&product, unmixing)
	product.ScaleColumns(unmixing, group.NoiseShape)
	m.noise.MulSymmetric(&product, unmixing)
	vec.Scale(m.noise.Data, m.noise.Data, float32(max(c.Noise[min(s, len(c.Noise)-1)], group.LeastNoise)))
	return m, nil
}

// presence returns the energy of layer j above its noise in patch p, and from 0 to 1 how clear that is.
func (m *moments) presence(j, p int) (signal, share float64) {
	energy, noise := float64(m.covariance.At(j, j)[p]), float64(m.noise.At(j, j)[p])
	signal = max(energy-3*noise, 0)
	return signal, signal / (energy + 10*noise + 1e-30)
}

// activeDependence is the dependence of the first two layers in the patches that show the second, above the finest scale. One that fills
// little of the frame leaves little dependence overall, however badly it was taken out.
func (c *candidate) activeDependence(model *Model) float64 {
	if model.layers() < 2 {
		return 0
	}
	var sum, count float64
	for s := c.firstCoarse(); s <= c.atMost(c.firstCoarse()+1); s++ {
		m, err := c.moments(model, s)
		if err != nil {
			return 1
		}
		for p, cross := range m.covariance.At(0, 1) {
			_, share := m.presence(1, p)
			sum += share * float64(cross*cross) / (float64(m.covariance.At(0, 0)[p]+m.noise.At(0, 0)[p])*float64(m.covariance.At(1, 1)[p]) + 1e-30)
			count += share
		}
	}
	return sum / (count + 1)
}

// mostLeakError is the leakError from which the first layer is visibly in doubt.
const mostLeakError = 0.15

// leakError returns the standard error of the first layer, as a share of its light, that comes of not knowing how much of another layer to
// take out. A leak is measured on the other's detail, but takes all of its light along, so a haze may leave a large one. With e the
// energy of a layer in a patch and n that of its noise, the Fisher information on the leak of layer j is about
//
//	Σ (e_j - n_j) / e_1, over the patches in which layer j is clear of noise
func (c *candidate) leakError(model *Model) (most float64) {
	information := make([]float64, model.layers())
	var light []float64
	for s := range slices.Backward(c.groups) {
		m, err := c.moments(model, s)
		if err != nil {
			return math.Inf(1)
		}
		light = each(m.means, func(means []float32) float64 { return math.Sqrt(vec.Dot(means, means)) })
		for j := 1; j < len(information); j++ {
			for p, first := range m.covariance.At(0, 0) {
				signal, share := m.presence(j, p)
				information[j] += share * signal / (float64(first+m.noise.At(0, 0)[p]) + 1e-3*signal + 1e-30)
			}
		}
	}
	for j := 1; j < len(information); j++ {
		most = max(most, light[j]/light[0]/math.Sqrt(information[j]/float64(c.colours)+1e-30))
	}
	return most
}
