package unmix

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/method"
)

const degree = math.Pi / 180

// slide is the frontEnd of stains. It recognises them by the colours of the tissue, and then fits their exact colours.
type slide struct {
	*specimen
	// stains are those asked for, or else those found. With none, the fit is blind.
	stains []*stain
	asked  bool
	// staining is how they look on this slide.
	staining staining
}

const (
	// leastDensity is the optical density from which a patch is more than glass, and leastChroma the part of it that is not grey.
	leastDensity, leastChroma = 0.06, 0.015
	// clearChroma is enough to tell which stain a patch has.
	clearChroma = 2 * leastChroma
	// leastTissue is the share of the patches that must have colour. Dust is grey, or covers less.
	leastTissue = 0.005
	// colourSpread is how far the colours of tissue stray from the mixtures of its stains, and densityError what noise and the white add.
	colourSpread, densityError = 6 * degree, 0.015
)

// densities is the optical density of each patch of one scale in red, green and blue, and its length.
type densities struct {
	colours [][]float32
	length  []float64
}

func (s *slide) densities(o *observations, scale int) (d densities) {
	for c, means := range o.scales[scale].Mean {
		d.colours = append(d.colours, make([]float32, len(means)))
		vec.Affine(d.colours[c], means, float32(o.units[c]), float32(s.detectors[c].Dark)-s.record.zero(c))
	}
	d.length = each(indices(len(d.colours[0])), func(p int) float64 { return floats.Norm(convert[float64](column(d.colours, p)), 2) })
	return d
}

// chroma returns the part of a patch's density that is not grey.
func (d densities) chroma(p int) float64 {
	sum := float64(d.colours[0][p] + d.colours[1][p] + d.colours[2][p])
	return math.Sqrt(max(d.length[p]*d.length[p]-sum*sum/3, 0))
}

// amounts returns how much of each of colours the patches hold.
func (d densities) amounts(colours []colour) [][]float32 {
	return each(invert(asColumns(colours)), func(row []float32) []float32 { return combine(row, d.colours) })
}

// prevalence returns, for each of colours, the share of the patches in which it clearly outweighs the others together.
func (d densities) prevalence(colours []colour) []float64 {
	amounts := d.amounts(colours)
	return each(amounts, func(own []float32) (share float64) {
		for p, amount := range own {
			if d.chroma(p) >= clearChroma && 2*float64(amount) > vec.Sum(column(amounts, p)) {
				share += 1 / float64(len(own))
			}
		}
		return share
	})
}

// anglesTo returns the angle from each patch's colour to the nearest mixture of colours, in which none is negative.
func (d densities) anglesTo(colours []colour) []float64 {
	explained := make([]float64, len(d.length))
	for set := 1; set < 1<<len(colours); set++ {
		some := pick(colours, slices.DeleteFunc(indices(len(colours)), func(j int) bool { return set>>j&1 == 0 }))
		amounts, along := d.amounts(some), each(some, func(c colour) []float32 { return combine(convert[float32](c), d.colours) })
		for p := range explained {
			var squared, least float32
			for j, amount := range amounts {
				squared, least = squared+amount[p]*along[j][p], min(least, amount[p])
			}
			if least == 0 {
				explained[p] = max(explained[p], float64(squared))
			}
		}
	}
	return each(indices(len(explained)), func(p int) float64 { return math.Acos(min(math.Sqrt(explained[p])/(d.length[p]+1e-9), 1)) })
}

// evidence returns the mean log-likelihood of the tissue's colours under a staining of two stains, where 0 is that of any colour
// at all. A colour lies near the arc between the two, or else is foreign. Faint patches count less, since their colour is unsure.
func (d densities) evidence(s staining) float64 {
	const foreign, fullDensity, rarity, octant = 0.2, 0.3, 0.5, math.Pi / 2
	arc := method.Angle(s.colours[0], s.colours[len(s.colours)-1])
	var sum, total float64
	for p, angle := range d.anglesTo(s.colours) {
		if d.length[p] > leastDensity {
			sigma, weight := math.Hypot(colourSpread, densityError/d.length[p]), min(d.length[p], fullDensity)
			near := math.Exp(-angle*angle/(2*sigma*sigma)) / (arc*sigma*math.Sqrt(2*math.Pi) + 2*math.Pi*sigma*sigma)
			sum, total = sum+weight*math.Log((1-foreign)*near*octant+foreign), total+weight
		}
	}
	if s.rare {
		sum -= rarity * total
	}
	return sum / total
}

