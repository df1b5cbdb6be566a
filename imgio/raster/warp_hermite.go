package raster

import (
	"math"

	"imgsep/internal/vec"
)

// Warp interpolates with cubic Hermite pieces whose slopes come from seven samples. That
// is an eight-tap kernel, but the slopes are a fixed filter that runs on whole rows, so
// only four taps have weights that change from pixel to pixel.

// The slope at sample 0 is slope1*(p[1]-p[-1]) + slope2*(p[2]-p[-2]) + slope3*(p[3]-p[-3]).
// It is exact for a ramp, and a half-pixel shift keeps 96% of a wave three pixels long.
const (
	slope1, slope2, slope3 = 0.88, -0.28, 0.06
	slopeUnit              = slope1 + slope3 // slopes returns multiples of this
	hermiteReach           = 4
)

// slopes fills dst with the slope of src between samples that lie stride apart, except for
// three of them at each end. Spare is as long as src.
func slopes(dst, src, spare []float32, stride int) {
	const block = 2048 // stays in the nearest cache
	vec.Sub(spare[stride:], src[2*stride:], src)
	for lo, end := 3*stride, len(src)-3*stride; lo < end; lo += block {
		inner := dst[lo:min(lo+block, end)]
		vec.PlusScaledPair(inner, spare[lo:], slope2/slopeUnit, spare[lo-stride:], spare[lo+stride:])
		vec.AddScaledPair(inner, slope3/slopeUnit, spare[lo-2*stride:], spare[lo+2*stride:])
	}
}

// hermite holds the weights for a row of places along one axis.
type hermite struct {
	// The weights of the sample before a place and after it, and of their slopes.
	before, after, beforeSlope, afterSlope []float32
	runs                                   []run
}

// run is a stretch of outputs that read consecutive samples: output i reads the one that is shift away, and the next.
type run struct{ lo, hi, shift int }

func newHermite(n int, arena *Arena) hermite {
	p := arena.Plane(n, 4)
	clear(p.Pix)
	return hermite{before: p.Row(0), after: p.Row(1), beforeSlope: p.Row(2), afterSlope: p.Row(3)}
}

// shortRun is the length under which a plain loop beats calls of vector kernels.
const shortRun = 6

// plan sets the weights for the first n shifts, which change smoothly. Some more must follow them.
func (k *hermite) plan(shifts []float32, n int) {
	const leap = 8 // a shift that leaves its sample and returns within a leap is extrapolated
	k.runs = k.runs[:0]
	for lo, hi := 0, 1; lo < n; lo, hi = hi, hi+1 {
		whole := float32(math.Floor(float64(shifts[lo])))
		for hi+leap <= n && shifts[hi+leap-1] >= whole && shifts[hi+leap-1] < whole+1 {
			hi += leap
		}
		for hi < n && shifts[hi] >= whole && shifts[hi] < whole+1 {
			hi++
		}
		vec.AddScalar(k.after[lo:][:vec.Padded(hi-lo)], shifts[lo:], -whole)
		k.runs = append(k.runs, run{lo, hi, int(whole)})
	}
	t, bulge := k.after[:vec.Padded(n)], k.before[:vec.Padded(n)]
	vec.Affine(bulge, t, slopeUnit, -slopeUnit)
	vec.Mul(bulge, bulge, t)
	vec.Mul(k.afterSlope, bulge, t)
	vec.Sub(k.beforeSlope, k.afterSlope, bulge)
	vec.AddScaledPair(t, -1/slopeUnit, k.beforeSlope, k.afterSlope)
	vec.Affine(k.before, t, -1, 1)
}

// apply interpolates between samples of src that lie stride apart. Sample origin lies under dst[0].
// It may write beyond the planned outputs.
func (k *hermite) apply(dst, src, slope []float32, origin, stride int) {
	for _, r := range k.runs {
		// The next run overwrites what whole vectors write in excess.
		at, n := origin+r.lo+r.shift*stride, r.hi-r.lo
		if padded := vec.Padded(n); n >= shortRun && r.lo+padded <= len(dst) && at+stride+padded <= len(src) {
			n = padded
		}
		out := dst[r.lo:][:n]
		w0, w1, w2, w3 := k.before[r.lo:][:n], k.after[r.lo:][:n], k.beforeSlope[r.lo:][:n], k.afterSlope[r.lo:][:n]
		p0, p1, d0, d1 := src[at:][:n], src[at+stride:][:n], slope[at:][:n], slope[at+stride:][:n]
		if n < shortRun {
			for i := range out {
				out[i] = w0[i]*p0[i] + w1[i]*p1[i] + w2[i]*d0[i] + w3[i]*d1[i]
			}
			continue
		}
		vec.Mul(out, w0, p0)
		vec.MulAdd(out, w1, p1)
		vec.MulAdd(out, w2, d0)
		vec.MulAdd(out, w3, d1)
	}
}

