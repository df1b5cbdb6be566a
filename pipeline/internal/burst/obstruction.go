package burst

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
)

// fitObstruction explains frames as a scene and something that hides parts of it, which move as h says. It alternates
// between the matte, given the scene, and the scene, as the mean of the shots in which it is not hidden.
func fitObstruction(frames stack, h hypothesis, use selection, rounds int) *explanation {
	e := &explanation{hypothesis: h, links: h.scene.motion.then(h.front.motion.inverse())}
	registered, fronts := use.of(frames.registered(h.scene.motion)), use.of(frames.registered(h.front.motion))
	behind := h.front.motion.then(h.scene.motion.inverse())
	e.light = registered.pixelMedian()
	var front picture
	for range rounds {
		e.matte, front = matte(fronts, e.light, behind)
		visible := e.visibility(registered)
		// Where every shot seems hidden, the surroundings tell a wire from the gap beside it.
		known := glimpsed(visible)
		e.light = registered.mean(registered.agreeing(visible)).each(func(_ int, p raster.Plane) raster.Plane { return p.Fill(known) })
	}
	e.predicted = front.each(func(c int, p raster.Plane) raster.Plane { return blend(p, e.light[c], e.matte) })
	return e
}

// matte returns 1 where frames that are registered on the front layer agree better with each other than with the scene behind
// them, and what the first would show there. A thin or blurred obstruction lets a share t of the scene through, which is
// the slope of the frames F_k on the scene B_k behind them. The matte is the sign of a ratio of Cauchy likelihoods:
//
//	Σ_k log(s² + |F_k - B_k|²) - log(s² + |F_k - F̄ - t (B_k - B̄)|²)
func matte(fronts stack, scene picture, behind motion) (raster.Plane, picture) {
	const s, ridge, mostThrough, doubtful, certain = 0.015, 0.01, 0.6, 0.45, 0.85 // the last two are mean ratios
	n, size := float32(len(fronts)), fronts.size()
	backs := fronts.each(func(k int, f frame) frame {
		if k == 0 {
			return frame{light: scene, seen: f.seen}
		}
		return frame{light: behind[k-1].Warp(scene...), seen: mul(f.seen, behind[k-1].Inside())}
	})
	seen := backs.seen()
	front, back := fronts.mean(seen), backs.mean(seen)
	sigma := noiseSigma(front, nil)
	covariance, variance := raster.NewPlane(size.X, size.Y), affine(mul(sigma, sigma), ridge, 0)
	for k, f := range fronts {
		for c, p := range backs[k].light.less(back) {
			weighted := mul(p, seen[k])
			vec.MulAdd(covariance.Pix, weighted.Pix, sub(f.light[c], front[c]).Pix)
			vec.MulAdd(variance.Pix, weighted.Pix, p.Pix)
		}
	}
	through := div(covariance.Blur(0.8, nil), variance.Blur(0.8, nil))
	vec.Clamp(through.Pix, through.Pix, 0, mostThrough)
	own := front.less(back.each(func(_ int, p raster.Plane) raster.Plane { return mul(p, through) }))
	predicted := func(k int) picture {
		return own.each(func(c int, p raster.Plane) raster.Plane { return add(p, mul(through, backs[k].light[c])) })
	}
	ratios := make([]raster.Plane, len(fronts))
	par.For(len(fronts), func(k int) {
		light := fronts[k].light
		ratios[k] = div(affine(squaredResidual(light, backs[k].light, sigma), 1, s*s), affine(squaredResidual(light, predicted(k), sigma), n/(n-1), s*s))
		vec.Log(ratios[k].Pix, ratios[k].Pix)
	})
	total, count := raster.NewPlane(size.X, size.Y), filled(size.X, size.Y, 0.5)
	for k, ratio := range ratios {
		vec.MulAdd(total.Pix, ratio.Pix, seen[k].Pix)
		vec.Add(count.Pix, count.Pix, seen[k].Pix)
	}
	return ramp(div(total, count).Blur(0.8, nil), doubtful, certain), predicted(0)
}

// cover returns the matte over shot k, in the scene's frame, widened by its soft edge.
func (e *explanation) cover(k int) raster.Plane {
	const softEdge, unknown = 0.0022, 0.2 // the former is a share of the frame
	wide := e.matte.Blur(softEdge*float64(max(e.matte.W, e.matte.H)), nil)
	if k > 0 {
		// Beyond the first shot's frame the matte is unknown.
		return blend(e.links[k-1].Carry(wide), filled(wide.W, wide.H, unknown), e.links[k-1].Inside())
	}
	return wide
}

