package unmix

import (
	"context"
	"slices"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// A flash lights the scene behind the glass and not what is reflected in it, so the light that it adds holds no
// reflection (Lei and Chen, "Robust reflection removal with reflection-free flash-only cues", 2021). That light and the
// ambient one show the same things, and are not independent. So the mixing of a flash pair is not fitted: it is known.

const flashNote = "The shots are a flash pair. Layer 1 is the light that the flash added, which holds no reflection, and layer 2 is the rest."

// flashPair is two shots, of which one had a flash.
type flashPair struct {
	lit int
	// exposure is that of the lit shot, as a multiple of the other's.
	exposure float64
}

// statedFlash returns the pair if the camera says that it fired for just one of two shots.
func (p *photos) statedFlash() (flashPair, bool) {
	if len(p.captures) != 2 {
		return flashPair{}, false
	}
	lit := slices.IndexFunc(p.captures, func(c method.Capture) bool { return c.Flash == method.FlashFired })
	if lit < 0 || p.captures[1-lit].Flash != method.FlashOff {
		return flashPair{}, false
	}
	return p.flashPair(lit), true
}

// flashPair takes the exposures to be equal, unless the camera states both.
func (p *photos) flashPair(lit int) flashPair {
	if exposures := p.exposures(); exposures != nil {
		return flashPair{lit, min(max(exposures[lit]/exposures[1-lit], 1e-3), 1e3)}
	}
	return flashPair{lit, 1}
}

// seenFlash returns the pair if the pixels show one, given the best mixing of independent layers and the dependence that it leaves. One shot
// is brighter all over, the other shows what that adds too, and yet no mixing takes it out, as two lamps shade a scene differently.
func (p *photos) seenFlash(model *Model, dependence float64) (flashPair, bool) {
	const (
		leastAmbient = 0.1  // the weight, in the darker shot, of the layer that the other adds
		paneDimming  = 0.03 // how much more of the scene a pane reflects away in one shot than in the other
	)
	stated := func(c method.Capture) bool { return c.Flash != method.FlashUnknown }
	if len(p.images) != 2 || model.layers() != 2 || dependence <= suspectDependence || len(p.captures) == 2 && stated(p.captures[0]) && stated(p.captures[1]) {
		return flashPair{}, false
	}
	added := model.orderBy(weightRange)[1]
	if model.Pane != nil && weightRange(column(model.Mixing, 1-added)) > paneDimming {
		return flashPair{}, false
	}
	pair := p.flashPair(model.strongest(added))
	// A tone mapping can follow the flash's fall-off, and its weights then do not say which shot was lit.
	if other := p.flashPair(1 - pair.lit); model.ToneMapping != nil && p.darkenedShare(other) < mostDarkened {
		return other, true
	}
	return pair, model.Mixing[1-pair.lit][added] > leastAmbient && p.darkenedShare(pair) < mostDarkened
}

// mostDarkened is the share of the frame that misalignment may leave darker under a flash.
const mostDarkened = 0.01

// darkenedShare returns the share of the frame that is clearly darker in the lit shot, exposure apart.
func (p *photos) darkenedShare(pair flashPair) float64 {
	const margin, black = 0.03, 0.002
	k := p.thumbnailFactor()
	light, darker, valid := reduceAll(p.copies, k, p.curves()[0].Tone()), 0.0, 1e-9
	for c, invalid := range p.invalidReduced(k) {
		lit := light[pair.lit][c].Pix
		vec.AddScaled(lit, float32(-pair.exposure*(1-margin)), light[1-pair.lit][c].Pix)
		ramp(lit, lit, -1e6, -1e6*black)
		ramp(invalid.Pix, invalid.Pix, -1e3, 1)
		darker, valid = darker+vec.Dot(lit, invalid.Pix), valid+vec.Sum(invalid.Pix)
	}
	return darker / valid
}

// estimateFlash is estimateMixing for a pair that is known to be one.
func (p *photos) estimateFlash(ctx context.Context, pair flashPair) (*estimate, error) {
	all, err := p.observe(ctx, prior{})
	if err != nil {
		return nil, err
	} else if refused := p.screenPatches(all); refused != nil {
		return refused, nil
	}
	found, err := p.separateFlash(ctx, pair)
	if err == nil {
		found.Scatter, found.Information = found.observed.diagnose(ctx, found.model)
	}
	return found, err
}

// separateFlash returns the known mixing of the pair, under the likeliest curve: dependence cannot choose among curves here.
func (p *photos) separateFlash(ctx context.Context, pair flashPair) (*estimate, error) {
	curve := p.curves()[0]
	if err := p.averageAs(ctx, curve); err != nil {
		return nil, err
	}
	mixing := [][]float64{{0, 1}, {0, 1}}
	mixing[pair.lit] = []float64{1, pair.exposure}
	model := &Model{Mixing: rows(normalised(dense(mixing))), Curve: curve, Flash: true}
	found := newEstimate(p.judgeFlash(pair), model, p.cut(curve, patchesToChoose, new(raster.Arena)))
	c, err := found.observed.refine(ctx, ica.Refinement{Mixing: dense(model.Mixing)}, nil, ica.RefineOptions{})
	if err != nil {
		return nil, err
	}
	model.Dependence = c.Dependence
	return found, nil
}

func (p *photos) judgeFlash(pair flashPair) method.Finding {
	if p.darkenedShare(pair) > 5*mostDarkened {
		return method.Doubt("Parts of the shot with the flash are darker than without it, so more changed than the flash, and layer 1 is black there.",
			"Lock the exposure and the white balance, use a tripod, and stand near enough for the flash to reach the scene.")
	}
	return separated
}
