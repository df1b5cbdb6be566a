package unmix

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/solve"
)

// candidate is one model, fitted to the patches under its tone curve.
type candidate struct {
	*observations
	*ica.Refinement
	free []freeTerm
	// negative is its negativeShare.
	negative float64
	// cost ranks candidates: the dependence, raised for its parameters and where a layer goes below zero.
	cost float64
	// mayVary says that a varying mixing would fit clearly better.
	mayVary bool
	// How the search for a start ended, and the last refinement.
	fastICA, refinement, marquardt solve.Result
	// pane, if set, gives the mixing, of which Mixing is then the mean.
	pane *Pane
}

// model returns c as a model of photos.
func (c *candidate) model() *Model {
	model := newModel(c.curve, c.Refinement)
	model.Pane, model.ToneMapping, model.gains = c.pane, c.toneMapping, c.gains
	return model
}

// parameters returns how many numbers were fitted for each shot but one.
func (c *candidate) parameters() float64 {
	return float64(c.layers()+len(c.free)) + curveParameters(c.curve)
}

// freeTerm lets one layer's weights follow one of terms.
type freeTerm struct{ layer, term int }

func (f freeTerm) ofPlace() bool { return slices.Contains(placeTerms, f.term) }

func (f freeTerm) ofColour() bool { return !f.ofPlace() }

// least returns the cheapest of n candidates. Those that turn out singular are passed over.
func least(ctx context.Context, n int, fit func(i int) (*candidate, error)) (*candidate, error) {
	all, errs := make([]*candidate, n), make([]error, n)
	if err := par.Each(ctx, n, func(i int) { all[i], errs[i] = fit(i) }); err != nil {
		return nil, err
	}
	var best *candidate
	for i, c := range all {
		if errs[i] != nil && !errors.Is(errs[i], ica.ErrSingular) {
			return nil, errs[i]
		}
		if errs[i] == nil && (best == nil || c.cost < best.cost) {
			best = c
		}
	}
	if best == nil {
		return nil, ica.ErrSingular
	}
	return best, nil
}

// rotate returns FastICA's mixing as a list of starts, which is empty if it fails or finds too few directions.
func (o *observations) rotate(ctx context.Context, layers int) ([]*mat.Dense, solve.Result) {
	values, count := patches.Observations(o.scales, o.icaSamples)
	r, err := ica.FastICA(ctx, mat.NewDense(len(o.units), count, values), ica.Options{Components: layers, MaxIterations: 20, Tolerance: 1e-3})
	if err != nil || r.Whitening.Rank < layers {
		return nil, solve.Result{}
	}
	return []*mat.Dense{r.Mixing}, solve.Result{Iterations: r.Convergence.Iterations, Converged: r.Convergence.Converged}
}

// refine improves start by ica.Refine. Weights of light are not negative.
func (o *observations) refine(ctx context.Context, start ica.Refinement, free []freeTerm, opts ica.RefineOptions) (*candidate, error) {
	opts.NonNegative, opts.Free = !o.anyWeights, make([][]int, start.Mixing.RawMatrix().Cols)
	for _, f := range free {
		opts.Free[f.layer] = append(opts.Free[f.layer], f.term)
	}
	if o.noise != nil {
		opts.KnownNoise, start.Noise = true, o.noise
	}
	r, err := ica.Refine(ctx, o.groups, start, opts)
	if err != nil {
		return nil, err
	}
	if free != nil && !staysInvertible(r) {
		return nil, ica.ErrSingular
	}
	if isTall(r.Mixing) {
		r.Dependence = r.SourceDependence
	}
	c := &candidate{observations: o, Refinement: r, free: free, negative: o.negativeShare(r.Mixing)}
	c.refinement = solve.Result{Iterations: r.Iterations, Converged: r.Converged}
	c.price()
	return c, nil
}

// price sets the cost of c as it is.
func (c *candidate) price() { c.cost = penalised(c.Dependence*(1+c.negative), c.parameters()) }

