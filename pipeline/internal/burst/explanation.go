package burst

import (
	"context"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/solve"
)

// explanation is one account of the shots. Shot k, registered on the scene B of the first, is
//
//	I_k = (1 - W_k A) B + W_k O
//
// where O is the light of the front layer, A its matte, and W_k its motion against the scene (Xue, Rubinstein, Liu and
// Freeman, "A computational approach for obstruction-free photography", 2015). A reflection has no matte.
type explanation struct {
	hypothesis
	links      motion       // W; nil without a front layer
	light      picture      // B
	reflection picture      // O, where there is no matte; else nil
	matte      raster.Plane // A, or empty
	layerFit   solve.Result

	predicted picture // what it says the first shot shows
	// evidence is the nats a pixel by which that beats the scene alone, if both were fitted without the first shot. The most wins.
	evidence float64
	// transparency is the evidence for a reflection that is left if each pixel may show either layer, as among the leaves of a plant.
	transparency float64
}

// likelier returns the explanation with more evidence, and in a tie the first.
func likelier(a, b *explanation) *explanation {
	if b.evidence > a.evidence {
		return b
	}
	return a
}

// selection is the frames that a fit draws on.
type selection int

const (
	everyShot selection = iota
	// otherShots leaves the first out, to be predicted. An account that has more unknowns gains nothing by them there.
	otherShots
)

// of returns the chosen ones of registered frames. A frame that is left out is not seen, and shows the mean of the rest.
func (s selection) of(registered stack) stack {
	if s == everyShot {
		return registered
	}
	chosen, none := slices.Clone(registered), raster.NewPlane(registered.size().X, registered.size().Y)
	chosen[0] = frame{registered[1:].mean(registered[1:].seen()), none, none}
	return chosen
}

// encoded returns light with about even noise, as the shot stores it.
func (s *shot) encoded(light raster.Plane) raster.Plane {
	if s.input.Depth == raster.Float32 {
		return stabilised(light)
	}
	p := raster.NewPlane(light.W, light.H)
	vec.Clamp(p.Pix, light.Pix, 0, 1)
	s.tone.Encode(p.Pix)
	return p
}

// cost returns how badly a prediction fits the first shot at each pixel: ½ log(1 + r²/s²), which is a Cauchy
// likelihood. It leaves out broad shapes, which uneven exposure changes and a reflection could always absorb.
func (b *burst) cost(predicted picture) raster.Plane {
	const s = 0.005
	first := b.shots[0]
	difference := highPass(mul(sub(first.encoded(b.coarse[0].light.grey()), first.encoded(predicted.grey())), b.testable), 4)
	cost := affine(mul(difference, difference).Blur(0.7, nil), 1/(s*s), 1)
	vec.Log(cost.Pix, cost.Pix)
	return affine(mul(cost, b.testable), 0.5, 0)
}

// costsAlone returns the cost of one layer alone, by each motion that is known of the shots and of h.
func (b *burst) costsAlone(h hypothesis) []raster.Plane {
	grey := b.coarse.grey()
	costs, layers := []raster.Plane{2: b.aloneCost}, []layer{h.scene, h.front}
	par.For(len(layers), func(i int) { costs[i] = b.cost(fitAlone(grey, hypothesis{scene: layers[i]}, b.trial()).predicted) })
	return costs
}

// scored sets the evidence for e, which was fitted at the coarse size. A front layer may cover a part of the frame
// only, so it is judged where it helps, and against the best that one layer does there, whose costs are alone.
func (b *burst) scored(e *explanation, alone []raster.Plane) *explanation {
	const around = 6
	own := b.cost(e.predicted)
	// gain lets the one layer change its motion every few pixels. Chance is what one of two equally good predictions gains here and there.
	gain := func(pixels float64, chance float32) float64 {
		least := alone[0].Blur(pixels, nil)
		for _, other := range alone[1:] {
			least = smaller(least, other.Blur(pixels, nil))
		}
		lead := sub(least, own.Blur(pixels, nil))
		if pixels < around {
			lead = lead.Blur(around, nil)
		}
		return mean(atLeast(affine(lead, 1, -chance), 0)) / (mean(b.testable) + 1e-3)
	}
	if e.evidence = gain(around, 0.03); e.reflection != nil {
		e.transparency = gain(1.5, 0.08)
	}
	return e
}

