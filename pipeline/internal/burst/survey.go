package burst

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Survey is the comparison of explanations for one set of shots, so that Fit need not repeat what Suits found.
type Survey struct {
	inputs []*raster.Image
	burst  *burst
}

// NewSurvey returns the Survey of two to MaxShots shots. It does nothing until it is asked.
func NewSurvey(inputs []*raster.Image) *Survey { return &Survey{inputs: inputs} }

func (s *Survey) start(ctx context.Context) (b *burst, err error) {
	if s.burst == nil {
		s.burst, err = newBurst(ctx, s.inputs)
	}
	return s.burst, err
}

// Levels of mixingEvidence. Bursts with little parallax reach the likely one, since a sum of shots can mimic a small shift.
const (
	clearMixing  = 0.45
	likelyMixing = 0.3
	clearDepth   = -0.1
)

// Suits reports whether a moving camera explains the shots better than layers that keep still and change in weight.
// Doubted says that a fit of the latter went badly, which settles it where neither stands out.
func (s *Survey) Suits(ctx context.Context, doubted bool) (bool, error) {
	if unlike(s.inputs) >= 0 {
		return false, nil
	}
	b, err := s.start(ctx)
	if err != nil || b.tooSmall {
		return false, err
	}
	several := len(s.inputs) > 2
	if b.alone == nil {
		return several && doubted, nil
	}
	if b.mixing > clearMixing {
		return false, nil
	}
	if err := b.compareLayers(ctx); err != nil {
		return false, err
	}
	if b.best.links != nil {
		return b.mixing < max(likelyMixing, 10*b.best.evidence), nil
	}
	// Nobody walks while turning a polariser.
	return several && (doubted || b.mixing < clearDepth || b.walked()), nil
}

// mixingEvidence returns the nats a pixel by which the shots are better explained as still layers whose weights change, as when
// a polariser is turned, than as one scene with depth. Under one homography each shot is then a sum of the others, and
// under the scene's motion it is a multiple of their mean. Every shot is predicted in turn, so their order does not matter.
func (b *burst) mixingEvidence() float64 {
	flat, deep := b.coarse.registered(b.planes[0].Flows(b.coarse.size())), b.coarse.registered(b.alone.scene.motion)
	mask := filled(b.testable.W, b.testable.H, 1)
	for k := range flat {
		mask = mul(mask, mul(flat[k].unclipped, deep[k].unclipped))
	}
	mask = ramp(mask.Blur(1.5, nil), 0.85, 1)
	sigma := noiseSigma(flat.mean(flat.seen()), nil).Blur(2, nil)
	details := func(s stack) (all []raster.Plane) {
		for _, f := range s {
			all = append(all, mul(div(highPass(f.light.grey().Blur(1.5, nil), 6), sigma), mask))
		}
		return all
	}
	mixed, moved, gains := details(flat), details(deep), make([]float32, len(flat))
	par.For(len(flat), func(k int) {
		others := func(all []raster.Plane) []raster.Plane { return append(all[:k:k], all[k+1:]...) }
		alone := min(regressionResidual(moved[k], raster.Mean(others(moved), nil)), regressionResidual(mixed[k], raster.Mean(others(mixed), nil)))
		gains[k] = float32(math.Log(alone/regressionResidual(mixed[k], others(mixed)...)) / 2)
	})
	return vec.Sum(gains) / float64(len(gains))
}

// regressionResidual returns the mean square of what is left of target by the best sum of sources, in each of a few bands across the frame.
func regressionResidual(target raster.Plane, sources ...raster.Plane) float64 {
	const bands = 4
	left, n := target.Clone(), len(sources)
	for band := range bands {
		lo, hi := band*len(left.Pix)/bands, (band+1)*len(left.Pix)/bands
		gram, moments := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
		for i, a := range sources {
			moments.SetVec(i, vec.Dot(a.Pix[lo:hi], target.Pix[lo:hi]))
			for j, b := range sources[:i+1] {
				gram.SetSym(i, j, vec.Dot(a.Pix[lo:hi], b.Pix[lo:hi]))
			}
			gram.SetSym(i, i, gram.At(i, i)*(1+1e-6)+1e-9)
		}
		var weights mat.VecDense
		if weights.SolveVec(gram, moments) != nil {
			continue
		}
		for i, a := range sources {
			vec.AddScaled(left.Pix[lo:hi], -float32(weights.AtVec(i)), a.Pix[lo:hi])
		}
	}
	return mean(mul(left, left)) + 1e-7
}
