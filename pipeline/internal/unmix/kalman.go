package unmix

import (
	"cmp"
	"slices"
)

// processNoise scales the variance that an innovation adds to a layer. That goes by the layer's light, which
// counts as dimLayer at least: a bright object on a dark ground must not go to the brighter layer.
const processNoise, dimLayer = 0.1, 0.3

// pixel is one sample of every shot, some of which lack it.
type pixel struct {
	*gaussian
	// absent and clipped say how far each shot is so, from 0 to 1.
	light, absent, clipped []float32
	// saturation is that of the imputer.
	saturation []float32
	// misfit is the share by which a shot may differ from its model.
	misfit float32
	// prior is a cell of the imputer's map.
	prior []float32
	// spread keeps the covariance of the layers before any shot is seen, and summed the weights of the sound shots together.
	spread, summed []float32
}

// colours is the pixels of all colours at one place.
type colours struct {
	pixels []*pixel
	// before and after are each layer's light in the colours that are done: as it was expected, and as it was found.
	before, after []float32
}

// impute goes from the colour that the most shots show to the one that the fewest do. A layer changes more in brightness than in hue,
// so each colour is expected to have changed as those before it did.
func (c *colours) impute() {
	const black, hueSpread = 0.02, 0.15
	order := append(make([]*pixel, 0, 3), c.pixels...)
	slices.SortStableFunc(order, func(a, b *pixel) int { return cmp.Compare(a.clippedShots(), b.clippedShots()) })
	clear(c.before)
	clear(c.after)
	for done, p := range order {
		m, share := len(p.layers), 1/float32(done+1)
		for j, before := range c.before {
			expected, change := p.prior[j], c.after[j]-before
			// After a large change it is another object, whose hue is not known.
			grey := black + max(change, -change)
			p.prior[j] += change * (max(expected, 0) + grey) / (max(before, 0) + grey)
			if done > 0 {
				p.prior[m+j] += hueSpread * hueSpread * p.prior[j] * p.prior[j]
			}
			c.before[j] = lerp(before, expected, share)
		}
		p.impute()
		for j, found := range p.layers {
			c.after[j] = lerp(c.after[j], found, share)
		}
	}
}

func (p *pixel) clippedShots() (sum float32) {
	for _, clipped := range p.clipped {
		sum += clipped
	}
	return sum
}

// impute replaces the light that is absent or clipped with its likeliest value.
func (p *pixel) impute() {
	m := len(p.layers)
	weights := func(shot int) []float32 { return p.prior[(2+shot)*m : (3+shot)*m] }
	copy(p.layers, p.prior)
	// The shot that is furthest from the continuation, for the length of its weights, says what changed. A layer's usual
	// detail may explain a small innovation, but a large one belongs to the layer that is strongest in that shot.
	furthest, distance, innovation, sound := 0, float32(0), float32(0), 0
	for i, light := range p.light {
		if p.absent[i] == 1 {
			p.clipped[i] = 0
		}
		if p.absent[i]+p.clipped[i] == 0 {
			sound++
		}
		off, length := light-p.predict(weights(i)), float32(1e-12)
		for _, weight := range weights(i) {
			length += weight * weight
		}
		if p.absent[i] == 0 && (p.clipped[i] == 0 || off > 0) && off*off > distance*length {
			furthest, distance, innovation = i, off*off/length, off*off
		}
	}
	clear(p.covariance)
	for j, weight := range weights(furthest) {
		p.covariance[j*m+j] = p.prior[m+j] + processNoise*innovation*weight*weight*max(p.layers[j], dimLayer)
	}
	// Beyond a shot's edge, the first layer gets all the detail that the other shots show.
	p.covariance[0] *= 1 + 1000*slices.Max(p.absent)
	copy(p.spread, p.covariance)
	// Where there are shots to spare, those that clipping leaves are often alike, and meeting each exactly would amplify the model's error.
	doubt := float32(0)
	if sound > 0 && len(p.light) > m {
		doubt = slices.Max(p.clipped)
	}
	variance := func(shot int) float32 { return doubt * p.misfit * p.misfit * p.light[shot] * p.light[shot] }
	if p.clipped[furthest] > 0 {
		p.bound(weights(furthest), p.light[furthest], variance(furthest))
	}
	clear(p.summed)
	total := float32(0)
	for i, light := range p.light {
		if p.absent[i]+p.clipped[i] == 0 {
			p.update(weights(i), light, variance(i))
			total += light
			for j, weight := range weights(i) {
				p.summed[j] += weight
			}
		}
	}
	if doubt > 0 { // their sum is met exactly, so that their detail is kept
		copy(p.covariance, p.spread)
		p.correct(p.summed, total, 0)
	}
	for i, light := range p.light {
		if light > p.saturation[i] && p.clipped[i] > 0 {
			p.bound(weights(i), light, 0)
		} else if p.clipped[i] > 0 {
			p.bound(weights(i), light, variance(i))
		}
	}
	for i, light := range p.light {
		p.light[i] = lerp(light, p.predict(weights(i)), max(p.absent[i], p.clipped[i], doubt))
	}
}

// gaussian is a Gaussian over the layers at one pixel.
type gaussian struct{ layers, covariance, gain []float32 }

func newGaussian(m int) *gaussian {
	return &gaussian{make([]float32, m), make([]float32, m*m), make([]float32, m)}
}

func (g *gaussian) predict(weights []float32) float32 {
	total := float32(0)
	for j, w := range weights {
		total += w * g.layers[j]
	}
	return total
}

// update conditions g, of mean s and covariance P, on the measurement z = hᵀs, whose error has the variance r, by Kalman's update:
//
//	K = P h / (hᵀ P h + r),  s ← s + K (z - hᵀs),  P ← P - K hᵀ P
func (g *gaussian) update(weights []float32, value, r float32) {
	scale, m := g.correct(weights, value, r), len(weights)
	for j, gain := range g.gain {
		for k, other := range g.gain {
			g.covariance[j*m+k] -= gain * other * scale
		}
	}
}

// bound raises the weighted sum of the layers to at least value. White is only a lower bound, so it adds no certainty.
func (g *gaussian) bound(weights []float32, value, r float32) {
	if g.predict(weights) < value {
		g.correct(weights, value, r)
	}
}

// correct makes the likeliest change that brings the weighted sum of the layers to value, within a variance r, and returns the precision of that sum.
func (g *gaussian) correct(weights []float32, value, r float32) float32 {
	m := len(weights)
	var variance, total float32
	for j := range m {
		g.gain[j] = 0
		for k, w := range weights {
			g.gain[j] += g.covariance[j*m+k] * w
		}
		variance += g.gain[j] * weights[j]
		total += g.covariance[j*m+j]
	}
	scale := 1 / (variance + r + 1e-4*total + 1e-12)
	step := (value - g.predict(weights)) * scale
	for j, gain := range g.gain {
		g.layers[j] += gain * step
	}
	return scale
}
