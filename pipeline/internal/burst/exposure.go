package burst

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

// fitGains corrects each shot's gains by how much stronger its shapes are in registered than those of the first.
// It compares them reduced by k.
func (b *burst) fitGains(registered stack, k int) {
	results := make([]solve.Result, len(b.shots))
	par.For(len(b.shots)-1, func(i int) {
		s, own := b.shots[i+1], registered[i+1]
		mask := ramp(mul(own.unclipped, registered[0].unclipped).Reduce(2*k, nil).Blur(1.5, nil), 0.9, 1)
		for c, p := range own.light {
			ratio, stdErr, result := contrastRatio(bandPass(p.Reduce(k, nil)), bandPass(registered[0].light[c].Reduce(k, nil)), mask)
			results[i] = results[i].And(result)
			// Exposure is often locked, and a slight error in it would tilt both layers.
			if gain := ratio * s.gains[c]; math.Abs(float64(gain-1)) < 0.01+3*stdErr {
				ratio = 1 / s.gains[c]
			}
			s.gains[c] *= ratio
			affine(b.coarse[i+1].light[c], 1/ratio, 0)
			affine(b.fine[i+1].light[c], 1/ratio, 0)
		}
	})
	b.gainFit = solve.Result{}
	for _, result := range results {
		b.gainFit = b.gainFit.And(result)
	}
}

// contrastRatio returns how much stronger detail is than reference within mask, and the relative
// standard error of that. Places where they differ count for little. It overwrites detail.
//
//	ratio ← ratio Σ w (a+b) b / Σ w (a+b) a,  w = mask / local mean of (a-b)²,  a = reference,  b = detail / ratio
func contrastRatio(detail, reference, mask raster.Plane) (ratio float32, stdErr float64, result solve.Result) {
	const independent = 4 // the side of the blocks whose errors are unrelated
	ratio = 1
	for result.Iterations < 10 && !result.Converged {
		result.Iterations++
		sum, difference := add(reference, detail), sub(reference, detail)
		weight := mul(difference, difference)
		vec.AddScaled(weight.Pix, 1e-4, mul(sum, sum).Pix)
		weight = affine(weight.Blur(2, nil), 1, 1e-8)
		vec.Div(weight.Pix, mask.Pix, weight.Pix)
		vec.Mul(weight.Pix, weight.Pix, sum.Pix)
		total := vec.Dot(weight.Pix, reference.Pix)
		step := float32(vec.Dot(weight.Pix, detail.Pix) / total)
		if !(step > 1.0/16 && step < 16) {
			break
		}
		ratio *= step
		vec.Scale(detail.Pix, detail.Pix, 1/step)
		residuals := mul(weight, sub(reference, detail)).Reduce(independent, nil).Pix
		stdErr = independent * independent * math.Sqrt(vec.Dot(residuals, residuals)) / total
		result.Converged = math.Abs(float64(step-1)) < stdErr/4
	}
	return ratio, stdErr, result
}
