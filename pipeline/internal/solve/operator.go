package solve

import (
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Operator is a linear map A with its exact adjoint. To add AᵀA x to dst:
//
//	op.Apply(y, x)
//	op.AddAdjoint(dst, y)
type Operator interface {
	// Apply sets dst = A x.
	Apply(dst, x []float32)
	// AddAdjoint sets dst += Aᵀ y.
	AddAdjoint(dst, y []float32)
}

// Identity is the Operator that changes nothing.
type Identity struct{}

// Apply implements Operator.
func (Identity) Apply(dst, x []float32) { copy(dst, x) }

// AddAdjoint implements Operator.
func (Identity) AddAdjoint(dst, y []float32) { vec.Add(dst, dst, y) }

// Zero is the Operator whose result is always zero.
type Zero struct{}

// Apply implements Operator.
func (Zero) Apply(dst, _ []float32) { clear(dst) }

// AddAdjoint implements Operator.
func (Zero) AddAdjoint(_, _ []float32) {}

// warp is bilinear interpolation as a sparse matrix.
type warp struct {
	width int
	taps  []tap
}

// tap is a place between the four samples from at on.
type tap struct {
	at           int32
	across, down float32
}

// Warp returns the Operator that reads a plane of the size of places, at least 2 by 2, at them, and 1 for
// each pixel that it finds inside. raster.Places.Cubic is sharper, but has no exact adjoint.
func Warp(places raster.Places) (Operator, raster.Plane) {
	us, vs, w, h := places.U, places.V, places.U.W, places.U.H
	op, inside := warp{w, make([]tap, w*h)}, raster.NewPlane(w, h)
	right, bottom := float32(w-1), float32(h-1)
	for i, u := range us.Pix {
		v := vs.Pix[i]
		if u >= 0 && v >= 0 && u <= right && v <= bottom {
			inside.Pix[i] = 1
		} else {
			u, v = limited(u, right), limited(v, bottom)
		}
		x, y := min(int(u), w-2), min(int(v), h-2)
		op.taps[i] = tap{int32(y*w + x), u - float32(x), v - float32(y)}
	}
	return op, inside
}

// limited returns the nearest place from 0 to last, also for one that is not a number.
func limited(place, last float32) float32 {
	if place > 0 {
		return min(place, last)
	}
	return 0
}

func (op warp) Apply(dst, x []float32) {
	dst = dst[:len(op.taps)]
	below := x[op.width:]
	for i, t := range op.taps {
		at := int(t.at)
		upper, lower := (*[2]float32)(x[at:at+2]), (*[2]float32)(below[at:at+2])
		left, right := upper[0]+t.down*(lower[0]-upper[0]), upper[1]+t.down*(lower[1]-upper[1])
		dst[i] = left + t.across*(right-left)
	}
}

func (op warp) AddAdjoint(dst, y []float32) {
	y = y[:len(op.taps)]
	below := dst[op.width:]
	for i, t := range op.taps {
		at := int(t.at)
		upper, lower := (*[2]float32)(dst[at:at+2]), (*[2]float32)(below[at:at+2])
		right := t.across * y[i]
		left := y[i] - right
		a, b := t.down*left, t.down*right
		upper[0] += left - a
		upper[1] += right - b
		lower[0] += a
		lower[1] += b
	}
}
