package raster

import (
	"image"

	"imgsep/internal/vec"
)

// Fill returns p with its unknown samples continued smoothly from the known ones,
// by the pull-push pyramid of Gortler et al., "The Lumigraph" (1996). known runs
// from 0 for an unknown sample to 1. Where nothing at all is known the result is zero.
func (p Plane) Fill(known Plane) Plane {
	weighted := NewPlane(p.W, p.H)
	vec.Mul(weighted.Pix, p.Pix, known.Pix)
	return pullPush(weighted, known)
}

// pullPush completes weighted, which is samples times known, in place.
func pullPush(weighted, known Plane) Plane {
	if len(known.Pix) == 1 {
		weighted.Pix[0] /= max(known.Pix[0], 1e-20)
		return weighted
	}
	w, h := (known.W+1)/2, (known.H+1)/2
	sums, counts := weighted.Resize(w, h, nil), known.Resize(w, h, nil)
	for i, count := range counts.Pix {
		// One known sample in four is enough to know their mean.
		boost := min(4, 1/max(count, 1e-20))
		sums.Pix[i], counts.Pix[i] = sums.Pix[i]*boost, count*boost
	}
	coarse := NewPlane(known.W, known.H)
	pullPush(sums, counts).Enlarge(coarse, image.Point{}, 2, nil)
	for i, share := range known.Pix {
		weighted.Pix[i] += (1 - share) * coarse.Pix[i]
	}
	return weighted
}
