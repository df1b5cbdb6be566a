package unmix

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/solve"
)

// A polynomial follows neither a real pane nor a phone's tone mapping well. Each has a model of its own, with a
// few parameters that the mixing follows in no linear way. They are fitted by lowering the dependence directly.

// freedom is a set of kinds of parameter that a fit may change, besides the mixing.
type freedom uint

const (
	freeCurve freedom = 1 << iota
	freeToneMapping
	freeTint
)

// parameters returns those of m that are free.
func (m *Model) parameters(free freedom) (all []solve.Parameter) {
	add := func(value *float64, unit, least, most float64) {
		all = append(all, solve.Parameter{Value: value, Unit: unit, Least: least, Most: most})
	}
	if pane := m.Pane; pane != nil {
		add(&pane.Incidence, 30, leastIncidence, mostIncidence)
		add(&pane.Azimuth, 90, -720, 720)
		add(&pane.View, 60, leastView, mostView)
		for i := range pane.Angles {
			add(&pane.Angles[i], 45, -360, 360)
			for c := range pane.Gains[i] {
				if i > 0 && (c == 0 || free&freeTint != 0) {
					add(&pane.Gains[i][c], 1, -mostLogGain, mostLogGain)
				}
			}
		}
	} else {
		for j := range m.layers() {
			for i, peak := 0, m.strongest(j); i < len(m.Mixing); i++ {
				if i != peak {
					add(&m.Mixing[i][j], 1, 0, 100)
					for _, term := range terms {
						if matrix := m.Variation[term.name]; matrix != nil && matrix[i][j] != 0 {
							add(&matrix[i][j], 1, -100, 100)
						}
					}
				}
			}
		}
	}
	if free&freeToneMapping != 0 {
		t := m.ToneMapping
		add(&t.Curvature, 0.3, -mostToneWeight, mostToneWeight)
		for s := range t.Weights {
			add(&t.Weights[s], 1, -mostToneWeight, mostToneWeight)
		}
		for i := range t.Strengths[1:] {
			add(&t.Strengths[i+1], 0.3, -mostToneWeight, mostToneWeight)
		}
	}
	if c := &m.Curve; free&freeCurve != 0 {
		// The patches follow a change of curve only so far.
		add(&c.Gamma, c.Gamma, max(c.Gamma/1.4, leastGamma), min(c.Gamma*1.4, mostGamma))
		add(&c.Offset, 0.2+c.Offset, max(c.Offset/2-0.05, 0), min(2*c.Offset+0.15, 3))
	}
	return all
}

// trial is a model under way. Its cost weighs its dependence against its parameters.
type trial struct {
	*Model
	free   freedom
	cost   float64
	result solve.Result
}

func byCost(a, b trial) int { return cmp.Compare(a.cost, b.cost) }

// improve returns the best model near that of start. With no iterations it only measures.
func (t *patchTable) improve(ctx context.Context, start trial, iterations int) trial {
	next, c := trial{Model: start.clone(), free: start.free}, &correlator{patchTable: t}
	parameters := next.parameters(next.free)
	problem := solve.Marquardt{Residuals: func(dst []float32) { c.correlations(dst, next.Model) }, Count: t.count(), Iterations: iterations, Tolerance: 1e-3}
	next.Dependence, next.result = problem.Minimise(ctx, parameters)
	next.cost = penalised(next.Dependence, float64(len(parameters))/float64(len(next.Mixing)-1))
	return next
}

// best improves each of starts, and returns them in the order of their costs.
func (t *patchTable) best(ctx context.Context, starts []trial, iterations int) []trial {
	all := make([]trial, len(starts))
	par.For(len(starts), func(i int) { all[i] = t.improve(ctx, starts[i], iterations) })
	slices.SortStableFunc(all, byCost)
	return all
}

// opticsSearch looks for a pane or a tone mapping that explains shots of two layers better than the usual models.
type opticsSearch struct {
	*photos
	// incumbent is the best of those, and constant the best whose mixing does not vary.
	incumbent, constant *candidate
}

