package moving

import (
	"context"
	"errors"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/align"
)

// effort is the work at one size: rounds of reweighting, each with some steps of descent.
type effort struct{ reduction, rounds, steps int }

// plan is the efforts from coarse to fine, and what their reflection must explain of the shots' differences to be believed.
type plan struct {
	efforts        []effort
	leastExplained float64
}

// Broad shapes take many steps, which are cheap at small sizes.
var (
	sketch = plan{[]effort{{4, 3, 10}, {2, 1, 8}}, 0.25}
	finish = plan{[]effort{{4, 6, 10}, {2, 2, 8}, {1, 1, 6}}, 0.42}
)

// settle alternates between the layers and their motions. It leaves no reflection if none explains the shots.
func (b *burst) settle(ctx context.Context) error {
	if err := b.solve(ctx, sketch); err != nil {
		return err
	}
	if b.reflection != nil && b.reflectionIsStronger() {
		b.swapLayers()
		if err := b.solve(ctx, sketch); err != nil {
			return err
		}
	}
	before := len(b.tracked())
	if err := b.refine(ctx); err != nil {
		return err
	}
	// A shot that only now found its reflection was registered with that still in it.
	if len(b.tracked()) > before {
		if err := errors.Join(b.solve(ctx, sketch), b.refine(ctx)); err != nil {
			return err
		}
	}
	if err := b.solve(ctx, finish); err != nil {
		return err
	}
	if b.reflection != nil {
		b.shots = b.tracked()
	} else if len(b.shots) >= 3 {
		b.glare = findGlare(b.greys())
	}
	return nil
}

// solve estimates the layers from the tracked shots, from coarse to fine.
func (b *burst) solve(ctx context.Context, plan plan) error {
	b.scene, b.reflection, b.explained = nil, nil, 0
	if b.parallax() < leastParallax {
		return nil
	}
	var p *problem
	var reflection picture
	for _, e := range plan.efforts {
		p = b.problem(e.reduction)
		if reflection == nil {
			reflection = newPicture(len(b.shots[0].light), p.w, p.h)
		} else {
			reflection = reflection.enlarged(p.w, p.h)
		}
		for range e.rounds {
			if err := ctx.Err(); err != nil {
				return err
			}
			p.reweigh(reflection)
			p.descend(reflection, e.steps)
		}
		if e.reduction == 2 {
			if b.explained = p.explained(reflection); !(b.explained >= plan.leastExplained) {
				return nil
			}
		}
	}
	scene := p.scene(p.cleaned(reflection))
	ground(reflection, scene)
	for _, r := range reflection {
		vec.Clamp(r.Pix, r.Pix, 0, math.MaxFloat32)
	}
	if p.scale > 1 {
		scene, reflection = scene.enlarged(b.frame.Dx(), b.frame.Dy()), reflection.enlarged(b.frame.Dx(), b.frame.Dy())
	}
	b.scene, b.reflection = scene, reflection
	return nil
}

// reflectionIsStronger reports whether the first motion followed the weaker layer, as it does when that has the finer texture.
func (b *burst) reflectionIsStronger() bool {
	contrast := func(p picture) float64 {
		grey := raster.Mean(p)
		vec.AddScalar(grey.Pix, grey.Pix, -quantile(grey, raster.Plane{}, 0.5))
		vec.Abs(grey.Pix, grey.Pix)
		return vec.Sum(grey.Pix)
	}
	return contrast(b.reflection) > 1.5*contrast(b.scene)
}

func (b *burst) swapLayers() {
	b.shots = b.tracked()
	for _, s := range b.shots[1:] {
		s.reflection.H = s.reflection.H.Inverse()
		s.scene.H = s.scene.H.Mul(s.reflection.H)
		s.register(b.frame)
	}
}

// refine registers each shot again on each layer, with the other taken out and with a local correction.
func (b *burst) refine(ctx context.Context) error {
	first, reflection := b.shots[0], b.reflection
	if reflection == nil {
		reflection = newPicture(len(first.light), b.frame.Dx(), b.frame.Dy())
	}
	scene := first.registered.less(reflection)
	sceneLook, unclipped, greyReflection := first.look(raster.Mean(scene)), first.unclipped(), raster.Mean(reflection)
	// The mean of the shots is the better scene to subtract: the first alone would leave its own reflection's detail.
	var common raster.Plane
	if b.reflection != nil {
		common = b.commonScene()
	}
	return b.eachOther(ctx, func(_ int, s *shot) {
		if b.reflection != nil {
			rest := masked(combined(vec.Sub, raster.Mean(s.registered), common), s.seen)
			opts := align.Options{Guess: &s.reflection.H, Sparse: true, Local: true, Stiffness: 3}
			if motion, ok := match(ctx, rest, greyReflection.Image(), opts); ok {
				s.reflection, s.tracked = motion, true
			}
		}
		over := s.over(reflection)
		usable := combined(vec.Mul, s.unclipped(), unclipped)
		vec.Mul(usable.Pix, usable.Pix, s.reflection.Inside(b.frame, b.frame, nil).Pix)
		s.expose(s.registered.less(over), scene, usable)
		cleaned, bounds := raster.Mean(s.light), s.light.bounds()
		exposure := float32(vec.Sum(s.gains)) / float32(len(s.gains))
		vec.AddScaled(cleaned.Pix, -exposure, raster.Mean(over).Warp(s.scene.Inverse(bounds), bounds, nil).Pix)
		if motion, ok := match(ctx, sceneLook, s.look(cleaned), align.Options{Guess: &s.scene.H, Local: true}); ok {
			s.scene = motion
			s.register(b.frame)
		}
	})
}

// commonScene returns the grey mean of the tracked shots less their reflections.
func (b *burst) commonScene() raster.Plane {
	sum, count := raster.NewPlane(b.frame.Dx(), b.frame.Dy()), filled(b.frame.Dx(), b.frame.Dy(), 1e-6)
	reflection := picture{raster.Mean(b.reflection)}
	for _, s := range b.tracked() {
		usable := combined(vec.Mul, s.seen, s.reflection.Inside(b.frame, b.frame, nil))
		vec.MulAdd(sum.Pix, usable.Pix, combined(vec.Sub, raster.Mean(s.registered), s.over(reflection)[0]).Pix)
		vec.Add(count.Pix, count.Pix, usable.Pix)
	}
	return combined(vec.Div, sum, count)
}
