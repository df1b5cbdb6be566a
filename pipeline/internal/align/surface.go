package align

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Surface returns the flows, for frames of the given size, of the smooth surface that plane is a part of: a fence
// that sags, or any plane through a lens that bends it. The tracks that agree correct the motion
// around them, by a local linear fit, which brings those a little further out into agreement.
func (t *Tracks) Surface(plane Geometry, size image.Point) []Flow {
	const rounds, step = 10, 0.07 // the step between nodes, in the units of points
	nodes, toPixels := int(math.Ceil(1/step))+1, toUnits(size).Inverse()
	fields := make([]*raster.Field, len(plane.cameras))
	for k := range fields {
		fields[k] = &raster.Field{Origin: -0.5, Step: step, DX: raster.NewPlane(nodes, nodes), DY: raster.NewPlane(nodes, nodes)}
	}
	for round := range rounds {
		tolerance, offsets := inlierDistance*t.pixel()*min(1+0.4*float64(rounds-1-round), 1.8), make([][]offset, len(fields))
		for i := range t.all {
			tr, total, own := &t.all[i], 0.0, make([]offset, len(fields))
			for k, field := range fields {
				flat := apply(plane.cameras[k].h, tr.point)
				dx, dy := field.At(tr.x, tr.y)
				to, distance2 := tr.nearest(k, point{flat.x + dx, flat.y + dy})
				own[k] = offset{tr.point, point{to.x - flat.x, to.y - flat.y}, tukey(distance2, tolerance)}
				total += own[k].weight / float64(len(fields))
			}
			for k, o := range own {
				if o.weight *= total * total; o.weight > 0.05 {
					offsets[k] = append(offsets[k], o)
				}
			}
		}
		par.For(len(fields), func(k int) {
			for i := range nodes * nodes {
				by := localLinear(offsets[k], point{float64(i%nodes)*step - 0.5, float64(i/nodes)*step - 0.5})
				fields[k].DX.Pix[i], fields[k].DY.Pix[i] = float32(by.x), float32(by.y)
			}
		})
	}
	flows := plane.Flows(size)
	for k, f := range flows {
		// A field in pixels has one origin for both axes, so the correction is read at the places of the frame's own points.
		u, v := raster.Mapping{H: raster.Homography{1 / step, 0, 0.5 / step, 0, 1 / step, 0.5 / step, 0, 0, 1}.Mul(toUnits(size))}.Places(image.Rectangle{Max: size}, nil)
		by := raster.NewPlanes(2, size.X, size.Y)
		raster.Places{U: u, V: v}.Linear(by, []raster.Plane{fields[k].DX, fields[k].DY})
		vec.AddScaled(f.DX.Pix, float32(toPixels[0]), by[0].Pix)
		vec.AddScaled(f.DY.Pix, float32(toPixels[0]), by[1].Pix)
	}
	return flows
}

// offset is how far from a plane's motion a track lies in one view.
type offset struct {
	at, by point
	weight float64
}

// localLinear returns the offset at p by a linear fit to those around it (Cleveland's loess, with a heavy-tailed kernel).
func localLinear(offsets []offset, p point) point {
	const reach, ridge, slopeRidge = 0.07, 1e-3, 0.02 * 0.02
	var w, x, y, xx, xy, yy float64
	var by, byX, byY point
	for _, o := range offsets {
		dx, dy, near := o.at.x-p.x, o.at.y-p.y, 1/(1+o.at.distance2(p)/(2*reach*reach))
		k := o.weight * near * near * near * near
		w, x, y, xx, xy, yy = w+k, x+k*dx, y+k*dy, xx+k*dx*dx, xy+k*dx*dy, yy+k*dy*dy
		by = point{by.x + k*o.by.x, by.y + k*o.by.y}
		byX, byY = point{byX.x + k*dx*o.by.x, byX.y + k*dx*o.by.y}, point{byY.x + k*dy*o.by.x, byY.y + k*dy*o.by.y}
	}
	slopes := slopeRidge * (w + 1)
	// The first row of the inverse of the normal matrix gives the constant term.
	c0, c1, c2 := (xx+slopes)*(yy+slopes)-xy*xy, y*xy-x*(yy+slopes), x*xy-y*(xx+slopes)
	det := (w+ridge)*c0 + x*c1 + y*c2
	return point{(c0*by.x + c1*byX.x + c2*byY.x) / det, (c0*by.y + c1*byX.y + c2*byY.y) / det}
}
