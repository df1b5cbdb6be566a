package ica

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"

	"imgsep/internal/par"
	"imgsep/internal/vec"
)

const (
	// stretchBlock is how many stretches are worked on at once, so that they stay in the cache.
	stretchBlock = 1024
)

var (
	// NoiseMargin times its noise is added to a source's energy before that becomes a weight.
	NoiseMargin float32 = 1
	// ModelError is the share of a stretch's energy that no mixing is expected to explain.
	ModelError float32 = 1e-4
)

// stretchSums is what one block of stretches says about the mixing.
type stretchSums struct {
	leaks                            []leakSums // of source j into output i, at i*sources+j
	noiseSeen, noiseShape, dependent []float64
}

// outputs is a block of stretches as the present unmixing sees them.
type outputs struct {
	relative, unmixing, observed, product vec.Matrices
	covariance, noise                     vec.Matrices
	// The columns of bySource are, for each output: its energy above the noise, the
	// reciprocal of its energy with a margin, and their product.
	bySource, spare vec.Matrices
}

var outputsPool = sync.Pool{New: func() any { return new(outputs) }}

// measure gathers the leaks, the noise and the dependence under the present mixing.
func (r *refiner) measure(ctx context.Context) (*stretchSums, error) {
	var err error
	if r.complete, r.unmixing, err = completeInverse(r.Mixing); err != nil {
		return nil, err
	}
	type span struct{ group, lo, hi int }
	var spans []span
	for g, group := range r.groups {
		for lo, n := 0, len(group.Entries[0]); lo < n; lo += stretchBlock {
			spans = append(spans, span{g, lo, min(lo+stretchBlock, n)})
		}
	}
	parts := make([]*stretchSums, len(spans))
	err = par.Each(ctx, len(spans), func(s int) {
		o, _ := outputsPool.Get().(*outputs)
		defer outputsPool.Put(o)
		r.unmixBlock(o, spans[s].group, spans[s].lo, spans[s].hi)
		parts[s] = r.sumBlock(o, spans[s].group, spans[s].lo)
	})
	if err != nil {
		return nil, err
	}
	total := parts[0]
	for _, part := range parts[1:] {
		for k := range total.leaks {
			floats.Add(total.leaks[k].normal, part.leaks[k].normal)
			floats.Add(total.leaks[k].target, part.leaks[k].target)
			total.leaks[k].own += part.leaks[k].own
		}
		floats.Add(total.noiseSeen, part.noiseSeen)
		floats.Add(total.noiseShape, part.noiseShape)
		floats.Add(total.dependent, part.dependent)
	}
	r.summarise(total.dependent)
	return total, nil
}

func (r *refiner) summarise(dependent []float64) {
	pairs := float64(max(r.sources*(r.signals-1)-r.sources*(r.sources-1)/2, 1))
	r.Dependence, r.GroupDependence = 0, make([]float64, len(r.groups))
	weights := 0.0
	for g, group := range r.groups {
		count := float64(len(group.Entries[0]))
		r.GroupDependence[g] = dependent[g] / pairs / count
		r.Dependence += group.Weight * dependent[g] / pairs
		weights += group.Weight * count
	}
	r.Dependence /= weights
}

// unmixBlock sets the covariances of the outputs, and of their noise, for stretches lo..hi of a group.
func (r *refiner) unmixBlock(o *outputs, g, lo, hi int) {
	group, n := &r.groups[g], r.signals
	o.spare.Resize(4, 1, hi-lo)
	o.invert(r.unmixing, r.Terms, window(group.Basis, lo, hi))
	o.observed.Resize(n, n, hi-lo)
	for k, entry := range group.Entries {
		copy(o.observed.At(k/n, k%n), entry[lo:])
	}
	o.product.Mul(&o.unmixing, &o.observed)
	o.covariance.MulSymmetric(&o.product, &o.unmixing)
	o.product.ScaleColumns(&o.unmixing, window(group.NoiseShape, lo, hi))
	o.noise.MulSymmetric(&o.product, &o.unmixing)

	total, level := o.spare.At(0, 0), float32(r.Noise[g])
	clear(total)
	for i := range n {
		vec.Add(total, total, o.observed.At(i, i))
	}
	o.bySource.Resize(n, 3, hi-lo)
	for i := range n {
		energy, weight := o.bySource.At(i, 0), o.bySource.At(i, 1)
		vec.Clamp(energy, o.covariance.At(i, i), 0, 1e30)
		vec.AddScalar(weight, energy, 1e-18)
		vec.AddScaled(weight, NoiseMargin*max(level, float32(group.LeastNoise)), o.noise.At(i, i))
		row := r.unmixing.RawRowView(i)
		vec.AddScaled(weight, ModelError*float32(floats.Dot(row, row)), total)
		vec.Reciprocal(weight, weight)
		vec.AddScaled(energy, -level, o.noise.At(i, i))
		vec.Clamp(energy, energy, 0, 1e30)
		vec.Mul(o.bySource.At(i, 2), energy, weight)
	}
}

