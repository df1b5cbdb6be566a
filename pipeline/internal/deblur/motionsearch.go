package deblur

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
)

// The decays of paths that are straight and even, of a steady hand's, which nearly are, and of a trembling one's.
const rigid, steady, trembling = 20, 5, 1.6

// tremblingLead is how much more evidence a trembling hand needs, since its paths can also fit the scene.
const tremblingLead = 0.05

// bends are the second and third coefficients, relative to the first, from which a trembling path starts.
// The gradient would not bend a straight one. Their mirror images have the same spectra, and are tried later.
var bends = [][2]complex128{{0.3, 0.1i}, {0.3 + 0.3i, 0}, {0.2i, 0}, {0.3 - 0.3i, 0}, {0.05 + 0.05i, 0}, {0.1, -0.2i}}

// searchMotion returns the likeliest motion near flows, of which the first is the likeliest.
func (s *survey) searchMotion(ctx context.Context, flows []flow) motion {
	var straight, bent []motion
	for i, f := range flows[:min(len(flows), 2)] {
		straight = append(straight, f.bent([2]complex128{}, rigid))
		for _, bend := range bends[:len(bends)/(2*i+1)] {
			bent = append(bent, f.bent(bend, trembling))
		}
	}
	finer, coarser := s.spectraFor(flows[0].length())
	a, b := shape(ctx, straight, finer, coarser), shape(ctx, bent, finer, coarser)
	a.decay = steady
	if a, b = s.settle(ctx, a), s.settle(ctx, b, b.mirrored()); ctx.Err() != nil {
		return a
	}
	t, found := s.newTrial(max(a.length(), b.length())), []motion{a, b, b.mirrored()}
	return found[floats.MaxIdx([]float64{t.fit(a.kernels()) + tremblingLead, t.fit(b.kernels()), t.fit(found[2].kernels())})]
}

// bent returns the motion of f, with a bend in the paths of its shift.
func (f flow) bent(bend [2]complex128, decay float64) motion {
	return motion{[motionTerms]path{{f.shift, f.shift * bend[0], f.shift * bend[1]}, {f.turn}}, decay}
}

// spectralEquations returns those of each of windows under m, and their mean gain.
func (m motion) spectralEquations(windows []periodogram) ([]pathEquations, float64) {
	all, gains := make([]pathEquations, len(windows)), make([]float64, len(windows))
	eachSpectrum(len(windows), func(g grid, i int) { all[i], gains[i] = windows[i].equations(g, m.at(windows[i].z)) })
	return all, stat.Mean(gains, nil)
}

// shape returns the motion that best explains the power spectra, by a beam search from starts.
func shape(ctx context.Context, starts []motion, finer, coarser []periodogram) motion {
	gains := map[motion]float64{}
	for _, stage := range []struct {
		windows     []periodogram
		steps, kept int
	}{{coarser, 4, (len(starts) + 1) / 3}, {slices.Concat(finer, coarser), 5, 1}} {
		for i := range starts {
			for n := 0; n < stage.steps && ctx.Err() == nil; n++ {
				all, gain := starts[i].spectralEquations(stage.windows)
				starts[i] = starts[i].step(all, scaleOf(coarser[0].level))
				gains[starts[i]] = gain
			}
		}
		slices.SortStableFunc(starts, func(a, b motion) int { return cmp.Compare(gains[b], gains[a]) })
		starts = starts[:max(stage.kept, 1)]
	}
	return starts[0]
}

// settle raises the marginal likelihood of the best of starts, from a level at which its paths are short. That sees the phase, so it tells a motion from its mirror image.
func (s *survey) settle(ctx context.Context, starts ...motion) (m motion) {
	const shortest, longest, steps = 11, 26, 5
	top, least := min(int(2*math.Log2(max(starts[0].length()/shortest, 1))), s.levels.coarsest(48)), math.Inf(1)
	for _, start := range starts {
		sites := s.sites(top, start.length())
		start = start.refine(ctx, sites, steps)
		if f := stat.Mean(each(sites, func(_ int, s *site) float64 { return s.window.freeEnergy(s.kernel(start.at(s.z))) }), nil); !(f >= least) {
			m, least = start, f
		}
	}
	for level := top - 1; level >= 0 && m.length()*scaleOf(level+1) < longest && ctx.Err() == nil; level-- {
		m = m.refine(ctx, s.sites(level, m.length()), steps)
	}
	return m
}

// refine returns m after some steps on the marginal likelihood of sites.
func (m motion) refine(ctx context.Context, sites []*site, steps int) motion {
	for n := 0; n < steps && ctx.Err() == nil; n++ {
		m = m.step(each(sites, func(_ int, s *site) pathEquations { return s.equations(m.at(s.z)) }), sites[0].scale)
	}
	return m
}

// curveUnder finds the tone curve that goes with m.
func (s *survey) curveUnder(m motion) raster.Curve {
	sites := s.sites(s.levels.siteLevel(m.length()), m.length())
	return curveOf(pooledGamma(each(sites, func(_ int, s *site) [2]float64 { return s.gammaEquation(s.kernel(m.at(s.z))) })))
}
