package deblur

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
)

// The decays of paths that are straight and even, of a steady hand's, which nearly are, and of a trembling one's.
const rigid, steady, trembling = 20, 5, 1.6

// tremblingLead is how much more evidence a trembling hand needs, since its paths can also fit the scene.
const tremblingLead = 0.1

// searchMotion returns the likeliest motion near flows, of which the first is the likeliest.
func (s *survey) searchMotion(ctx context.Context, flows []flow) motion {
	const starts = 12 // from the first flow, and a third as many from the next
	var straight, bent []motion
	random := rand.New(rand.NewPCG(1, 2))
	for i, f := range flows[:min(len(flows), 2)] {
		straight = append(straight, motion{terms: [motionTerms]path{{f.shift}, {f.turn}}, decay: rigid})
		for n := range starts / (2*i + 1) {
			bent = append(bent, f.bent(random, 0.5+float64(n%3)/2))
		}
	}
	finer, coarser := s.spectraFor(flows[0].length())
	line := shape(ctx, straight, finer, coarser)[0]
	arc := line.with(steady)
	arc.terms[0][1] = 0.02i * arc.terms[0][0]
	fitted := func(starts ...motion) (beam []motion) {
		for _, m := range shape(ctx, starts, finer, coarser) {
			beam = append(beam, m, m.mirrored())
		}
		return beam
	}
	a, b := s.settle(ctx, append(fitted(arc), line.with(steady))...), s.settle(ctx, append(fitted(bent...), line.with(trembling))...)
	if ctx.Err() != nil {
		return a
	}
	t, found := s.newTrial(max(a.length(), b.length())), []motion{a, b, b.mirrored()}
	return found[floats.MaxIdx([]float64{t.fit(a.kernels()) + tremblingLead, t.fit(b.kernels()), t.fit(found[2].kernels())})]
}

// bent returns a trembling motion near f, the further the more it is spread. The gradient would not bend a straight path.
func (f flow) bent(random *rand.Rand, spread float64) motion {
	normal := func(sigma float64) float64 { return random.NormFloat64() * sigma * spread * f.length() / 2 }
	round := func(sigma float64) complex128 { return complex(normal(sigma), normal(sigma)) }
	return motion{decay: trembling, terms: [motionTerms]path{
		{f.shift + round(0.1), round(0.3), round(0.12)},
		{f.turn + complex(0, normal(0.15)), complex(0, normal(0.15))},
	}}
}

// spectralEquations returns those of each of windows under m, in its coefficients up to an order, and their mean gain.
func (m motion) spectralEquations(windows []periodogram, order int) ([]pathEquations, float64) {
	all, gains := make([]pathEquations, len(windows)), make([]float64, len(windows))
	eachSpectrum(len(windows), func(g grid, i int) { all[i], gains[i] = windows[i].equations(g, m.at(windows[i].z), order) })
	return all, stat.Mean(gains, nil)
}

// shape returns the few motions that best explain the power spectra, by a beam search from starts.
func shape(ctx context.Context, starts []motion, finer, coarser []periodogram) []motion {
	gains := map[motion]float64{}
	for _, stage := range []struct {
		windows            []periodogram
		order, steps, kept int
	}{{coarser, 3, 5, (len(starts) + 2) / 4}, {coarser, pathOrder, 3, len(starts) / 5}, {slices.Concat(finer, coarser), pathOrder, 5, 2}} {
		for i := range starts {
			for n := 0; n < stage.steps && ctx.Err() == nil; n++ {
				all, gain := starts[i].spectralEquations(stage.windows, stage.order)
				starts[i] = starts[i].step(all, scaleOf(coarser[0].level))
				gains[starts[i]] = gain
			}
		}
		slices.SortStableFunc(starts, func(a, b motion) int { return cmp.Compare(gains[b], gains[a]) })
		starts = starts[:min(max(stage.kept, 1), len(starts))]
	}
	return starts
}

// settle raises the marginal likelihood of a beam of motions, from a level at which their paths are short, and returns the
// best. That sees the phase, so it tells a motion from its mirror image.
func (s *survey) settle(ctx context.Context, beam ...motion) motion {
	const shortest, longest, steps = 9, 26, 5
	length, energies := beam[len(beam)/2].length(), map[motion]float64{}
	for level := min(int(2*math.Log2(max(length/shortest, 1))), s.levels.coarsest(48)); ; level-- {
		for i, m := range beam {
			sites := s.sites(level, length)
			if beam[i] = m.refine(ctx, sites, steps); len(beam) > 1 && ctx.Err() == nil {
				energies[beam[i]] = beam[i].freeEnergy(sites)
			}
		}
		slices.SortStableFunc(beam, func(a, b motion) int { return cmp.Compare(energies[a], energies[b]) })
		beam, length = beam[:(len(beam)+1)/2], beam[0].length()
		if level == 0 || length*scaleOf(level) >= longest || ctx.Err() != nil {
			return beam[0]
		}
	}
}

// refine returns m after some steps on the marginal likelihood of sites.
func (m motion) refine(ctx context.Context, sites []*site, steps int) motion {
	for n := 0; n < steps && ctx.Err() == nil; n++ {
		m = m.step(each(sites, func(_ int, s *site) pathEquations { return s.equations(m, m.at(s.z)) }), sites[0].scale)
	}
	return m
}

// twist returns how the free kernel k varies over the frame, or nil if it is as likely not to. So a tremor that no smooth path follows can vary too.
func (s *survey) twist(ctx context.Context, k raster.Plane) *motion {
	const steps, leastVariation, lead = 4, 0.04, 0.03
	fixed := still(k)
	length := fixed.length()
	sites := s.sites(s.levels.siteLevel(length), length)
	m := fixed.refine(ctx, sites, steps)
	if m.variation() < max(leastVariation*length, 1) {
		return nil
	}
	m = m.refine(ctx, sites, 2*steps)
	fixed.terms[0] = m.terms[0]
	if !(fixed.freeEnergy(sites)-m.freeEnergy(sites) > lead) {
		return nil
	}
	return &m
}

// freeEnergy returns the mean of that of sites under m.
func (m motion) freeEnergy(sites []*site) float64 {
	return stat.Mean(each(sites, func(_ int, s *site) float64 { return s.window.freeEnergy(s.kernel(m, m.at(s.z))) }), nil)
}

// curveUnder finds the tone curve that goes with m.
func (s *survey) curveUnder(m motion) raster.Curve {
	sites := s.sites(s.levels.siteLevel(m.length()), m.length())
	return curveOf(pooledGamma(each(sites, func(_ int, s *site) [2]float64 { return s.gammaEquation(s.kernel(m, m.at(s.z))) })))
}