// sumBlock adds up the equations of a block that unmixBlock prepared.
func (r *refiner) sumBlock(o *outputs, g, lo int) *stretchSums {
	group, groups := &r.groups[g], len(r.groups)
	sums := &stretchSums{make([]leakSums, r.signals*r.sources), make([]float64, groups), make([]float64, groups), make([]float64, groups)}
	residual, trust, weight, spare := o.spare.At(0, 0), o.spare.At(1, 0), o.spare.At(2, 0), o.spare.At(3, 0)
	addLeak := func(i, j int) {
		features := make([][]float32, len(r.opts.Free[j]))
		for f, b := range r.opts.Free[j] {
			features[f] = group.Basis[b][lo:]
		}
		// A stretch speaks of source j where that is above the noise, and most where output i is quiet.
		vec.Mul(weight, o.bySource.At(j, 2), o.bySource.At(i, 1))
		vec.Mul(weight, weight, trust)
		sums.leaks[i*r.sources+j] = newLeak(group.Weight, weight, residual, o.bySource.At(j, 0), o.bySource.At(i, 0), features, spare)
	}
	for j := range r.sources {
		for i := j + 1; i < r.signals; i++ {
			noise := o.noise.At(i, j)
			vec.Mul(weight, o.bySource.At(i, 1), noise)
			vec.Mul(weight, weight, o.bySource.At(j, 1))
			sums.noiseSeen[g] += vec.Dot(weight, o.covariance.At(i, j))
			sums.noiseShape[g] += vec.Dot(weight, noise)

			copy(residual, o.covariance.At(i, j))
			vec.AddScaled(residual, -float32(r.Noise[g]), noise)
			vec.Mul(trust, residual, o.bySource.At(i, 1))
			vec.Mul(spare, residual, o.bySource.At(j, 1))
			vec.Mul(trust, trust, spare)
			sums.dependent[g] += vec.Sum(trust)
			if r.opts.Robust > 0 {
				vec.Affine(trust, trust, float32(1/r.opts.Robust), 1)
				vec.Reciprocal(trust, trust)
			} else {
				vec.Fill(trust, 1)
			}
			addLeak(i, j)
			if i < r.sources {
				addLeak(j, i)
			}
		}
	}
	// An output that is no source's shows the noise directly.
	for i := r.sources; i < r.signals; i++ {
		vec.Mul(weight, o.bySource.At(i, 1), o.noise.At(i, i))
		vec.Mul(weight, weight, o.bySource.At(i, 1))
		sums.noiseSeen[g] += vec.Dot(weight, o.covariance.At(i, i))
		sums.noiseShape[g] += vec.Dot(weight, o.noise.At(i, i))
	}
	return sums
}

// newLeak regresses the residual covariance on the source's energy. It overwrites weight and spare.
func newLeak(scale float64, weight, residual, source, own []float32, features [][]float32, spare []float32) leakSums {
	n := len(features) + 1
	l := leakSums{normal: make([]float64, n*n), target: make([]float64, n), own: scale * vec.Dot(weight, own)}
	project := func(dst []float64, values []float32, from int) {
		if from == 0 {
			dst[0] = scale * vec.Sum(values)
		}
		for f := max(from, 1); f < n; f++ {
			dst[f] = scale * vec.Dot(values, features[f-1])
		}
	}
	vec.Mul(spare, weight, residual)
	project(l.target, spare, 0)
	vec.Mul(weight, weight, source)
	project(l.normal, weight, 0)
	for f := 1; f < n; f++ {
		vec.Mul(spare, weight, features[f-1])
		project(l.normal[f*n:], spare, f)
	}
	return l
}

func window(columns [][]float32, lo, hi int) [][]float32 {
	part := make([][]float32, len(columns))
	for i, column := range columns {
		part[i] = column[lo:hi]
	}
	return part
}