// fitOptics returns a model with a pane or a tone mapping that costs less than the incumbent, or else a usual model.
// Both make the mixing vary by place, so the search runs only if the incumbent does, or fits badly.
func (p *photos) fitOptics(ctx context.Context, likeliest *observations, constant, incumbent *candidate) (*candidate, error) {
	if p.noOptics || incumbent.layers() != 2 || !slices.ContainsFunc(incumbent.free, freeTerm.ofPlace) && incumbent.Dependence <= suspectDependence {
		return incumbent, nil
	}
	incumbent, cost := opticsSearch{p, incumbent, constant}.confirm(ctx)
	s := opticsSearch{p, incumbent, constant}
	rivals := []trial{s.findPane(ctx)}
	// Only a finished picture, which has a tone curve, is tone-mapped.
	if incumbent.Dependence > chanceDependence && likeliest.curve != raster.Linear {
		rivals = append(rivals, s.findToneMapping(ctx, likeliest)...)
	}
	if pane := rivals[0]; pane.Dependence > chanceDependence && pane.cost < nearMiss*cost {
		rivals[0] = s.enrich(ctx, pane)
	}
	// A pane may amplify noise without bound, which hides dependence. So one that still fits badly must win clearly.
	if rivals[0].Dependence > suspectDependence {
		rivals[0].cost *= nearMiss
	}
	best := slices.MinFunc(rivals, byCost)
	if best.cost >= cost {
		return incumbent, ctx.Err()
	}
	// As for any model, a layer below zero adds to the cost.
	c, err := s.finish(ctx, best)
	if err == nil && best.cost*(1+c.negative) >= cost*(1+incumbent.negative) {
		return incumbent, nil
	}
	return c, err
}

// confirm returns the incumbent, and its cost once it is fitted to the same measure as its rivals. Its variation by place is
// dropped unless it helps on detrended patches too: it may only follow slopes that two smooth layers share by chance.
func (s opticsSearch) confirm(ctx context.Context) (*candidate, float64) {
	c := s.incumbent
	table := s.recut(c.model(), 0, patchesToChoose)
	if slices.ContainsFunc(c.free, freeTerm.ofPlace) {
		var byColour []freeTerm
		for _, f := range c.free {
			if !f.ofPlace() {
				byColour = append(byColour, f)
			}
		}
		level, err := c.refine(ctx, ica.Refinement{Mixing: c.Mixing}, byColour, rough)
		if err == nil && table.dependence(level.model()) < table.dependence(c.model()) {
			c = level
		}
	}
	return c, table.improve(ctx, trial{Model: c.model()}, 10).cost
}

// nearMiss is the ratio within which two costs are close.
const nearMiss = 1.15

// table returns every stride-th of the patches o, which were cut under model, ready for a fit with the given freedom.
func (s opticsSearch) table(model *Model, o *observations, free freedom, stride int) *patchTable {
	var surrounds [][]raster.Plane
	if free&(freeCurve|freeToneMapping) != 0 {
		surrounds = s.surrounds(model.Curve)
	}
	if s.k == 1 { // reduced copies have lost that scale already
		return newPatchTable(o.coarse(), model, s.incumbent.coarseNoise(), surrounds, stride)
	}
	return newPatchTable(o, model, s.incumbent.Noise, surrounds, stride)
}

// recut returns the table of patches that are cut anew under model.
func (s opticsSearch) recut(model *Model, free freedom, limit int) *patchTable {
	return s.table(model, s.cutUnder(model, patches.Options{Limit: limit, Detrend: true}), free, 1)
}

// converge improves start in rounds, each on patches that are cut under the model so far.
func (s opticsSearch) converge(ctx context.Context, start trial, limit, rounds int) trial {
	for range rounds {
		if start = s.recut(start.Model, start.free, limit).improve(ctx, start, 10); start.result.Iterations == 1 {
			break
		}
	}
	return start
}

// findToneMapping fits a tone mapping and a curve, unless a first try on the patches o, which are at hand, does not beat the incumbent.
func (s opticsSearch) findToneMapping(ctx context.Context, o *observations) []trial {
	const free = freeToneMapping | freeCurve
	shots := len(s.images)
	// Tone mapping can hide a faint layer from the constant fit, so each of two shots is also tried as the one with most of it.
	mixings := [][][]float64{rows(s.constant.Mixing)}
	if shots == 2 && s.constant.Dependence > suspectDependence {
		mixings = append(mixings, [][]float64{{1, 0.4}, {0.8, 1}}, [][]float64{{0.8, 1}, {1, 0.4}})
	}
	starts := each(mixings, func(mixing [][]float64) trial {
		return trial{Model: &Model{Mixing: mixing, Curve: o.curve, ToneMapping: &ToneMapping{Strengths: make([]float64, shots)}}, free: free}
	})
	first, standing := s.table(starts[0].Model, o, free, 2).best(ctx, starts, 4)[0], trial{Model: s.incumbent.model()}
	if first.cost > s.table(standing.Model, s.incumbent.observations, 0, 2).improve(ctx, standing, 0).cost {
		return nil
	}
	return []trial{s.converge(ctx, first, patchesToChoose, 3)}
}

