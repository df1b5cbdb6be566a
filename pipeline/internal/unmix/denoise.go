package unmix

import (
	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/solve"
)

// Unmixing subtracts similar mixtures, which amplifies their noise, and the same noise
// lands in every layer with known weights. So detail that cancels in the mixtures
// is noise, and the rest belongs to the layer that is active there. A Wiener filter across
// the layers does both, at each scale, in brightness and in two colour differences.

// denoiseLevels is how many scales are filtered.
const denoiseLevels = 3

// powerTaps smooth the local power of detail, at half its resolution.
var powerTaps = raster.Gaussian(1.2, 2)

// leastSignal is the power, as a share of the noise's, that a layer is taken to have where none shows.
const leastSignal = 0.05

// denoiser filters tiles of layers.
type denoiser struct {
	mixing   [][]float64
	unmixing [][]float32
	colours  int
	gain     *camera.NoiseGain
	// noise is the variance of the encoded mixtures, by colour component and scale.
	noise       [3][denoiseLevels]float32
	reweighting solve.Result
	// sharpness has an entry for each scale, or none unless there are two shots of two layers.
	sharpness []sharpness
}

func newDenoiser(mixing *mat.Dense, colours int, curve raster.Curve) *denoiser {
	return &denoiser{mixing: rows(mixing), unmixing: invert(mixing), colours: colours, gain: camera.NewNoiseGain(curve)}
}

// subbands is a tile of the layers taken apart.
type subbands struct {
	// pyramids is indexed by colour component and then layer.
	pyramids [][]patches.Pyramid
	// shapes is, for each scale at half its resolution, the layers' covariance under unit noise.
	shapes [denoiseLevels]vec.Matrices
	total  vec.Matrices
}

// split takes apart layers, which are indexed by colour and then layer, in place.
func (d *denoiser) split(b *subbands, layers [][]raster.Plane, arena *raster.Arena) {
	if len(layers) == 3 {
		for j := range layers[0] {
			toOpponent(layers[0][j], layers[1][j], layers[2][j])
		}
	}
	m := len(layers[0])
	b.pyramids = make([][]patches.Pyramid, len(layers))
	brightness := arena.Planes(len(d.mixing), layers[0][0].W/2, layers[0][0].H/2)
	for _, p := range brightness {
		clear(p.Pix)
	}
	for c, planes := range layers {
		for j, p := range planes {
			finest := patches.Split(p, 1, arena)
			if c == 0 {
				for i, mixture := range brightness {
					vec.AddScaled(mixture.Pix, float32(d.mixing[i][j])/float32(len(layers)), finest.Mean.Pix)
				}
			}
			rest := patches.Split(finest.Mean, denoiseLevels-1, arena)
			b.pyramids[c] = append(b.pyramids[c], patches.Pyramid{Detail: append(finest.Detail, rest.Detail...), Mean: rest.Mean})
		}
	}
	for _, p := range brightness {
		d.gain.Apply(p.Pix, p.Pix)
	}
	for level := range b.shapes {
		shapes := &b.shapes[level]
		shapes.Resize(m, m, len(brightness[0].Pix))
		clear(shapes.Data)
		for i, variance := range brightness {
			for e := range m * m {
				vec.AddScaled(shapes.At(e/m, e%m), d.unmixing[e/m][i]*d.unmixing[e%m][i], variance.Pix)
			}
			brightness[i] = variance.Reduce(2, arena)
		}
	}
}

// toOpponent turns red, green and blue into their sum, their green-magenta and their red-blue difference.
func toOpponent(red, green, blue raster.Plane) {
	for y := range red.H {
		r, g, b := red.Row(y), green.Row(y), blue.Row(y)
		vec.Add(r, r, b)
		vec.AddScaled(b, -0.5, r) // (b-r)/2
		vec.Add(r, r, g)
		vec.AddScaled(g, -1.0/3, r) // (2g-r-b)/3
	}
}

