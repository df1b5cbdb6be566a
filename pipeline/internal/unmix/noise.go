package unmix

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

const noiseSolver = "noise level reweighting"

// measure sets the noise of d from windows spread over the frame, and returns its standard deviation in the mixtures.
func (d *denoiser) measure(ctx context.Context, frame image.Rectangle, layers reader) (float64, error) {
	const across, down, width, height = 3, 4, 96, 48
	type scratch struct {
		arena raster.Arena
		bands subbands
	}
	var samples [3 * denoiseLevels][across * down][]noiseSample
	err := par.With(ctx, across*down, func(s *scratch, w int) {
		defer s.arena.Scope()()
		centre := image.Pt((2*(w%across)+1)*frame.Dx()/(2*across), (2*(w/across)+1)*frame.Dy()/(2*down))
		d.split(&s.bands, layers(image.Rect(-width/2, -height/2, width/2, height/2).Add(centre), &s.arena), &s.arena)
		for band := range len(s.bands.pyramids) * denoiseLevels {
			samples[band][w] = s.bands.sample(band/denoiseLevels, band%denoiseLevels, &s.arena)
		}
	})
	var results [len(samples)]solve.Result
	par.For(len(samples), func(band int) {
		moments := slices.Concat(samples[band][:]...)
		if band < len(d.sharpness) {
			d.sharpness[band], moments = d.matchSharpness(moments)
		}
		d.noise[band/denoiseLevels][band%denoiseLevels], results[band] = noiseLevel(moments)
	})
	d.reweighting = summary(results[:])
	// The finest detail holds this share of white noise, and the first component sums the colours.
	const finestShare = 0.816
	return math.Sqrt(float64(d.noise[0][0]) / finestShare / float64(d.colours)), err
}

// noiseSample is the local moments of two layers' detail at one point, and those that unit noise gives.
type noiseSample struct{ powerA, powerB, cross, noiseA, noiseB, noiseCross float32 }

// sample returns the moments of every pair of layers on a sparse grid of one component and scale.
func (b *subbands) sample(c, level int, arena *raster.Arena) []noiseSample {
	defer arena.Scope()()
	var samples []noiseSample
	layers, shapes := b.pyramids[c], &b.shapes[level]
	powers := make([]raster.Plane, len(layers))
	for i, p := range layers {
		powers[i] = localMean(p.Detail[level], p.Detail[level], arena)
		for j := range i {
			cross := localMean(p.Detail[level], layers[j].Detail[level], arena)
			step := max(4>>level, 2)
			for y := 1; y < cross.H-1; y += step {
				for at := y*cross.W + 1; at < (y+1)*cross.W-1; at += step {
					s := noiseSample{powers[i].Pix[at], powers[j].Pix[at], cross.Pix[at], shapes.At(i, i)[at], shapes.At(j, j)[at], shapes.At(i, j)[at]}
					if max(s.powerA/s.noiseA, s.powerB/s.noiseB) > 1e-12 { // a blank area says nothing of the rest
						samples = append(samples, s)
					}
				}
			}
		}
	}
	return samples
}

// noiseLevel returns the noise that explains how the layers' detail covaries, since their own detail does not. It is no
// more than quiet places allow. It regresses the covariance c on that of unit noise, n, reweighted by the powers p:
//
//	σ² = Σ w n c / Σ w n²,  w = 1 / ((p_a + 2σ² n_a) (p_b + 2σ² n_b))
func noiseLevel(samples []noiseSample) (level float32, result solve.Result) {
	const tolerance = 0.05 // of the most that is allowed
	if len(samples) == 0 {
		return 0, result
	}
	most := 1.3 * vec.Quantile(each(samples, func(s noiseSample) float32 { return min(s.powerA/s.noiseA, s.powerB/s.noiseB) }), 0.5)
	if most < 1e-12 {
		return 0, result
	}
	level = most
	for i := range 3 {
		var measured, unit float64
		margin, last := 2*level+0.01*most, level
		for _, s := range samples {
			weight := float64(s.noiseCross) / (float64(s.powerA+margin*s.noiseA) * float64(s.powerB+margin*s.noiseB))
			measured += weight * float64(s.cross)
			unit += weight * float64(s.noiseCross)
		}
		level = min(max(float32(measured/max(unit, 1e-30)), 0), most)
		result = solve.Result{Iterations: i + 1, Converged: max(level-last, last-level) < tolerance*most}
	}
	return level, result
}