// isTall reports whether a mixing leaves more directions to noise than it gives to its layers. What those have in common
// with the layers by chance would then outweigh the layers' own dependence, and favour the curve under which noise is even.
func isTall(mixing *mat.Dense) bool {
	mixtures, layers := mixing.Dims()
	return layers > 1 && mixtures > 2*layers
}

// staysInvertible reports whether a varying mixing amplifies noise nowhere much more than
// its mean does. A polynomial can run wild in a part of the frame that holds no patches.
func staysInvertible(r *ica.Refinement) bool {
	const steps, most = 5, 4
	var x, y, colour []float32
	for p := range steps * steps * 3 {
		x, y = append(x, float32(p%steps)*2/(steps-1)-1), append(y, float32(p/steps%steps)*2/(steps-1)-1)
		colour = append(colour, float32(p/steps/steps))
	}
	peak := func(weights []float32) float32 { return max(vec.Max(weights), -vec.Min(weights)) }
	everywhere, err := r.Unmixings(len(x), basis(x, y, colour))
	return err == nil && peak(slices.Concat(everywhere...)) < most*peak(slices.Concat(invert(r.Mixing)...))
}

// slightlyNegative is the share of the energy of a photo's layer below zero that noise and a curve that is a little wrong explain.
const slightlyNegative = 0.005

// clearlyNegative is the share of a layer's energy below zero that no error of a sound fit explains.
const clearlyNegative = 0.1

// negativity says how negativeShare measures.
type negativity struct {
	// scale is that of the patches whose means are unmixed.
	scale int
	// sigmas is how far noise may take a mean below zero, in standard deviations of a pixel.
	sigmas float32
	// absent is the share of the strongest layer against which one that is all but absent, as in a control, is measured.
	absent float32
}

// negativeShare returns, for the layer where it is largest, the share of its energy that lies below zero.
func (o *observations) negativeShare(mixing *mat.Dense) float64 {
	unmixing, s := invert(mixing), o.atMost(o.negativity.scale)
	if unmixing == nil {
		return 1
	}
	layer, margin := make([]float32, o.scales[s].Len()), make([]float32, o.scales[s].Len())
	energy, below := make([]float32, len(unmixing)), make([]float32, len(unmixing))
	for j, row := range unmixing {
		// Layers are compared in stored units, since a channel that is nearly empty has a tiny unit of its own.
		unit := floats.Max(floats.MulTo(make([]float64, len(row)), mat.Col(nil, j, mixing), o.units)) / floats.Max(o.units)
		vec.Scale(row, row, float32(unit))
		vec.Combine(layer, row, o.scales[s].Mean)
		energy[j] = float32(vec.Dot(layer, layer))
		vec.Mul(row, row, row)
		vec.Combine(margin, row, o.groups[s].NoiseShape)
		vec.Sqrt(margin, margin)
		vec.AddScaled(layer, o.negativity.sigmas, margin)
		vec.Clamp(layer, layer, -unlimited, 0)
		below[j] = float32(vec.Dot(layer, layer))
	}
	vec.AddScalar(energy, energy, o.negativity.absent*vec.Max(energy)+1e-20)
	vec.Div(below, below, energy)
	return float64(vec.Max(below))
}

// unmixPatches returns the layers in values, which holds a row of patches for each mixture. The terms have the values basis there.
func unmixPatches(r *ica.Refinement, values, basis [][]float32) [][]float32 {
	unmixing, _ := r.Unmixings(len(values[0]), basis) // a singular mixing gives no layers
	return applyEach(unmixing, values)
}

// applyEach returns the layers in values under an unmixing for each patch.
func applyEach(unmixing, values [][]float32) [][]float32 {
	return each(slices.Collect(slices.Chunk(unmixing, len(values))), func(weights [][]float32) []float32 {
		layer := make([]float32, len(values[0]))
		for i, mixture := range values {
			vec.MulAdd(layer, weights[i], mixture)
		}
		return layer
	})
}