// screen finds a slide with no tissue.
func (s *slide) screen(all []*observations, layers int) *estimate {
	if !all[0].tooFew() {
		d, coloured := s.densities(all[0], 0), 0.0
		for p, length := range d.length {
			if length > leastDensity && d.chroma(p) > leastChroma {
				coloured++
			}
		}
		// Where a window cuts a stroke of pen, a sliver of it is left.
		if coloured < (leastTissue+s.foreign/4)*float64(len(d.length)) {
			return refusal("The image shows no tissue: it is bare glass, with at most dust and marker pen on it, or has no colour.", "Choose a part of the slide with stained tissue, in colour, or apply the calibration of one with --from.")
		}
	}
	return s.specimen.screen(all, layers)
}

// count recognises the stains.
func (s *slide) count(ctx context.Context, all []*observations) (int, error) {
	if s.recognise(ctx, all[0], 0); s.stains != nil {
		return len(s.stains), nil
	}
	return s.specimen.count(ctx, all)
}

// recognise chooses the staining, of so many stains or with zero of any number, that explains the tissue best, if any does.
func (s *slide) recognise(ctx context.Context, o *observations, layers int) {
	d, candidates := s.densities(o, 0), slices.Clone(stainings)
	if s.asked {
		candidates = slices.DeleteFunc(candidates, func(c staining) bool { return !slices.Equal(c.stains, s.stains) })
		if len(candidates) == 0 {
			s.staining = usually(s.stains...)
			return
		}
	}
	evidence := each(candidates, d.evidence)
	best := candidates[floats.MaxIdx(evidence)]
	switch triple := withThird(best); {
	case s.asked:
	case (layers == 0 || layers == 3) && triple.stains != nil && s.showsAll(ctx, o, d, triple):
		best = triple
	case cmp.Or(layers, 2) != 2 || !(floats.Max(evidence) > 0):
		return
	}
	s.stains, s.staining = best.stains, best
}

// withThird returns haematoxylin, eosin and DAB, with the two of pair in their places. It has no stains if pair has others.
func withThird(pair staining) staining {
	if pair.stains[0] != haematoxylin {
		return staining{}
	} else if pair.stains[1] == eosin {
		return usually(haematoxylin, eosin, dab)
	}
	return usually(haematoxylin, dab, eosin)
}

// showsAll reports whether each of three stains prevails somewhere, varies on its own, and has its colour when fitted freely.
// Two stains leave a third axis too, by scattering and JPEG, but that has none of these marks.
func (s *slide) showsAll(ctx context.Context, o *observations, d densities, three staining) bool {
	if slices.Min(d.prevalence(three.colours)) < 2*leastTissue || o.rankAt(o.atMost(1), leastStainShare) < 3 {
		return false
	}
	c, err := o.refineRobustly(ctx, o.inUnits(&Model{Mixing: rows(asColumns(three.colours))}).Mixing)
	return err == nil && !slices.ContainsFunc(indices(3), func(j int) bool { return three.stains[j].offColour(mat.Col(nil, j, o.stored(c.Mixing))) > 1 })
}

