package layers

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// A shot that is clipped or absent at a pixel leaves too few equations there, and plain
// unmixing gives false colour. So its value is predicted first: the layers are taken to
// continue from where all shots are sound, and are then corrected to agree with the shots that are left.

// priorSide bounds the width and height of the maps of what the layers are expected to be.
const priorSide = 160

// drift scales the variance that a surprise adds to a layer. A dark layer gets little, since it would show the error most.
const drift = 0.1

// repairer predicts the samples that shots lack.
type repairer struct {
	shots   *Shots
	unmixer *unmixer
	// clipping is the light from which a sample may have been clipped.
	clipping float32
	// The maps are the frame reduced k times: each layer by channel, and how much each layer varies.
	k        int
	expected [][]raster.Plane
	activity []raster.Plane
}

func newRepairer(s *Shots, u *unmixer, tone *raster.Tone, clipping float32) *repairer {
	w, h := s.copies[0].Width, s.copies[0].Height
	k := min((max(w, h)+priorSide-1)/priorSide, w, h)
	r := &repairer{shots: s, unmixer: u, clipping: clipping, k: k * s.k}
	reduced := make([][]raster.Plane, len(s.copies))
	for i, m := range s.copies {
		reduced[i] = m.Reduce(k, tone)
	}
	r.expected = make([][]raster.Plane, s.channels())
	energies, knowns := make([][]raster.Plane, s.channels()), make([]raster.Plane, s.channels())
	par.For(s.channels(), func(c int) {
		known := s.spoilt[c].Reduce(k, nil)
		vec.Affine(known.Pix, known.Pix, -20, 1)
		vec.Clamp(known.Pix, known.Pix, 0, 1)
		knowns[c] = interior(known)
		for _, layer := range u.apply(column(reduced, c), c, image.Point{}, r.k, nil) {
			r.expected[c] = append(r.expected[c], layer.Fill(known))
			dx, dy := layer.Gradient(nil)
			vec.Mul(dx.Pix, dx.Pix, dx.Pix)
			vec.MulAdd(dx.Pix, dy.Pix, dy.Pix)
			vec.Mul(dx.Pix, dx.Pix, knowns[c].Pix)
			energies[c] = append(energies[c], dx)
		}
	})
	known := raster.Mean(knowns).Blur(2, nil)
	for j := range u.layers {
		energy := raster.Mean(column(energies, j)).Blur(2, nil)
		for p, share := range known.Pix {
			energy.Pix[p] = energy.Pix[p]/(share+1e-6) + 1e-9
		}
		r.activity = append(r.activity, energy.Fill(known))
	}
	return r
}

// interior returns where a sample and those right of and below it are all known.
func interior(known raster.Plane) raster.Plane {
	inner := known.Clone()
	vec.Mul(inner.Pix, inner.Pix, known.Pix[1:])
	vec.Mul(inner.Pix, inner.Pix, known.Pix[known.W:])
	return inner
}

// column returns planes[i][c] for each i.
func column(planes [][]raster.Plane, c int) []raster.Plane {
	picked := make([]raster.Plane, len(planes))
	for i := range planes {
		picked[i] = planes[i][c]
	}
	return picked
}

