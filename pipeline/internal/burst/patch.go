package burst

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// patch says where the first shot does not show the scene, which an obstruction or a clipped reflection hides. Its planes have the fine size.
type patch struct {
	hidden  raster.Plane // 1 where the other shots stand in
	unseen  raster.Plane // 1 where they cannot either
	filling picture      // the scene, continued there from its surroundings
	// lamps, unless empty, is 1 where a clipped pixel may hold any light. Elsewhere the scene lies within the reflection of it.
	lamps raster.Plane
}

func newPatch(scene picture, hidden, unseen, lamps raster.Plane) *patch {
	if vec.Max(hidden.Pix) == 0 && vec.Max(unseen.Pix) == 0 {
		return nil
	}
	known := ramp(unseen.Blur(0.7, nil), 0.5, 0)
	return &patch{hidden, unseen, scene.each(func(_ int, p raster.Plane) raster.Plane { return p.Fill(known) }), lamps}
}

// usableInOthers returns how far each view but the first can be used.
func usableInOthers(views []view) (usable []raster.Plane) {
	for _, v := range views[1:] {
		usable = append(usable, v.usable)
	}
	return usable
}

func (b *burst) obstructionPatch(views []view) *patch {
	hidden := ramp(b.best.cover(0), 0.07, 0.25)
	return newPatch(b.best.light, hidden, mul(affine(glimpsed(usableInOthers(views)), -1, 1), hidden), raster.Plane{})
}

func (b *burst) clippingPatch(views []view) *patch {
	clipped, lamps := b.clipped()
	others := ramp(total(usableInOthers(views)), 0.02, 0.2)
	return newPatch(b.best.light, mul(clipped, others), mul(mul(clipped, lamps), affine(others, -1, 1)), lamps)
}

// clipped returns 1 where the first shot is clipped, and 1 where the clipped patch is a lamp in the reflection: it
// moves with that, or at a depth of its own, so that most other shots show the place as far darker.
func (b *burst) clipped() (clipped, lamps raster.Plane) {
	e, first := b.best, b.fine[0]
	clipped = sub(first.seen, first.unclipped)
	half := affine(first.light.grey(), 0.5, 0)
	sums := raster.NewPlanes(4, clipped.W, clipped.H)
	votes, darker, covered, seen := sums[0], sums[1], sums[2], sums[3]
	for k, f := range b.fine[1:] {
		own, scene, front := sub(f.seen, f.unclipped), e.scene.motion[k], e.front.motion[k]
		inside, there := scene.Inside(), scene.Carry(own)
		vec.MulAdd(covered.Pix, inside.Pix, there.Pix)
		vec.MulAdd(votes.Pix, mul(front.Inside(), inside).Pix, sub(front.Carry(own), there).Pix)
		vec.MulAdd(darker.Pix, inside.Pix, ramp(sub(half, scene.Carry(f.light.grey())), -0.1, 0.1).Pix)
		vec.Add(seen.Pix, seen.Pix, inside.Pix)
	}
	// A broad light overlaps itself from shot to shot, so without its motion it could be taken out only in part.
	breadth := larger(clipped, ramp(half, 0.2, 0.25)).Blur(6, nil)
	lamps = raster.NewPlane(clipped.W, clipped.H)
	for _, patch := range componentsAbove(clipped, 0.1) {
		var lead, cast, dark, all, lost, broad float32
		for _, i := range patch {
			lead, cast, dark, all = lead+votes.Pix[i], cast+max(votes.Pix[i], -votes.Pix[i]), dark+darker.Pix[i], all+seen.Pix[i]
			lost, broad = lost+covered.Pix[i], broad+breadth.Pix[i]/float32(len(patch))
		}
		// A patch that is mostly clipped in the other shots too would be smeared over with its surroundings.
		if lead > 0.45*(cast+1) && lost < 0.6*all || dark > 0.45*(all+1) && broad < 0.6 {
			for _, i := range patch {
				if votes.Pix[i] > -0.5 { // a light of the scene may touch it
					lamps.Pix[i] = 1
				}
			}
		}
	}
	lamps = ramp(lamps.Blur(2.5, nil), 0.005, 0.04) // with its halo
	return larger(ramp(clipped.Blur(1.2, nil), 0.03, 0.25), lamps), lamps
}

// gradual returns 1 where the surroundings of a clipped patch are nearly white themselves, so that it lost little light.
func (f frame) gradual() raster.Plane {
	brightest := f.light[0]
	for _, p := range f.light[1:] {
		brightest = larger(brightest, p)
	}
	return ramp(brightest.Fill(ramp(f.unclipped.Blur(2, nil), 0.9, 0.99)), 0.55, 0.75)
}

// filled returns the share of the frame that is filled in, or 0 if that is too small to see.
func (p *patch) filled() float64 {
	if p == nil || mean(p.unseen) < 1e-4 {
		return 0
	}
	return mean(p.unseen)
}

// apply puts the mean of the other shots in place of the first where that is hidden, and the filling where all are.
// Tile cuts the comparison's area from a plane of the fine size.
func (p *patch) apply(t *comparison, tile func(raster.Plane) raster.Plane, arena *raster.Arena) {
	defer arena.Scope()()
	share, unseen := tile(p.hidden).Pix, tile(p.unseen).Pix
	if vec.Max(share) == 0 && vec.Max(unseen) == 0 {
		return
	}
	move := arena.Plane(t.sigma.W, t.sigma.H)
	vec.Fill(move.Pix, 1e-9)
	for _, usable := range t.usable[1:] {
		vec.Add(move.Pix, move.Pix, usable.Pix)
	}
	vec.Div(share, share, move.Pix)
	for c, planes := range t.excess {
		clear(move.Pix)
		for _, excess := range planes[1:] {
			vec.MulAdd(move.Pix, excess.Pix, share)
		}
		if p.lamps.Pix != nil {
			vec.Clamp(move.Pix, move.Pix, 0, math.MaxFloat32)
			sortPixels([]raster.Plane{move, combined(arena, vec.Add, affine(tile(p.lamps), 4, 0), combined(arena, vec.Div, t.reflection[c], t.sigma))})
		}
		affine(move, -1, 0)
		for k := 1; k < len(planes); k++ {
			vec.MulAdd(planes[k].Pix, move.Pix, t.usable[k].Pix)
		}
		vec.MulAdd(t.first[c].Pix, move.Pix, t.sigma.Pix)
		vec.Sub(move.Pix, tile(p.filling[c]).Pix, t.first[c].Pix)
		vec.MulAdd(t.first[c].Pix, move.Pix, unseen)
	}
}
