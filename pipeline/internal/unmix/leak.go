package unmix

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Independence alone takes two dyes in one structure for a leak. So each leak that a fit proposes
// is held against the local slopes, and is removed only as far as they bear it out.

// leak is what the patches show of one dye in a channel that is not its own, where 1 is the dye in its own.
type leak struct {
	// It lies from low to high, and cannot be more than most.
	low, high, most float64
	// common is as much as every cell may have.
	common float64
	// noisy says that noise makes the interval as wide as it is, and not a ratio that varies.
	noisy bool
	// unit is the leak at which the dye would be as bright as all that the channel shows.
	unit float64
}

// tolerated is the share of a channel's brightness by which a leak may be off, and still count as settled.
const tolerated = 0.15

// settle returns the value nearest to a proposed one that all cells bear out, and false if the leak may be far from that.
func (l leak) settle(proposed float64) (value float64, ok bool) {
	// A proposal beyond the interval was misled by shared structure, which may be in these slopes too.
	if value = l.low; l.low > 0 && proposed <= l.high {
		value = min(max(proposed, l.low), l.common)
	}
	if max(l.high-value, value-l.low) > tolerated*l.unit {
		return 0, false
	}
	return value, true
}

// vetted is a mixing of the patches, in which each dye is 1 in its own channel, with the evidence on it.
type vetted struct {
	mixing, proposed *mat.Dense
	own              []int
	// leaks has a row for each channel and a column for each layer.
	leaks [][]leak
	// open lists the pairs of a layer and a channel whose leak could not be settled.
	open [][2]int
}

// vetLeaks measures the leaks of a proposed mixing. It corrects those between the dyes' own channels, except in the first held columns.
func (o *observations) vetLeaks(ctx context.Context, proposed *mat.Dense, held int) (*vetted, error) {
	// A leak that is far off disturbs the measurement of the others, so they are measured again.
	const rounds, unchanged = 3, 0.02
	v := &vetted{mixing: mat.DenseCopyOf(proposed), own: ownChannels(proposed)}
	v.mixing.Apply(func(_, j int, weight float64) float64 { return weight / max(proposed.At(v.own[j], j), 1e-3) }, proposed)
	v.proposed = mat.DenseCopyOf(v.mixing)
	for range rounds {
		if err := o.measureLeaks(ctx, v); err != nil {
			return nil, err
		}
		before, change := dense(pick(rows(v.mixing), v.own)), 0.0
		after := mat.DenseCopyOf(before)
		v.open = nil
		for j := held; j < len(v.own); j++ {
			for i, c := range v.own {
				value, ok := v.leaks[c][j].settle(v.proposed.At(c, j))
				if i == j {
					value = 1
				} else if !ok {
					v.open = append(v.open, [2]int{j, c})
				}
				after.Set(i, j, value)
				change = max(change, math.Abs(value-before.At(i, j))/v.leaks[c][j].unit)
			}
		}
		// The columns stay in their span, which gives the rows of the spare channels.
		var combination, mixing mat.Dense
		if combination.Solve(before, after) != nil {
			return nil, ica.ErrSingular
		}
		mixing.Mul(v.mixing, &combination)
		v.mixing.Apply(func(c, j int, weight float64) float64 {
			if i := slices.Index(v.own, c); i >= 0 {
				return after.At(i, j)
			}
			return max(weight, 0)
		}, &mixing)
		if change < unchanged {
			break
		}
	}
	return v, nil
}

// ownChannels returns a different channel for each layer, such that no two layers would be stronger in each other's.
func ownChannels(mixing *mat.Dense) []int {
	_, layers := mixing.Dims()
	own, _ := pivots(context.Background(), each(rows(normalised(mat.DenseCopyOf(mixing))), convert[float32]), -1, layers)
	slices.Sort(own)
	weight := func(i, j int) float64 { return math.Abs(mixing.At(own[i], j)) + 1e-9 }
	for swapped := true; swapped; {
		swapped = false
		for j := range own {
			for i := range j {
				if weight(i, j)*weight(j, i) > weight(i, i)*weight(j, j) {
					own[i], own[j], swapped = own[j], own[i], true
				}
			}
		}
	}
	return own
}