// fit starts from the staining's colours. A stain that prevails nowhere keeps that colour, and one
// that ends beyond its reach is drawn back. Both are then held while the others are fitted again.
func (s *slide) fit(ctx context.Context, all []*observations, layers int) (*candidate, error) {
	if s.staining.stains == nil {
		if s.recognise(ctx, all[0], layers); s.stains == nil {
			return s.specimen.fit(ctx, all, layers)
		}
	}
	o := s.withoutForeign(all[0])
	inUnits := func(colours []colour) *mat.Dense { return o.inUnits(&Model{Mixing: rows(asColumns(colours))}).Mixing }
	colours, held := each(s.staining.colours, slices.Clone), make([]bool, layers)
	fitted, err := o.refineRobustly(ctx, inUnits(s.staining.colours))
	if err == nil {
		colours = rows(o.stored(fitted.Mixing).T())
		s.reconsider(colours)
		colours = s.restrain(s.widen(o, colours, held), held)
	}
	for j, share := range s.densities(all[0], 0).prevalence(usually(s.stains...).colours) {
		if share == 0 && s.stains[j] != haematoxylin { // all tissue has nuclei, though they may be smaller than a patch
			colours[j], held[j] = slices.Clone(s.staining.colours[j]), true
		}
	}
	if slices.Contains(held, true) && slices.Contains(held, false) {
		if mixing, err := o.refineHolding(ctx, inUnits(colours), func(j int) bool { return held[j] }); err == nil {
			colours = s.restrain(s.widen(o, rows(o.stored(mixing).T()), held), held)
		}
	}
	for j, stain := range s.stains {
		if held[j] || err != nil {
			s.notes = append(s.notes, fmt.Sprintf("The slide does not show the colour of %s clearly, so it was kept near the usual one.", stain.name))
		}
	}
	c, measureErr := o.refine(ctx, ica.Refinement{Mixing: inUnits(colours)}, nil, ica.RefineOptions{})
	if err == nil && measureErr == nil {
		c.refinement = fitted.refinement
	}
	return c, measureErr
}

// reconsider changes to a rare staining if fitted colours are at most half as far from it as from the chosen one.
// Where two stains mostly overlap, the tissue's own colours do not show how far apart they are.
func (s *slide) reconsider(colours []colour) {
	distance := func(from staining) float64 {
		return method.Angle(from.colours[0], colours[0]) + method.Angle(from.colours[1], colours[1])
	}
	for _, other := range stainings {
		if other.rare && !s.asked && len(colours) == len(other.colours) && 2*distance(other) < distance(s.staining) {
			s.stains, s.staining = other.stains, other
		}
	}
}

// widen moves the fitted colours of stains apart, towards their usual ones, as far as the tissue leaves them open.
// Where stains lie together, as haematoxylin does with eosin all over dense tissue, a fit takes some of the one for the other's
// colour. That shows as with dyes, in local slopes that scatter. So each colour is the mean of the fitted and the usual
// one, weighted by their precisions. It never moves towards the other stain, which would take that below zero.
func (s *slide) widen(o *observations, colours []colour, held []bool) []colour {
	const usualSpread = 6 * degree
	if len(colours) != 2 {
		return colours
	}
	for _, c := range colours {
		floats.Scale(1/floats.Norm(c, 2), c)
	}
	unmixing, arc := invert(asColumns(colours)), method.Angle(colours[0], colours[1])
	if unmixing == nil {
		return colours
	}
	outputs := each(unmixing, func(row []float32) output {
		weights := slices.Clone(row)
		vec.Mul(weights, row, convert[float32](o.units))
		return o.output(weights, 0)
	})
	return each(indices(2), func(j int) colour {
		if held[j] {
			return colours[j]
		}
		// Adding a share of the other stain turns the colour towards it by this angle.
		turn := func(own, other float64) float64 { return math.Atan2(other*math.Sin(arc), own+other*math.Cos(arc)) }
		usual := convert[float32](s.stains[j].usual)
		wanted := min(turn(vec.Dot(unmixing[j], usual), vec.Dot(unmixing[1-j], usual)), 0)
		if p, ok := commonSlope(o.localSlopes(outputs[j], outputs[1-j], o.products(outputs[j].weights)), func(localSlope) bool { return true }); ok {
			open := -turn(1, -p.scatter())
			wanted *= open * open / (open*open + usualSpread*usualSpread)
		}
		turned := make(colour, len(colours[j]))
		floats.AddScaled(turned, math.Sin(arc-wanted), colours[j])
		floats.AddScaled(turned, math.Sin(wanted), colours[1-j])
		return each(turned, func(v float64) float64 { return max(v, 0) })
	})
}

// restrain brings each of colours within its stain's reach, and marks those that it moves as held.
func (s *slide) restrain(colours []colour, held []bool) []colour {
	for j, stain := range s.stains {
		off := stain.offColour(colours[j])
		if off <= 1 {
			continue
		}
		// It moves along the great circle: to the edge if it was just beyond, and all the way from twice as far.
		whole, left := off*stain.reach*degree, max(2-off, 0)*stain.reach*degree
		floats.Scale(math.Sin(left)/floats.Norm(colours[j], 2), colours[j])
		floats.AddScaled(colours[j], math.Sin(whole-left)/floats.Norm(stain.usual, 2), stain.usual)
		held[j] = true
	}
	return colours
}

