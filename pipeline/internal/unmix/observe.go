package unmix

import (
	"context"
	"image"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/camera"
)

// How many patches of each scale and colour choose among the models of photos, and fit the chosen one.
// A stack of more than eight channels gets fewer than patchesOfStack, since each costs more.
const (
	patchesToChoose = 600
	patchesToFit    = 2000
	patchesOfStack  = 4000
)

// observations are the patches of the mixtures under one tone curve, and how a fit is to take them.
type observations struct {
	curve  raster.Curve
	scales []patches.Scale
	groups []ica.Covariances
	// colours is the number of colour channels of each mixture, and units the stored value that is 1 in each.
	colours int
	units   []float64
	// noise is the known noise level of each group, or nil if a fit is to measure it.
	noise []float64
	// leastPatches is the fewest that a fit is made from, and icaSamples the most that FastICA takes.
	leastPatches, icaSamples int
	negativity               negativity
	// anyWeights lets the mixing go below zero.
	anyWeights bool
	// frame is the size of the first photo.
	frame image.Point
	// toneMapping, if set, was undone before the patches were cut. It gave these gains.
	toneMapping *ToneMapping
	gains       []raster.Plane
}

// addGroups describes each scale as ica.Refine takes it. No pixel has less noise variance than
// least, and variance gives that of mixture i, up to a common level, from the means of the patches.
func (o *observations) addGroups(least float64, variance func(i int, dst, means []float32)) {
	for _, scale := range o.scales {
		group := ica.Covariances{Entries: scale.Covariance, LeastNoise: least * whiteNoise(scale)}
		for i, means := range scale.Mean {
			group.NoiseShape = append(group.NoiseShape, make([]float32, len(means)))
			variance(i, group.NoiseShape[i], means)
		}
		o.groups = append(o.groups, group)
	}
}

// whiteNoise returns the variance that pixels with noise of variance 1 give a patch: two differences of two means each.
func whiteNoise(scale patches.Scale) float64 { return 4 / float64(int(1)<<(2*scale.Level)) }

func (o *observations) tooFew() bool { return patches.Count(o.scales) < o.leastPatches }

// atMost returns the index of scale s, or of the coarsest if there are fewer.
func (o *observations) atMost(s int) int { return min(s, len(o.scales)-1) }

// detail returns the sum over the patches of scale s of their covariance between two mixtures.
func (o *observations) detail(s, i, j int) float64 {
	return vec.Sum(o.scales[s].Covariance[i*len(o.units)+j])
}

// coarse returns o without its finest scale, which belongs to noise, JPEG and defocus.
func (o *observations) coarse() *observations { return o.from(o.firstCoarse()) }

// firstCoarse returns the index of the first scale above single pixels, if there is one.
func (o *observations) firstCoarse() int { return o.atMost(max(1-o.scales[0].Level, 0)) }

// from returns o from scale s on.
func (o *observations) from(s int) *observations {
	coarse := *o
	coarse.scales, coarse.groups = o.scales[o.atMost(s):], o.groups[o.atMost(s):]
	return &coarse
}

// inUnits returns the mixing of model as one of the patches.
func (o *observations) inUnits(model *Model) ica.Refinement {
	r := model.refinement(o.colours)
	r.Mixing.Apply(func(i, _ int, v float64) float64 { return v / o.units[i] }, r.Mixing)
	r.Normalise()
	return r
}

// under returns the observations under curve, or else the first.
func under(all []*observations, curve raster.Curve) *observations {
	return all[max(slices.IndexFunc(all, func(o *observations) bool { return o.curve == curve }), 0)]
}

// observe makes the reduced copies of the shots, and cuts them under each usual curve, or under the known one.
func (p *photos) observe(ctx context.Context, known prior) ([]*observations, error) {
	curves := p.curves()
	if err := p.reduce(ctx, curves[0]); err != nil {
		return nil, err
	}
	if known.model != nil && known.model.Curve != (raster.Curve{}) {
		curves = []raster.Curve{known.model.Curve}
	}
	all := make([]*observations, len(curves))
	return all, par.With(ctx, len(curves), func(arena *raster.Arena, i int) { all[i] = p.cut(curves[i], patchesToChoose, arena) })
}

// cut returns at most limit patches a scale and colour of the copies, decoded by curve.
func (p *photos) cut(curve raster.Curve, limit int, arena *raster.Arena) *observations {
	return p.cutBy(curve, patches.Options{Limit: limit}, arena)
}

// cutUnder is cutBy with both the curve and the tone mapping of model undone.
func (p *photos) cutUnder(model *Model, opts patches.Options) *observations {
	defer p.arena.Scope()()
	var gains []raster.Plane
	if model.ToneMapping != nil {
		gains = model.ToneMapping.gains(p.surrounds(model.Curve))
	}
	for _, gain := range gains {
		inverse := gain.Clone()
		vec.Reciprocal(inverse.Pix, inverse.Pix)
		opts.Gains = append(opts.Gains, inverse.Resize(p.copies[0].Width, p.copies[0].Height, &p.arena))
	}
	o := p.cutBy(model.Curve, opts, &p.arena)
	o.toneMapping, o.gains = model.ToneMapping, gains
	return o
}

// border returns the width of the strip around m that no fit looks at. Scans and edited photos
// often have a line there, which is an edge in all layers at once, and would pass for a leak.
func border(m *raster.Image) int { return min(m.Width, m.Height) / 128 }

