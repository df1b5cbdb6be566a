package burst

import (
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// sortPixels sorts planes pixel by pixel, so that the first holds the lowest values.
func sortPixels(planes []raster.Plane) {
	var buffer [1024]float32
	for lo := 0; lo < len(planes[0].Pix); lo += len(buffer) {
		excess := buffer[:min(len(buffer), len(planes[0].Pix)-lo)]
		for round := range planes {
			for i := round % 2; i+1 < len(planes); i += 2 {
				a, b := planes[i].Pix[lo:], planes[i+1].Pix[lo:]
				vec.Sub(excess, a, b)
				vec.Clamp(excess, excess, 0, math.MaxFloat32)
				vec.Sub(a, a, excess)
				vec.Add(b, b, excess)
			}
		}
	}
}

// medianComposite returns the picture that registered planes have in common: the median of their
// Laplacian pyramids. A tie goes to the weaker detail, since the edges of a layer are sparse.
func medianComposite(planes []raster.Plane) raster.Plane {
	w, h := planes[0].W, planes[0].H
	if min(w, h) < 16 {
		return raster.Mean(planes, nil)
	}
	halves, bands := make([]raster.Plane, len(planes)), make([]raster.Plane, len(planes)|1)
	for i, p := range planes {
		halves[i] = p.Blur(1, nil).Reduce(2, nil)
		bands[i] = sub(p, doubled(halves[i], w, h))
	}
	if len(bands) > len(planes) {
		bands[len(planes)] = raster.NewPlane(w, h)
	}
	sortPixels(bands)
	return add(doubled(medianComposite(halves), w, h), bands[len(bands)/2])
}

// quantile returns the value below which lies the given share of the samples of p that count,
// judged from a few thousand. A nil counts takes them all. Between two samples it takes the lower,
// where vec.Quantile takes the upper: of a few shots, the better half then sets the scale of the errors.
func quantile(p, counts []float32, share float64) float32 {
	var values []float32
	for i := 0; i < len(p); i += len(p)/4096 | 1 {
		if counts == nil || counts[i] > 0 {
			values = append(values, p[i])
		}
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

// median returns the picture that registered frames have in common.
func (s stack) median() picture {
	return s[0].light.each(func(c int, first raster.Plane) raster.Plane {
		planes := make([]raster.Plane, len(s))
		for k, f := range s {
			planes[k] = blend(f.light[c], first, f.seen)
		}
		return medianComposite(planes)
	})
}

// mean returns the weighted mean of registered frames.
func (s stack) mean(weights []raster.Plane) picture {
	size := s.size()
	sum, total := picture(raster.NewPlanes(len(s[0].light), size.X, size.Y)), filled(size.X, size.Y, 1e-12)
	for k, f := range s {
		vec.Add(total.Pix, total.Pix, weights[k].Pix)
		for c, p := range sum {
			vec.MulAdd(p.Pix, weights[k].Pix, f.light[c].Pix)
		}
	}
	return sum.each(func(_ int, p raster.Plane) raster.Plane { return div(p, total) })
}

// pixelMedian returns the median of registered frames, the first standing in where one is missing.
func (s stack) pixelMedian() picture {
	return s[0].light.each(func(c int, first raster.Plane) raster.Plane {
		planes := make([]raster.Plane, len(s))
		for k, f := range s {
			planes[k] = blend(f.light[c], first, f.seen)
		}
		sortPixels(planes)
		return raster.Mean(planes[(len(s)-1)/2:len(s)/2+1], nil)
	})
}

// agreeing lowers the weights of the registered frames that the others do not bear out, as where the matte missed something.
func (s stack) agreeing(weights []raster.Plane) []raster.Plane {
	const scale = 0.06 // the difference, in encoded values, at which a frame bears another out by half
	sigma, out := noiseSigma(s.mean(weights), nil), make([]raster.Plane, len(s))
	all, near := total(weights), make([][]raster.Plane, len(s))
	par.For(len(s), func(k int) {
		for _, other := range s[:k] {
			squares := squaredResidual(s[k].light, other.light, sigma).Blur(0.8, nil)
			vec.Reciprocal(squares.Pix, affine(squares, 1/(scale*scale), 1).Pix)
			near[k] = append(near[k], squares)
		}
	})
	par.For(len(s), func(k int) {
		density := weights[k].Clone()
		for j, weight := range weights {
			if j != k {
				vec.MulAdd(density.Pix, weight.Pix, near[max(j, k)][min(j, k)].Pix)
			}
		}
		density = div(density, all)
		density = mul(density, density)
		out[k] = mul(weights[k], mul(density, density))
	})
	// Their sum still says how well the scene is seen.
	boost := div(all, total(out))
	return picture(out).each(func(_ int, w raster.Plane) raster.Plane { return smaller(mul(w, boost), filled(w.W, w.H, 1)) })
}