// withoutForeign returns the patches of stained tissue. It leaves out those of marker pen, dust and folds, which are nearly
// opaque, or whose colour lies much further from the staining than that of most tissue. It also leaves out
// those with too little colour to show a stain, and those whose detail is grey, as that of refraction and black ink is.
func (s *slide) withoutForeign(o *observations) *observations {
	const leastAngle, usualAngles, worthNoting = 8 * degree, 3, 0.03
	const nearGrey = 11 * degree // no stain is nearer than 17 degrees
	kept := o.subset(func(scale int) []int {
		d := s.densities(o, scale)
		tissue := slices.DeleteFunc(indices(len(d.length)), func(p int) bool { return d.chroma(p) < clearChroma })
		if len(tissue) == 0 {
			return nil
		}
		angles, before := d.anglesTo(s.staining.colours), len(tissue)
		limit := max(usualAngles*float64(vec.Quantile(convert[float32](pick(angles, tissue)), 0.5)), leastAngle)
		tissue = slices.DeleteFunc(tissue, func(p int) bool {
			return d.length[p] > opaque || angles[p] > math.Hypot(limit, 2*densityError/d.length[p])
		})
		if scale == 0 {
			s.foreign += (1 - s.foreign) * float64(before-len(tissue)) / float64(len(d.length))
		}
		greyness := o.greyness(scale)
		return slices.DeleteFunc(tissue, func(p int) bool { return float64(greyness[p]) > math.Pow(math.Cos(nearGrey), 2) })
	})
	if s.foreign > worthNoting {
		s.notes = append(s.notes, fmt.Sprintf("%.0f%% of the places that were sampled look like marker pen, or have other colours than the stains. They were left out of the fit, and the layers are not reliable there.", 100*s.foreign))
	}
	if kept.tooFew() {
		return o
	}
	return kept
}

// greyness returns, for each patch of a scale, the share of its detail that is alike in all colours.
func (o *observations) greyness(scale int) []float32 {
	n := len(o.units)
	grey, all := make([]float32, n*n), make([]float32, n*n)
	for e := range grey {
		if grey[e] = float32(o.units[e/n] * o.units[e%n] / float64(n)); e/n == e%n {
			all[e] = float32(n) * grey[e]
		}
	}
	share := combine(grey, o.scales[scale].Covariance)
	vec.Div(share, share, combine(all, o.scales[scale].Covariance))
	return share
}

// subset returns the observations of those patches of each scale that chosen lists.
func (o *observations) subset(chosen func(scale int) []int) *observations {
	few := *o
	few.scales, few.groups, few.noise = nil, nil, nil
	for s, scale := range o.scales {
		kept, group := chosen(s), o.groups[s]
		if len(kept) == 0 {
			continue
		}
		one := func(values []float32) []float32 { return pick(values, kept) }
		scale = patches.Scale{
			Level: scale.Level, Covariance: each(scale.Covariance, one), Mean: each(scale.Mean, one), Observation: each(scale.Observation, one),
			X: one(scale.X), Y: one(scale.Y), Channel: one(scale.Channel),
		}
		group.Entries, group.NoiseShape, group.Weight = scale.Covariance, each(group.NoiseShape, one), one(group.Weight)
		few.scales, few.groups, few.noise = append(few.scales, scale), append(few.groups, group), append(few.noise, o.noise[s])
	}
	return &few
}

// judge keeps recognised stains in their order. One that the slide lacks has an empty layer, which is no fault.
func (s *slide) judge(_ context.Context, c *candidate) (*estimate, error) {
	if s.stains == nil {
		// Those that have a common stain's colour come first.
		model := s.ordered(c)
		names, order := nameColours(model.Mixing), indices(c.layers())
		place := func(j int) int { return slices.Index(append(namesOf(commonStains), names[j]), names[j]) }
		slices.SortStableFunc(order, func(a, b int) int { return place(a) - place(b) })
		model.permute(order)
		return s.assess(c, model)
	}
	s.rank = max(s.rank, len(s.stains))
	found, err := s.assess(c, &Model{Mixing: rows(c.stored(c.Mixing))})
	if err == nil {
		found.Names = namesOf(s.stains)
	}
	return found, err
}
