package unmix

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

var separated = method.Finding{Verdict: method.Separated}

// Limits on the dependence of photos above the finest scale. Chance gives unrelated photographs up to
// about 0.11, and real scenes, which are partly polarised themselves, somewhat more.
const (
	suspectDependence = 0.125
	failedDependence  = 0.24
	// concentrated is how many times that of the whole frame the dependence is where a layer that fills little of it was taken out badly.
	concentrated = 2
)

const checkFiles = "Check the files, and keep the camera within a tenth of the frame and 5 degrees between the shots."

func (p *photos) judge(ctx context.Context, c *candidate) (*estimate, error) {
	model := c.model()
	if c.pane == nil {
		p.putSceneFirst(model, c.observations)
	}
	if shot := unrelatedShot(model.Mixing); shot >= 0 {
		found := refusal(fmt.Sprintf("Input %d has no layer in common with the rest: they are different photos, or too far apart to align.", p.inputs[max(shot, 1)]+1), checkFiles)
		found.mayBeBurst = p.moved(1)
		return found, nil
	}
	dependence, err := c.coarseDependence(ctx)
	if err != nil {
		return nil, err
	} else if pair, ok := p.seenFlash(model, dependence); ok {
		return p.separateFlash(ctx, pair)
	}
	found := newEstimate(separated, model, c.observations)
	found.negative, found.coarse = c.negative, dependence
	switch found.mayBeBurst = c.layers() > 1 && p.hasParallax(model); {
	case found.mayBeBurst:
		found.Finding = method.Doubt("The layers moved against each other between the shots, which leaves doubled edges.",
			"Use a tripod and wait until the reflection is still, or take three to five shots while moving and use the moving mode.")
	case c.pane == nil && c.determination(ctx) < determined:
		found.Finding = method.Doubt("Other mixings explain the shots as well as this one, so each layer may be a blend of the true ones.",
			"Even textures and noise cannot be told apart blind. Include a part with edges in the frame, or give the mixing with --matrix.")
	case c.leakError(model) > mostLeakError:
		found.Finding = method.Doubt("A layer is a haze with too little detail to measure its strength by, so some of it may be left in layer 1.",
			"Include a part where the reflection has edges, or turn the polariser until it is gone from one shot.")
	case p.secondShare < nearlyAlike:
		found.Finding = method.Doubt("The mixtures are so alike that separating them amplifies every error.", turnFurther)
	case dependence > failedDependence || dependence > suspectDependence && c.steadyLayerIsWeak(model):
		found.Finding = method.Doubt("The layers still hold traces of each other: something changed between the shots besides their strength.",
			"Keep the scene, its lighting and the focus the same, and change only the polariser.")
	case c.activeDependence(model) > max(suspectDependence, concentrated*dependence):
		found.Finding = method.Doubt("The shots differ in only a part of the frame, and layer 1 keeps traces of that part: it moved, or changed in more than its strength.",
			"Keep the reflection or the overlay in one place, and change only its strength.")
	}
	found.mayBeBurst = found.mayBeBurst || p.shifted() && found.Finding != separated
	return found, nil
}

// putSceneFirst orders the layers of a model of the patches o from the steadiest on. Where each of two shots had its own exposure,
// and the camera does not state them, that says nothing. The scene is then the layer that the first shot favours, as the manual asks.
func (p *photos) putSceneFirst(m *Model, o *observations) {
	const (
		steadier = 3    // the least factor between the log ratios of the layers under one exposure
		metered  = 1.15 // the most that automatic exposure leaves between the shots' mean light
	)
	if exposures := p.exposures(); exposures != nil {
		m.permute(m.orderBy(func(weights []float64) float64 {
			floats.Div(weights, exposures)
			return weightRange(weights) / floats.Max(weights)
		}))
		return
	}
	m.permute(m.orderBy(weightRange))
	a, fromCamera := m.Mixing, m.Curve != raster.Linear || len(m.Variation) > 0
	if !fromCamera || len(a) != 2 || m.layers() != 2 || m.strongest(0) != 1 || m.strongest(1) != 0 {
		return
	}
	light := each(o.scales[0].Mean, vec.Sum)
	if math.Pow(a[0][0], steadier) < a[1][1] || m.ToneMapping != nil && slices.Max(light) < metered*slices.Min(light) {
		m.permute([]int{1, 0})
	}
}

