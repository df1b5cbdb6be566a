package align

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// rectified is a view with the motion of a layer's plane undone. What is left of a depth γ is a
// shift and a scale, which whole rows can follow:
//
//	q = (p + γ e_xy) / (1 + γ e_z)
type rectified struct {
	raster.Plane
	area image.Rectangle // that the plane holds, in the first view's pixels
	e    [3]float64
}

// rectify returns view with a margin for the depths from least to most. What lies outside it, or is not shown, is hidden.
func (c *camera) rectify(view, shown raster.Plane, least, most float64) rectified {
	frame := view.Image().Bounds()
	h, e := c.inPixels(frame.Size())
	r, m := rectified{area: frame, e: e}, raster.Mapping{H: h}
	for _, depth := range []float64{least, most} {
		x, y, scale := r.at(depth)
		r.area = r.area.Union(image.Rect(int(x), int(y), int(x+scale*float64(view.W)), int(y+scale*float64(view.H))))
	}
	r.area = r.area.Inset(-2).Intersect(frame.Inset(-max(view.W, view.H) / 4))
	r.Plane = view.Warp(m, r.area, nil)
	mask := m.Inside(r.area, frame, nil)
	if shown.Pix != nil {
		vec.Mul(mask.Pix, mask.Pix, shown.Warp(m, r.area, nil).Pix)
	}
	vec.Affine(mask.Pix, mask.Pix, 1e8, -0.5e8)
	vec.Clamp(mask.Pix, mask.Pix, hidden, 0)
	vec.Add(r.Pix, r.Pix, mask.Pix)
	return r
}

// at returns where the pixel 0,0 lies at a depth, and how far apart the pixels then are.
func (r rectified) at(depth float64) (x, y, scale float64) {
	scale = 1 / max(1+depth*r.e[2], leastW)
	return scale * depth * r.e[0], scale * depth * r.e[1], scale
}

// read fills dst with the rows from top on at a depth, interpolated linearly.
func (r rectified) read(dst raster.Plane, top int, depth float64, arena *raster.Arena) {
	defer arena.Scope()()
	left, first, scale := r.at(depth)
	left, first = left-float64(r.area.Min.X), first-float64(r.area.Min.Y)+scale*float64(top)
	rows, slopes, shares := arena.Plane(r.W, dst.H), arena.Plane(r.W, dst.H), arena.Plane(dst.W, 1).Pix
	for y := range dst.H {
		if v := first + scale*float64(y); v >= 0 && v < float64(r.H-1) {
			down := float32(v - math.Floor(v))
			vec.Scale(rows.Row(y), r.Row(int(v)), 1-down)
			vec.AddScaled(rows.Row(y), down, r.Row(int(v)+1))
		} else {
			vec.Fill(rows.Row(y), hidden)
		}
	}
	vec.Sub(slopes.Pix[:len(slopes.Pix)-1], rows.Pix[1:], rows.Pix)
	vec.Fill(dst.Pix, hidden)
	// In a run of columns, each lies the same whole number of samples from its source.
	for x := 0; x < dst.W; {
		start, source := x, int(math.Floor(left+scale*float64(x)))
		for ; x < dst.W && source >= 0 && source+x-start < r.W-1; x++ {
			share := left + scale*float64(x) - float64(source+x-start)
			if share < 0 || share >= 1 {
				break
			}
			shares[x] = float32(share)
		}
		for y := 0; x > start && y < dst.H; y++ {
			vec.FMA(dst.Row(y)[start:x], shares[start:], slopes.Row(y)[source:], rows.Row(y)[source:])
		}
		x = max(x, start+1)
	}
}