// measureLeaks sets the leaks of v. Each spare channel counts as one more layer, which holds what the dyes leave of it.
func (o *observations) measureLeaks(ctx context.Context, v *vetted) error {
	n, layers := v.mixing.Dims()
	complete, channels := mat.NewDense(n, n, nil), slices.Clone(v.own)
	complete.Copy(v.mixing)
	for c := range n {
		if !slices.Contains(v.own, c) {
			complete.Set(c, len(channels), 1)
			channels = append(channels, c)
		}
	}
	unmixing := invert(complete)
	if unmixing == nil {
		return ica.ErrSingular
	}
	outputs := make([]output, n)
	if err := par.Each(ctx, n, func(i int) { outputs[i] = o.output(unmixing[i], channels[i]) }); err != nil {
		return err
	}
	v.leaks = each(indices(n), func(int) []leak { return make([]leak, layers) })
	return par.Each(ctx, layers, func(j int) {
		products := o.products(unmixing[j])
		for i, c := range channels {
			if v.leaks[c][j] = (leak{low: 1, high: 1, most: 1, unit: 1}); i == j {
				continue
			}
			// Adding so much of column i to column j gives this leak.
			there, back := complete.At(c, j), complete.At(channels[j], i)
			entry := func(slope float64) float64 { return (there + slope) / max(1+slope*back, 0.05) }
			v.leaks[c][j] = o.measureLeak(outputs[j], outputs[i], products, v.proposed.At(c, j), entry)
		}
	})
}

// measureLeak looks for source in target. Entry turns a slope between the two into a leak.
func (o *observations) measureLeak(source, target output, products [][][]float32, proposed float64, entry func(slope float64) float64) leak {
	l := leak{unit: target.brightness / source.brightness, noisy: true}
	l.most = max(entry(leastRatio(source, target)), 0)
	slopes := o.localSlopes(source, target, products)
	p, ok := commonSlope(slopes, func(s localSlope) bool { return !s.outline })
	try := func(usable func(localSlope) bool) {
		if other, found := commonSlope(slopes, usable); found && (!ok || other.reach() < p.reach()) {
			p, ok = other, true
		}
	}
	// At an outline all dyes end together, so those patches decide only where the others cannot, as for spots on an empty ground.
	if !ok || p.reach() > tolerated*l.unit {
		try(func(localSlope) bool { return true })
	}
	// A haze hides outlines, whose sharp slopes then crowd out the rest. That shows in a proposal below most of them.
	if least := p.mean - p.spread()/2; ok && 2*p.reach() > tolerated*l.unit && proposed < entry(least) {
		try(func(s localSlope) bool { return s.slope < least })
	}
	if !ok {
		l.high = l.most
		return l
	}
	within := func(slope float64) float64 { return min(max(entry(slope), 0), l.most) }
	l.low, l.high = within(p.mean-p.reach()), within(p.mean+p.reach())
	l.common, l.noisy = within(p.mean-p.spread()+p.chance()), p.chance() > p.spread()
	if !l.noisy && p.spread() > tolerated/3*l.unit || p.scatter() > 2*tolerated/3*l.unit {
		// This is not one slope. Dyes that displace each other have slopes below their leak, which still raises the floor
		// of the one under the other. A floor that rises by more than any leak can is that of dyes that go together.
		if floor := floorSlope(source, target, p.mean); entry(floor) < l.most {
			// The floor is itself displaced, unless it is empty. This share of what it holds may go unseen.
			const unseen = 0.25
			least := within(max(floor, p.mean))
			l.high = max(l.high, within(floor+p.chance()), least+unseen*(l.most-least))
			l.noisy = l.noisy && floor < p.mean+p.reach()
		}
	}
	if !l.noisy && p.spread() > 2*tolerated/3*l.unit {
		l.low = 0 // a ratio that varies so much may all be shared structure
	}
	return l
}

// leastRatio bounds a leak, since light is never negative: it is the least ratio of target to source where that is bright.
func leastRatio(source, target output) float64 {
	const spared, sigmas = 0.02, 3
	if len(source.bright) == 0 {
		return target.brightness / source.brightness
	}
	// A patch's mean has a 64th of the noise of its differences.
	return float64(vec.Quantile(each(source.bright, func(p int) float32 {
		return (target.mean[p] + sigmas*float32(math.Sqrt(float64(target.noise[0][p]/64)))) / source.mean[p]
	}), spared))
}

// floorSlope returns how the least of target rises between the places where source is bright and those where it is brighter.
// It improves on a guess.
func floorSlope(source, target output, guess float64) float64 {
	const spared = 0.1
	places := source.bright
	if len(places) < 2*leastSlopes {
		return guess
	}
	var floor, level [2]float64
	for k, half := range [][]int{places[:len(places)/2], places[len(places)/2:]} {
		rest, own := pick(target.mean, half), pick(source.mean, half)
		vec.AddScaled(rest, -float32(guess), own)
		floor[k], level[k] = float64(vec.Quantile(rest, spared)), vec.Sum(own)/float64(len(half))
	}
	return guess + (floor[1]-floor[0])/(level[1]-level[0]+1e-9)
}
