package align

import (
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Polish corrects f, which is right to about a pixel, for what no rigid geometry holds: lenses, rolling shutters and
// things that sway. The correction is smooth over about reach pixels. Each pixel counts by the inverse of the
// squared residual around it, so places that show another layer count for little, and by weight unless that is empty.
func (f Flow) Polish(fixed, moving, weight raster.Plane, reach float64, rounds int) Flow {
	const cell, longestStep = 4, 1.5
	var arena raster.Arena
	detail := func(p raster.Plane) raster.Plane {
		fine := p.Blur(0.7, &arena)
		vec.Sub(fine.Pix, fine.Pix, p.Blur(2.5, &arena).Pix)
		return fine
	}
	own, inside := detail(fixed), f.Inside()
	if weight.Pix != nil {
		vec.Mul(inside.Pix, inside.Pix, weight.Pix)
	}
	for range rounds {
		release := arena.Scope()
		seen := arena.Planes(1, fixed.W, fixed.H)
		f.Places(&arena).Cubic(seen, []raster.Plane{moving})
		residual, mean := detail(seen[0]), seen[0]
		vec.Add(mean.Pix, own.Pix, residual.Pix)
		vec.Sub(residual.Pix, own.Pix, residual.Pix)
		dx, dy := centralGradient(mean, 0.5, &arena)
		precision := product(residual, residual, &arena).Blur(1.5, &arena)
		vec.AddScalar(precision.Pix, precision.Pix, faintEdge*faintEdge/16)
		vec.Div(precision.Pix, inside.Pix, precision.Pix)
		wx, wy := product(dx, precision, &arena), product(dy, precision, &arena)
		var sums []raster.Plane
		for _, pair := range [][2]raster.Plane{{wx, dx}, {wx, dy}, {wy, dy}, {wx, residual}, {wy, residual}} {
			sums = append(sums, product(pair[0], pair[1], &arena).Reduce(cell, &arena))
		}
		stepX, stepY := pooledFlow(sums, reach/cell)
		step := Still(fixed.W, fixed.H)
		for _, p := range [][2]raster.Plane{{stepX, step.DX}, {stepY, step.DY}} {
			vec.Clamp(p[0].Pix, p[0].Pix, -longestStep, longestStep)
			p[0].Enlarge(p[1], fixed.Image().Bounds().Min, cell, &arena)
		}
		f = step.Then(f)
		release()
	}
	return f
}

// centralGradient returns scale times the gradient of p, on planes from arena. It is zero along the border.
func centralGradient(p raster.Plane, scale float32, arena *raster.Arena) (dx, dy raster.Plane) {
	dx, dy = arena.Plane(p.W, p.H), arena.Plane(p.W, p.H)
	vec.Sub(dx.Pix[1:], p.Pix[2:], p.Pix)
	vec.Sub(dy.Pix[p.W:], p.Pix[2*p.W:], p.Pix)
	for y := range p.H {
		dx.Row(y)[0], dx.Row(y)[p.W-1] = 0, 0
	}
	clear(dy.Row(0))
	clear(dy.Row(p.H - 1))
	vec.Scale(dx.Pix, dx.Pix, scale/2)
	vec.Scale(dy.Pix, dy.Pix, scale/2)
	return dx, dy
}
