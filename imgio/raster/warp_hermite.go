package raster

import "imgsep/internal/vec"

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
	vec.Sub(spare[stride:], src[2*stride:], src)
	inner := dst[3*stride : len(src)-3*stride]
	copy(inner, spare[3*stride:])
	vec.AddScaledPair(inner, slope2/slopeUnit, spare[2*stride:], spare[4*stride:])
	vec.AddScaledPair(inner, slope3/slopeUnit, spare[stride:], spare[5*stride:])
}

// hermite holds the weights for a row of places along one axis.
type hermite struct {
	whole []float32 // each place, rounded down
	// The weights of the sample before a place and after it, and of their slopes.
	before, after, beforeSlope, afterSlope []float32
	runs                                   []run
}

// run is a stretch of outputs that read consecutive samples: output i reads sample i+offset and the next.
type run struct{ lo, hi, offset int }

func newHermite(n int, arena *Arena) hermite {
	p := arena.Plane(n, 5)
	return hermite{whole: p.Row(0), before: p.Row(1), after: p.Row(2), beforeSlope: p.Row(3), afterSlope: p.Row(4)}
}

// plan sets the weights for shifts, in samples that lie stride apart, and overwrites shifts.
func (k *hermite) plan(shifts []float32, stride int) {
	n := len(shifts)
	whole, t, s := k.whole[:n], shifts, k.before[:n]
	const rounder = 3 << 22 // adding it leaves a float32 no fraction
	vec.AddScalar(whole, shifts, -0.5)
	vec.AddScalar(whole, whole, rounder)
	vec.AddScalar(whole, whole, -rounder)
	vec.Sub(t, shifts, whole)
	vec.AddScalar(s, t, -1)
	vec.Mul(k.after, t, s)
	vec.Scale(k.after, k.after[:n], slopeUnit)
	vec.Mul(k.beforeSlope, k.after, s)
	vec.Mul(k.afterSlope, k.after, t)
	vec.AddScaledPair(t, -1/slopeUnit, k.beforeSlope, k.afterSlope)
	copy(k.after, t)
	vec.Affine(k.before, t, -1, 1)

	k.runs = k.runs[:0]
	for lo := 0; lo < n; {
		hi, first := lo+1, whole[lo]
		for hi < n && whole[hi] == first {
			hi++
		}
		k.runs = append(k.runs, run{lo, hi, int(first) * stride})
		lo = hi
	}
}

// shortRun is the length under which a plain loop beats four calls of vector kernels.
const shortRun = 16

// apply interpolates src, whose sample origin lies under dst[0].
func (k *hermite) apply(dst, src, slope []float32, origin, stride int) {
	for _, r := range k.runs {
		// Whole vectors are quicker than a ragged end, and the next run overwrites the excess.
		at, n := origin+r.lo+r.offset, r.hi-r.lo
		if padded := (n + 7) &^ 7; n >= shortRun && r.lo+padded <= len(dst) && at+stride+padded <= len(src) {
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
		vec.FMA(out, w1, p1, out)
		vec.FMA(out, w2, d0, out)
		vec.FMA(out, w3, d1, out)
	}
}

// warpRows resamples each row down the source's columns and then along itself
// (Catmull and Smith, "3-D transformations of images in scanline order", 1980).
func (t tileMap) warpRows(dst, src []Plane, arena *Arena) {
	width, height, n := src[0].W, src[0].H, t.size.X
	down, spare := arena.Planes(len(src), width, height), arena.Plane(width, height).Pix
	for c, p := range src {
		slopes(down[c].Pix, p.Pix, spare, width)
	}
	ramp, scratch := newRamp(max(n, width), arena), arena.Plane(max(n, width), 6)
	u, v, w := scratch.Row(0)[:n], scratch.Row(1)[:n], scratch.Row(2)[:n]
	vertical, horizontal := newHermite(width, arena), newHermite(n, arena)
	for y := range t.size.Y {
		t.places(u, v, w, ramp, y)
		left, right := max(int(vec.Min(u))-hermiteReach, 0), min(int(vec.Max(u))+hermiteReach+2, width)
		heights, line, lineSlope := scratch.Row(3)[:right-left], scratch.Row(4)[:right-left], scratch.Row(5)[:right-left]
		t.crossings(heights, u, v, ramp, left, y)
		vec.Clamp(heights, heights, hermiteReach, float32(height-hermiteReach-1))
		vertical.plan(heights, width)
		vec.Sub(u, u, ramp)
		horizontal.plan(u, 1)
		for c, p := range dst {
			vertical.apply(line, src[c].Pix, down[c].Pix, left, width)
			slopes(lineSlope, line, spare[:len(line)], 1)
			horizontal.apply(p.Row(y), line, lineSlope, -left, 1)
		}
	}
}

// crossings fills heights with where row y, whose places are u,v, crosses each source column from left on.
func (t tileMap) crossings(heights, u, v, ramp []float32, left, y int) {
	u0, v0 := t.h.Apply(0, float64(y))
	u1, v1 := t.h.Apply(1, float64(y))
	rise := (v1 - v0) / (u1 - u0)
	if t.dx.Pix == nil {
		vec.Affine(heights, ramp, float32(rise), float32(v0+rise*(float64(left)-u0)))
		return
	}
	x := 0
	for i := range heights {
		column := float32(left + i)
		for x < len(u)-1 && u[x] < column-0.5 {
			x++
		}
		heights[i] = v[x] + float32(rise)*(column-u[x])
	}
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
