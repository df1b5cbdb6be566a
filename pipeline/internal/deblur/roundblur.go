package deblur

import (
	"context"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// roundBlur is a disc convolved with a Gaussian, in pixels.
type roundBlur struct{ radius, sigma float64 }

// power returns the square of its transfer function at f cycles a pixel. No lens is exact and a patch has
// more than one depth, so a little passes everywhere.
func (b roundBlur) power(f float64) float64 {
	x, spread := 2*math.Pi*f*b.radius+1e-6, 2*math.Pi*f*b.sigma
	gain := 2 * math.J1(x) / x
	return (gain*gain + 0.02/(1+x*x/16)) * (math.Exp(-spread*spread) + 0.003)
}

// patchSpectra is the power in each annulus, for each patch of one octave.
type patchSpectra struct {
	octave int
	power  []raster.Plane
	// noise is the sigma of the photo's noise at this octave.
	noise float64
}

// focusOctave returns the finest octave at which a round blur is looked for. A large photo is seldom sharp at its last one.
func (p pyramid) focusOctave() (octave int) {
	for octave+1 < len(p) && len(p[octave].Pix) > 3<<20 {
		octave++
	}
	return octave
}

// patchSpectra returns those of three octaves from the focusOctave on, as far as a patch fits in them.
func (s *survey) patchSpectra(ctx context.Context, step int) (all []patchSpectra, err error) {
	const leastNoise, mostNoise = 0.0015, 0.01 // of the span; more than that is the scene's texture
	first := s.levels.focusOctave()
	for i, level := range s.levels[first:min(first+3, len(s.levels))] {
		if i > 0 && min(level.W, level.H) < patchSide+2 {
			break
		}
		p := patchSpectra{octave: first + i}
		if p.power, err = annularPower(ctx, level, step); err != nil {
			return nil, err
		}
		if i == 0 {
			p.noise = math.Hypot(min(p.quietest(), mostNoise*s.span), leastNoise*s.span)
		} else {
			p.noise = 0.6 * all[i-1].noise // a camera's noise is coarser than white, which would halve
		}
		all = append(all, p)
	}
	return all, nil
}

func white(float64) float64 { return 1 }

// quietest returns the sigma of the white noise that the quietest patches show at middle frequencies. JPEG and denoising remove the finer ones.
func (p patchSpectra) quietest() float64 {
	const from, to = 5, 10
	unit, variance := newAnnularMeter(2*patchSide).expected(white), make([]float32, len(p.power[0].Pix))
	for a := from; a < to; a++ {
		vec.AddScaled(variance, 1/(unit[a]*(to-from)), p.power[a].Pix)
	}
	return math.Sqrt(float64(vec.Quantile(variance, 0.15)))
}

// sceneSlopes are the exponents by which the power of a sharp scene falls with frequency: that of a fine texture, and that of edges.
var sceneSlopes = []float64{1.5, 2.8}

// deviances returns, for each blur, a plane with how much less likely each patch is under it than under its likeliest.
// The spectrum of a patch is that of Zhu, Cohen, Schiller and Milanfar, "Estimating Spatially Varying Defocus Blur
// from a Single Image", 2013: a sharp scene of unknown contrast, through the blur, plus noise.
func (p patchSpectra) deviances(ctx context.Context, blurs []roundBlur) ([]raster.Plane, error) {
	out, scale := raster.NewPlanes(len(blurs), p.power[0].W, p.power[0].H), float64(int(1)<<p.octave)
	err := par.Each(ctx, len(blurs), func(i int) {
		m := newAnnularMeter(2 * patchSide)
		noise := m.expected(white)
		vec.Scale(noise[:], noise[:], float32(p.noise*p.noise))
		vec.Fill(out[i].Pix, math.MaxFloat32)
		for _, slope := range sceneSlopes {
			model := m.expected(func(f float64) float64 {
				spread := 2 * math.Pi * f * 0.3 // the sigma of a pixel
				return blurs[i].power(f/scale) * math.Exp(-spread*spread) * math.Pow(f, -slope)
			})
			for y := range out[i].H {
				release := m.arena.Scope()
				lowerTo(out[i].Row(y), p.deviance(y, model, noise, m.arena))
				release()
			}
		}
	})
	least := lowest(out)
	for _, d := range out {
		vec.Sub(d.Pix, d.Pix, least.Pix)
	}
	return out, err
}

// deviance returns Whittle's -2 log likelihood of the power P of each patch of row y, at its likeliest contrast c:
//
//	D = ⟨P/V + log V⟩,  V = c model + noise,  c ← c ⟨P model/V²⟩ / ⟨model/V⟩
func (p patchSpectra) deviance(y int, model, noise [annuli]float32, arena *raster.Arena) []float32 {
	const dither = 0.6 // noise that is added to both sides, so that an annulus which JPEG emptied counts for little
	rows, power := arena.Plane(p.power[0].W, 4), arena.Plane(p.power[0].W, annuli)
	contrast, seen, total, v := rows.Row(0), rows.Row(1), rows.Row(2), rows.Row(3)
	for a := range annuli {
		vec.AddScalar(power.Row(a), p.power[a].Row(y), dither*noise[a])
		noise[a] *= 1 + dither
	}
	clear(contrast)
	for a := range 3 {
		vec.AddScaled(contrast, 1/(3*model[a]), p.power[a].Row(y))
	}
	for range 3 {
		clear(seen)
		clear(total)
		for a := range annuli {
			vec.Affine(v, contrast, model[a], noise[a])
			vec.Reciprocal(v, v)
			vec.AddScaled(total, model[a], v)
			vec.Mul(v, v, v)
			vec.Mul(v, v, power.Row(a))
			vec.AddScaled(seen, model[a], v)
		}
		vec.Div(seen, seen, total)
		vec.Mul(contrast, contrast, seen)
	}
	clear(total)
	for a := range annuli {
		vec.Affine(v, contrast, model[a], noise[a])
		vec.Div(seen, power.Row(a), v)
		vec.Log(v, v)
		vec.AddScaledPair(total, 1.0/annuli, v, seen)
	}
	return total
}

// lowerTo sets each value of dst to that of a, where that is less.
func lowerTo(dst, a []float32) {
	for i, v := range a {
		dst[i] = min(dst[i], v)
	}
}

// lowest returns the least of planes at each place.
func lowest(planes []raster.Plane) raster.Plane {
	least := planes[0].Clone()
	for _, p := range planes[1:] {
		lowerTo(least.Pix, p.Pix)
	}
	return least
}
