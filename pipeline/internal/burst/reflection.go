package burst

import (
	"context"
	"math"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/solve"
)

// level is the work at one size: rounds of reweighting, each with some steps of conjugate gradients.
type level struct{ reduction, rounds, steps int }

// The schedules, from coarse to fine. Broad shapes take many steps, which are cheap at small sizes.
var (
	quick     = []level{{2, 3, 10}, {1, 1, 8}}
	full      = []level{{8, 8, 12}, {4, 5, 10}, {2, 2, 8}, {1, 1, 6}}
	unmatched = []level{{8, 5, 10}, {4, 4, 8}, {2, 3, 6}, {1, 1, 5}}
)

// descend returns the reflection that minimises the problem at each level of schedule in turn. It has
// converged if its last round changed the reflection by less than epsilon.
func descend(ctx context.Context, schedule []level, at func(reduction int) *problem) (reflection picture, result solve.Result) {
	for _, l := range schedule {
		p := at(l.reduction)
		if reflection == nil {
			reflection = raster.NewPlanes(len(p.shots[0]), p.w, p.h)
		} else {
			reflection = reflection.doubled(p.w, p.h)
		}
		for range l.rounds {
			p.reweight(reflection)
			before := reflection.grey()
			p.minimise(ctx, reflection, l.steps)
			result = solve.Result{Iterations: result.Iterations + 1, Converged: rms(sub(reflection.grey(), before)) < epsilon}
		}
	}
	return reflection, result
}

// fitReflection explains frames as a scene and a reflection that move as h says.
func (b *burst) fitReflection(ctx context.Context, frames stack, h hypothesis, use selection, schedule []level) *explanation {
	e := &explanation{hypothesis: h, links: h.scene.motion.then(h.front.motion.inverse())}
	registered, scale := frames.registered(h.scene.motion), float32(b.fine.size().X)/float32(frames.size().X)
	registered = use.of(registered)
	visible := registered
	if use == everyShot {
		visible = registered.unoccluded(h.scene.motion)
	}
	var p *problem
	e.reflection, e.layerFit = descend(ctx, schedule, func(reduction int) *problem {
		// Occlusions are narrow. At the coarse levels they would cost whole cells, and with them the broad shapes.
		if reduction <= 2 {
			registered = visible
		}
		p = newProblem(registered, e.links, reduction, scale, b.sparsity())
		return p
	})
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

// edgeLead returns the log of how much more of the first shot's edges, by their contrast, the scene of h owns than its front layer. The camera is focused on the scene.
func (b *burst) edgeLead(h hypothesis) float64 {
	views := b.coarse.views()
	lead := sub(align.Agreement(views, h.scene.motion), align.Agreement(views, h.front.motion)).Blur(1, nil)
	contrast := mul(mul(lead, lead), gradientMagnitude(views[0]))
	scene := mean(mul(contrast, ramp(lead, 0, epsilon)))
	return math.Log((scene + 1e-12) / (mean(contrast) - scene + 1e-12))
}

// lightLead returns the log of how much more light the scene of e has than its reflection. Glass lets through far more than it reflects.
func (e *explanation) lightLead() float64 {
	return math.Log((max(mean(e.light.grey()), 0) + epsilon) / (mean(e.reflection.grey()) + epsilon))
}

// oriented returns e, or the same with its layers exchanged if that gives the scene more of the edges and of the light.
// The priors leave broad light to whichever layer is called the scene, so the light is compared with a fit the other way round.
func (b *burst) oriented(ctx context.Context, e *explanation) *explanation {
	exchanged := hypothesis{e.front, e.scene}
	if b.edgeLead(e.hypothesis)+e.lightLead() > b.fitReflection(ctx, b.coarse.grey(), exchanged, b.trial(), quick).lightLead() {
		return e
	}
	return b.tryReflection(ctx, exchanged, b.costsAlone(exchanged))
}

// improveReflection alternates between the layers and their motions, each matched with the other layer taken out.
func (b *burst) improveReflection(ctx context.Context, tried *explanation) (*explanation, error) {
	var err error
	grey, h := b.coarse.grey(), tried.hypothesis
	if b.edgeLead(h) < 0 {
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
	return b.oriented(ctx, likelier(b.tryReflection(ctx, h, b.costsAlone(h)), tried)), nil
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
