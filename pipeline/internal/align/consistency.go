package align

import (
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// faintEdge is the step between pixels, in a view that runs from 0 to 1, under which an edge may be noise.
const faintEdge = 0.004

// edges is the gradient of a view, and its squared length.
type edges struct{ dx, dy, energy []float32 }

// edgesOf returns the gradient of p between each four pixels. That of the last row and column means nothing.
func edgesOf(p raster.Plane, arena *raster.Arena) edges {
	planes, n := arena.Planes(3, p.W, p.H), len(p.Pix)-p.W-1
	e := edges{planes[0].Pix, planes[1].Pix, planes[2].Pix}
	// The differences along the diagonals are the gradient turned by 45 degrees, and share their centre.
	vec.Sub(e.dx[:n], p.Pix[p.W+1:], p.Pix)
	vec.Sub(e.dy[:n], p.Pix[p.W:], p.Pix[1:])
	clear(e.dx[n:])
	clear(e.dy[n:])
	vec.SumSquares(e.energy, e.dx, e.dy)
	vec.AddScalar(e.energy, e.energy, faintEdge*faintEdge)
	return e
}

// addAgreement adds weight · 2 a·b / (|a|² + |b|² + 2ε²) to dst: 1 for equal edges, and 0 where either
// view has none. So an edge of another layer, which only one of them has there, favours no motion.
func addAgreement(dst []float32, a, b edges, weight []float32) {
	vec.Mul(b.dx, b.dx, a.dx)
	vec.MulAdd(b.dx, b.dy, a.dy)
	vec.Add(b.energy, b.energy, a.energy)
	vec.Div(b.dx, b.dx, b.energy)
	vec.Add(b.dx, b.dx, b.dx)
	vec.MulAdd(dst, b.dx, weight)
}

// Agreement returns how far the edges of views[0] recur in the other views under flows: from 0 by chance to 1 in all.
func Agreement(views []raster.Plane, flows []Flow) raster.Plane {
	w, h := views[0].W, views[0].H
	total, own := raster.NewPlane(w, h), edgesOf(views[0], nil)
	for k, f := range flows {
		addAgreement(total.Pix, own, edgesOf(f.Carry(views[k+1]), nil), f.Inside().Pix)
	}
	vec.Scale(total.Pix, total.Pix, 1/float32(len(flows)))
	return total
}

// hidden is the value of a view's pixels that do not show the layer to be swept.
const hidden = -1000

// consistency gathers, pixel by pixel, what it takes to compare every pair of views: the sums of
// their unit gradients u and of |u|², and their count and the sums of their values and squares.
type consistency struct{ sums raster.Plane }

func newConsistency(w, h int, arena *raster.Arena) consistency {
	c := consistency{arena.Plane(w*h, 6)}
	clear(c.sums.Pix)
	return c
}

// add takes a view where it is not hidden.
func (c consistency) add(view raster.Plane, arena *raster.Arena) {
	defer arena.Scope()()
	valid, spare, n := arena.Plane(view.W, view.H).Pix, arena.Plane(view.W, view.H).Pix, len(view.Pix)-view.W-1
	vec.Add(spare[:n+1], view.Pix, view.Pix[view.W:])
	vec.Add(valid[:n], spare, spare[1:])
	vec.Fill(valid[n:], hidden)
	vec.AddScalar(valid, valid, 2)
	vec.Clamp(valid, valid, 0, 1)
	e := edgesOf(view, arena)
	vec.Sqrt(e.energy, e.energy)
	vec.Div(spare, valid, e.energy)
	for i, component := range [...][]float32{e.dx, e.dy} {
		vec.Mul(component, component, spare)
		vec.Add(c.sums.Row(i), c.sums.Row(i), component)
		vec.MulAdd(c.sums.Row(2), component, component)
	}
	vec.Mul(spare, view.Pix, valid)
	vec.Add(c.sums.Row(3), c.sums.Row(3), valid)
	vec.Add(c.sums.Row(4), c.sums.Row(4), spare)
	vec.MulAdd(c.sums.Row(5), spare, view.Pix)
}

// score sets dst to the mean of u_j·u_k over the pairs of n views, plus up to values/2 if their values agree
// and less as much if they do not. A view that is missing adds nothing. It overwrites the sums.
func (c consistency) score(dst []float32, n int) {
	const values, tolerance = 0.3, 0.04
	count, mean, spread := c.sums.Row(3), c.sums.Row(4), c.sums.Row(5)
	vec.SumSquares(dst, c.sums.Row(0), c.sums.Row(1))
	vec.Sub(dst, dst, c.sums.Row(2))
	vec.Scale(dst, dst, 1/float32(n*(n-1)))

	vec.Clamp(count, count, 1, float32(n))
	vec.Mul(mean, mean, mean)
	vec.Div(mean, mean, count)
	vec.Sub(spread, spread, mean)
	vec.AddScalar(count, count, -0.999)
	vec.Div(spread, spread, count)
	vec.Clamp(spread, spread, 0, tolerance*tolerance)
	vec.Sqrt(spread, spread)
	vec.Affine(spread, spread, -values/tolerance/float32(n-1), values/2/float32(n-1))
	vec.MulAdd(dst, spread, count)
}
