package burst

import (
	"cmp"
	"context"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/pipeline/internal/align"
)

// tryFronts returns the best reflection and the best obstruction, which have no evidence if there is none. The front layer is one that
// shows only in what the scene leaves, or a plane that many patches lie on. The dominant plane itself may be a fence.
func (b *burst) tryFronts(ctx context.Context) (reflected, hidden *explanation, err error) {
	views, scene := b.coarse.views(), b.alone.scene.motion
	fronts, err := b.faintLayers(ctx, b.coarse.beyond(b.coarse.registered(scene).median(), scene))
	if err != nil {
		return nil, nil, err
	}
	if len(b.planes) > 1 {
		fronts = append(fronts, b.flat(b.planes[1], views))
	}
	reflected, hidden = new(explanation), new(explanation)
	for i, front := range fronts {
		if slices.ContainsFunc(fronts[:i], func(other layer) bool { return other.motion.distance(front.motion) < leastParallax }) {
			continue
		}
		h, found, err := b.paired(ctx, b.planes[0], front)
		if err != nil {
			return nil, nil, err
		}
		if found {
			alone := b.costsAlone(h)
			par.For(2, func(kind int) {
				if kind == 0 {
					reflected = likelier(reflected, b.tryReflection(ctx, h, alone))
				} else {
					hidden = likelier(hidden, b.tryObstruction(h, alone))
				}
			})
		}
		if max(reflected.evidence, hidden.evidence) > clearEvidence {
			break
		}
	}
	// Added light fits either way round, and an obstruction does not.
	if len(b.planes) > 1 {
		h, found, err := b.paired(ctx, b.planes[1], b.flat(b.planes[0], views))
		if err != nil {
			return nil, nil, err
		}
		if found {
			hidden = likelier(hidden, b.tryObstruction(h, b.costsAlone(h)))
		}
	}
	return reflected, hidden, nil
}

// paired returns the hypothesis of front and the scene that base is a part of, unless they move alike.
func (b *burst) paired(ctx context.Context, base align.Geometry, front layer) (h hypothesis, found bool, err error) {
	const leastAgreement = 0.025
	if front.motion.distance(base.Flows(b.coarse.size())) < leastParallax {
		return h, false, nil
	}
	views := b.coarse.views()
	taken := align.Agreement(views, front.motion).Blur(1, nil)
	free := ramp(taken.Clone(), 0.65, 0.3)
	h = hypothesis{layer{geometry: b.tracks.Rigid(base, front.geometry)}, front}
	if h.scene.motion, err = h.scene.geometry.Sweep(ctx, views, align.SweepOptions{Stiffness: stiff, Weight: free}); err != nil {
		return h, false, err
	}
	h.scene.motion = h.scene.motion.polished(views, free, sceneReach, 1)
	if len(b.shots) > 2 {
		return h, true, nil
	}
	// Two shots leave none to spare, and some reflection fits any pair. So more edges must recur.
	recurring := mean(larger(taken, align.Agreement(views, h.scene.motion).Blur(1, nil)))
	return h, recurring > mean(align.Agreement(views, b.alone.scene.motion))+leastAgreement, nil
}

// flat returns the layer of views that lies on a plane.
func (b *burst) flat(plane align.Geometry, views []raster.Plane) layer {
	return layer{plane, motion(plane.Flows(b.coarse.size())).polished(views, raster.Plane{}, frontReach, 2)}
}

// faintLayers returns the plane under which most of rest recurs, and that under which most of its outline does. Patches follow
// a layer that fills a small part of the frame, and whole frames one that is too soft or too repetitive for patches.
func (b *burst) faintLayers(ctx context.Context, rest []raster.Plane) (best []layer, err error) {
	size, outlines := b.coarse.size(), outlined(rest)
	guesses := b.planes[0].Homographies(size)
	tracks, err := align.Track(ctx, rest, guesses, align.Wide)
	if err != nil {
		return nil, err
	}
	planes := append(tracks.Planes(2), b.planes[min(len(b.planes), 2):]...)
	for _, views := range [][]raster.Plane{rest, outlines} {
		motions := make([]raster.Homography, len(guesses))
		if err := par.Each(ctx, len(motions), func(k int) {
			// Its only error is that of ctx.
			m, _ := align.Register(ctx, views[0].Image(), views[k+1].Image(), align.Options{Guess: &guesses[k], Sparse: true})
			motions[k] = m.H
		}); err != nil {
			return nil, err
		}
		planes = append(planes, align.PlaneOf(motions, size))
	}
	base := motion(b.planes[0].Flows(size))
	if planes = slices.DeleteFunc(planes, func(g align.Geometry) bool { return base.distance(g.Flows(size)) < leastParallax }); len(planes) == 0 {
		return nil, nil
	}
	type scored struct {
		align.Geometry
		recurrence float64
	}
	for _, views := range [][]raster.Plane{rest, outlines} {
		all := make([]scored, len(planes))
		par.For(len(all), func(i int) { all[i] = scored{planes[i], mean(align.Agreement(views, planes[i].Flows(size)))} })
		best = append(best, b.flat(slices.MaxFunc(all, func(a, b scored) int { return cmp.Compare(a.recurrence, b.recurrence) }).Geometry, views))
	}
	return best, nil
}
