package layers

import (
	"math"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/patches"
)

// observations are the patches of the shots under one tone curve.
type observations struct {
	curve  raster.Curve
	scales []patches.Scale
	groups []ica.Covariances
}

// observe cuts the copies, decoded by curve, into at most limit patches a scale and channel.
func (s *Shots) observe(curve raster.Curve, finest, limit int, arena *raster.Arena) *observations {
	defer arena.Scope()()
	o := &observations{curve: curve}
	o.scales = patches.Cut(s.light(curve.Tone(), arena), patches.Options{Spoilt: s.spoilt, Finest: finest, Limit: limit}, arena)
	shape := newNoiseShape(curve)
	for _, scale := range o.scales {
		pixels := float64(s.k << scale.Level * (s.k << scale.Level))
		group := ica.Covariances{
			Entries:    scale.Covariance,
			LeastNoise: 4 * s.roundingNoise() / pixels, // two differences of two means each
			Basis:      basis(scale.X, scale.Y, scale.Channel),
			// Fine scales have more patches, but also more of the noise, JPEG error and defocus.
			Weight: math.Pow(float64(scale.Len()), -tune("wp", 0.5)),
		}
		for _, mean := range scale.Mean {
			variance := make([]float32, len(mean))
			shape.apply(variance, mean)
			group.NoiseShape = append(group.NoiseShape, variance)
		}
		o.groups = append(o.groups, group)
	}
	return o
}
