package deblur

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
)

// schedule is how a kernel is refined at one level.
type schedule struct {
	// iterations is how many latent images it finds.
	iterations int
	l0Prior
}

var (
	// following suits a kernel that is about right, and starting a blob that has yet to take a shape.
	following = schedule{5, l0Prior{lambda: 0.0095, boost: 0.08}}
	starting  = schedule{10, l0Prior{lambda: 0.0095, boost: 0.2}}
)

// Lengths are in pixels of a level.
const (
	coarsestSide = 44 // the shorter side of the first level
	seedSigma    = 2  // of the blob that each level starts afresh
	seedReach    = 40 // no blob grows into a kernel as long as this
	widestSearch = 90 // finer levels would cost much and add little to so large a kernel
	leastTrail   = 9
)

// The steps that raise a kernel's marginal likelihood, and their penalty on its spread while it may grow and once it has its shape.
const (
	scoringIterations          = 8
	growingSpread, exactSpread = 0.01, 0.003
)

const (
	beamWidth = 2
	// beamMargin is how much more free energy than the best a kernel may have and be followed further.
	beamMargin = 0.3
	// lengthBonus, for each factor e in length, offsets the free energy's liking for a compact kernel, which is easier to get exactly right.
	lengthBonus = 0.1
	// alike is the similarity from which two kernels count as one.
	alike = 0.93
)

// search returns the likeliest blur, at full size. It is a beam search from coarse levels to fine: at each, the
// kernels from above compete by their free energy with a fresh blob, with the photo's light trail, and with any streak that its
// spectra show. So no size need be known, and a kernel that has shrunk to a dot at one level is found again at another. A length that is not zero is a hint of the blur's.
func (s *survey) search(ctx context.Context, length int, streak raster.Plane, progress *meter) blur {
	var beam []raster.Plane
	top := s.levels.coarsest(coarsestSide)
	if length > 0 {
		top = min(top, max(int(2*math.Log2(float64(length)/(3*seedSigma))), 0))
	} else {
		beam = []raster.Plane{gaussian(0.5)}
	}
	for level := top; ; level-- {
		for i, k := range beam {
			beam[i] = following.refine(ctx, s, k, level)
		}
		if len(beam) == 0 || level > 0 && extent(beam[0]) < seedReach && (length == 0 || level >= top-2) {
			beam = append(beam, starting.refine(ctx, s, gaussian(seedSigma), level))
		}
		if s.trail.Pix != nil {
			if k := resized(s.trail, 0, level); extent(k) >= leastTrail {
				if beam = append(beam, k); extent(k) < 2*leastTrail {
					beam = append(beam, following.refine(ctx, s, k, level))
				}
			}
		}
		if streak.Pix != nil {
			if k := resized(streak, 0, level); extent(k) >= leastTrail && extent(k) < 20 {
				beam = append(beam, starting.refine(ctx, s, softened(k, 0.8), level))
			}
		}
		beam = s.fittest(beam, level)
		if progress.advance(0.3 / float64(top+1)); level == 0 || extent(beam[0]) > widestSearch || ctx.Err() != nil {
			b := s.polish(ctx, s.polish(ctx, blur{beam[0], midGamma}, level, 5), level, scoringIterations)
			return blur{resized(b.kernel, level, 0), b.curve}
		}
		beam = slices.DeleteFunc(beam, func(k raster.Plane) bool { return extent(k) > widestSearch })
		for i, k := range beam {
			beam[i] = resized(k, level, level-1)
		}
	}
}

// grow returns the blur that a dot grows into when the marginal likelihood corrects it at each of the finer
// levels. It cannot escape a wrong start, as search can, but it is quicker, and more exact on a small or round kernel.
func (s *survey) grow(ctx context.Context, progress *meter) blur {
	top, b := s.levels.coarsest(coarsestSide), blur{gaussian(0.5), midGamma}
	for level := top; ; level-- {
		before := b.curve
		b = s.correct(ctx, b, level)
		if progress.advance(0.3 / float64(top+1)); level > 0 && extent(b.kernel) <= widestSearch && ctx.Err() == nil {
			b.kernel = enlarged(b.kernel, math.Sqrt2)
			continue
		}
		if b.curve == midGamma && ctx.Err() == nil {
			b.curve = s.estimateCurve(b.kernel, level)
		}
		if b.curve != before {
			b = s.correct(ctx, b, level)
		}
		return blur{resized(b.kernel, level, 0), b.curve}
	}
}

// correct is one level of grow. It also decides the tone curve if the estimate is clear.
func (s *survey) correct(ctx context.Context, b blur, level int) blur {
	defer s.scope()()
	k, l := s.roomFor(b.kernel, level)
	windows := s.windows(l, b.curve)
	if following.alternate(ctx, windows, k, level); level > 3 && extent(k) <= evidenceSide || ctx.Err() != nil {
		return blur{k, b.curve}
	}
	states := raiseLikelihood(ctx, windows, k, scoringIterations, growingSpread)
	if ctx.Err() == nil && b.curve == midGamma && level > 0 && (level <= 2 || extent(k) > seedReach) {
		if t := gammaEstimate(states, k); t > 0.06 || t < -0.05 {
			b.curve = curveOf(t)
		}
	}
	return blur{k, b.curve}
}

