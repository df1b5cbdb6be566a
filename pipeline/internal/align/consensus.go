package align

import (
	"cmp"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// inlierDistance is how far, in pixels, a match may lie from where a geometry puts it.
const inlierDistance = 1.2

// fit is a geometry with the depth of each track, and how well each agrees with it, from 0 to 1.
type fit struct {
	Geometry
	depths, agreement []float64
	support           float64
}

// Planes returns up to count planes that many tracks lie on, the best supported first. Each grows
// from one track to its neighbours, through all views at once, so that all follow the same layer.
func (t *Tracks) Planes(count int) (planes []Geometry) {
	const seeds, leastSupport = 24, 5
	for left := t.all; len(planes) < count; {
		starts := spread(left, seeds)
		fits := make([]fit, len(starts))
		par.For(len(fits), func(i int) { fits[i] = t.growPlane(left, starts[i]) })
		if len(fits) == 0 {
			break
		}
		best := slices.MaxFunc(fits, func(a, b fit) int { return cmp.Compare(a.support, b.support) })
		if best.support < leastSupport {
			break
		}
		planes, left = append(planes, best.Geometry), t.without(left, best.Geometry)
	}
	return planes
}

// without returns tracks less the matches that lie on a plane.
func (t *Tracks) without(tracks []track, plane Geometry) (left []track) {
	limit := math.Pow(2*inlierDistance*t.pixel(), 2)
	for _, tr := range tracks {
		rest, near := track{tr.point, make([][]sighting, len(tr.matches))}, 0
		for k, matches := range tr.matches {
			place := apply(plane.cameras[k].h, tr.point)
			rest.matches[k] = slices.DeleteFunc(slices.Clone(matches), func(c sighting) bool { return c.distance2(place) < limit })
			if len(matches) > 0 && matches[0].distance2(place) < limit {
				near++
			}
		}
		// Two layers may move alike in a view or two, and that must not cost the other one its matches there.
		if 2*near <= len(tr.matches) {
			left = append(left, tr)
		} else if near < len(tr.matches) && len(tr.matches) > 2 {
			left = append(left, rest)
		}
	}
	return left
}

// spread returns the most distinct track of each of about count runs of tracks, among those that all views match.
func spread(tracks []track, count int) (seeds []track) {
	distinct := func(tr track) (total float64) {
		for _, matches := range tr.matches {
			if len(matches) == 0 {
				total--
				continue
			}
			if total += matches[0].correlation; len(matches) > 1 {
				total -= 0.7 * (matches[1].correlation - leastCorrelation)
			}
		}
		return total
	}
	for run := range slices.Chunk(tracks, len(tracks)/count+1) {
		seeds = append(seeds, slices.MaxFunc(run, func(a, b track) int { return cmp.Compare(distinct(a), distinct(b)) }))
	}
	return seeds
}

func (t *Tracks) growPlane(tracks []track, seed track) fit {
	f := fit{depths: make([]float64, len(tracks)), agreement: make([]float64, len(tracks))}
	for k, h := range t.guesses {
		if len(seed.matches[k]) > 0 {
			from, to := apply(h, seed.point), seed.matches[k][0]
			h = raster.Translation(to.x-from.x, to.y-from.y).Mul(h)
		}
		for i := range h {
			h[i] /= h[8]
		}
		f.cameras = append(f.cameras, camera{h: h})
	}
	for _, round := range []struct{ radius, slack float64 }{{0.1, 2}, {0.17, 2}, {0.28, 2}, {0.45, 2}, {2, 2}, {2, 1.5}, {2, 1}, {2, 1}} {
		f.resect(tracks, 8, round.slack*inlierDistance*t.pixel(), func(p point) bool { return p.distance2(seed.point) < round.radius*round.radius })
	}
	return f
}

// tukey returns 1 for no distance, falling to 0 at twice tolerance.
func tukey(distance2, tolerance float64) float64 {
	rest := max(1-distance2/(4*tolerance*tolerance), 0)
	return rest * rest
}

// agrees returns how well a track at a depth agrees with g. It rises faster than the number of views that do, since one or two may by chance.
func (g Geometry) agrees(tr *track, depth, tolerance float64) float64 {
	total := 0.0
	for k := range g.cameras {
		place, _ := g.cameras[k].project(tr.point, depth)
		_, distance2 := tr.nearest(k, place)
		total += tukey(distance2, tolerance)
	}
	return math.Pow(total/float64(len(g.cameras)), 3)
}

// resect measures the support of the tracks that count, and improves the cameras by one reweighted step.
func (f *fit) resect(tracks []track, unknowns int, tolerance float64, counts func(point) bool) {
	steps := make([]resection, len(f.cameras))
	for k := range steps {
		steps[k].unknowns = unknowns
	}
	f.support = 0
	for i := range tracks {
		tr := &tracks[i]
		if !counts(tr.point) {
			continue
		}
		f.agreement[i] = f.agrees(tr, f.depths[i], tolerance)
		f.support += f.agreement[i]
		for k := 0; k < len(steps) && f.agreement[i] > 0.02; k++ {
			place, _ := f.cameras[k].project(tr.point, f.depths[i])
			if target, distance2 := tr.nearest(k, place); tukey(distance2, tolerance) > 0 {
				steps[k].add(&f.cameras[k], tr.point, f.depths[i], target, f.agreement[i]*tukey(distance2, tolerance))
			}
		}
	}
	for k := range steps {
		steps[k].step(&f.cameras[k])
	}
}

// triangulate gives each track the depth at which most views agree, of those that its best matches suggest.
func (f *fit) triangulate(tracks []track, tolerance float64) {
	// towards returns the terms of the least-squares change of depth that takes a track to target in view k.
	towards := func(tr *track, k int, depth float64, target func(place point) (point, float64)) (pull, stiffness float64) {
		place, w := f.cameras[k].project(tr.point, depth)
		to, weight := target(place)
		s := f.cameras[k].slope(place, w)
		return weight * (s.x*(to.x-place.x) + s.y*(to.y-place.y)), weight * (s.x*s.x + s.y*s.y)
	}
	f.support = 0
	for i := range tracks {
		tr := &tracks[i]
		best := f.agrees(tr, f.depths[i], tolerance)
		for k := 0; k < len(f.cameras) && best < 0.5; k++ {
			if len(tr.matches[k]) > 0 {
				pull, stiffness := towards(tr, k, 0, func(point) (point, float64) { return tr.matches[k][0].point, 1 })
				if a := f.agrees(tr, pull/(stiffness+1e-9), tolerance); a > best {
					best, f.depths[i] = a, pull/(stiffness+1e-9)
				}
			}
		}
		pulls, total := 0.0, 1e-3
		for k := range f.cameras {
			pull, stiffness := towards(tr, k, f.depths[i], func(place point) (point, float64) {
				to, distance2 := tr.nearest(k, place)
				return to, tukey(distance2, tolerance)
			})
			pulls, total = pulls+pull, total+stiffness
		}
		f.depths[i] += pulls / total
		f.support += best
	}
}

// Rigid returns the geometry of the layer that plane is a part of. Tracks on the planes of others are left out.
// Each of some tracks off the plane proposes the epipoles, and the best few are refined by alternating
// between the cameras and the depths.
func (t *Tracks) Rigid(plane Geometry, others ...Geometry) Geometry {
	const proposals, refined, rounds = 32, 3, 12
	tracks, tolerance := t.all, inlierDistance*t.pixel()
	for _, other := range others {
		tracks = t.without(tracks, other)
	}
	var fits []fit
	for _, seed := range spread(t.without(tracks, plane), proposals) {
		f := fit{cameras: slices.Clone(plane.cameras), depths: make([]float64, len(tracks)), agreement: make([]float64, len(tracks))}
		for k := range f.cameras {
			if c := &f.cameras[k]; len(seed.matches[k]) > 0 {
				place, w := c.project(seed.point, 0)
				c.e = [3]float64{w * (seed.matches[k][0].x - place.x), w * (seed.matches[k][0].y - place.y)}
			}
		}
		f.normalise()
		fits = append(fits, f)
	}
	if len(fits) == 0 {
		return plane
	}
	par.For(len(fits), func(i int) { fits[i].triangulate(tracks, 1.5*tolerance) })
	slices.SortStableFunc(fits, func(a, b fit) int { return cmp.Compare(b.support, a.support) })
	fits = fits[:min(len(fits), refined)]
	par.For(len(fits), func(i int) {
		for round := range rounds {
			slack := max(2-2*float64(round)/rounds, 0.8) * tolerance
			fits[i].triangulate(tracks, slack)
			fits[i].resect(tracks, 11, slack, func(point) bool { return true })
		}
	})
	best := slices.MaxFunc(fits, func(a, b fit) int { return cmp.Compare(a.support, b.support) })
	best.normalise()
	for _, other := range others {
		best.dropNear(tracks, other, tolerance)
	}
	best.setRange(tracks, t.pixel())
	return best.Geometry
}

// normalise scales the epipoles so that a unit of depth moves a point by at most about one unit.
func (f *fit) normalise() {
	longest := 1e-9
	for _, c := range f.cameras {
		longest = max(longest, math.Hypot(c.e[0], c.e[1])+0.3*math.Abs(c.e[2]))
	}
	for k := range f.cameras {
		for i := range 3 {
			f.cameras[k].e[i] /= longest
		}
	}
	for i := range f.depths {
		f.depths[i] *= longest
	}
}

// dropNear disowns the tracks that lie towards or beyond the plane of another layer. Where both
// layers are still, as a fence and the scene behind it are, one geometry holds them both.
func (f *fit) dropNear(tracks []track, other Geometry, tolerance float64) {
	const border = 0.6 // of the way from this layer's plane to the other's
	for i, tr := range tracks {
		var pull, stiffness, distance2 float64
		for k := range f.cameras {
			place, w := f.cameras[k].project(tr.point, 0)
			s, to := f.cameras[k].slope(place, w), apply(other.cameras[k].h, tr.point)
			pull, stiffness, distance2 = pull+s.x*(to.x-place.x)+s.y*(to.y-place.y), stiffness+s.x*s.x+s.y*s.y, distance2+to.distance2(place)
		}
		depth := pull / stiffness
		if onRay := depth*pull > 0.85*distance2; onRay && f.depths[i]/depth > border && math.Abs(depth) > 2*tolerance {
			f.agreement[i] = 0
		}
	}
}

// setRange spans, with a margin, the depths of the tracks that have neighbours at about their own.
func (f *fit) setRange(tracks []track, pixel float64) {
	const reach, leastAgreement, leastNeighbours = 0.1, 0.3, 2
	for i, tr := range tracks {
		neighbours := 0
		for j := 0; j < len(tracks) && f.agreement[i] > leastAgreement; j++ {
			if j != i && f.agreement[j] > leastAgreement && tr.distance2(tracks[j].point) < reach*reach && math.Abs(f.depths[i]-f.depths[j]) < 3*pixel {
				neighbours++
			}
		}
		if neighbours >= leastNeighbours {
			f.least, f.most = min(f.least, f.depths[i]), max(f.most, f.depths[i])
		}
	}
	margin := 0.25*(f.most-f.least) + pixel
	f.least, f.most = f.least-margin, f.most+margin
}
