package align

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Flow is a dense motion between two frames of one size: the displacement of every pixel of the
// fixed one. Unlike a raster.Mapping it may jump, as it does at the outline of a near object.
type Flow struct{ DX, DY raster.Plane }

// Still returns the Flow that moves no pixel of a w by h frame.
func Still(w, h int) Flow { return Flow{raster.NewPlane(w, h), raster.NewPlane(w, h)} }

// FlowOf returns the Flow of m over a w by h frame.
func FlowOf(m raster.Mapping, w, h int) Flow {
	u, v := m.Places(image.Rect(0, 0, w, h), nil)
	addGrid(u, v, -1)
	return Flow{u, v}
}

// addGrid adds sign times its own column to each sample of u, and its row to each of v.
func addGrid(u, v raster.Plane, sign float32) {
	columns := make([]float32, u.W)
	for x := range columns {
		columns[x] = sign * float32(x)
	}
	for y := range u.H {
		vec.Add(u.Row(y), u.Row(y), columns)
		vec.AddScalar(v.Row(y), v.Row(y), sign*float32(y))
	}
}

// Places returns where f takes each pixel, on planes from arena.
func (f Flow) Places(arena *raster.Arena) raster.Places {
	u, v := arena.Plane(f.DX.W, f.DX.H), arena.Plane(f.DX.W, f.DX.H)
	copy(u.Pix, f.DX.Pix)
	copy(v.Pix, f.DY.Pix)
	addGrid(u, v, 1)
	return raster.Places{U: u, V: v}
}

// Tile returns the places of an area of the fixed frame, on planes from arena, where that frame and the other are stretched to the given sizes.
func (f Flow) Tile(area image.Rectangle, fixed, other image.Point, arena *raster.Arena) raster.Places {
	stretch := raster.Scaling(float64(other.X)/float64(fixed.X), float64(other.Y)/float64(fixed.Y))
	u, v := raster.Mapping{H: stretch}.Places(area, arena)
	defer arena.Scope()()
	step, size := arena.Plane(u.W, u.H), raster.Extent{X: float64(fixed.X), Y: float64(fixed.Y)}
	f.DX.ResizeTile(step, area.Min, size, arena)
	vec.AddScaled(u.Pix, float32(other.X)/float32(f.DX.W), step.Pix)
	f.DY.ResizeTile(step, area.Min, size, arena)
	vec.AddScaled(v.Pix, float32(other.Y)/float32(f.DX.H), step.Pix)
	return raster.Places{U: u, V: v}
}

// Warp returns planes of the other frame as seen from the fixed one.
func (f Flow) Warp(planes ...raster.Plane) []raster.Plane {
	warped := raster.NewPlanes(len(planes), f.DX.W, f.DX.H)
	f.Places(nil).Cubic(warped, planes)
	return warped
}

// Carry is Warp of one plane by linear interpolation, which does not overshoot, as suits a mask.
func (f Flow) Carry(p raster.Plane) raster.Plane {
	warped := raster.NewPlanes(1, f.DX.W, f.DX.H)
	f.Places(nil).Linear(warped, []raster.Plane{p})
	return warped[0]
}

// Inside returns 1 for the pixels that stay in the frame, falling to 0 over the pixel beyond.
func (f Flow) Inside() raster.Plane { return f.Places(nil).Inside(f.DX.Image().Bounds(), nil) }

// Resized returns f for copies of both frames that are w by h.
func (f Flow) Resized(w, h int) Flow {
	dx, dy := f.DX.Resize(w, h, nil), f.DY.Resize(w, h, nil)
	vec.Scale(dx.Pix, dx.Pix, float32(w)/float32(f.DX.W))
	vec.Scale(dy.Pix, dy.Pix, float32(h)/float32(f.DX.H))
	return Flow{dx, dy}
}

// Reduced returns f for the copies that Reduce(k) makes of both frames.
func (f Flow) Reduced(k int) Flow {
	reduced := func(p raster.Plane) raster.Plane {
		small := p.Reduce(k, nil).Clone()
		vec.Scale(small.Pix, small.Pix, 1/float32(k))
		return small
	}
	return Flow{reduced(f.DX), reduced(f.DY)}
}

// Then returns the Flow that applies f and then next.
func (f Flow) Then(next Flow) Flow {
	both := raster.NewPlanes(2, f.DX.W, f.DX.H)
	f.Places(nil).Linear(both, []raster.Plane{next.DX, next.DY})
	dx, dy := both[0], both[1]
	vec.Add(dx.Pix, dx.Pix, f.DX.Pix)
	vec.Add(dy.Pix, dy.Pix, f.DY.Pix)
	return Flow{dx, dy}
}

// Inverse returns the Flow that undoes f. Where several pixels land on one place it is their mean, and
// where none does it is the opposite of f there.
func (f Flow) Inverse() Flow {
	w, h, places := f.DX.W, f.DX.H, f.Places(nil)
	const fallback = 1e-4
	back, count := Still(w, h), raster.NewPlane(w, h)
	vec.Scale(back.DX.Pix, f.DX.Pix, -fallback)
	vec.Scale(back.DY.Pix, f.DY.Pix, -fallback)
	vec.Fill(count.Pix, fallback)
	for i, u := range places.U.Pix {
		v := places.V.Pix[i]
		if !(u >= 0 && v >= 0 && u < float32(w-1) && v < float32(h-1)) {
			continue
		}
		at, right, down := int(v)*w+int(u), u-float32(int(u)), v-float32(int(v))
		for j, share := range [...]float32{(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down} {
			to := at + j&1 + j>>1*w
			back.DX.Pix[to] -= share * f.DX.Pix[i]
			back.DY.Pix[to] -= share * f.DY.Pix[i]
			count.Pix[to] += share
		}
	}
	vec.Div(back.DX.Pix, back.DX.Pix, count.Pix)
	vec.Div(back.DY.Pix, back.DY.Pix, count.Pix)
	return back
}
