package unmix

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Each object of a real scene is a little polarised in its own way, so its weights differ by a few per cent from the model's. That is
// lost in the scene, but leaves a ghost of the object in a smooth reflection. So the leak β of the scene into the reflection is
// also measured around each place. With C the local covariance of the layers' gradients, and τ² the variance of β over the frame:
//
//	β = Σ (C₁₂ / C₂₂) / (Σ (C₁₁ / C₂₂) + 1/τ²)

// ghostDependence is the dependence that a model must leave for a local leak to be more than chance.
const ghostDependence = 1.5 * chanceDependence

// leakSums holds the two sums above, over a window around each place.
type leakSums struct{ seen, information raster.Plane }

// removeGhosts takes the local leak of the first of two layers out of the second, in the inverse of u.
func (p *photos) removeGhosts(u *unmixer, tone *raster.Tone) {
	const side, leastSide, leastSpread = 320, 64, 0.01 // chance gives less
	k := max((max(p.copies[0].Width, p.copies[0].Height)+side/2)/side, 1)
	if min(p.copies[0].Width, p.copies[0].Height)/k < leastSide {
		return
	}
	layers := each(p.layersOf(u, k, tone), func(colours []raster.Plane) raster.Plane { return raster.Mean(colours, nil) })
	valid := raster.Mean(p.invalid, nil).Reduce(k, nil).Blur(0.7, nil)
	ramp(valid.Pix, valid.Pix, -50, 1)
	fine := newLeakSums(layers, valid)
	coarse := newLeakSums(each(layers, func(layer raster.Plane) raster.Plane { return layer.Blur(1.5, nil) }), valid)
	spread := fine.spread(coarse)
	if spread < leastSpread {
		return
	}
	leak := fine.seen
	vec.Add(leak.Pix, leak.Pix, coarse.seen.Pix)
	vec.Add(fine.information.Pix, fine.information.Pix, coarse.information.Pix)
	vec.AddScalar(fine.information.Pix, fine.information.Pix, 1/(spread*spread))
	vec.Div(leak.Pix, leak.Pix, fine.information.Pix)
	u.subtract(leak)
}

func newLeakSums(layers []raster.Plane, valid raster.Plane) leakSums {
	const (
		patch, window = 1.2, 3 // the sigmas of C, and of the sums
		samples       = 50     // about how many independent gradients a window holds
		modelError    = 1e-4
	)
	var dx, dy [2]raster.Plane
	for j, layer := range layers {
		dx[j], dy[j] = layer.Gradient(nil)
	}
	covariance := func(i, j int) raster.Plane {
		product := raster.NewPlane(valid.W, valid.H)
		vec.Mul(product.Pix, dx[i].Pix, dx[j].Pix)
		vec.MulAdd(product.Pix, dy[i].Pix, dy[j].Pix)
		vec.Mul(product.Pix, product.Pix, valid.Pix)
		return product.Blur(patch, nil)
	}
	scene, cross, weight := covariance(0, 0), covariance(0, 1), covariance(1, 1)
	vec.AddScaled(weight.Pix, modelError, scene.Pix)
	vec.Affine(weight.Pix, weight.Pix, 1.0/samples, 1e-10)
	vec.Div(cross.Pix, cross.Pix, weight.Pix)
	vec.Div(scene.Pix, scene.Pix, weight.Pix)
	return leakSums{cross.Blur(window, nil), scene.Blur(window, nil)}
}

// spread returns τ, from how far the leaks at two scales agree. Their errors differ, and a true leak is the same in both.
func (l leakSums) spread(other leakSums) float32 {
	return float32(math.Sqrt(max(vec.Dot(l.seen.Pix, other.seen.Pix), 0) / (vec.Dot(l.information.Pix, other.information.Pix) + 1e-30)))
}

// subtract has the second layer lose the first, times a thumbnail of the frame.
func (u *unmixer) subtract(leak raster.Plane) {
	u.leak, u.grid = leak, gridOver(u.frame)
	shares := sampleAt(leak, u.basis(0, u.grid.X, u.grid.Y, gridStep))
	vec.Scale(shares, shares, -1)
	for _, entries := range u.inverse {
		for e, entry := range entries {
			if len(entry) == 1 {
				entries[e] = make([]float32, len(shares))
				vec.Fill(entries[e], entry[0])
			}
		}
		for i, entry := range entries[:u.mixtures] {
			vec.MulAdd(entries[u.mixtures+i], shares, entry)
		}
	}
}