// weightRange puts first the layer whose weight changes least across the shots.
func weightRange(weights []float64) float64 { return floats.Max(weights) - floats.Min(weights) }

// judgeGiven takes the tone curve under which the model leaves the least dependence.
func (p *photos) judgeGiven(ctx context.Context, all []*observations, model *Model) (*estimate, error) {
	start := model.refinement(p.colours())
	best, err := least(ctx, len(all), func(i int) (*candidate, error) { return all[i].refine(ctx, start, nil, ica.RefineOptions{}) })
	if err == nil {
		err = p.averageAs(ctx, best.curve)
	}
	if err == nil && (model.Pane != nil || model.ToneMapping != nil) {
		best, err = p.measure(ctx, model, best.Noise)
	}
	if err != nil {
		return nil, err
	}
	model.Curve, model.Dependence, model.gains = best.curve, best.Dependence, best.gains
	found := newEstimate(separated, model, best.observations)
	dependence, err := best.coarseDependence(ctx)
	if found.coarse = dependence; model.Flash {
		lit := model.strongest(0)
		found.Finding = p.judgeFlash(flashPair{lit, model.Mixing[lit][1] / model.Mixing[1-lit][1]})
	} else if dependence > failedDependence {
		found.Finding = method.Doubt("The given mixing leaves traces of the layers in each other.",
			"Check that its rows are in the order of the inputs, or leave it out to have it estimated.")
	}
	return found, err
}

// coarseNoise returns the noise of the coarse patches.
func (c *candidate) coarseNoise() []float64 { return c.Noise[c.firstCoarse():] }

// coarseDependence is the dependence without the finest scale.
func (c *candidate) coarseDependence(ctx context.Context) (float64, error) {
	start := *c.Refinement
	start.Noise = c.coarseNoise()
	if model := c.model(); c.pane != nil {
		return newPatchTable(c.coarse(), model, start.Noise, nil, 1).dependence(model), nil
	}
	r, err := ica.Refine(ctx, c.coarse().groups, start, ica.RefineOptions{})
	if err != nil {
		return 0, err
	}
	return r.SourceDependence, nil
}

// unrelatedShot returns a shot that shares no layer with the others, or -1.
func unrelatedShot(mixing [][]float64) int {
	const leastShared = 0.08 // the weight that a layer needs in a second shot to be in both
	return slices.IndexFunc(indices(len(mixing)), func(i int) bool {
		for k, other := range mixing {
			for j, weight := range mixing[i] {
				if k != i && min(math.Abs(weight), math.Abs(other[j])) > leastShared {
					return false
				}
			}
		}
		return true
	})
}

// steadyLayerIsWeak reports whether most of the detail lies in layers that changed between the shots.
// A polariser dims only the reflection, so what the layers share is then more than a scene that is a little polarised.
func (o *observations) steadyLayerIsWeak(model *Model) bool {
	detail := o.layerDetail(dense(model.Mixing))
	return detail[0] < slices.Max(detail)
}

// mostUnexplained is the share of a stack's detail that a mixing may leave out of all its layers.
const mostUnexplained = 0.03

// ordered returns the model of c, with its layers in order.
func (s *specimen) ordered(c *candidate) *Model {
	model := &Model{Mixing: rows(c.stored(c.Mixing))}
	if s.sortLayers(model); c.layers() == s.channels() && !s.stained {
		c.dropChanceLeaks(model)
	}
	return model
}

