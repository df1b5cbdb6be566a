package burst

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// picture is a plane for each channel, in linear light.
type picture []raster.Plane

func (p picture) bounds() image.Rectangle { return image.Rect(0, 0, p[0].W, p[0].H) }

func (p picture) grey() raster.Plane { return raster.Mean(p, nil) }

// each returns the picture whose channels are f of those of p.
func (p picture) each(f func(c int, plane raster.Plane) raster.Plane) picture {
	out := make(picture, len(p))
	for c, plane := range p {
		out[c] = f(c, plane)
	}
	return out
}

// squaredGradient returns the squared length of the gradient, as a mean over the channels.
func (p picture) squaredGradient() raster.Plane {
	var arena raster.Arena
	squares := raster.NewPlane(p[0].W, p[0].H)
	for _, plane := range p {
		release := arena.Scope()
		dx, dy := plane.Gradient(&arena)
		vec.MulAdd(squares.Pix, dx.Pix, dx.Pix)
		vec.MulAdd(squares.Pix, dy.Pix, dy.Pix)
		release()
	}
	return affine(squares, 1/float32(len(p)), 0)
}

func (p picture) clone() picture {
	return p.each(func(_ int, plane raster.Plane) raster.Plane { return plane.Clone() })
}

func (p picture) less(other picture) picture {
	return p.each(func(c int, plane raster.Plane) raster.Plane { return sub(plane, other[c]) })
}

func (p picture) doubled(w, h int) picture {
	return p.each(func(_ int, plane raster.Plane) raster.Plane { return doubled(plane, w, h) })
}

func (p picture) resized(size image.Point) picture {
	return p.each(func(_ int, plane raster.Plane) raster.Plane { return plane.Resize(size.X, size.Y, nil) })
}

// doubled returns the w by h plane of which p is the half.
func doubled(p raster.Plane, w, h int) raster.Plane {
	return enlarged(p, image.Rect(0, 0, w, h), 2, nil)
}

// enlarged returns an area of the frame of which p is the copy reduced by k.
func enlarged(p raster.Plane, area image.Rectangle, k int, arena *raster.Arena) raster.Plane {
	dst := arena.Plane(area.Dx(), area.Dy())
	p.Enlarge(dst, area.Min, k, arena)
	return dst
}

func filled(w, h int, value float32) raster.Plane { return affine(raster.NewPlane(w, h), 1, value) }

// combined returns op of a and b on a plane from arena.
func combined(arena *raster.Arena, op func(dst, a, b []float32), a, b raster.Plane) raster.Plane {
	p := arena.Plane(a.W, a.H)
	op(p.Pix, a.Pix, b.Pix)
	return p
}

func add(a, b raster.Plane) raster.Plane { return combined(nil, vec.Add, a, b) }
func sub(a, b raster.Plane) raster.Plane { return combined(nil, vec.Sub, a, b) }
func mul(a, b raster.Plane) raster.Plane { return combined(nil, vec.Mul, a, b) }
func div(a, b raster.Plane) raster.Plane { return combined(nil, vec.Div, a, b) }

// affine overwrites p with scale p + offset, and returns it.
func affine(p raster.Plane, scale, offset float32) raster.Plane {
	vec.Affine(p.Pix, p.Pix, scale, offset)
	return p
}

// abs overwrites p with |p|, and returns it.
func abs(p raster.Plane) raster.Plane {
	vec.Abs(p.Pix, p.Pix)
	return p
}

// atLeast overwrites p with max(p, least), and returns it.
func atLeast(p raster.Plane, least float32) raster.Plane {
	vec.Clamp(p.Pix, p.Pix, least, math.MaxFloat32)
	return p
}

// ramp overwrites p with 0 where it is at from, 1 where it is at to, and no further, and returns it.
func ramp(p raster.Plane, from, to float32) raster.Plane {
	vec.Clamp(p.Pix, affine(p, 1/(to-from), from/(from-to)).Pix, 0, 1)
	return p
}

// blend returns p where mask is 1, and other where it is 0.
func blend(p, other, mask raster.Plane) raster.Plane {
	out := sub(p, other)
	vec.FMA(out.Pix, out.Pix, mask.Pix, other.Pix)
	return out
}

func highPass(p raster.Plane, sigma float64) raster.Plane { return sub(p, p.Blur(sigma, nil)) }

// bandPass returns the detail of p between the scales of about two and six pixels, at half size.
func bandPass(p raster.Plane) raster.Plane { return highPass(p.Reduce(2, nil).Blur(0.8, nil), 2.5) }

// total returns the sum of planes, and a little more so that it can divide.
func total(planes []raster.Plane) raster.Plane {
	return affine(raster.Mean(planes, nil), float32(len(planes)), 1e-9)
}

func rms(p raster.Plane) float64 { return math.Sqrt(vec.Dot(p.Pix, p.Pix) / float64(len(p.Pix))) }

// masked returns p as an image that is opaque where mask is 1.
func masked(p, mask raster.Plane) *raster.Image {
	m := p.Image()
	m.Alpha = mask.Image()
	return m
}

// dark is the light under which noise stops falling.
const dark = 0.006

// unitNoise is the noise in light of one unit of encoded value, for a curve near the square root.
// A camera's noise and rounding are about even in those units.
var unitNoise = camera.PhotonNoise{Floor: 4 * dark, Gain: 4}

// noiseSigma returns the sigma of unitNoise for the grey version of light.
func noiseSigma(light picture, arena *raster.Arena) raster.Plane {
	grey := raster.Mean(light, arena)
	unitNoise.Sigmas(grey.Pix, grey.Pix)
	return grey
}

// stabilised returns √(light + dark), the transform that makes the variance of its noise even.
func stabilised(light raster.Plane) raster.Plane {
	return affine(noiseSigma(picture{light}, nil), 0.5, 0)
}

func mean(p raster.Plane) float64 { return vec.Sum(p.Pix) / float64(len(p.Pix)) }

// larger returns the larger of a and b at each pixel.
func larger(a, b raster.Plane) raster.Plane { return add(atLeast(sub(a, b), 0), b) }

// smaller returns the smaller.
func smaller(a, b raster.Plane) raster.Plane { return sub(a, atLeast(sub(a, b), 0)) }
