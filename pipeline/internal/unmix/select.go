package unmix

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/camera"
)

// What a model pays for its parameters, in the log of the dependence.
const (
	parameterPrice = 0.012
	// unusualCurve is how many parameters a fitted curve counts for. That is far more than its two numbers,
	// since a curve also lowers the dependence by evening out noise and JPEG's errors, which is no evidence.
	unusualCurve = 6
)

// penalised is the one measure by which models of photos are compared. A richer model always fits a little
// better, so, as in Akaike's criterion, each parameter adds a fixed amount to the log of the dependence.
func penalised(dependence, parameters float64) float64 {
	return dependence * math.Exp(parameterPrice*parameters)
}

// curveParameters returns what a curve counts for. A usual one is free.
func curveParameters(curve raster.Curve) float64 {
	if curve == raster.Linear || curve == raster.SRGB || curve == camera.JPEGCurve {
		return 0
	}
	return unusualCurve
}

// The bounds of a curve that is fitted.
const leastGamma, mostGamma = 1.05, 12

// chanceDependence is what unrelated photographs leave, so that no other curve can do better.
const chanceDependence = 0.06

// fitConstant returns the best mixing that is the same all over the frame. Its cost ranks the tone curve of o.
func (o *observations) fitConstant(ctx context.Context, layers int) (*candidate, error) {
	best, err := o.multiStart(ctx, layers, nil)
	if err != nil {
		return nil, err
	}
	// Under a strong tint one matrix tells the colours apart instead of the layers, and is no start for a better model.
	kinds := best.variations()
	if o.colours > 1 && best.negative > clearlyNegative {
		if tinted, err := o.multiStart(ctx, layers, kinds[layers]); err == nil && tinted.cost < best.cost {
			best = tinted
		}
	}
	// The curve is judged with every variation allowed, or a varying mixing would be blamed on it.
	if varying, err := best.with(ctx, slices.Concat(best.variations()...)); err == nil {
		// One kind may bring all of the gain, and would pay only for itself.
		best.mayVary = penalised(varying.cost, float64(len(best.free)+len(placeTerms)-len(varying.free))) < best.cost
		best.cost = min(best.cost, varying.cost)
	}
	return best, nil
}

// processedScales returns how many of the finest scales a fit must leave out. Denoising, sharpening and JPEG treat faint detail otherwise than
// strong, which is no mixing, and would pass for a weaker layer. Chance leaves least dependence at the finest scale, and they leave most there.
func (p *photos) processedScales(ctx context.Context, c *candidate) int {
	const reach, clearly, leastSide = 4, 1.25, 96 // in pixels, as a ratio, and of what is left
	count := min(bits.Len(uint(min(reach/p.k, min(p.copies[0].Width, p.copies[0].Height)/leastSide))), len(c.scales)) - 1
	if count <= 0 {
		return 0
	}
	dependence := func(s int) float64 {
		r, err := ica.Refine(ctx, c.groups[s:s+1], ica.Refinement{Mixing: c.Mixing, Terms: c.Terms, Noise: c.Noise[s : s+1]}, ica.RefineOptions{})
		if err != nil {
			return 1
		}
		return r.SourceDependence
	}
	if dependence(0) < clearly*max(dependence(count), chanceDependence) {
		return 0
	}
	return count
}

// selectModel goes from a constant mixing under a usual curve to the variation and curve that the patches support.
func (p *photos) selectModel(ctx context.Context, best *candidate) (*candidate, error) {
	best.price() // fitConstant priced its curve
	if best.mayVary {
		best = best.selectVariation(ctx)
	}
	adjusted := p.searchCurve(ctx, best)
	if adjusted == best {
		return best, nil
	}
	// The variation may only have stood in for the curve.
	best, err := p.cut(adjusted.curve, patchesToChoose, &p.arena).refine(ctx, ica.Refinement{Mixing: adjusted.Mixing}, nil, rough)
	if err != nil {
		return nil, err
	}
	if best = best.selectVariation(ctx); adjusted.cost < best.cost {
		return adjusted, nil
	}
	return best, nil
}

// variations lists the further ways in which the mixing of c may vary: each layer by place, as when
// a polariser cuts a reflection unevenly, and then all by colour, as when the white balance changed.
func (c *candidate) variations() [][]freeTerm {
	kinds := make([][]freeTerm, c.layers()+1)
	for j := range c.layers() {
		kinds[j] = each(placeTerms, func(term int) freeTerm { return freeTerm{j, term} })
		if c.colours > 1 {
			kinds[c.layers()] = append(kinds[c.layers()], each(colourTerms, func(term int) freeTerm { return freeTerm{j, term} })...)
		}
	}
	return slices.DeleteFunc(kinds, func(kind []freeTerm) bool { return kind == nil || slices.Contains(c.free, kind[0]) })
}

// with refits c with more of its terms free.
func (c *candidate) with(ctx context.Context, more []freeTerm) (*candidate, error) {
	return c.refine(ctx, *c.Refinement, slices.Concat(c.free, more), rough)
}

// selectVariation is forward selection: it adds the best kind of variation for as long as that clearly helps.
func (c *candidate) selectVariation(ctx context.Context) *candidate {
	kinds := c.variations()
	richer, err := least(ctx, len(kinds), func(i int) (*candidate, error) { return c.with(ctx, kinds[i]) })
	if err != nil || richer.cost >= c.cost {
		return c
	}
	return richer.selectVariation(ctx)
}

// searchCurve is a pattern search: it moves to the best neighbouring curve while the dependence falls, and else halves its step.
func (p *photos) searchCurve(ctx context.Context, usual *candidate) *candidate {
	if len(p.curves()) == 1 || usual.free == nil && usual.Dependence < chanceDependence {
		return usual
	}
	best, arenas := usual, [3]*raster.Arena{&p.arena, {}, {}}
	for factor := 1.12; factor > 1.02; {
		curves := neighbouringCurves(best.curve, factor)
		next, err := least(ctx, len(curves), func(i int) (*candidate, error) {
			return p.cut(curves[i], patchesToChoose, arenas[i]).refine(ctx, best.start(), best.free, rough)
		})
		switch {
		case err == nil && penalised(next.Dependence, 1) < best.Dependence:
			best = next
		case best == usual:
			return usual
		default:
			factor = 1 + (factor-1)/2
		}
	}
	if best.cost >= usual.cost {
		return usual
	}
	return best
}

// neighbouringCurves returns a flatter and a steeper curve, and a pure power, as Adobe RGB has, with the same middle grey.
func neighbouringCurves(c raster.Curve, factor float64) []raster.Curve {
	curves := []raster.Curve{{Gamma: c.Gamma / factor, Offset: c.Offset}, {Gamma: c.Gamma * factor, Offset: c.Offset}}
	if c.Offset == raster.SRGB.Offset {
		curves = append(curves, raster.Curve{Gamma: -math.Log2(c.Decode(0.5))})
	}
	return slices.DeleteFunc(curves, func(c raster.Curve) bool { return c.Gamma < leastGamma || c.Gamma > mostGamma })
}
