package unmix

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/internal/vec"
	"imgsep/patches"
)

// A layer is a principal axis along which the patches spread. Where the noise is not known, as in photos, an
// axis is measured against all the others. Where it is, as in a stack, an axis must also stand above the noise.

// pooled returns the weighted sum of the patches' covariances, with each mixture measured in its own unit.
func pooled(scale patches.Scale, weights []float32, units []float64) *mat.SymDense {
	n := len(units)
	sum := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			sum.SetSym(j, i, vec.Dot(weights, scale.Covariance[i*n+j])/(units[i]*units[j]))
		}
	}
	return sum
}

// principalAxes returns the eigenvalues of a covariance, rising, and its eigenvectors as columns.
func principalAxes(covariance *mat.SymDense) (variances []float64, axes *mat.Dense) {
	n := covariance.SymmetricDim()
	var eigen mat.EigenSym
	if variances, axes = make([]float64, n), mat.NewDense(n, n, nil); eigen.Factorize(covariance, true) {
		eigen.Values(variances)
		eigen.VectorsTo(axes)
	}
	return variances, axes
}

// countFrom returns how many of the rising variances reach least.
func countFrom(variances []float64, least float64) int {
	weaker, _ := slices.BinarySearch(variances, least)
	return len(variances) - weaker
}

// An axis of photos needs the first share of the variance to be a layer. Below the second it may
// only be a mixing that varies, such as a reflection whose angle of polarisation turns across the frame.
const (
	leastLayerShare = 0.004
	sureLayerShare  = 0.05
)

// count gives photos at least two layers.
func (p *photos) count(ctx context.Context, all []*observations) (layers int, err error) {
	o, shares := lowestRank(all)
	for layers = countFrom(shares, leastLayerShare); layers > max(countFrom(shares, sureLayerShare), 2); layers-- {
		if ok, err := o.supports(ctx, layers, slightlyNegative); ok || err != nil {
			return layers, err
		}
	}
	return max(layers, 2), nil
}

// lowestRank returns the observations with the least along their weakest axis, and the rising shares of their axes.
// A wrong tone curve adds axes and never removes one. It pools the coarse scales, which hold little noise.
func lowestRank(all []*observations) (lowest *observations, shares []float64) {
	for _, o := range all {
		sum := mat.NewSymDense(len(o.units), nil)
		for _, scale := range o.scales[o.atMost(2):] {
			part := pooled(scale, scale.Weights(0.3), o.units)
			part.ScaleSym(1/math.Sqrt(float64(scale.Len())), part)
			sum.AddSym(sum, part)
		}
		sum.ScaleSym(1/(sum.Trace()+1e-30), sum)
		if variances, _ := principalAxes(sum); lowest == nil || variances[0] < shares[0] {
			lowest, shares = o, variances
		}
	}
	return lowest, shares
}

// supports reports whether the patches of photos give so many real layers: each independent
// of the others, and with less than a given share of its energy below zero.
func (o *observations) supports(ctx context.Context, layers int, negative float64) (bool, error) {
	const chance = 0.1
	c, err := o.multiStart(ctx, layers, nil)
	if errors.Is(err, ica.ErrSingular) {
		return false, nil
	}
	return err == nil && c.SourceDependence < chance && c.negative < negative, err
}

// Limits on an axis of a stack.
const (
	// aboveNoise is the variance, where that of white noise is 1, that a layer needs at some scale.
	aboveNoise = 3
	// leastDyeShare is the share of the strongest axis that is only a detector's departure from linearity.
	leastDyeShare = 2e-4
	// leastInkShare is the same for inks, which multiply the light and so mix only roughly linearly.
	leastInkShare = 0.005
	// leastStainShare is the same for the third axis of a slide, where scattering and wide colour bands bend the other two.
	leastStainShare = 0.015
)

// count takes stains and inks at the second scale, where noise has faded and patches are still many.
func (s *specimen) count(_ context.Context, all []*observations) (int, error) {
	switch o := all[0]; {
	case s.stained:
		return max(o.rankAt(o.atMost(1), leastStainShare), 2), nil
	case s.record.Inked:
		return max(o.rankAt(o.atMost(1), leastInkShare), 1), nil
	}
	return s.rank, nil
}

// noiseAdjustedAxes returns the principalAxes of scale s, in units of the known noise of each mixture, and those units.
func (o *observations) noiseAdjustedAxes(s int) (variances []float64, axes *mat.Dense, sigmas []float64) {
	weights := o.scales[s].Weights(1)
	sigmas = each(o.groups[s].NoiseShape, func(shape []float32) float64 { return math.Sqrt(o.noise[s] * vec.Dot(weights, shape)) })
	variances, axes = principalAxes(pooled(o.scales[s], weights, sigmas))
	return variances, axes, sigmas
}

// rankAt returns along how many axes the patches of scale s spread by more than noise, and by the share least of the strongest.
func (o *observations) rankAt(s int, least float64) int {
	variances, _, _ := o.noiseAdjustedAxes(s)
	return countFrom(variances, max(aboveNoise, least*slices.Max(variances)))
}

// rank returns the most dyes that any scale shows.
func (o *observations) rank() (most int) {
	for s, scale := range o.scales {
		// Too few patches spread unevenly by chance.
		if s == 0 || scale.Len() >= max(16, 2*len(o.units)) {
			most = max(most, o.rankAt(s, leastDyeShare))
		}
	}
	return most
}
