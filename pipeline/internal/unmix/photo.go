package unmix

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"
	"sync"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/method"
)

// PhotoModel is what the photo method estimated.
type PhotoModel struct {
	Model
	// Motion takes a pixel of the first input to its place in each input.
	Motion []raster.Homography `json:"motion"`
	// Covered is the area of the first input that every input covers.
	Covered method.Area `json:"covered"`
	// Noise is the standard deviation of the inputs' noise, as a share of white.
	Noise float64 `json:"noise"`
	// Ghosts says that the layers were left so dependent that the scene's leak is also measured around each place.
	Ghosts bool `json:"ghosts,omitempty"`
	// Signed lists, counted from 1, the layers that go below zero. Unless they are
	// floats, they are written as one half plus half their light.
	Signed []int `json:"signed,omitempty"`
}

var loneShot = method.Refuse("One photo alone cannot be separated: it gives one value a pixel, and two layers need two.",
	"Take a second shot from the same place with a polariser turned a quarter turn, or two to four more while moving the camera a little, and give them all.")

// FitPhotos registers the shots, and fits how they were mixed, unless an earlier model says so.
func FitPhotos(ctx context.Context, request method.Request, earlier *PhotoModel) (*method.Fit, *PhotoModel, error) {
	inputs := request.Inputs()
	known, err := photoPrior(request, earlier)
	if len(inputs) == 1 && (err == nil || earlier == nil) {
		return &method.Fit{Finding: loneShot}, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	alike, notes, err := withSameColours(ctx, inputs)
	if err != nil {
		return nil, nil, err
	}
	p, found, registered, err := explain(ctx, request, alike, known)
	if err != nil {
		return nil, nil, err
	}
	fit, covered := found.Fit, inputs[0].Bounds()
	if fit.Notes, fit.Solvers = notes, append(align.Solvers(registered...), fit.Solvers...); found.model == nil {
		return &fit, nil, nil
	}
	for _, m := range registered {
		covered = covered.Intersect(m.Covered)
	}
	model := &PhotoModel{Model: *found.model, Motion: p.motions, Covered: method.AreaOf(covered)}
	model.Ghosts = earlier == nil && model.Dependence > ghostDependence || earlier != nil && earlier.Ghosts
	fit.Mixing, fit.Covered = model.Mixing, []image.Rectangle{covered}
	return &fit, model, p.render(ctx, request, model, &fit)
}

// explain returns the better of two models of the images: light that a camera recorded, with how it moved, and any weights.
func explain(ctx context.Context, request method.Request, images []*raster.Image, known prior) (p *photos, light *estimate, registered []align.Motion, err error) {
	p, allFound := unmoved(images), true
	if known.model == nil || !known.model.Stretched {
		if registered, err = register(ctx, images); err != nil {
			return nil, nil, nil, err
		}
		for i, m := range registered {
			p.motions[i+1], allFound = m.H, allFound && m.Found
		}
		p = newPhotos(p.shots, p.inputs)
	}
	p.captures = request.Captures
	var plain *photos
	anyWeights := sync.OnceValues(func() (found *estimate, err error) {
		if known.model == nil {
			plain, found, err = fitAnyWeights(ctx, p.shots, known.layers)
		}
		return found, err
	})
	// In a burst each shot has the reflection in a place of its own, which would pass for one more layer.
	if len(images) > 2 && (!allFound || p.shifted()) {
		if rival, err := anyWeights(); err != nil || rival.outdoes(nil) {
			return plain, rival, nil, err
		}
		if err := giveWay(request, true, false); err != nil {
			return nil, nil, nil, err
		}
	}
	if light, err = p.estimate(ctx, known); err != nil {
		return nil, nil, nil, err
	}
	// A flash and an overlay leave their layers dependent by nature, which is no call for another model.
	if light.model != nil && (light.model.Flash || light.model.Blend) {
		return p, light, registered, nil
	}
	if light.Finding != separated || light.model.Dependence > chanceDependence || light.negative > slightlyNegative {
		if rival, err := anyWeights(); err != nil || rival.outdoes(light) {
			return plain, rival, nil, err
		}
	}
	if err := giveWay(request, light.mayBeBurst, true); err != nil {
		return nil, nil, nil, err
	}
	p, light, err = p.followDepth(ctx, known, light)
	return p, light, registered, err
}

// render adds the layers to fit, and what is measured for them to model.
func (p *photos) render(ctx context.Context, request method.Request, model *PhotoModel, fit *method.Fit) error {
	u, err := newUnmixer(&model.Model, p.images[0].Bounds().Max, p.colours())
	if err != nil {
		return err
	}
	shape, tone := p.images[0].Shape().With(p.colours(), request.Depth), model.Curve.Tone()
	shape.Bands = false
	if model.Ghosts && u.layers == 2 && request.Denoise > 0 && !model.Flash && !model.Blend && len(p.images) <= fewShots {
		p.removeGhosts(u, tone)
	}
	read := newImputer(p, u, &model.Model, tone).read
	r := &renderer{
		unmixer: u, newReader: func() reader { return read }, refocused: u.mixtures == 2 && u.layers == 2 && !model.Flash,
		shapes: slices.Repeat([]raster.Shape{shape}, u.layers), encodings: slices.Repeat([]encoding{{1, 0, tone}}, u.layers),
	}
	if slices.ContainsFunc(indices(len(p.images)), p.moved) {
		r.margin = 1
	}
	if p.flows != nil {
		fit.Notes = append(fit.Notes, "Near parts of the scene moved against the rest, and were aligned by themselves. The reflection may be doubled there.")
	}
	if model.Flash {
		fit.Notes = append(fit.Notes, flashNote)
	}
	var signed []int
	if model.Stretched {
		r.encodings = p.stretch(u)
		fit.Notes = append(fit.Notes, "The inputs are not sums of light, so each layer was stretched to the full range. One may be the negative of its source.")
	} else if !model.Flash {
		signed = p.signedLayers(u, tone)
	}
	for _, j := range signed {
		model.Signed = append(model.Signed, j+1)
		fit.Notes = append(fit.Notes, fmt.Sprintf("Layer %d darkens as well as brightens, so mid-grey stands for zero in it.", j+1))
		if shape.Depth != raster.Float32 {
			r.encodings[j] = encoding{scale: 0.5, offset: 0.5}
		}
	}
	model.Noise, err = r.denoise(ctx, model.Curve, request.Denoise, camera.RoundingNoise(p.images...))
	fit.Sources, fit.Solvers = []*raster.Tiled{r.tiled(128)}, append(fit.Solvers, r.noiseFit.Report(noiseSolver)...)
	return err
}

// signedLayers returns those that lie clearly below zero in much of their area.
func (p *photos) signedLayers(u *unmixer, tone *raster.Tone) []int {
	k := p.thumbnailFactor()
	invalid, below, all := p.invalidReduced(k), make([]float64, u.layers), make([]float64, u.layers)
	for j, colours := range p.layersOf(u, k, tone) {
		for c, layer := range colours {
			for at, v := range layer.Pix {
				if invalid[c].Pix[at] == 0 {
					all[j], below[j] = all[j]+float64(v*v), below[j]+float64(v*min(v, 0))
				}
			}
		}
	}
	return slices.DeleteFunc(indices(u.layers), func(j int) bool { return !(below[j] > clearlyNegative*all[j]) })
}

// giveWay returns method.ErrElsewhere if there is a suspicion, and another method bears it out.
func giveWay(request method.Request, suspicion, doubted bool) error {
	if !suspicion || request.Elsewhere == nil {
		return nil
	}
	suits, err := request.Elsewhere(doubted)
	if suits {
		return method.ErrElsewhere
	}
	return err
}

func photoPrior(request method.Request, earlier *PhotoModel) (prior, error) {
	known, err := newPrior(request, len(request.Inputs()), "inputs")
	if earlier != nil {
		known.model = new(earlier.Model)
		known.model.Mixing = request.Mixing
		if err := known.model.Check(len(request.Inputs())); err != nil {
			return known, notApplicable(err)
		}
	}
	return known, err
}

// withSameColours returns the inputs, all in grey if any is, and a note on that.
func withSameColours(ctx context.Context, inputs []*raster.Image) (alike []*raster.Image, notes []string, err error) {
	if i := slices.IndexFunc(inputs, func(m *raster.Image) bool { return m.Channels != 1 && m.Channels != 3 }); i >= 0 {
		return nil, nil, &method.InputError{Input: i, Reason: fmt.Sprintf("has %d channels, and a photo has 1 or 3: use the channels mode on it alone", inputs[i].Channels)}
	}
	if !slices.ContainsFunc(inputs, func(m *raster.Image) bool { return m.Channels != inputs[0].Channels }) {
		return inputs, nil, nil
	}
	alike = make([]*raster.Image, len(inputs))
	err = par.Each(ctx, len(inputs), func(i int) { alike[i] = inputs[i].Grey() })
	return alike, []string{"One input is grey, which leaves colour nothing to be separated by, so the layers are grey."}, err
}

// register returns how each input after the first lies against it.
func register(ctx context.Context, inputs []*raster.Image) ([]align.Motion, error) {
	found, errs := make([]align.Motion, len(inputs)-1), make([]error, len(inputs)-1)
	first := inputs[0].WithoutOutliers()
	err := par.Each(ctx, len(found), func(i int) {
		found[i], errs[i] = align.Register(ctx, first, inputs[i+1].WithoutOutliers(), align.Options{})
	})
	return found, cmp.Or(err, cmp.Or(errs...))
}
