package burst

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/solve"
)

// level is the work at one size: rounds of reweighting, each with some steps of conjugate gradients.
type level struct{ reduction, rounds, steps int }

// The schedules, from coarse to fine. Broad shapes take many steps, which are cheap at small sizes.
var (
	quick = []level{{2, 3, 10}, {1, 1, 8}}
	full  = []level{{8, 8, 12}, {4, 5, 10}, {2, 2, 8}, {1, 1, 6}}
)

// fitReflection explains frames as a scene and a reflection that move as h says. It has
// converged if its last round changed the reflection by less than epsilon.
func (b *burst) fitReflection(ctx context.Context, frames stack, h hypothesis, use selection, schedule []level) *explanation {
	e := &explanation{hypothesis: h, links: h.scene.motion.then(h.front.motion.inverse())}
	registered, scale := use.of(frames.registered(h.scene.motion)), float32(b.fine.size().X)/float32(frames.size().X)
	var p *problem
	for _, l := range schedule {
		p = newProblem(registered, e.links, l.reduction, scale, b.sparsity())
		if e.reflection == nil {
			e.reflection = raster.NewPlanes(len(frames[0].light), p.w, p.h)
		} else {
			e.reflection = e.reflection.doubled(p.w, p.h)
		}
		for range l.rounds {
			p.reweight(e.reflection)
			before := e.reflection.grey()
			p.minimise(ctx, e.reflection, l.steps)
			e.layerFit = solve.Result{Iterations: e.layerFit.Iterations + 1, Converged: rms(sub(e.reflection.grey(), before)) < epsilon}
		}
	}
	e.light = p.scene(p.subtracted(e.reflection))
	e.predicted = e.light.each(func(c int, p raster.Plane) raster.Plane { return add(p, e.reflection[c]) })
	fixOffset(e.reflection, e.light)
	for _, r := range e.reflection {
		atLeast(r, 0)
	}
	return e
}

// sparsity returns the weight of the prior on the reflection's light. The less of the frame bears a reflection
// out, the likelier it is that a broad difference between the shots is shading, which would leave false colour.
func (b *burst) sparsity() float32 {
	const ampleEvidence = 0.06
	if b.best.reflection == nil {
		return lambdaReflection
	}
	lack := ampleEvidence / b.best.evidence
	return lambdaReflection * float32(min(max(lack*lack, 1), 12))
}

// reversed reports whether the front layer of h owns more of the first shot's edges, by their contrast, than its scene. The camera is focused on the scene and exposed for it.
func (b *burst) reversed(h hypothesis) bool {
	views := b.coarse.views()
	lead := sub(align.Agreement(views, h.scene.motion), align.Agreement(views, h.front.motion)).Blur(1, nil)
	return vec.Dot(mul(lead, abs(lead.Clone())).Pix, gradientMagnitude(views[0]).Pix) < 0
}

// improveReflection alternates between the layers and their motions, each matched with the other layer taken out.
func (b *burst) improveReflection(ctx context.Context, tried *explanation) (*explanation, error) {
	var err error
	grey, h := b.coarse.grey(), tried.hypothesis
	if b.reversed(h) {
		h = hypothesis{h.front, h.scene}
	}
	e := b.fitReflection(ctx, grey, h, everyShot, quick)
	// The fitted scene has absorbed what lies at other depths of the reflection, and the median has kept its broad shapes.
	scene := picture{raster.Mean(append(grey.registered(h.scene.motion).median(), e.light...), nil)}
	if h.front, err = b.follow(ctx, grey.beyond(scene, h.scene.motion), h.front, h.scene, frontReach); err != nil {
		return nil, err
	}
	rest := grey.less(e.reflection, e.front.motion.inverse())
	if h.scene, err = b.follow(ctx, rest.views(), h.scene, h.front, sceneReach); err != nil {
		return nil, err
	}
	// A layer owns all its edges only now that it has its depths.
	if e = likelier(b.tryReflection(ctx, h, b.costsAlone(h)), tried); b.reversed(e.hypothesis) {
		e.scene, e.front = e.front, e.scene
		e = b.tryReflection(ctx, e.hypothesis, b.costsAlone(e.hypothesis))
	}
	return e, nil
}

// refineReflection finds the scene's depths and both layers at the fine size.
func (b *burst) refineReflection(ctx context.Context, e *explanation) (*explanation, error) {
	b.fitTone(ctx, e)
	e = b.fitReflection(ctx, b.coarse, e.hypothesis, everyShot, quick)
	size, h := b.fine.size(), e.hypothesis
	b.fitGains(b.coarse.less(e.reflection, h.front.motion.inverse()).registered(h.scene.motion), 1)
	h.front.motion = h.front.motion.resized(size)
	views := b.fine.less(e.reflection.resized(size), h.front.motion.inverse()).views()
	var err error
	if h.scene.motion, err = h.scene.geometry.Sweep(ctx, views, align.SweepOptions{Stiffness: supple, Shown: b.fine.belowWhite()}); err != nil {
		return nil, err
	}
	h.scene.motion = h.scene.motion.polished(views, raster.Plane{}, sceneReach, 2)
	return b.fitReflection(ctx, b.fine, h, everyShot, full), ctx.Err()
}