// fittest returns the few of kernels that are worth following, the likeliest first.
func (s *survey) fittest(kernels []raster.Plane, level int) (beam []raster.Plane) {
	if len(kernels) == 1 {
		return kernels
	}
	type scored struct {
		kernel raster.Plane
		cost   float64
	}
	all, size := make([]scored, len(kernels)), 7
	for i, k := range kernels {
		kernels[i], size = centred(k), max(size, min(extent(k), seedReach))
	}
	for i, f := range s.meanFreeEnergies(s.layOut(level, size, size).first(2), midGamma, kernels...) {
		all[i] = scored{kernels[i], f - lengthBonus*math.Log(float64(extent(kernels[i])))}
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(a.cost, b.cost) })
	for _, c := range all {
		repeats := func(k raster.Plane) bool { return similarity(k, c.kernel) > alike }
		if len(beam) == 0 || len(beam) < beamWidth && c.cost < all[0].cost+beamMargin && !slices.ContainsFunc(beam, repeats) {
			beam = append(beam, c.kernel)
		}
	}
	return beam
}

// roomFor returns k with room to grow, and the windows of its level.
func (s *survey) roomFor(k raster.Plane, level int) (raster.Plane, layout) {
	frame := s.levels.size(level)
	k = withRoom(k, max(min(frame.X, frame.Y)/3, 3))
	return k, s.layOut(level, k.W, k.H)
}

// refine improves the shape of a kernel at one level.
func (plan schedule) refine(ctx context.Context, s *survey, k raster.Plane, level int) raster.Plane {
	defer s.scope()()
	k, l := s.roomFor(k, level)
	plan.alternate(ctx, s.windows(l, midGamma), k, level)
	return k
}

// alternate finds L0 latent images of windows and the kernel k that fits them, in turn and in place.
func (plan schedule) alternate(ctx context.Context, windows []*window, k raster.Plane, level int) {
	f, last := newKernelFit(k, len(windows), windows[0].arena), plan.at(windows, level)
	cost := penalty{
		ridge:  0.012 + 0.03*min(float64(level), 3),
		spread: 0.5 / math.Sqrt(float64(len(windows)*windows[0].size.X*windows[0].size.Y)),
	}
	for iteration := range plan.iterations {
		p := last
		p.lambda *= math.Pow(1.6, 1-float64(iteration)/float64(plan.iterations-1))
		f.step(ctx, cost, func(i int, e normalEquations) { windows[i].latentEquations(e, k, p) })
	}
}

// polish makes a kernel of the right shape exact, and decides its tone curve if that is still open.
func (s *survey) polish(ctx context.Context, b blur, level, iterations int) blur {
	defer s.scope()()
	k, l := s.roomFor(b.kernel, level)
	states := raiseLikelihood(ctx, s.windows(l, b.curve), k, iterations, exactSpread)
	if b.curve == midGamma && ctx.Err() == nil {
		b.curve = curveOf(gammaEstimate(states, k))
	}
	return blur{k, b.curve}
}

// raiseLikelihood improves k in place by Fisher scoring of the windows' marginal likelihood, and returns their last states.
func raiseLikelihood(ctx context.Context, windows []*window, k raster.Plane, iterations int, spread float64) []*epState {
	states := newStates(windows)
	f := newKernelFit(k, len(states), states[0].arena)
	for range iterations {
		f.step(ctx, penalty{spread: spread}, func(i int, e normalEquations) { states[i].scoringEquations(e, k) })
	}
	return states
}

// at scales lambda by the contrast that the windows of a level have. It is larger at
// coarse levels, to escape the answer that there is no blur, and the finest has no boost.
func (p l0Prior) at(windows []*window, level int) l0Prior {
	energy := 0.0
	for _, w := range windows {
		energy += w.energy / float64(len(windows))
	}
	p.lambda *= math.Sqrt(energy) * math.Pow(1.265, min(float64(level), 6))
	if level == 0 {
		p.lambda, p.boost = 0.7*p.lambda, 0
	}
	return p
}

// withRoom returns k with a margin into which it can grow, and odd sides of at most limit.
func withRoom(k raster.Plane, limit int) raster.Plane {
	box := support(k).Inset(-max(7, int(0.15*float64(extent(k)))))
	centre := box.Min.Add(box.Max).Div(2)
	rx, ry := min(box.Dx(), limit-1)/2, min(box.Dy(), limit-1)/2
	return cut(k, image.Rect(-rx, -ry, rx+1, ry+1).Add(centre))
}
