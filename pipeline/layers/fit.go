package layers

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/patches"
)

// Options adjust Fit.
type Options struct {
	Layers int
	Mixing [][]float64
}

type candidate struct {
	*observations
	*ica.Refinement
	free [][]int
}

func (o *observations) refine(ctx context.Context, start ica.Refinement, free [][]int, robust float64) (*candidate, error) {
	r, err := ica.Refine(ctx, o.groups, start, ica.RefineOptions{Iterations: int(tune("it", 25)), Tolerance: tune("tol", 3e-4), Free: free, NonNegative: true, Robust: robust})
	if err != nil {
		return nil, err
	}
	debug("  %v free %v it %d dep %.4f %.3f A %.3f", o.curve, free, r.Iterations, r.Dependence, r.GroupDependence, Rows(r.Mixing))
	return &candidate{o, r, free}, nil
}

func (o *observations) constant(ctx context.Context, layers int) (*candidate, error) {
	values, count := patches.Observations(o.scales, 3000)
	n := len(values) / count
	rot, err := ica.FastICA(ctx, mat.NewDense(n, count, values), ica.Options{Components: layers, MaxIterations: 30, Tolerance: 1e-4})
	if err != nil {
		return nil, err
	}
	starts := []*mat.Dense{rot.Mixing}
	if n == layers {
		id := mat.NewDense(n, n, nil)
		for i := range n {
			id.Set(i, i, 1)
		}
		starts = append(starts, id)
	}
	var best *candidate
	for _, s := range starts {
		c, err := o.refine(ctx, ica.Refinement{Mixing: s}, nil, 0)
		if errors.Is(err, ica.ErrSingular) {
			continue
		} else if err != nil {
			return nil, err
		}
		if best == nil || c.Dependence < best.Dependence {
			best = c
		}
	}
	if best == nil {
		return nil, ica.ErrSingular
	}
	return best, nil
}

func Fit(ctx context.Context, s *Shots, opts Options) (*Model, error) {
	ica.NoiseMargin, ica.ModelError = float32(tune("nm", 1)), float32(tune("me", 1e-4))
	var arena raster.Arena
	var best *candidate
	m := opts.Layers
	curves := s.curves()
	if g := tune("gamma", 0); g > 0 {
		curves = []raster.Curve{{Gamma: g, Offset: tune("offset", 0)}}
	}
	for _, curve := range curves {
		o := s.observe(curve, int(tune("finest", 0)), int(tune("limit", 2000)), &arena)
		c, err := o.constant(ctx, m)
		if err != nil {
			continue
		}
		for step, kind := range [][]int{colourTerms, placeTerms} {
			if step == 0 && s.channels() == 1 || tune("vary", 1) == 0 {
				continue
			}
			free := make([][]int, m)
			for j := range free {
				free[j] = kind
				if c.free != nil {
					free[j] = slices.Concat(c.free[j], kind)
				}
			}
			if v, err := o.refine(ctx, *c.Refinement, free, 0); err == nil && v.Dependence < c.Dependence*tune("gain", 0.9) {
				c = v
			}
		}
		if best == nil || c.Dependence < best.Dependence {
			best = c
		}
	}
	if best == nil {
		return nil, ica.ErrSingular
	}
	if p := tune("adapt", 0); p > 0 {
		for g := range best.groups {
			best.groups[g].Weight *= math.Pow(best.GroupDependence[g]+tune("adaptf", 0.01), -p)
		}
	}
	if tune("adapt", 0)+tune("robust", 0) > 0 {
		if c, err := best.refine(ctx, *best.Refinement, best.free, tune("robust", 0)); err == nil {
			best = c
		}
	}
	model := newModel(best.curve, best.Refinement)
	model.sortLayers()
	return model, nil
}
