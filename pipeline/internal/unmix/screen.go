package unmix

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/patches"
)

// Limits on secondAxisShare. Noise and JPEG leave one scene below the first, and a
// camera's tone curve leaves two exposures of it below the second.
const (
	sameScene    = 2.5e-4
	nearlyAlike  = 1.2e-3
	exposureStep = 1.15
)

// screen finds an overlay at two opacities, and shots that show no second layer.
func (p *photos) screen(all []*observations, layers int) *estimate {
	if layers == 0 || layers == 2 {
		if model, result := p.fitOverlay(); model != nil {
			found := newEstimate(p.judgeOverlay(model), model, under(all, model.Curve))
			found.Solvers = result.Report("instrumental-variable reweighting")
			return found
		}
	}
	if refused := p.screenPatches(all); refused != nil {
		return refused
	}
	const shootAnother = "Take two shots from one place in which the layers differ in strength, such as through a polariser at two angles."
	encoded := under(all, raster.Linear)
	exposures := each(encoded.scales[encoded.atMost(2)].Mean, vec.Sum)
	dimmest, brightest := slices.Min(exposures), slices.Max(exposures)
	p.secondShare = slices.Min(each(all, (*observations).secondAxisShare))
	switch p.secondShare = max(p.secondShare, encoded.veilShare()); {
	case p.secondShare < nearlyAlike && brightest > exposureStep*dimmest:
		return refusal("The inputs are one picture at different exposures, or under a haze with no detail, so no second layer shows.", shootAnother)
	case p.secondShare < sameScene && brightest < 1.005*dimmest:
		return refusal("The inputs show the same picture.", shootAnother)
	case p.secondShare < sameScene:
		return p.singular(layers)
	}
	return nil
}

// screenPatches refuses shots that show too little, or nothing.
func (p *photos) screenPatches(all []*observations) *estimate {
	encoded := under(all, raster.Linear)
	if encoded.tooFew() {
		return refusal("Too little of the images can be measured: they are tiny, or nearly all white, transparent or out of each other's frame.",
			"Use images of at least 32 pixels a side, exposed so that they are not clipped.")
	}
	s := encoded.atMost(2)
	for i, input := range p.inputs {
		if encoded.detail(s, i, i) <= encoded.groups[s].LeastNoise*float64(encoded.scales[s].Len()) {
			return refusal(fmt.Sprintf("Input %d is flat: it shows no detail.", input+1), "Check that it is the right file, and that the lens was uncovered.")
		}
	}
	return nil
}

const turnFurther = "Turn the polariser further: take one shot where the reflection is weakest, and one a quarter turn from there."

func (p *photos) singular(int) *estimate {
	return refusal("The mixtures are too alike to tell their layers apart.", turnFurther)
}

// secondAxisShare measures whether the shots show more than one picture: the share of their detail that no
// gain explains, patch by patch. A change of exposure or tone leaves it near zero, whatever the curve.
func (o *observations) secondAxisShare() (most float64) {
	coarse := 0
	for coarse+1 < len(o.scales) && o.scales[coarse+1].Level <= 4 && o.scales[coarse+1].Len() >= 40 {
		coarse++
	}
	for other := 1; other < len(o.units); other++ {
		gain := o.detail(coarse, 0, 0) / (o.detail(coarse, other, other) + 1e-30) // a dim shot counts as much as a bright one
		second, total := secondEigenvalue(o.scales[coarse], other, gain)
		if coarse > 0 {
			// Noise has a quarter of its energy left at the next scale, and a picture about all.
			finer, _ := secondEigenvalue(o.scales[coarse-1], other, gain)
			second -= finer / 4
		}
		most = max(most, second/(total+1e-30))
	}
	return most
}

// veilShare is secondAxisShare for a layer that is too smooth to show in the detail: the share of the variance of the
// patches' brightness in a shot that no curve predicts from the first shot. Each colour has its own curve, a quartic.
func (o *observations) veilShare() (most float64) {
	const powers = 5
	scale := o.scales[o.atMost(2)]
	curves := mat.NewDense(powers*o.colours, scale.Len(), nil)
	for p, v := range scale.Mean[0] {
		for k := range powers {
			curves.Set(int(scale.Channel[p])*powers+k, p, math.Pow(float64(v), float64(k)))
		}
	}
	estimator, err := leastSquares(curves, curves)
	if err != nil {
		return 0
	}
	for _, means := range scale.Mean[1:] {
		values := convert[float64](means)
		var weights, left mat.VecDense
		shot := mat.NewVecDense(len(values), values)
		weights.MulVec(estimator, shot)
		left.MulVec(curves.T(), &weights)
		left.SubVec(&left, shot)
		most = max(most, mat.Dot(&left, &left)/float64(len(values))/(stat.PopVariance(values, nil)+1e-30))
	}
	return most
}

// secondEigenvalue returns the means of the smaller eigenvalue and of the trace of each patch's covariance between
// the first shot and another, whose energy is multiplied by gain.
func secondEigenvalue(scale patches.Scale, other int, gain float64) (second, total float64) {
	n := len(scale.Mean)
	for p, cross := range scale.Covariance[other] {
		a, b := float64(scale.Covariance[0][p]), gain*float64(scale.Covariance[other*n+other][p])
		second += (a+b)/2 - math.Sqrt((a-b)*(a-b)/4+gain*float64(cross)*float64(cross))
		total += a + b
	}
	return second / float64(scale.Len()), total / float64(scale.Len())
}

// screen finds a stack that is too small, or shows only noise.
func (s *specimen) screen(all []*observations, _ int) *estimate {
	if all[0].tooFew() {
		return refusal("Too little of the image can be measured: it is tiny, or nearly all saturated or transparent.",
			"Use an image of at least 64 pixels a side, more for dozens of channels, or give the mixing from another field.")
	}
	if s.rank = all[0].rank(); s.rank == 0 {
		return refusal("The channels show nothing above their noise.", "Expose for longer, or give the mixing from a brighter field.")
	}
	return nil
}

func (s *specimen) singular(layers int) *estimate {
	advice := "Ask for fewer layers, and check that no channel is given twice."
	if s.stained {
		advice = "Check that the image is in colour, and ask for one layer if it has one stain."
	}
	return refusal(fmt.Sprintf("The channels are too alike to give %d layers.", layers), advice)
}