// fromOpponent is the inverse of toOpponent.
func fromOpponent(red, green, blue raster.Plane) {
	for y := range red.H {
		r, g, b := red.Row(y), green.Row(y), blue.Row(y)
		vec.AddScaled(g, 1.0/3, r)
		vec.Sub(r, r, g)
		vec.AddScaled(b, 0.5, r)
		vec.Sub(r, r, b)
	}
}

// localMean returns the smoothed product of two planes of detail, at half their resolution.
func localMean(a, b raster.Plane, arena *raster.Arena) raster.Plane {
	half := arena.Plane(a.W/2, a.H/2)
	release := arena.Scope()
	product, odd := arena.Plane(a.W, 1).Pix, arena.Plane(half.W, 1).Pix
	for y := range half.H {
		vec.Mul(product, a.Row(2*y), b.Row(2*y))
		vec.MulAdd(product, a.Row(2*y+1), b.Row(2*y+1))
		vec.Deinterleave(half.Row(y), odd, product)
		vec.Add(half.Row(y), half.Row(y), odd)
	}
	release()
	vec.Scale(half.Pix, half.Pix, 0.25)
	return half.Filter(powerTaps, arena)
}

// apply removes the noise from layers, which are indexed by colour and then layer, in place.
func (d *denoiser) apply(b *subbands, layers [][]raster.Plane, arena *raster.Arena) {
	defer arena.Scope()()
	d.split(b, layers, arena)
	d.soften(b.pyramids[0], arena)
	for c, pyramids := range b.pyramids {
		for level, noise := range d.noise[c] {
			if noise > 0 {
				b.filter(pyramids, level, noise, arena)
			}
		}
		for _, p := range pyramids {
			p.Merge(arena)
		}
	}
	if len(layers) == 3 {
		for j := range layers[0] {
			fromOpponent(layers[0][j], layers[1][j], layers[2][j])
		}
	}
}

// filter is the Wiener filter of the layers' detail d at one scale. P is their local power, which is diagonal, W the
// unmixing, and g the noise gain at each mixture's brightness:
//
//	d ← P (P + N)⁻¹ d,  N = σ² W diag(g) Wᵀ
func (b *subbands) filter(layers []patches.Pyramid, level int, noise float32, arena *raster.Arena) {
	defer arena.Scope()()
	m, shapes := len(layers), &b.shapes[level]
	powers := make([]raster.Plane, m)
	for j, p := range layers {
		powers[j] = localMean(p.Detail[level], p.Detail[level], arena)
	}
	w, h := powers[0].W, powers[0].H
	spare, gains, sums := arena.Plane(w, 1).Pix, arena.Planes(m*m, 2*w, 1), arena.Planes(m, 2*w, 1)
	b.total.Resize(m, m, w)
	for y := range h {
		for e := range m * m {
			copy(b.total.At(e/m, e%m), shapes.At(e/m, e%m)[y*w:])
		}
		for j, power := range powers {
			// In units of the noise: the measured power less the noise's, and at least leastSignal of that.
			signal, own := power.Row(y), b.total.At(j, j)
			vec.Scale(signal, signal, 1/noise)
			vec.AddScaled(signal, -1-leastSignal, own)
			vec.Clamp(signal, signal, 0, 1e15)
			vec.AddScaled(signal, leastSignal, own)
			vec.Add(own, own, signal)
		}
		b.total.Invert(spare)
		for e, gain := range gains {
			vec.Mul(spare, powers[e/m].Row(y), b.total.At(e/m, e%m))
			vec.Interleave(gain.Pix, spare, spare)
		}
		for row := 2 * y; row < 2*y+2; row++ {
			for j, sum := range sums {
				vec.Mul(sum.Pix, gains[j*m].Pix, layers[0].Detail[level].Row(row))
				for k := 1; k < m; k++ {
					vec.MulAdd(sum.Pix, gains[j*m+k].Pix, layers[k].Detail[level].Row(row))
				}
			}
			for j, sum := range sums {
				copy(layers[j].Detail[level].Row(row), sum.Pix)
			}
		}
	}
}
