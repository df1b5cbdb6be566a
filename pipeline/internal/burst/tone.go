package burst

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// fitTone changes to the tone curve under which the layers of e best add up. A
// camera's curve is only roughly sRGB, and under the wrong one a reflection seems to change with the scene behind it.
func (b *burst) fitTone(ctx context.Context, e *explanation) {
	const margin = 0.96 // of the cost
	if slices.ContainsFunc(b.shots, func(s *shot) bool { return s.curve == raster.Linear }) || b.trial() == everyShot {
		return
	}
	gammas := []float64{1.2, 1.7, 2.9}
	others, costs := make([]*burst, len(gammas)), make([]float64, len(gammas))
	par.For(len(gammas), func(i int) {
		other := b.retoned(raster.Curve{Gamma: gammas[i], Offset: raster.SRGB.Offset})
		others[i], costs[i] = other, mean(other.cost(other.fitReflection(ctx, other.coarse.grey(), e.hypothesis, otherShots, quick).predicted))
	})
	if i := floats.MinIdx(costs); costs[i] < margin*mean(b.cost(e.predicted)) {
		b.fine, b.coarse, b.shots = b.fine.retoned(b.shots, others[i].shots), others[i].coarse, others[i].shots
	}
}

// retoned returns a copy of b whose shots and coarse frames follow another curve.
func (b *burst) retoned(curve raster.Curve) *burst {
	other := *b
	other.shots, other.best = nil, b.alone // so that the priors are those of every trial
	for _, s := range b.shots {
		own := newShot(s.index, s.input, curve)
		for c, gain := range s.gains {
			own.gains[c] = float32(math.Pow(float64(gain), curve.Gamma/s.curve.Gamma))
		}
		other.shots = append(other.shots, own)
	}
	other.coarse = b.coarse.retoned(b.shots, other.shots)
	return &other
}

// retoned returns frames of the shots from as those of the shots to.
func (s stack) retoned(from, to []*shot) stack {
	return s.each(func(k int, f frame) frame {
		f.light = f.light.each(func(c int, p raster.Plane) raster.Plane {
			p = p.Clone()
			vec.Scale(p.Pix, p.Pix, from[k].gains[c])
			from[k].tone.Encode(p.Pix)
			to[k].tone.Decode(p.Pix)
			return p
		})
		to[k].calibrate(f.light)
		return f
	})
}