// chroma returns the patches of the two colour differences of the copies, from half their size on, as JPEG keeps them. Red, green and blue
// are nearly copies of each other. Their differences are new evidence, and are quiet where a busy scene has one hue.
func (p *photos) chroma(curve raster.Curve) []ica.Covariances {
	const k = 2
	light := reduceAll(p.copies, k, curve.Tone())
	images := each(light, func(planes []raster.Plane) *raster.Image {
		toOpponent(planes[0], planes[1], planes[2])
		vec.Scale(planes[0].Pix, planes[0].Pix, 1.0/3)
		return raster.FromPlanes(planes[1:], raster.Float32, nil)
	})
	spoilt := raster.Mean(p.invalidReduced(k), nil)
	vec.Scale(spoilt.Pix, spoilt.Pix, 3)
	gain := camera.NewNoiseGain(curve)
	opts := patches.Options{Spoilt: []raster.Plane{spoilt, spoilt}, Limit: patchesToFit, Margin: border(images[0]), Finest: p.finest}
	return each(patches.Cut(images, opts, &p.arena), func(scale patches.Scale) ica.Covariances {
		group := ica.Covariances{Entries: scale.Covariance, Basis: basis(scale.X, scale.Y, scale.Channel)}
		group.LeastNoise = camera.RoundingNoise(p.images...) * whiteNoise(scale) / float64(p.k*p.k*k*k)
		for _, planes := range light {
			shape := sampleAt(planes[0], group.Basis)
			gain.Apply(shape, shape)
			group.NoiseShape = append(group.NoiseShape, shape)
		}
		return group
	})
}

// cutBy is cut with further options.
func (p *photos) cutBy(curve raster.Curve, opts patches.Options, arena *raster.Arena) *observations {
	opts.Tone, opts.Spoilt, opts.Margin, opts.Finest = curve.Tone(), p.invalid, border(p.copies[0]), p.finest
	o := &observations{
		curve: curve, frame: p.images[0].Bounds().Max, colours: p.colours(), units: slices.Repeat([]float64{1}, len(p.copies)),
		leastPatches: 12, icaSamples: 2000, negativity: negativity{scale: 2},
		scales: patches.Cut(p.copies, opts, arena),
	}
	gain := camera.NewNoiseGain(curve)
	o.addGroups(camera.RoundingNoise(p.images...)/float64(p.k*p.k), func(_ int, dst, means []float32) { gain.Apply(dst, means) })
	for s, scale := range o.scales {
		o.groups[s].Basis = basis(scale.X, scale.Y, scale.Channel)
	}
	return o
}

const (
	// mostUnequal bounds the ratio between the units of two channels.
	mostUnequal = 300
	// leastVariance is the noise, where the mean noise is 1, that is allowed for even in the dark.
	leastVariance = 0.01
	// outlineWeight is what a patch on the outline of the specimen counts. All dyes end there together, which looks
	// like a leak. Such patches still decide where there are no others, as for spots on an empty ground.
	outlineWeight = 0.02
)

// observe measures the detectors and the background on a sample of the stack, and cuts that into patches.
func (s *specimen) observe(ctx context.Context, _ prior) ([]*observations, error) {
	m, err := newSample(ctx, s.stack)
	if err != nil {
		return nil, err
	}
	n := s.channels()
	s.detectors = make([]detector, n)
	if err := par.Each(ctx, n, func(c int) { s.detectors[c] = measureDetector(s.stack, m, c) }); err != nil {
		return nil, err
	}
	s.findBackground()
	s.foreign = m.inked
	// Noise and a shift between the channels own single pixels, and subsampled chroma the next scale too.
	finest := 1
	if s.stained && m.chromaIsSubsampled() {
		finest = 2
	}
	for finest > 0 && min(m.invalid[0].W, m.invalid[0].H)>>finest < 32 {
		finest--
	}
	o := &observations{
		curve: raster.Linear, colours: 1, units: m.standardise(s.detectors),
		leastPatches: 6 * n, icaSamples: 4000, negativity: negativity{sigmas: 0.25, absent: 0.01},
	}
	darkVariance := make([]float64, n)
	for c, d := range s.detectors {
		darkVariance[c] = d.Floor/(o.units[c]*o.units[c]) + leastVariance
	}
	options := patches.Options{Spoilt: m.invalid, Limit: max(patchesOfStack*8/max(n, 8)/len(m.invalid), 1)}
	var outlines []patches.Scale
	// Many channels need more patches than a small image has at its usual scales.
	for options.Finest = finest; options.Finest >= 0 && o.tooFew(); options.Finest-- {
		par.For(2, func(i int) {
			if i == 0 {
				o.scales = patches.Cut(m.channels, options, new(raster.Arena))
			} else {
				outlines = patches.Cut([]*raster.Image{m.background(floats.Sum(darkVariance))}, options, new(raster.Arena))
			}
		})
	}
	o.addGroups(0.1, func(c int, dst, means []float32) {
		vec.Clamp(dst, means, 0, unlimited)
		vec.Affine(dst, dst, float32(s.detectors[c].Gain/o.units[c]), float32(darkVariance[c]))
	})
	o.noise = each(o.scales, whiteNoise)
	for g, outline := range outlines {
		weight := make([]float32, outline.Len())
		for p := range weight {
			if weight[p] = 1; outline.Mean[0][p]+outline.Covariance[0][p] > 0 {
				weight[p] = outlineWeight
			}
		}
		o.groups[g].Weight = weight
	}
	return []*observations{o}, nil
}