// assess says how far model, which is that of c, can be trusted.
func (s *specimen) assess(c *candidate, model *Model) (*estimate, error) {
	found, layers := newEstimate(separated, model, c.observations), c.layers()
	switch {
	case invert(dense(model.Mixing)) == nil:
		return nil, ica.ErrSingular
	case layers > s.rank:
		found.Finding = method.Doubt(fmt.Sprintf("Of the %d layers, only %d can be told from noise, so the rest are guesses.", layers, s.rank),
			"Ask for fewer layers, or calibrate on a brighter field.")
	case s.record.Inked:
	case c.negative > clearlyNegative:
		found.Finding = method.Doubt("A layer goes far below zero, so too much was taken from it: two layers may lie in the same structures.",
			"Calibrate on controls that hold one dye or stain each, and apply that result.")
	case layers < s.rank && !s.stained && c.unexplainedShare(c.Mixing) > mostUnexplained:
		found.Finding = method.Doubt(fmt.Sprintf("The channels hold %d layers, so the %d asked for are mixtures of them.", s.rank, layers), "Leave out the number of layers.")
	}
	return found, nil
}

func (s *specimen) judgeGiven(_ context.Context, all []*observations, model *Model) (*estimate, error) {
	const advice = "Check that its rows are in the order of the channels and that the settings were the same, or leave it out to have it estimated."
	o := all[0]
	found := newEstimate(separated, model, o)
	switch mixing := o.inUnits(model).Mixing; {
	case !s.record.Inked && o.negativeShare(mixing) > clearlyNegative:
		found.Finding = method.Doubt("The given mixing takes a layer far below zero.", advice)
	case o.unexplainedShare(mixing) > mostUnexplained:
		found.Finding = method.Doubt("The channels hold detail that belongs to none of the given mixing's layers.", advice)
	}
	return found, nil
}

// sortLayers puts dyes in the order of the channels where they are strongest.
// Stains go by how much red they absorb, which puts the blue one of nuclei first.
func (s *specimen) sortLayers(model *Model) {
	order := model.orderBy(func(column []float64) float64 {
		if s.stained {
			return -column[0] / floats.Norm(column, 2)
		}
		// The middle of the spectrum, as a fraction, settles two layers that peak in one channel.
		return float64(floats.MaxIdx(column)) + floats.Dot(column, floats.Span(make([]float64, len(column)), 0, 0.5))/floats.Sum(column)
	})
	// With a layer for each channel, a dye keeps its own place even if a gain makes it brighter in another.
	if !s.stained && len(order) == s.channels() {
		for j, c := range ownChannels(dense(model.Mixing)) {
			order[c] = j
		}
	}
	model.permute(order)
}

// dropChanceLeaks clears the leaks that would be stronger than a dye in its own channel, and yet are lost in the
// detail of the channel that they reach, such as one of transmitted light. They would set the layer's units by chance.
// The model has a layer for each channel, in order.
func (o *observations) dropChanceLeaks(model *Model) {
	const lost = 0.05
	detail := each(indices(len(o.units)), func(c int) float64 { return o.detail(o.atMost(1), c, c) * o.units[c] * o.units[c] })
	for c, row := range model.Mixing {
		for j := range row {
			if leak := row[j] / model.Mixing[j][j]; leak > 1 && leak*leak*detail[j] < lost*detail[c] {
				row[j] = 0
			}
		}
	}
	model.Mixing = rows(normalised(dense(model.Mixing)))
}

// unexplainedShare returns the share of the detail that lies outside the columns of mixing, beyond twice its known noise.
func (o *observations) unexplainedShare(mixing *mat.Dense) float64 {
	unmixing, s, n := invert(mixing), o.atMost(1), len(o.units)
	if unmixing == nil {
		return 1
	}
	var outside, total float64
	for e := range n * n {
		i, k, sum := e/n, e%n, o.detail(s, e/n, e%n)
		if i == k {
			total += sum
			sum -= 2 * o.noise[s] * vec.Sum(o.groups[s].NoiseShape[i])
			outside += sum
		}
		for j, row := range unmixing {
			outside -= sum * mixing.At(i, j) * float64(row[k])
		}
	}
	return outside / (total + 1e-30)
}
