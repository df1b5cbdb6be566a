package burst

import (
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
)

// stack is a frame for each shot, all of one size.
type stack []frame

func (s stack) size() image.Point { return s[0].light.bounds().Size() }

// each returns the stack whose frames are f of those of s.
func (s stack) each(f func(k int, own frame) frame) stack {
	out := make(stack, len(s))
	par.For(len(s), func(k int) { out[k] = f(k, s[k]) })
	return out
}

func (s stack) resized(size image.Point) stack {
	resized := func(_ int, p raster.Plane) raster.Plane { return p.Resize(size.X, size.Y, nil) }
	return s.each(func(_ int, f frame) frame {
		return frame{f.light.each(resized), ramp(resized(0, f.seen), 0.8, 1), ramp(resized(0, f.unclipped), 0.8, 1)}
	})
}

func (s stack) grey() stack {
	return s.each(func(_ int, f frame) frame { return frame{picture{f.light.grey()}, f.seen, f.unclipped} })
}

func (s stack) seen() []raster.Plane {
	seen := make([]raster.Plane, len(s))
	for k, f := range s {
		seen[k] = f.seen
	}
	return seen
}

// belowWhite returns 0 in and next to the white parts of each frame. Their outline would draw the scene's depth to that of a reflected lamp.
func (s stack) belowWhite() []raster.Plane {
	masks := make([]raster.Plane, len(s))
	par.For(len(s), func(k int) {
		white := mul(sub(s[k].seen, s[k].unclipped), ramp(s[k].light.grey(), 0.75, 0.9))
		masks[k] = ramp(white.Blur(2, nil), 0.1, 0)
	})
	return masks
}

// views returns the frames in grey and with even noise, as they are matched.
func (s stack) views() []raster.Plane {
	views := make([]raster.Plane, len(s))
	par.For(len(s), func(k int) { views[k] = stabilised(s[k].light.grey()) })
	return views
}

// registered returns the frames as the first one sees them under a motion.
func (s stack) registered(m motion) stack {
	return s.each(func(k int, f frame) frame {
		if k == 0 {
			return f
		}
		places := m[k-1].Places(nil)
		inside, out := places.Inside(f.light.bounds(), nil), frame{light: raster.NewPlanes(len(f.light), f.seen.W, f.seen.H)}
		places.Cubic(out.light, f.light)
		carried := func(mask raster.Plane) raster.Plane {
			if vec.Min(mask.Pix) == 1 {
				return inside
			}
			return mul(m[k-1].Carry(mask), inside)
		}
		out.seen, out.unclipped = carried(f.seen), carried(f.unclipped)
		return out
	})
}

// less returns the frames without a layer of the first, which back carries to each of the others.
func (s stack) less(layer picture, back motion) stack {
	return s.each(func(k int, f frame) frame {
		if k == 0 {
			f.light = f.light.less(layer)
		} else {
			f.light = f.light.less(back[k-1].Warp(layer...))
		}
		return f
	})
}

// motion takes each pixel of one layer of the first shot to its place in each of the others.
type motion []align.Flow

func (m motion) each(f func(k int, own align.Flow) align.Flow) motion {
	out := make(motion, len(m))
	par.For(len(m), func(k int) { out[k] = f(k, m[k]) })
	return out
}

func (m motion) resized(size image.Point) motion {
	return m.each(func(_ int, f align.Flow) align.Flow { return f.Resized(size.X, size.Y) })
}

func (m motion) inverse() motion {
	return m.each(func(_ int, f align.Flow) align.Flow { return f.Inverse() })
}

func (m motion) then(next motion) motion {
	return m.each(func(k int, f align.Flow) align.Flow { return f.Then(next[k]) })
}

// polished returns m corrected on views, smoothly over a share of the frame's longer side.
func (m motion) polished(views []raster.Plane, weight raster.Plane, share float64, rounds int) motion {
	reach := share * float64(max(views[0].W, views[0].H))
	return m.each(func(k int, f align.Flow) align.Flow { return f.Polish(views[0], views[k+1], weight, reach, rounds) })
}

// distance returns how far from other a typical pixel ends up, in the shot where that is furthest.
func (m motion) distance(other motion) float64 {
	return slices.Max(m.each(func(k int, f align.Flow) align.Flow {
		return align.Flow{DX: sub(f.DX, other[k].DX), DY: sub(f.DY, other[k].DY)}
	}).lengths())
}

// lengths returns how far a typical pixel moves, for each of the other shots.
func (m motion) lengths() []float64 {
	lengths := make([]float64, len(m))
	for k, f := range m {
		squares := raster.NewPlane(f.DX.W, f.DX.H)
		vec.SumSquares(squares.Pix, f.DX.Pix, f.DY.Pix)
		lengths[k] = math.Sqrt(float64(quantile(squares.Pix, nil, 0.5)))
	}
	return lengths
}