// trial returns the selection by which explanations are compared. One other shot alone cannot tell two layers apart.
func (b *burst) trial() selection {
	if len(b.shots) == 2 {
		return everyShot
	}
	return otherShots
}

// fitAlone explains frames by the scene alone.
func fitAlone(frames stack, h hypothesis, use selection) *explanation {
	registered := use.of(frames.registered(h.scene.motion))
	light := registered.mean(registered.agreeing(registered.seen()))
	return &explanation{hypothesis: h, light: light, predicted: light}
}

// tryReflection and tryObstruction return the scored explanations of a hypothesis, whose costsAlone are given.
func (b *burst) tryReflection(ctx context.Context, h hypothesis, alone []raster.Plane) *explanation {
	return b.scored(b.fitReflection(ctx, b.coarse.grey(), h, b.trial(), quick), alone)
}

func (b *burst) tryObstruction(h hypothesis, alone []raster.Plane) *explanation {
	return b.scored(fitObstruction(b.coarse, h, b.trial(), 2), alone)
}

// Levels of evidence. Scenes with nothing in front stay under the faint one, unless they are full of
// thin parts at many depths. Those look most like an obstruction, which also changes more if it is wrong.
const (
	faintEvidence            = 0.004
	leastObstructionEvidence = 0.06
	clearEvidence            = 0.1
	leastTransparency        = 0.005
	leastRecurrence          = 0.01
)

// matteShare is the part of a reflection's evidence from which an obstruction is preferred. Added light can mimic
// thin wires, at the price of a false veil between them, while a matte explains under half as much of a real reflection.
const matteShare = 2.0 / 3

// mostUnseen is the share of the frame that an obstruction may hide in all shots, if a reflection explains them about as well.
const mostUnseen = 0.15

// compareLayers sets best to the explanation with the most evidence at the coarse size. It does so once.
func (b *burst) compareLayers(ctx context.Context) error {
	if b.alone == nil || b.compared || b.mixing > clearMixing {
		return nil
	}
	b.compared = true
	reflected, hidden, err := b.tryFronts(ctx)
	if err != nil {
		return err
	}
	if hidden.evidence > faintEvidence && (hidden.evidence > matteShare*reflected.evidence || reflected.transparency < 2*leastTransparency) {
		if hidden, err = b.improveObstruction(ctx, hidden); err != nil {
			return err
		}
		// Under dense netting the matte would leave little of the scene, and added light does better.
		b.netted = reflected.evidence > matteShare*hidden.evidence && b.unseen(hidden) > mostUnseen
		if hidden.evidence > leastObstructionEvidence && !b.netted {
			b.best = hidden
			return nil
		}
	}
	if reflected.evidence < faintEvidence {
		return nil
	}
	if reflected, err = b.improveReflection(ctx, reflected); err != nil {
		return err
	}
	// Resampling softens the other shots, and a layer that hardly moves can gain a little by sharpening them again.
	if reflected.links.slight() && reflected.evidence < clearEvidence {
		return nil
	}
	if reflected.transparency > leastTransparency && b.recurrence(reflected.hypothesis) > leastRecurrence {
		b.best = reflected
	}
	return nil
}

// recurrence returns how far the edges that the scene leaves recur under the front layer's motion. Layers
// that keep still and change in weight leave edges too, but of either sign and in one place.
func (b *burst) recurrence(h hypothesis) float64 {
	return mean(align.Agreement(b.coarse.beyond(b.coarse.registered(h.scene.motion).median(), h.scene.motion), h.front.motion))
}

// refine replaces best by the same explanation of every shot at the fine size.
func (b *burst) refine(ctx context.Context) (err error) {
	evidence := b.best.evidence
	switch {
	case b.best.reflection != nil:
		b.best, err = b.refineReflection(ctx, b.best)
	case b.best.matte.Pix != nil:
		b.best, err = b.refineObstruction(ctx, b.best)
	default:
		h := b.best.hypothesis
		if h.scene, err = swept(ctx, b.fine.views(), h.scene.geometry, sceneReach); err != nil {
			return err
		}
		if b.best = fitAlone(b.fine, h, everyShot); len(b.shots) > 2 {
			registered := b.fine.registered(h.scene.motion)
			b.transient, b.unmatched = findTransient(registered), fitUnmatched(ctx, registered.unoccluded(h.scene.motion))
		}
	}
	if err == nil {
		b.best.evidence = evidence
	}
	return err
}