// apply mends one channel of a tile of the shots' light. absent holds each shot's absence, or an empty plane.
func (r *repairer) apply(light, absent []raster.Plane, c int, at image.Point, arena *raster.Arena) {
	defer arena.Scope()()
	w, h, m := light[0].W, light[0].H, r.unmixer.layers
	enlarged := func(maps []raster.Plane, k int) []raster.Plane {
		tiles := arena.Planes(len(maps), w, h)
		for i, p := range maps {
			p.Enlarge(tiles[i], at, k, arena)
		}
		return tiles
	}
	expected, activity, mixing := enlarged(r.expected[c], r.k), enlarged(r.activity, r.k), enlarged(r.unmixer.mixings[c], gridStep)
	b := newBelief(m)
	lost, clipped := make([]float32, len(light)), make([]float32, len(light))
	ramp := 2 / (1 - r.clipping)
	for y := range h {
		if !r.shots.lacks(light, absent, r.clipping, y*w, (y+1)*w) {
			continue
		}
		for p := y * w; p < (y+1)*w; p++ {
			var anyLost, anyClipped float32
			for i, shot := range light {
				lost[i], clipped[i] = 0, 0
				if absent[i].Pix != nil {
					lost[i] = absent[i].Pix[p]
				}
				if shot.Pix[p] > r.clipping && lost[i] < 1 && r.shots.clips(i) {
					clipped[i] = min((shot.Pix[p]-r.clipping)*ramp, 1)
				}
				anyLost, anyClipped = max(anyLost, lost[i]), anyClipped+clipped[i]
			}
			if anyLost+anyClipped == 0 {
				continue
			}
			for j := range m {
				b.layers[j] = expected[j].Pix[p]
			}
			// The shot that is furthest from the continuation says what changed. A layer's usual detail may
			// explain a small surprise, but a large one belongs to the layer that is strongest in that shot.
			furthest, surprise := 0, float32(0)
			for i, shot := range light {
				off := shot.Pix[p] - b.predict(b.weigh(mixing[i*m:], p))
				if lost[i] == 0 && (clipped[i] == 0 || off > 0) && off*off > surprise {
					furthest, surprise = i, off*off
				}
			}
			clear(b.covariance)
			for j, weight := range b.weigh(mixing[furthest*m:], p) {
				b.covariance[j*m+j] = activity[j].Pix[p] + drift*surprise*weight*weight*max(b.layers[j], 0.01)
			}
			// Beyond a shot's edge, the first layer gets all the detail that the other shots show.
			b.covariance[0] *= float32(1 + 1000*anyLost)
			if clipped[furthest] > 0 {
				b.reach(b.weights, light[furthest].Pix[p])
			}
			for i, shot := range light {
				if lost[i]+clipped[i] == 0 {
					b.observe(b.weigh(mixing[i*m:], p), shot.Pix[p])
				}
			}
			for i, shot := range light {
				if clipped[i] > 0 {
					b.reach(b.weigh(mixing[i*m:], p), shot.Pix[p])
				}
			}
			for i, shot := range light {
				if lost[i]+clipped[i] > 0 {
					change := b.predict(b.weigh(mixing[i*m:], p)) - shot.Pix[p]
					shot.Pix[p] += max(lost[i], clipped[i]) * change
				}
			}
		}
	}
}

// lacks reports whether any shot is clipped or absent in samples lo..hi of a tile.
func (s *Shots) lacks(light, absent []raster.Plane, clipping float32, lo, hi int) bool {
	for i, shot := range light {
		if s.clips(i) && vec.Max(shot.Pix[lo:hi]) > clipping || absent[i].Pix != nil && vec.Max(absent[i].Pix[lo:hi]) > 0 {
			return true
		}
	}
	return false
}

// belief is a Gaussian over the layers at one pixel.
type belief struct{ layers, covariance, weights, gain []float32 }

func newBelief(m int) *belief {
	return &belief{make([]float32, m), make([]float32, m*m), make([]float32, m), make([]float32, m)}
}

// weigh picks one shot's weights at sample p.
func (b *belief) weigh(mixing []raster.Plane, p int) []float32 {
	for j := range b.weights {
		b.weights[j] = mixing[j].Pix[p]
	}
	return b.weights
}

func (b *belief) predict(weights []float32) float32 {
	total := float32(0)
	for j, w := range weights {
		total += w * b.layers[j]
	}
	return total
}

// observe conditions b on the weighted sum of the layers being value, by Kalman's update.
func (b *belief) observe(weights []float32, value float32) {
	scale, m := b.move(weights, value), len(weights)
	for j, gain := range b.gain {
		for k, other := range b.gain {
			b.covariance[j*m+k] -= gain * other * scale
		}
	}
}

// reach raises the weighted sum of the layers to at least value. White is only a lower bound, so it adds no certainty.
func (b *belief) reach(weights []float32, value float32) {
	if b.predict(weights) < value {
		b.move(weights, value)
	}
}

// move makes the likeliest change that brings the weighted sum of the layers to value, and returns the precision of that sum.
func (b *belief) move(weights []float32, value float32) float32 {
	m := len(weights)
	var variance, total float32
	for j := range m {
		b.gain[j] = 0
		for k, w := range weights {
			b.gain[j] += b.covariance[j*m+k] * w
		}
		variance += b.gain[j] * weights[j]
		total += b.covariance[j*m+j]
	}
	scale := 1 / (variance + 1e-4*total + 1e-12)
	surprise := (value - b.predict(weights)) * scale
	for j, gain := range b.gain {
		b.layers[j] += gain * surprise
	}
	return scale
}
