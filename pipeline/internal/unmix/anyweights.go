package unmix

import (
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Light adds, so photos are first taken to have weights and layers that are not negative. A program can also
// subtract pictures, and stretch each result to the full range: x = A s + b, for any A and b. That is the plain
// model of ICA. It has no tone curve and no motion, and leaves each layer's black, white and sign open.

const (
	// anyWeightsEvidence is the share of the dependence under light that any weights may leave, and be preferred.
	anyWeightsEvidence = 0.85
	// clearlySubtracted is the negative weight that no error of a fit explains.
	clearlySubtracted = -0.1
)

// fitAnyWeights returns the shots as they stood before they were registered, and their model under any weights, or nil if that leaves them dependent.
func fitAnyWeights(ctx context.Context, registered shots, layers int) (*photos, *estimate, error) {
	images := registered.images
	if len(images) > fewShots || slices.ContainsFunc(images, func(m *raster.Image) bool { return m.Bounds() != images[0].Bounds() }) {
		return nil, nil, nil
	}
	p := unmoved(images)
	if err := p.reduce(ctx, raster.Linear); err != nil {
		return nil, nil, err
	}
	o := p.cut(raster.Linear, patchesToFit, &p.arena)
	if o.anyWeights = true; o.tooFew() {
		return nil, nil, nil
	}
	if layers == 0 {
		layers = o.pictureAxes()
	}
	starts, fastICA := o.rotate(ctx, max(layers, 1))
	if starts == nil || layers < 2 {
		return nil, nil, ctx.Err()
	}
	c, err := p.polish(ctx, o, ica.Refinement{Mixing: starts[0]}, nil)
	if errors.Is(err, ica.ErrSingular) || err == nil && (c.Dependence > suspectDependence || c.determination(ctx) < clearlyDetermined) {
		return nil, nil, ctx.Err()
	} else if err != nil {
		return nil, nil, err
	}
	model := newModel(raster.Linear, c.Refinement)
	if unrelatedShot(model.Mixing) >= 0 || c.activeDependence(model) > suspectDependence || registered.reallyMoved(ctx, o) {
		return nil, nil, ctx.Err()
	}
	// With neither a weight nor an offset below zero, it is a model of light after all.
	if c.negative <= slightlyNegative && mat.Min(c.Mixing) >= clearlySubtracted {
		model.permute(model.orderBy(weightRange))
	} else if err := p.orient(model); err != nil {
		return nil, nil, err
	}
	found := newEstimate(separated, model, o)
	found.Solvers = append(fastICA.Report("FastICA fixed point"), c.refinement.Report("joint diagonalisation")...)
	found.Scatter, found.Information = o.diagnose(ctx, model)
	return p, found, ctx.Err()
}

// reallyMoved tells whether the motions of s make its shots much more alike than they were in before.
// A picture and its shifted copy would otherwise pass for the sum and difference of two layers.
func (s shots) reallyMoved(ctx context.Context, before *observations) bool {
	p := newPhotos(s, indices(len(s.images)))
	if !slices.ContainsFunc(p.inputs, s.moved) || p.reduce(ctx, raster.Linear) != nil {
		return false
	}
	after := p.cut(raster.Linear, patchesToChoose, &p.arena)
	difference := func(o *observations) (share float64) {
		for other := 1; other < len(o.units); other++ {
			second, total := secondEigenvalue(o.scales[o.atMost(1)], other, 1)
			share += second / (total + 1e-30)
		}
		return share
	}
	return !after.tooFew() && difference(after) < difference(before)/2
}

// outdoes tells whether e, a model with any weights, explains the shots better than one of light, which may be missing.
func (e *estimate) outdoes(light *estimate) bool {
	switch {
	case e == nil:
		return false
	case light == nil || light.model == nil:
		return e.model.Stretched
	}
	lessDependent, more := e.model.Dependence < anyWeightsEvidence*light.model.Dependence, e.model.layers() > light.model.layers()
	if !e.model.Stretched {
		return more && lessDependent
	}
	// Offsets do not show in the dependence. Where nothing else differs, a layer of light is then below zero.
	tie := light.model.Curve == raster.Linear && light.negative > slightlyNegative && anyWeightsEvidence*e.model.Dependence < light.model.Dependence
	return lessDependent || more || tie
}

// pictureAxes returns along how many axes the patches spread as those of a picture do. From the finest scale
// to the third, white noise keeps a sixteenth of its variance, and a picture about all.
func (o *observations) pictureAxes() (count int) {
	const leastShare, leastKept = 2e-4, 0.3
	variances := func(s int) []float64 {
		n := o.scales[s].Len()
		v, _ := principalAxes(pooled(o.scales[s], slices.Repeat([]float32{1 / float32(n)}, n), o.units))
		return v
	}
	finest, coarse := variances(0), variances(o.atMost(2))
	for i, v := range coarse {
		if v > leastShare*slices.Max(coarse) && v > leastKept*finest[i] {
			count++
		}
	}
	return count
}

// layersOf returns the layers of the copies k times smaller, indexed by layer and then colour.
func (p *photos) layersOf(u *unmixer, k int, tone *raster.Tone) [][]raster.Plane {
	light, layers := reduceAll(p.copies, k, tone), make([][]raster.Plane, u.layers)
	for c := range p.colours() {
		for j, layer := range u.apply(column(light, c), c, image.Point{}, k*p.k, nil) {
			layers[j] = append(layers[j], layer)
		}
	}
	return layers
}

// orient makes model a stretched one, and gives each layer the sign under which it is likelier to be a photograph. A layer that is added to every shot is seldom a negative.
func (p *photos) orient(model *Model) error {
	model.Blend, model.Stretched = true, true
	u, err := newUnmixer(model, p.images[0].Bounds().Max, p.colours())
	if err != nil {
		return err
	}
	for j, layer := range p.layersOf(u, p.thumbnailFactor(), nil) {
		odds := positiveOdds(layer)
		if slices.Min(column(model.Mixing, j)) > 0 {
			odds += 2
		}
		for _, row := range model.Mixing {
			row[j] *= math.Copysign(1, odds)
		}
	}
	return nil
}

// positiveOdds returns about the log odds that the colours of a picture are not those of its negative. Photographs
// tend to have highlights further from their mean than their shadows, a bright top, and warm or green colours.
func positiveOdds(colours []raster.Plane) float64 {
	grey := raster.Mean(colours, nil)
	n := float64(len(grey.Pix))
	vec.AddScalar(grey.Pix, grey.Pix, -float32(vec.Sum(grey.Pix)/n))
	top := 0.0
	for y := range grey.H {
		top += vec.Sum(grey.Row(y)) * (1 - 2*(float64(y)+0.5)/float64(grey.H)) / n
	}
	top /= math.Sqrt(vec.Dot(grey.Pix, grey.Pix)/n) + 1e-20
	black, white := float64(vec.Quantile(grey.Pix, 0.002)), float64(vec.Quantile(grey.Pix, 0.998))
	odds := 4*(black+white)/(white-black+1e-20) + 2.5*top
	if len(colours) == 3 {
		warm, green := grey.Clone().Pix, grey.Pix
		vec.Sub(warm, colours[0].Pix, colours[2].Pix)
		copy(green, colours[1].Pix)
		vec.AddScaledPair(green, -0.5, colours[0].Pix, colours[2].Pix)
		odds += 2.8 * (vec.Sum(warm) + vec.Sum(green)) / n / (math.Sqrt((vec.Dot(warm, warm)+vec.Dot(green, green))/n) + 0.01*(white-black) + 1e-20)
	}
	return odds
}

// stretch returns the encodings that spread each layer over the full range.
func (p *photos) stretch(u *unmixer) []encoding {
	return each(p.layersOf(u, 1, nil), func(colours []raster.Plane) encoding {
		black := slices.Min(each(colours, func(c raster.Plane) float32 { return vec.Min(c.Pix) }))
		span := max(slices.Max(each(colours, func(c raster.Plane) float32 { return vec.Max(c.Pix) }))-black, 1e-6)
		if p.k > 1 { // the copies lack the finest peaks
			black, span = black-0.03*span, 1.06*span
		}
		return encoding{scale: 1 / span, offset: -black / span}
	})
}
