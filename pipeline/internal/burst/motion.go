package burst

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/align"
)

// layer is how the scene, or what is in front of it, moves.
type layer struct {
	geometry align.Geometry
	motion   motion
}

// hypothesis is a pair of motions. Without a second layer, front is empty.
type hypothesis struct {
	scene, front layer
}

// dominantMotions returns the motion from the first image to each other one.
func dominantMotions(ctx context.Context, images []*raster.Image) ([]align.Motion, error) {
	const poor = 0.35
	motions, opts := make([]align.Motion, len(images)), align.Options{Wide: true, Sparse: true}
	for k := 1; k < len(images); k++ {
		direct, err := align.Register(ctx, images[0], images[k], opts)
		if err != nil {
			return nil, err
		}
		motions[k] = direct
		if direct.Match > poor || !motions[k-1].Found {
			continue
		}
		// A long sweep leaves the reach of one search, but each shot is near the one before.
		if step, err := align.Register(ctx, images[k-1], images[k], opts); err == nil && step.Found {
			guess := step.H.Mul(motions[k-1].H)
			chained, err := align.Register(ctx, images[0], images[k], align.Options{Guess: &guess, Sparse: opts.Sparse})
			if err == nil && chained.Found && (!direct.Found || chained.Match > direct.Match) {
				motions[k] = chained
			}
		}
	}
	return motions, ctx.Err()
}

// findScene explains the shots by one layer with depth, and drops those that do not show it.
func (b *burst) findScene(ctx context.Context) error {
	const leastShare, leastAgreement = 0.3, 0.15 // of the best shot's agreement, and of the first's with itself
	views, size := b.coarse.views(), b.coarse.size()
	var err error
	if b.tracks, err = align.Track(ctx, views, b.guesses, align.Wide); err != nil {
		return err
	}
	if b.planes = b.tracks.Planes(3); len(b.planes) == 0 {
		return nil
	}
	// A shot that the search for one homography lost, or led far astray, is matched again from what the patches say.
	if better := b.planes[0].Homographies(size); b.unsure {
		b.guesses, b.unsure = better, false
		return b.findScene(ctx)
	}
	h := hypothesis{scene: layer{geometry: b.tracks.Rigid(b.planes[0])}}
	if h.scene.motion, err = h.scene.geometry.Sweep(ctx, views, align.SweepOptions{Stiffness: stiff}); err != nil {
		return err
	}
	perfect := mean(align.Agreement([]raster.Plane{views[0], views[0]}, motion{align.Still(size.X, size.Y)}))
	agreements := make([]float64, len(b.guesses))
	for k := range agreements {
		agreements[k] = mean(align.Agreement([]raster.Plane{views[0], views[k+1]}, h.scene.motion[k:k+1]))
	}
	if k := floats.MinIdx(agreements); agreements[k] < max(leastShare*floats.Max(agreements), leastAgreement*perfect) {
		b.shots, b.coarse, b.fine, b.guesses = slices.Delete(b.shots, k+1, k+2), slices.Delete(b.coarse, k+1, k+2), slices.Delete(b.fine, k+1, k+2), slices.Delete(b.guesses, k, k+1)
		if len(b.shots) < 2 {
			return nil
		}
		return b.findScene(ctx)
	}
	h.scene.motion = h.scene.motion.polished(views, raster.Plane{}, sceneReach, 1)
	registered := b.coarse.registered(h.scene.motion)
	others := total(registered[1:].seen())
	b.testable = mul(ramp(others, 0.5*float32(len(b.guesses)), 0.5*float32(len(b.guesses))+0.5), b.coarse[0].unclipped)
	b.testable = ramp(b.testable.Blur(1.5, nil), 0.85, 1)
	// The front layer has least say in the finest detail.
	b.fitGains(registered, 1)
	b.alone = fitAlone(b.coarse, h, b.trial())
	b.best, b.aloneCost, b.mixing = b.alone, b.cost(b.alone.predicted), b.mixingEvidence()
	return nil
}

// The shares of the frame over which the corrections to each layer's rigid motion are smooth.
const (
	sceneReach = 0.02
	frontReach = 0.06
)

// The stiffness of a sweep: one that could follow each wire of a fence would leave no second layer to find.
const (
	stiff  = 4
	supple = 1.2 // once the other layer is taken out
)

// follow finds the motion of a layer again, with its depths, on views that show little of the other.
func (b *burst) follow(ctx context.Context, views []raster.Plane, own, other layer, reach float64) (layer, error) {
	tracks, err := align.Track(ctx, views, own.geometry.Homographies(b.coarse.size()), align.Narrow)
	if err != nil {
		return own, err
	}
	return swept(ctx, views, tracks.Rigid(own.geometry, other.geometry), reach)
}

// swept returns the layer of views that has a geometry.
func swept(ctx context.Context, views []raster.Plane, geometry align.Geometry, reach float64) (layer, error) {
	flows, err := geometry.Sweep(ctx, views, align.SweepOptions{Stiffness: (stiff + supple) / 2})
	return layer{geometry, motion(flows).polished(views, raster.Plane{}, reach, 2)}, err
}

// beyond returns the views of what each frame has beyond a scene that moves by m.
func (s stack) beyond(scene picture, m motion) []raster.Plane {
	back, grey, views := m.inverse(), scene.grey(), make([]raster.Plane, len(s))
	s.each(func(k int, f frame) frame {
		own, seen := grey, f.seen
		if k > 0 {
			own, seen = back[k-1].Warp(grey)[0], mul(seen, back[k-1].Inside())
		}
		light := f.light.grey()
		views[k] = div(sub(light, own), noiseSigma(picture{light.Blur(3, nil)}, nil)).Fill(seen)
		return f
	})
	return views
}
