package unmix

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/patches"
)

// Every fit starts from FastICA's rotation, and from mixings that are typical of its kind of input. It then
// diagonalises the covariances of all patches jointly, by ica.Refine, and keeps the best.

// How far the mixing of photos is refined to compare it with another, and to use it.
var (
	rough = ica.RefineOptions{Iterations: 12, Tolerance: 2e-3}
	fine  = ica.RefineOptions{Iterations: 25, Tolerance: 2e-4}
)

// fit chooses the tone curve and the kinds of variation on a few patches, and then fits that model to many.
func (p *photos) fit(ctx context.Context, all []*observations, layers int) (*candidate, error) {
	fitConstant := func(i int) (*candidate, error) { return all[i].fitConstant(ctx, layers) }
	usual, err := least(ctx, len(all), fitConstant)
	if err == nil {
		if p.finest = p.processedScales(ctx, usual); p.finest > 0 {
			all = each(all, func(o *observations) *observations { return o.from(p.finest) })
			usual, err = least(ctx, len(all), fitConstant)
		}
	}
	if err != nil {
		return nil, err
	}
	chosen, err := p.selectModel(ctx, usual)
	if err != nil {
		return nil, err
	}
	best, err := p.fitOptics(ctx, all[0], usual, chosen.preferLight(ctx))
	if err == nil && best.pane == nil && best.toneMapping == nil {
		best, err = p.fitChosen(ctx, best)
	}
	if err != nil {
		return nil, err
	}
	best.fastICA = usual.fastICA
	return best, nil
}

// fitChosen fits the chosen model to many patches.
func (p *photos) fitChosen(ctx context.Context, chosen *candidate) (*candidate, error) {
	if err := p.averageAs(ctx, chosen.curve); err != nil {
		return nil, err
	}
	best, err := p.polish(ctx, p.cut(chosen.curve, patchesToFit, &p.arena), chosen.start(), chosen.free)
	if errors.Is(err, ica.ErrSingular) && chosen.free != nil {
		return chosen, nil // the variation ran wild on the further patches
	} else if err != nil {
		return nil, err
	}
	lifted := best.keepNonNegative(ctx)
	lifted.refinement = best.refinement
	return lifted, nil
}

// polish refines start on the best evidence that there is, and measures the result on the plain patches o. Two smooth layers
// share slopes by chance, so the patches that are fitted lose theirs. Unless the mixing varies by colour, chroma joins them.
func (p *photos) polish(ctx context.Context, o *observations, start ica.Refinement, free []freeTerm) (*candidate, error) {
	evidence := p.cutBy(o.curve, patches.Options{Limit: patchesToFit, Detrend: true}, &p.arena)
	if evidence.anyWeights = o.anyWeights; o.colours > 1 && !slices.ContainsFunc(free, freeTerm.ofColour) {
		evidence.groups = append(evidence.groups, p.chroma(o.curve)...)
	}
	fitted, err := evidence.refine(ctx, start, free, fine)
	if err != nil {
		return nil, err
	}
	c, err := o.refine(ctx, fitted.start(), free, ica.RefineOptions{})
	if err == nil {
		c.refinement = fitted.refinement
	}
	return c, err
}

// start returns c as the start of a fit to other patches, whose noise is not known yet.
func (c *candidate) start() ica.Refinement { return ica.Refinement{Mixing: c.Mixing, Terms: c.Terms} }

// multiStart finds a mixing of photos from nothing. A faint layer hardly shows in the rotation,
// so it also starts from a scene that is in every shot, with each further layer in one shot alone.
func (o *observations) multiStart(ctx context.Context, layers int, free []freeTerm) (*candidate, error) {
	starts, fastICA := o.rotate(ctx, layers)
	shots := len(o.units)
	for clean := range min(shots, 4) {
		if layers > fewShots && len(starts) > 1 {
			break // among so many layers, which shot is the clean one hardly matters
		}
		start := mat.NewDense(shots, layers, nil)
		start.SetCol(0, slices.Repeat([]float64{1}, shots))
		for j := 1; j < layers; j++ {
			start.Set((clean+j)%shots, j, 1)
		}
		starts = append(starts, start)
	}
	return least(ctx, len(starts), func(i int) (*candidate, error) {
		c, err := o.refine(ctx, ica.Refinement{Mixing: starts[i]}, free, rough)
		if err != nil {
			return nil, err
		}
		if c.fastICA = fastICA; free == nil && isTall(c.Mixing) {
			// One shot's noise is independent of everything, and would pass for a layer while a real one is left out.
			const slack = 2
			c.cost *= max(c.excessResidual()/slack, 1)
		}
		return c, nil
	})
}

// excessResidual returns the energy of the patches' light that the layers leave
// unexplained, as a multiple of what the same number of principal components leaves.
func (c *candidate) excessResidual() float64 {
	light := dense(each(c.scales[c.atMost(2)].Mean, convert[float64]))
	var svd mat.SVD
	var sources, residual mat.Dense
	if !svd.Factorize(light, mat.SVDNone) || sources.Solve(c.Mixing, light) != nil {
		return 1
	}
	residual.Mul(c.Mixing, &sources)
	residual.Sub(&residual, light)
	const modelError = 1e-4 // of the energy, which no mixing is expected to explain
	values := svd.Values(nil)
	weak := values[min(c.layers(), len(values)):]
	return math.Pow(residual.Norm(2), 2) / (floats.Dot(weak, weak) + modelError*floats.Dot(values, values) + 1e-30)
}

func (c *candidate) layers() int { return c.Mixing.RawMatrix().Cols }

// fit also starts from a mixing without leaks, if the rotation fails or leaves a dye below zero.
func (s *specimen) fit(ctx context.Context, all []*observations, layers int) (best *candidate, err error) {
	// slightlyNegative is the share of a layer's energy that noise and an uneven background may put below zero.
	const slightlyNegative = 0.002
	o := all[0]
	starts, fastICA := o.rotate(ctx, layers)
	if starts != nil {
		best, _ = o.refineRobustly(ctx, starts[0]) // the other start stands in
	}
	if best == nil || !s.record.Inked && best.negative >= slightlyNegative {
		other, err := o.refineRobustly(ctx, o.leakFree(ctx, layers))
		if err == nil && (best == nil || other.negative < best.negative) {
			best = other
		} else if best == nil {
			return nil, err
		}
	}
	best.fastICA = fastICA
	return best, nil
}

// leakFree returns the mixing in which each layer has a channel to itself. Those are the channels
// that differ most along the strongest axes, found by successive projection.
func (o *observations) leakFree(ctx context.Context, layers int) *mat.Dense {
	_, axes, sigmas := o.noiseAdjustedAxes(o.atMost(1))
	axes.Apply(func(c, _ int, v float64) float64 { return v * sigmas[c] }, axes)
	n := len(sigmas)
	own, _ := pivots(ctx, each(rows(axes.Slice(0, n, n-layers, n)), convert[float32]), -1, layers) // estimateMixing checks ctx
	mixing := mat.NewDense(n, layers, nil)
	for j, c := range own {
		mixing.Set(c, j, 1)
	}
	return mixing
}

// refineRobustly first counts every patch, and then sets aside those in which the layers change together.
func (o *observations) refineRobustly(ctx context.Context, start *mat.Dense) (*candidate, error) {
	c, err := o.refine(ctx, ica.Refinement{Mixing: start}, nil, ica.RefineOptions{Iterations: 10, Tolerance: 1e-2})
	if err != nil {
		return nil, err
	}
	return o.refine(ctx, c.start(), nil, ica.RefineOptions{Iterations: 20, Tolerance: 5e-4, Robust: 0.2})
}
