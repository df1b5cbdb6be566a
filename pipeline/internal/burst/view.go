package burst

import (
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/solve"
)

// view is a shot as the first one's frame sees it. Its planes have the fine size.
type view struct {
	*shot
	flow        align.Flow   // empty for the first
	reflection  picture      // the light that it has beyond the scene
	uncertainty raster.Plane // the likely error of that
	usable      raster.Plane
}

// views also sets the transient light that a reflection leaves.
func (b *burst) views() []view {
	e, registered := b.best, b.fine.registered(b.best.scene.motion)
	reflection, size := e.reflection, b.fine.size()
	if reflection == nil {
		reflection = raster.NewPlanes(len(e.light), size.X, size.Y)
	}
	scene, own := registered[0].light.less(reflection), reflection.grey()
	var visible []raster.Plane
	if e.matte.Pix != nil {
		visible = registered.agreeing(e.visibility(registered))
	}
	views, errs, shadings := make([]view, len(b.shots)), make([]float32, len(b.shots)), make([]solve.Result, len(b.shots))
	par.For(len(b.shots), func(k int) {
		v := view{shot: b.shots[k], reflection: reflection.clone(), usable: filled(size.X, size.Y, 1)}
		if k > 0 {
			v.flow, v.usable = e.scene.motion[k-1], registered[k].seen
			if e.reflection != nil {
				v.reflection, v.usable = e.links[k-1].Warp(reflection...), mul(v.usable, e.links[k-1].Inside())
				v.usable = mul(v.usable, ramp(registered[k].unclipped.Blur(1, nil), 0.8, 1))
			}
		}
		v.uncertainty = v.reflection.grey()
		if k > 0 {
			difference, both := registered[k].light.less(v.reflection).less(scene), v.usable
			if visible != nil {
				both = mul(ramp(mul(visible[0], visible[k]), 0.2, 0.6), both)
			}
			registered[k].light = registered[k].light.less(v.reflection)
			errs[k] = relativeError(difference.grey(), add(v.uncertainty, own), both)
			shadings[k] = addShading(v.reflection, difference, e.light, both)
			// A shot fades out before its edge, so that it leaves no seam.
			if v.usable = ramp(v.usable.Blur(2, nil), 0.7, 1); visible != nil {
				v.usable = mul(v.usable, visible[k])
			}
		} else if e.reflection != nil {
			limitRemoval(v.reflection, scene, e.light)
		}
		views[k] = v
	})
	if b.unmatched != nil {
		views[0].reflection = b.unmatched
	}
	for _, result := range shadings {
		b.shadingFit = b.shadingFit.And(result)
	}
	if e.reflection != nil && len(views) > 2 {
		registered[0].light = scene
		b.transient = findTransient(registered)
	}
	typical := quantile(errs[1:], nil, 0.5)
	par.For(len(views), func(k int) { views[k].uncertainty = uncertainty(views[k].uncertainty, typical) })
	return views
}

// limitRemoval lessens the first shot's reflection where taking it would leave that shot
// darker than the scene that all agree on, as happens beside things at another depth.
func limitRemoval(over, subtracted, agreed picture) {
	for c, p := range over {
		excess := sub(atLeast(agreed[c].Clone(), 0), subtracted[c]).Blur(2, nil)
		over[c] = atLeast(sub(p, atLeast(excess, 0)), 0)
	}
}

// relativeError returns the difference that is left between two shots as a part of their reflections, where those are brightest.
func relativeError(difference, reflections, usable raster.Plane) float32 {
	const k = 4
	difference, reflections, bright := difference.Reduce(k, nil), reflections.Reduce(k, nil), usable.Reduce(k, nil)
	least := quantile(reflections.Pix, bright.Pix, 0.95)
	for i, r := range reflections.Pix {
		if r <= least {
			bright.Pix[i] = 0
		}
	}
	return min(quantile(div(abs(difference), reflections).Pix, bright.Pix, 0.75), 0.1)
}

// uncertainty returns the likely error of a reflection, which it overwrites: a part of its light, since
// the tone curve is only assumed, and more at its edges, which the working size blurs.
func uncertainty(reflection raster.Plane, relativeError float32) raster.Plane {
	edges := affine(abs(highPass(reflection, 1)), 3, 1e-6)
	vec.AddScaled(edges.Pix, 3*relativeError, abs(reflection).Pix)
	return edges.Blur(1.5, nil)
}

// addShading adds to over the part of a shot's difference from the first that is a smooth gain on the
// scene, such as vignetting, which would otherwise show as patches wherever the shot replaces the first.
//
//	gain ← G * (w ratio) / G * w,  w = Cauchy(ratio - gain),  G a Gaussian
func addShading(over, difference, scene picture, usable raster.Plane) (result solve.Result) {
	const k, rounds, cauchyScale, tolerance = 8, 3, 0.1, 0.01
	mask := usable
	usable = usable.Reduce(k, nil)
	sigma := float64(max(usable.W, usable.H)) / 20
	for c, light := range scene {
		light = atLeast(light.Clone(), 2*dark)
		ratio := div(mul(difference[c], mask).Reduce(k, nil), affine(mul(light, mask).Reduce(k, nil), 1, 1e-6))
		gain, last := raster.NewPlane(ratio.W, ratio.H), raster.Plane{}
		for range rounds {
			w := sub(ratio, gain)
			vec.Mul(w.Pix, w.Pix, w.Pix)
			solve.Cauchy(w.Pix, usable.Pix, cauchyScale)
			gain, last = div(mul(ratio, w).Blur(sigma, nil), affine(w.Blur(sigma, nil), 1, 1e-3)), gain
		}
		result = result.And(solve.Result{Iterations: rounds, Converged: rms(sub(gain, last)) < tolerance})
		vec.MulAdd(over[c].Pix, enlarged(gain, over.bounds(), k, nil).Pix, light.Pix)
	}
	return result
}
