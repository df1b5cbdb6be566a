package align

import (
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

// refineFlow refines the local correction of m on this level's cells, which must cover the frame.
func (l *level) refineFlow(m raster.Mapping) (raster.Mapping, solve.Result) {
	const rounds = 2
	grid, k := l.grid(l.k), float64(l.k)
	var last *raster.Field
	for range rounds {
		last = m.Local
		l.measure(m)
		sums := raster.NewPlanes(5, grid.Dx(), grid.Dy())
		for i := range l.cells {
			c := &l.cells[i]
			if !c.seen {
				continue
			}
			// A cell gives a step from the present correction; smoothing needs the total.
			e, at := c.likelihood(0, 0), c.index(grid.Dx())
			dx, dy := m.Local.At(k*c.x+(k-1)/2, k*c.y+(k-1)/2)
			for j, v := range [...]float64{e.xx, e.xy, e.yy, k*e.bx + e.xx*dx + e.xy*dy, k*e.by + e.xy*dx + e.yy*dy} {
				sums[j].Pix[at] = float32(v)
			}
		}
		dx, dy := pooledFlow(sums, 1.5)
		m.Local = &raster.Field{Origin: k*(cellInset+cellSide/2) - 0.5, Step: k * cellSide, DX: dx, DY: dy}
	}
	vec.Sub(last.DX.Pix, last.DX.Pix, m.Local.DX.Pix)
	vec.Sub(last.DY.Pix, last.DY.Pix, m.Local.DY.Pix)
	meanSquare := (vec.Dot(last.DX.Pix, last.DX.Pix) + vec.Dot(last.DY.Pix, last.DY.Pix)) / float64(len(last.DX.Pix))
	return m, solve.Result{Iterations: rounds, Converged: meanSquare < tolerance*tolerance*k*k}
}

// pooledFlow returns the displacements that the five planes of A and b, pooled over sigma cells,
// give (Lucas and Kanade, 1981). Where A is small or of rank one, the flow d₀ pooled twice as widely stands in:
//
//	(G * A + λ) d = G * b + λ d₀
func pooledFlow(sums []raster.Plane, sigma float64) (dx, dy raster.Plane) {
	// A cell departs from its wider surroundings once its pool fixes it to about a third of a pixel.
	const leastLambda = 0.3
	w, h := sums[0].W, sums[0].H
	dx, dy = raster.NewPlane(w, h), raster.NewPlane(w, h)
	pooled := make([]raster.Plane, len(sums))
	for i, p := range sums {
		pooled[i] = p.Blur(sigma, nil)
	}
	if min(w, h) >= 4 {
		halves := make([]raster.Plane, len(sums))
		for i, p := range sums {
			halves[i] = p.Resize((w+1)/2, (h+1)/2, nil)
		}
		dx, dy = pooledFlow(halves, sigma)
		dx, dy = dx.Resize(w, h, nil), dy.Resize(w, h, nil)
	}
	for i := range dx.Pix {
		xx, xy, yy := float64(pooled[0].Pix[i]), float64(pooled[1].Pix[i]), float64(pooled[2].Pix[i])
		// An edge leaves the motion along it to noise, so λ grows with the gradient across it.
		lambda := leastLambda + 0.03*(xx+yy)
		xx, yy = xx+lambda, yy+lambda
		bx, by := float64(pooled[3].Pix[i])+lambda*float64(dx.Pix[i]), float64(pooled[4].Pix[i])+lambda*float64(dy.Pix[i])
		det := xx*yy - xy*xy
		dx.Pix[i], dy.Pix[i] = float32((yy*bx-xy*by)/det), float32((xx*by-xy*bx)/det)
	}
	return dx, dy
}
