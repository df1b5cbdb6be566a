package raster

import (
	"image"
	"math"

	"imgsep/internal/vec"
)

// Resize returns p stretched to w by h, on a plane from arena. It interpolates linearly
// and averages where it shrinks, so no value overshoots. Warp is the sharp alternative.
func (p Plane) Resize(w, h int, arena *Arena) Plane {
	dst := arena.Plane(w, h)
	p.ResizeTile(dst, image.Point{}, Extent{float64(w), float64(h)}, arena)
	return dst
}

// Extent is a width and a height in pixels, which need not be whole.
type Extent struct{ X, Y float64 }

// ResizeTile fills dst with the tile, from the corner at, of p stretched to size as by Resize.
func (p Plane) ResizeTile(dst Plane, at image.Point, size Extent, arena *Arena) {
	sx, sy := float64(p.W)/size.X, float64(p.H)/size.Y
	x, y := Scaling(sx, sy).Apply(float64(at.X), float64(at.Y))
	p.resample(dst, axis{x, sx}, axis{y, sy}, arena)
}

// Enlarge fills dst with the tile, from the corner at, of the frame of which p is the Reduce(k) copy.
// It interpolates linearly, and beyond p its edge repeats.
func (p Plane) Enlarge(dst Plane, at image.Point, k int, arena *Arena) {
	s := 1 / float64(k)
	x, y := Scaling(s, s).Apply(float64(at.X), float64(at.Y))
	p.resample(dst, axis{x, s}, axis{y, s}, arena)
}

// Sample returns p at x,y, interpolated linearly. Beyond p its edge repeats.
func (p Plane) Sample(x, y float64) float32 {
	x, y = limited(x, p.W-1), limited(y, p.H-1)
	i, j := int(x), int(y)
	right, s, t := min(i+1, p.W-1), float32(x-float64(i)), float32(y-float64(j))
	upper, lower := p.Row(j), p.Row(min(j+1, p.H-1))
	a, b := upper[i]+s*(upper[right]-upper[i]), lower[i]+s*(lower[right]-lower[i])
	return a + t*(b-a)
}

// limited returns the nearest place from 0 to last, also for one that is not a number.
func limited(place float64, last int) float64 {
	if place > 0 {
		return min(place, float64(last))
	}
	return 0
}

// axis places output sample i at first + i*step of the source.
type axis struct{ first, step float64 }

// tents returns, for each of n outputs, the first source sample that it draws on and a row of weights.
func (a axis) tents(n, size int, arena *Arena) (starts []int, weights Plane) {
	radius := max(a.step, 1)
	starts, weights = make([]int, n), arena.Plane(min(int(math.Ceil(2*radius)), size), n)
	for i := range starts {
		centre := min(max(a.first+float64(i)*a.step, 0), float64(size-1))
		starts[i] = min(max(int(math.Floor(centre-radius))+1, 0), size-weights.W)
		row, total := weights.Row(i), float32(0)
		for k := range row {
			row[k] = float32(max(radius-math.Abs(float64(starts[i]+k)-centre), 0))
			total += row[k]
		}
		for k := range row {
			row[k] /= total
		}
	}
	return starts, weights
}

func (p Plane) resample(dst Plane, across, down axis, arena *Arena) {
	defer arena.Scope()()
	lefts, xWeights := across.tents(dst.W, p.W, arena)
	tops, yWeights := down.tents(dst.H, p.H, arena)
	rows := arena.Plane(dst.W, tops[dst.H-1]+yWeights.W-tops[0])
	for y := range rows.H {
		src, out := p.Row(tops[0]+y), rows.Row(y)
		if xWeights.W == 2 {
			for x, left := range lefts {
				pair, weights := src[left:left+2], xWeights.Pix[2*x:2*x+2]
				out[x] = weights[0]*pair[0] + weights[1]*pair[1]
			}
			continue
		}
		for x, left := range lefts {
			total := float32(0)
			for k, w := range xWeights.Row(x) {
				total += w * src[left+k]
			}
			out[x] = total
		}
	}
	for y, top := range tops {
		out, weights := dst.Row(y), yWeights.Row(y)
		vec.Scale(out, rows.Row(top-tops[0]), weights[0])
		for k := 1; k < len(weights); k++ {
			vec.AddScaled(out, weights[k], rows.Row(top-tops[0]+k))
		}
	}
}