// findPane fits a pane from starts that face all ways, and then under each usual curve.
func (s opticsSearch) findPane(ctx context.Context) trial {
	const kept = 3
	mean := s.incumbent.model()
	s.putSceneFirst(mean, s.constant.observations)
	few := each(paneStarts(mean.Mixing, s.constant.thirdAxis()), func(pane *Pane) trial { return trial{Model: &Model{Mixing: mean.Mixing, Pane: pane}} })
	return slices.MinFunc(each(s.curves(), func(curve raster.Curve) trial {
		for _, start := range few {
			start.Curve = curve
		}
		o := s.cutUnder(few[0].Model, patches.Options{Limit: patchesToChoose, Detrend: true})
		if len(few) > kept {
			few = s.table(few[0].Model, o, 0, 6).best(ctx, few, 5)[:kept]
		}
		return s.table(few[0].Model, o, 0, 1).improve(ctx, s.table(few[0].Model, o, 0, 4).best(ctx, few, 5)[0], 4)
	}), byCost)
}

// thirdAxis returns the direction outside the mixing of c along which the patches spread most. For two shots it is a stand-in.
func (c *candidate) thirdAxis() []float64 {
	n := len(c.units)
	if n == 2 {
		return []float64{1, -1}
	}
	scale := c.scales[c.atMost(2)]
	var outside, spread mat.Dense
	outside.Mul(c.Mixing, dense(each(invert(c.Mixing), convert[float64])))
	for i := range n {
		outside.Set(i, i, outside.At(i, i)-1)
	}
	spread.Product(&outside, pooled(scale, scale.Weights(0.3), c.units), &outside)
	_, axes := principalAxes(mat.NewSymDense(n, spread.RawMatrix().Data))
	return mat.Col(nil, n-1, axes)
}

// enrich gives a pane a tint, a curve and a tone mapping of its own, each if that lowers its cost.
func (s opticsSearch) enrich(ctx context.Context, best trial) trial {
	best = s.converge(ctx, best, patchesToChoose, 1)
	for _, more := range []freedom{freeTint, freeCurve, freeToneMapping} {
		if more == freeTint && s.colours() == 1 || more != freeTint && best.Curve == raster.Linear {
			continue
		}
		start := trial{Model: best.clone(), free: best.free | more}
		if more == freeToneMapping {
			start.ToneMapping = &ToneMapping{Strengths: make([]float64, len(s.images))}
		}
		if next := s.converge(ctx, start, patchesToChoose, 1); next.cost < best.cost {
			best = s.converge(ctx, next, patchesToChoose, 2)
		}
	}
	return best
}

// finish fits the chosen model to many patches.
func (s opticsSearch) finish(ctx context.Context, chosen trial) (*candidate, error) {
	if err := s.averageAs(ctx, chosen.Curve); err != nil {
		return nil, err
	}
	chosen = s.converge(ctx, chosen, patchesToFit, 1)
	c, err := s.measure(ctx, chosen.Model, s.incumbent.Noise)
	if err != nil {
		return nil, err
	}
	if c.pane == nil {
		c = c.selectVariation(ctx)
	}
	c.marquardt = chosen.result
	return c, nil
}

// measure returns a model with a pane or a tone mapping as a candidate, on patches that have the given noise.
func (p *photos) measure(ctx context.Context, model *Model, noise []float64) (*candidate, error) {
	o := p.cutUnder(model, patches.Options{Limit: patchesToFit, Detrend: model.Pane != nil})
	if model.Pane == nil {
		return o.refine(ctx, model.refinement(o.colours), nil, ica.RefineOptions{})
	}
	r := &ica.Refinement{Mixing: dense(model.Pane.meanMixing(o.frame)), Noise: noise, Dependence: newPatchTable(o, model, noise, nil, 1).dependence(model)}
	c := &candidate{observations: o, Refinement: r, pane: model.Pane}
	m, err := c.moments(model, o.atMost(o.negativity.scale))
	if err != nil {
		return nil, err
	}
	for _, layer := range m.means {
		energy := vec.Dot(layer, layer)
		vec.Clamp(layer, layer, -unlimited, 0)
		c.negative = max(c.negative, vec.Dot(layer, layer)/(energy+1e-20))
	}
	return c, ctx.Err()
}