// visibility returns how far each registered frame shows the scene: 1 in the clear, and next to nothing behind the matte.
func (e *explanation) visibility(registered stack) []raster.Plane {
	weights := make([]raster.Plane, len(registered))
	par.For(len(weights), func(k int) {
		weights[k] = affine(e.cover(k), -9, 0)
		vec.Exp(weights[k].Pix, weights[k].Pix)
		vec.Mul(weights[k].Pix, weights[k].Pix, registered[k].seen.Pix)
	})
	return weights
}

// patched returns the views of frames with the obstruction painted over, and how far each pixel of each is clear of it.
func (e *explanation) patched(frames stack) (views, shown []raster.Plane) {
	size := frames.size()
	views, shown = frames.views(), make([]raster.Plane, len(frames))
	first := ramp(e.cover(0), 0.35, 0.1)
	par.For(len(views), func(k int) {
		if shown[k] = first; k > 0 {
			shown[k] = e.front.motion[k-1].Inverse().Carry(first)
		}
		shown[k] = shown[k].Resize(size.X, size.Y, nil)
		views[k] = views[k].Fill(shown[k])
	})
	return views, shown
}

// improveObstruction alternates between the matte and the motions, each matched where its own layer shows.
func (b *burst) improveObstruction(ctx context.Context, tried *explanation) (*explanation, error) {
	var err error
	h := tried.hypothesis
	views, _ := fitObstruction(b.coarse, h, everyShot, 2).patched(b.coarse)
	if h.scene, err = b.follow(ctx, views, h.scene, h.front, sceneReach); err != nil {
		return nil, err
	}
	alone := b.costsAlone(h)
	best := b.tryObstruction(h, alone)
	for range 2 {
		views := outlined(b.coarse.beyond(fitObstruction(b.coarse, h, everyShot, 1).light, h.scene.motion))
		tracks, err := align.Track(ctx, views, h.front.geometry.Homographies(b.coarse.size()), align.Narrow)
		if err != nil {
			return nil, err
		}
		// A fence is one smooth surface, and branches or bars need not be.
		smooth, deep := h, h
		smooth.front.motion = motion(tracks.Surface(h.front.geometry, b.coarse.size())).polished(views, raster.Plane{}, frontReach/2, 2)
		if deep.front, err = swept(ctx, views, tracks.Rigid(h.front.geometry, h.scene.geometry), frontReach); err != nil {
			return nil, err
		}
		next := likelier(likelier(best, b.tryObstruction(smooth, alone)), b.tryObstruction(deep, alone))
		settled := next.evidence < 1.1*best.evidence
		if best, h = next, next.hypothesis; settled {
			break
		}
	}
	return best, nil
}

// refineObstruction finds the scene's depths and the matte at the fine size.
func (b *burst) refineObstruction(ctx context.Context, e *explanation) (*explanation, error) {
	var err error
	h := e.hypothesis
	e = fitObstruction(b.coarse, h, everyShot, 2)
	h.front.motion = h.front.motion.polished(b.coarse.views(), ramp(e.cover(0), 0.2, 0.5), frontReach/2, 2)
	registered := b.coarse.registered(h.scene.motion)
	for k, visible := range e.visibility(registered) {
		registered[k].light = registered[k].light.each(func(c int, p raster.Plane) raster.Plane { return blend(p, e.light[c], visible) })
	}
	b.fitGains(registered, 1)

	size := b.fine.size()
	views, shown := e.patched(b.fine)
	if h.scene.motion, err = h.scene.geometry.Sweep(ctx, views, align.SweepOptions{Stiffness: supple, Shown: shown}); err != nil {
		return nil, err
	}
	h.scene.motion = h.scene.motion.polished(views, shown[0], sceneReach, 2)
	h.front.motion = h.front.motion.resized(size).polished(b.fine.views(), ramp(shown[0], 0.5, 0), frontReach/2, 2)
	return fitObstruction(b.fine, h, everyShot, 3), ctx.Err()
}

// outlined returns how far views of what lies beyond a scene differ from it. An obstruction
// looks the same in them whether it is darker or lighter than what it hides.
func outlined(beyond []raster.Plane) []raster.Plane {
	return picture(beyond).each(func(_ int, v raster.Plane) raster.Plane {
		return affine(ramp(abs(v.Clone()).Blur(0.7, nil), 0.02, 0.12), 0.06, 0)
	})
}

// glimpsed returns 1 where at least one frame shows the scene, given their visibilities.
func glimpsed(visible []raster.Plane) raster.Plane {
	sum := total(visible)
	vec.Log(sum.Pix, sum.Pix)
	return ramp(sum, -4, -2)
}

// unseen returns the share of the frame that the obstruction e, of the coarse size, hides in every shot.
func (b *burst) unseen(e *explanation) float64 {
	return 1 - mean(glimpsed(e.visibility(b.coarse.registered(e.scene.motion))))
}
