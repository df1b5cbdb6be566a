package unmix

import (
	"image"
	"math"
	"slices"
	"sync"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// A shot that is clipped or absent at a pixel leaves too few equations there, and plain
// unmixing gives false colour. So its value is predicted first: the layers are taken to
// continue from where all shots are sound, and are then corrected to agree with the shots that are left.

const (
	// priorSide bounds the width and height of the maps of what the layers are expected to be.
	priorSide = 160
	// edgeFeather is the distance in pixels over which a shot fades out at its edge.
	edgeFeather = 6
)

// imputer reads the light of shots, and predicts the samples that they lack.
type imputer struct {
	shots
	tone *raster.Tone
	// saturation is the light from which each shot may have been clipped.
	saturation []float32
	// priors returns a map for each colour, of the frame reduced k times, and makes them on first need. Each
	// of their cells has the mean of each layer, the variance of each, and then the entries of the mixing.
	priors          func() []raster.Plane
	k, layers, cell int
	// misfit is the share by which a shot may differ from its model, as where the scene is polarised itself. priors sets it.
	misfit float32
}

func newImputer(p *photos, u *unmixer, model *Model, tone *raster.Tone) *imputer {
	w, h, side := p.copies[0].Width, p.copies[0].Height, priorSide
	if u.mixtures > mostShots {
		side /= 2 // a cell holds the weights of every shot, and so many leave little to the prior
	}
	k := min((max(w, h)+side-1)/side, w, h)
	m := &imputer{shots: p.shots, tone: tone, k: k * p.k, layers: u.layers, cell: (2 + u.mixtures) * u.layers}
	m.saturation = each(p.images, func(shot *raster.Image) float32 { return camera.Saturation(shot, model.Curve) })
	if model.Blend {
		vec.Fill(m.saturation, unlimited)
	}
	light, invalid := reduceAll(p.copies, k, tone), p.invalidReduced(k)
	m.priors = sync.OnceValue(func() []raster.Plane { return m.newPriors(u, light, invalid) })
	return m
}

// newPriors continues the layers in thumbnails from where they are valid.
func (m *imputer) newPriors(u *unmixer, light [][]raster.Plane, invalid []raster.Plane) []raster.Plane {
	means, energies := make([][]raster.Plane, len(invalid)), make([][]raster.Plane, len(invalid))
	// All colours are continued from the same places, or a layer would change its hue.
	valid := raster.Mean(invalid, nil)
	ramp(valid.Pix, valid.Pix, -20*float32(len(invalid)), 1)
	// A gradient needs the samples right of and below its own.
	inner := valid.Clone()
	vec.Mul(inner.Pix, inner.Pix, valid.Pix[1:])
	vec.Mul(inner.Pix, inner.Pix, valid.Pix[valid.W:])
	par.For(len(invalid), func(c int) {
		for _, layer := range u.apply(column(light, c), c, image.Point{}, m.k, nil) {
			means[c] = append(means[c], layer.Fill(valid))
			dx, dy := layer.Gradient(nil)
			vec.SumSquares(dx.Pix, dx.Pix, dy.Pix)
			vec.Mul(dx.Pix, dx.Pix, inner.Pix)
			energies[c] = append(energies[c], dx)
		}
	})
	known, variances := inner.Blur(2, nil), make([]raster.Plane, u.layers)
	for j := range variances {
		energy := raster.Mean(column(energies, j), nil).Blur(2, nil)
		for p, share := range known.Pix {
			energy.Pix[p] = energy.Pix[p]/(share+1e-6) + 1e-9
		}
		variances[j] = energy.Fill(known)
	}
	priors := raster.NewPlanes(len(means), known.W*m.cell, known.H)
	for c, prior := range priors {
		mixings := u.mixings(c, known.W, known.H, m.k)
		m.misfit = max(m.misfit, misfit(column(light, c), mixings, means[c], valid))
		for e, p := range slices.Concat(means[c], variances, mixings) {
			for at, v := range p.Pix {
				prior.Pix[at*m.cell+e] = v
			}
		}
	}
	if u.mixtures == u.layers { // spare shots see such areas for themselves
		m.settle(priors, light, valid)
	}
	return priors
}

// misfit returns the share of their light by which shots may differ from the mixing of their layers, from where they are known.
// Single bright pixels differ by several times what thumbnails do.
func misfit(shots, mixings, layers []raster.Plane, known raster.Plane) float32 {
	const times, most = 5, 0.05
	var left, all float64
	for i, shot := range shots {
		residual := shot.Clone().Pix
		vec.Mul(residual, residual, known.Pix)
		all += vec.Dot(residual, residual)
		vec.Scale(residual, shot.Pix, -1)
		for j, layer := range layers {
			vec.MulAdd(residual, mixings[i*len(layers)+j].Pix, layer.Pix)
		}
		vec.Mul(residual, residual, known.Pix)
		left += vec.Dot(residual, residual)
	}
	return float32(min(times*math.Sqrt(left/(all+1e-30)), most))
}

// read is the reader of the shots.
func (m *imputer) read(area image.Rectangle, arena *raster.Arena) [][]raster.Plane {
	light, absent := make([][]raster.Plane, len(m.images)), make([]raster.Plane, len(m.images))
	for i, shot := range m.images {
		light[i] = arena.Planes(shot.Channels, area.Dx(), area.Dy())
		if m.moved(i) {
			m.mapping(i).Warp(light[i], area.Min, shot, m.tone, arena)
		} else {
			for c, p := range light[i] {
				shot.Read(p, c, area.Min, m.tone)
			}
		}
		absent[i] = m.absence(i, area, 1, edgeFeather, arena)
	}
	colours := each(indices(m.colours()), func(c int) []raster.Plane { return column(light, c) })
	if slices.ContainsFunc(colours, func(colour []raster.Plane) bool { return m.lacks(colour, absent) }) {
		m.apply(colours, absent, m.priors(), area.Min, arena)
	}
	return colours
}

// apply imputes a tile of the shots' light, which is indexed by colour and then shot. absent holds each shot's absence, or an empty plane.
func (m *imputer) apply(light [][]raster.Plane, absent, priors []raster.Plane, at image.Point, arena *raster.Arena) {
	defer arena.Scope()()
	w, px := light[0][0].W, m.newColours(len(light))
	clipped, missing := each(light, func(colour []raster.Plane) []raster.Plane { return m.clipping(colour, arena) }), arena.Plane(w, 1).Pix
	lacking := slices.Concat(append(clipped, absent)...)
	for y := range light[0][0].H {
		clear(missing)
		for _, plane := range lacking {
			vec.Add(missing, missing, plane.Row(y))
		}
		if vec.Max(missing) == 0 {
			continue
		}
		top, bottom, down := m.between(at.Y+y, priors[0].H)
		for x, amount := range missing {
			if amount == 0 {
				continue
			}
			left, right, across := m.between(at.X+x, priors[0].W/m.cell)
			for c, p := range px.pixels {
				upper, lower := priors[c].Row(top), priors[c].Row(bottom)
				for e := range p.prior {
					a, b := left*m.cell+e, right*m.cell+e
					p.prior[e] = lerp(lerp(upper[a], upper[b], across), lerp(lower[a], lower[b], across), down)
				}
				for i, shot := range light[c] {
					p.light[i], p.absent[i], p.clipped[i] = shot.Pix[y*w+x], 0, clipped[c][i].Pix[y*w+x]
					if absent[i].Pix != nil {
						p.absent[i] = absent[i].Pix[y*w+x]
					}
				}
			}
			px.impute()
			for c, p := range px.pixels {
				for i, shot := range light[c] {
					shot.Pix[y*w+x] = p.light[i]
				}
			}
		}
	}
}

func (m *imputer) newColours(count int) *colours {
	n, px := len(m.images), &colours{before: make([]float32, m.layers), after: make([]float32, m.layers)}
	for range count {
		px.pixels = append(px.pixels, &pixel{
			gaussian: newGaussian(m.layers), light: make([]float32, n), absent: make([]float32, n), clipped: make([]float32, n),
			saturation: m.saturation, misfit: m.misfit, prior: make([]float32, m.cell), spread: make([]float32, m.layers*m.layers), summed: make([]float32, m.layers),
		})
	}
	return px
}

// settle moves the means of priors to what the thumbnails light show over wide areas where a shot is clipped. A layer's usual detail
// says nothing of how it drifts across a sky. Light changes by factors, so each layer takes a share by its squared brightness.
func (m *imputer) settle(priors []raster.Plane, light [][]raster.Plane, valid raster.Plane) {
	px, w, h := m.newColours(len(priors)), valid.W, valid.H
	changes, weights := raster.NewPlanes(len(priors)*m.layers, w, h), raster.NewPlane(w, h)
	for at, known := range valid.Pix {
		for c, p := range px.pixels {
			copy(p.prior, priors[c].Pix[at*m.cell:])
			for i, shot := range light {
				p.light[i], p.clipped[i] = shot[c].Pix[at], 0
				if p.light[i] > m.saturation[i] {
					p.clipped[i], weights.Pix[at] = 1, 1
				}
			}
		}
		if known > 0 || weights.Pix[at] == 0 {
			weights.Pix[at] = 0
			continue
		}
		px.impute()
		for c, p := range px.pixels {
			for j, mean := range p.layers {
				p.prior[j], p.prior[m.layers+j] = priors[c].Pix[at*m.cell+j], mean*mean
			}
			for i, shot := range light {
				p.light[i] = shot[c].Pix[at]
			}
		}
		px.impute()
		for c, p := range px.pixels {
			for j, mean := range p.layers {
				changes[c*m.layers+j].Pix[at] = mean - priors[c].Pix[at*m.cell+j]
			}
		}
	}
	sigma := float64(max(w, h)) / 16
	around, inside := weights.Blur(sigma, nil), valid.Blur(sigma/2, nil)
	ramp(inside.Pix, inside.Pix, -2, 1) // the change fades out towards the known places, so that it leaves no seam
	for e, change := range changes {
		for at, sum := range change.Blur(sigma, nil).Pix {
			priors[e/m.layers].Pix[at*m.cell+e%m.layers] += inside.Pix[at] * sum / (around.Pix[at] + 1e-3)
		}
	}
}

// clipping returns how far each shot is clipped in a tile of its light, from 0 to 1. Resampling
// spreads a clipped sample into its neighbours, which are then too dark, and so are lower bounds too.
func (m *imputer) clipping(light []raster.Plane, arena *raster.Arena) []raster.Plane {
	clipped := arena.Planes(len(light), light[0].W, light[0].H)
	for i, level := range m.saturation {
		if level >= 1 {
			clear(clipped[i].Pix)
			continue
		}
		slope := 2 / (1 - level)
		if ramp(clipped[i].Pix, light[i].Pix, slope, -slope*level); m.moved(i) {
			release := arena.Scope()
			vec.Clamp(clipped[i].Pix, clipped[i].Filter([]float32{1, 1}, arena).Pix, 0, 1)
			release()
		}
	}
	return clipped
}

// between returns the two of size cells around a pixel's row or column, and how far it is from the first to the second.
func (m *imputer) between(pixel, size int) (first, second int, share float32) {
	at := max((float32(pixel)+0.5)/float32(m.k)-0.5, 0)
	first = min(int(at), size-1)
	return first, min(first+1, size-1), at - float32(first)
}

func lerp(a, b, share float32) float32 { return a + share*(b-a) }

// lacks reports whether any shot is clipped or absent in a tile.
func (m *imputer) lacks(light, absent []raster.Plane) bool {
	for i, shot := range light {
		if vec.Max(shot.Pix) > m.saturation[i] || absent[i].Pix != nil && vec.Max(absent[i].Pix) > 0 {
			return true
		}
	}
	return false
}