// warpRows resamples each row down the source's columns and then along itself
// (Catmull and Smith, "3-D transformations of images in scanline order", 1980).
func (t tileMap) warpRows(dst, src []Plane, arena *Arena) {
	width, height, n := src[0].W, src[0].H, t.size.X
	room := vec.Padded(max(n, width)) + 2*vec.Padded(1)
	down, spare := arena.Planes(len(src), width, height), arena.Plane(max(width*height, room), 1).Pix
	for c, p := range src {
		slopes(down[c].Pix, p.Pix, spare, width)
	}
	ramp, scratch := newRamp(room, arena), arena.Plane(room, 7)
	clear(scratch.Pix)
	u, v, w := scratch.Row(0)[:vec.Padded(n)], scratch.Row(1)[:vec.Padded(n)], scratch.Row(2)[:vec.Padded(n)]
	shifts, heights, line, lineSlope := scratch.Row(3), scratch.Row(4), scratch.Row(5), scratch.Row(6)
	vertical, horizontal := newHermite(room, arena), newHermite(room, arena)
	for y := range t.size.Y {
		t.places(u, v, w, ramp, y)
		vec.Sub(shifts, u, ramp)
		horizontal.plan(shifts, n)
		left, right := width, 0
		for _, r := range horizontal.runs {
			left, right = min(left, r.lo+r.shift), max(right, r.hi+r.shift)
		}
		left, right = max(left-hermiteReach, 0), min(right+hermiteReach+1, width)
		columns := vec.Padded(right - left)
		t.crossings(heights[:columns], u, v, ramp, horizontal.runs, left, y)
		vec.Clamp(heights, heights[:columns], hermiteReach, float32(height-hermiteReach-1))
		vertical.plan(heights, right-left)
		for c, p := range dst {
			vertical.apply(line, src[c].Pix, down[c].Pix, left, width)
			slopes(lineSlope, line[:columns+6], spare, 1)
			horizontal.apply(p.Pix[y*n:], line, lineSlope, -left, 1)
		}
	}
}

// crossings fills heights with where row y, whose places are u,v, crosses each source column from left on. It overwrites v.
func (t tileMap) crossings(heights, u, v, ramp []float32, runs []run, left, y int) {
	u0, v0 := t.h.Apply(0, float64(y))
	u1, v1 := t.h.Apply(1, float64(y))
	rise := (v1 - v0) / (u1 - u0)
	if t.dx.Pix == nil {
		vec.Affine(heights, ramp, float32(rise), float32(v0+rise*(float64(left)-u0)))
		return
	}
	// A column is crossed by the straight line through the place that is next to it.
	vec.AddScaled(v, -float32(rise), u)
	done := 0
	for _, r := range runs {
		from := r.lo + r.shift - left
		vec.Fill(heights[min(done, from):from], v[r.lo])
		done = max(done, from+copy(heights[from:], v[r.lo:r.hi]))
	}
	vec.Fill(heights[done:], v[t.size.X-1])
	vec.AddScaled(heights, float32(rise), ramp)
	vec.AddScalar(heights, heights, float32(rise*float64(left)))
}

// warpPixels resamples pixel by pixel, which suits any mapping.
func (t tileMap) warpPixels(dst, src []Plane, arena *Arena) {
	ramp, scratch := newRamp(t.size.X, arena), arena.Plane(t.size.X, 3)
	u, v := scratch.Row(0), scratch.Row(1)
	for y := range t.size.Y {
		t.places(u, v, scratch.Row(2), ramp, y)
		for x := range u {
			left, across := hermiteTaps(u[x], src[0].W)
			top, down := hermiteTaps(v[x], src[0].H)
			for c, p := range src {
				total := float32(0)
				for j, weight := range &down {
					r := (*[8]float32)(p.Pix[(top+j)*p.W+left:])
					total += weight * (r[0]*across[0] + r[1]*across[1] + r[2]*across[2] + r[3]*across[3] +
						(r[4]*across[4] + r[5]*across[5] + r[6]*across[6] + r[7]*across[7]))
				}
				dst[c].Pix[y*t.size.X+x] = total
			}
		}
	}
}

// hermiteTaps returns the kernel for a place among size samples, and the first sample under it.
func hermiteTaps(place float32, size int) (first int, taps [8]float32) {
	if !(place > hermiteReach) {
		place = hermiteReach
	}
	place = min(place, float32(size-hermiteReach-1))
	t := place - float32(int(place))
	a, b := t*(t-1)*(t-1), t*t*(t-1)
	after := t - a - b
	return int(place) - 3, [8]float32{
		-slope3 * a, -slope2*a - slope3*b, -slope1*a - slope2*b, 1 - after - slope1*b,
		after + slope1*a, slope2*a + slope1*b, slope3*a + slope2*b, slope3 * b,
	}
}
