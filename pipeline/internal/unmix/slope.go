package unmix

import (
	"cmp"
	"math"
	"slices"
)

// Where layer j varies, each patch gives a slope a_l of another layer on it, with a variance v_l. A leak is one slope,
// the same in every cell and at every scale, whereas two dyes in one structure have a ratio that varies. So the slopes
// are fitted by a model of random effects, with Student's t in place of the normal distribution,
//
//	a_l ~ Σ_k π_k t(μ_k, v_l + τ_k²)
//
// with one population k or two. A leak has τ = 0.

// localSlope is what one patch says.
type localSlope struct {
	slope, variance float64
	// structure is the part of the variance that comes from other detail in the patch, and not from noise.
	structure float64
	// region numbers the part of the sample where it lies, and outline says that it is next to the empty background.
	region  int
	outline bool
}

// localSlopes returns the slope of target on source in each patch where source stands above its noise. Products are those of source.
func (o *observations) localSlopes(source, target output, products [][][]float32) (all []localSlope) {
	const (
		// regions is their number along the side of a window.
		regions = 8
		// The independent values in a patch of noise, and in one of smooth structure.
		noiseFreedom, structureFreedom = 16, 3
	)
	crossNoise := o.noiseBetween(source.weights, target.weights)
	for s, scale := range o.scales {
		for p, cross := range combine(target.weights, products[s]) {
			signal := float64(source.variance[s][p] - source.noise[s][p])
			if signal <= 2*float64(source.noise[s][p]) {
				continue
			}
			slope := float64(cross-crossNoise[s][p]) / signal
			residual := func(ofTarget, between, ofSource float32) float64 {
				return float64(ofTarget) - 2*slope*float64(between) + slope*slope*float64(ofSource)
			}
			noise := max(residual(target.noise[s][p], crossNoise[s][p], source.noise[s][p]), 0)
			structure := max(residual(target.variance[s][p], cross, source.variance[s][p])-noise, 0)
			all = append(all, localSlope{
				slope: slope, variance: (noise/noiseFreedom+structure/structureFreedom)/signal + 1e-12, structure: structure / structureFreedom / signal,
				outline: o.groups[s].Weight[p] < 1,
				region:  (int(scale.Channel[p])*regions+int((scale.Y[p]+1)*regions/2))*regions + int((scale.X[p]+1)*regions/2),
			})
		}
	}
	return all
}

// surest returns the usable slopes of least variance, with one at most from each region, so that no object speaks for the rest.
func surest(all []localSlope, usable func(localSlope) bool) (best []localSlope) {
	for _, s := range all {
		if best = append(best, make([]localSlope, max(s.region+1-len(best), 0))...); usable(s) && (best[s.region].variance == 0 || s.variance < best[s.region].variance) {
			best[s.region] = s
		}
	}
	best = slices.DeleteFunc(best, func(s localSlope) bool { return s.variance == 0 })
	slices.SortFunc(best, func(a, b localSlope) int { return cmp.Compare(a.variance, b.variance) })
	return best[:min(len(best), mostSlopes)]
}

// population has the share π of the patches, whose true slopes have the mean μ and the variance τ².
type population struct {
	share, mean, between float64
	// meanVariance is that of the estimate of μ.
	meanVariance float64
	// structure is the mean of that of its slopes, as they weigh on μ.
	structure float64
}

// spread is how far the true slopes stray from their mean, and chance how far that mean may be off.
func (p population) spread() float64 { return 1.5 * math.Sqrt(p.between) }
func (p population) chance() float64 { return 2 * math.Sqrt(p.meanVariance) }
func (p population) reach() float64  { return p.spread() + p.chance() }

// scatter is how far the slopes stray for any cause but noise. Other detail averages out only if it has nothing
// to do with the source. Where dyes go together or displace each other it does not, and the mean is off by about as much.
func (p population) scatter() float64 { return 1.5 * math.Sqrt(p.between+p.structure) }

const (
	// mostSlopes are enough for a mean, and few enough to come from where the other layer is quiet.
	mostSlopes = 100
	// leastSlopes is the fewest that make a population. A speck of dust has a slope of its own, but in few places.
	leastSlopes = 8
)

// commonSlope returns the population of usable slopes that may be a leak, and false if they are too few to tell. Of two
// populations that is the lower, since shared structure adds to a leak, or else the narrow one in the middle of the other.
func commonSlope(all []localSlope, usable func(localSlope) bool) (population, bool) {
	slopes := surest(all, usable)
	if len(slopes) < leastSlopes/2 {
		return population{}, false
	}
	slices.SortFunc(slopes, func(a, b localSlope) int { return cmp.Compare(a.slope, b.slope) })
	n := float64(len(slopes))
	low, middle, high := slopes[int(0.15*n)].slope, slopes[int(0.5*n)].slope, slopes[int(0.85*n)].slope
	one := []population{{share: 1, mean: middle, between: (high - low) * (high - low) / 4}}
	two := []population{{share: 0.5, mean: low}, {share: 0.5, mean: middle, between: one[0].between}}
	// The Bayesian information criterion charges the second population for its three parameters.
	if alone := fitPopulations(slopes, one); one[0].between == 0 || fitPopulations(slopes, two)-alone < 1.5*math.Log(n) {
		return one[0], true
	}
	slices.SortFunc(two, func(a, b population) int { return cmp.Compare(a.mean-a.spread()/2, b.mean-b.spread()/2) })
	chosen, other := two[0], two[1]
	if other.between < chosen.between && other.mean < chosen.mean+chosen.spread()/2 || chosen.share*n < leastSlopes {
		chosen = other
	}
	if chosen.share*n < leastSlopes {
		return one[0], true
	}
	return chosen, true
}

// fitPopulations improves one or two populations by expectation and maximisation, and returns the log-likelihood of the slopes.
func fitPopulations(slopes []localSlope, all []population) (logLikelihood float64) {
	const rounds, freedom = 25, 4
	type sums struct{ members, weight, slope, structure, score, information float64 }
	for round := range rounds {
		var total [2]sums
		for _, s := range slopes {
			var density, precision, squared [2]float64
			for k, p := range all {
				precision[k] = 1 / (s.variance + p.between)
				squared[k] = (s.slope - p.mean) * (s.slope - p.mean) * precision[k]
				tail := 1 / (1 + squared[k]/freedom)
				density[k] = p.share*tail*tail*math.Sqrt(tail*precision[k]) + 1e-100
			}
			if round == rounds-1 {
				logLikelihood += math.Log(density[0] + density[1])
			}
			for k := range all {
				member, inlier, t := density[k]/(density[0]+density[1]), (freedom+1)/(freedom+squared[k]), &total[k]
				weight := member * inlier * precision[k]
				t.members, t.weight, t.slope = t.members+member, t.weight+weight, t.slope+weight*s.slope
				t.structure += weight * s.structure
				t.score, t.information = t.score+member*(inlier*squared[k]-1)*precision[k], t.information+member*precision[k]*precision[k]
			}
		}
		for k, t := range total[:len(all)] {
			// τ² takes a step of Fisher scoring.
			all[k] = population{t.members / float64(len(slopes)), t.slope / t.weight, max(all[k].between+t.score/t.information, 0), 1 / t.weight, t.structure / t.weight}
		}
	}
	return logLikelihood
}
