package align

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

const (
	mostDepths = 72
	sweepCell  = 2 // the side of the blocks that share a depth
)

// SweepOptions say which pixels a sweep draws on, and how smooth its depths are.
type SweepOptions struct {
	// Stiffness is from about 1 to 4. The greater it is, the larger a part must be to stand out from its surroundings.
	Stiffness float32
	// Weight says how far each pixel of the first view counts; an empty one takes all.
	Weight raster.Plane
	// Shown, unless nil, is 1 where each view shows the layer, and 0 where something hides it.
	Shown []raster.Plane
}

// Sweep returns the flow from views[0] to each other view, by the depth of every pixel. It tries each depth
// for all views at once (Collins, "A space-sweep approach to true multi-image matching", 1996), and
// chooses among them by semi-global matching.
func (g Geometry) Sweep(ctx context.Context, views []raster.Plane, opts SweepOptions) ([]Flow, error) {
	const bandRows = 8 * sweepCell
	size := image.Pt(views[0].W, views[0].H)
	span := (g.most - g.least) * float64(max(size.X, size.Y))
	if !(span > 0) {
		return g.Flows(size), ctx.Err()
	}
	depths := min(int(math.Ceil(span))+2, mostDepths)
	step := (g.most - g.least) / float64(depths-1)
	rectified := make([]rectified, len(views))
	par.For(len(views), func(k int) {
		c, shown := camera{h: raster.Identity}, raster.Plane{}
		if k > 0 {
			c = g.cameras[k-1]
		}
		if opts.Shown != nil {
			shown = opts.Shown[k]
		}
		rectified[k] = c.rectify(views[k], shown, g.least, g.most)
	})
	costs := newVolume(size.X/sweepCell, size.Y/sweepCell, depths)
	err := par.With(ctx, (costs.h*sweepCell+bandRows-1)/bandRows, func(arena *raster.Arena, band int) {
		defer arena.Scope()()
		top := band * bandRows
		rows, first := min(bandRows+1, size.Y-top), top*size.X
		seen, own, all := arena.Plane(size.X, rows), newConsistency(size.X, rows, arena), newConsistency(size.X, rows, arena)
		rectified[0].read(seen, top, 0, arena)
		own.add(seen, arena)
		for d := range depths {
			copy(all.sums.Pix, own.sums.Pix)
			for _, view := range rectified[1:] {
				view.read(seen, top, g.least+step*float64(d), arena)
				all.add(seen, arena)
			}
			total := seen
			all.score(total.Pix, len(views))
			if opts.Weight.Pix != nil {
				vec.Mul(total.Pix, total.Pix, opts.Weight.Pix[first:])
			}
			release := arena.Scope()
			costs.set(top/sweepCell, d, total.Reduce(sweepCell, arena), -1)
			release()
		}
	})
	if err != nil {
		return nil, err
	}
	depth := raster.NewPlane(size.X, size.Y)
	smoothSteps(costs.semiGlobal(0.1*opts.Stiffness*float32(span)/float32(depths-1), 1.5*opts.Stiffness)).Enlarge(depth, image.Point{}, sweepCell, nil)
	vec.Affine(depth.Pix, depth.Pix, float32(step), float32(g.least))
	flows := make([]Flow, len(g.cameras))
	par.For(len(flows), func(k int) { flows[k] = g.cameras[k].flow(depth) })
	return flows, ctx.Err()
}

// smoothSteps averages each label with those around it that differ little, which turns stairs into slopes and keeps jumps.
func smoothSteps(labels raster.Plane) raster.Plane {
	const radius, near = 3, 2
	moved, sum, count := raster.NewPlane(labels.W, labels.H), raster.NewPlane(labels.W, labels.H), raster.NewPlane(labels.W, labels.H)
	weight := make([]float32, len(labels.Pix))
	for y := -radius; y <= radius; y++ {
		for x := -radius; x <= radius; x++ {
			labels.Read(moved, image.Pt(x, y))
			vec.Sub(weight, moved.Pix, labels.Pix)
			vec.Abs(weight, weight)
			vec.Affine(weight, weight, -1, near+0.5)
			vec.Clamp(weight, weight, 0, 1)
			vec.MulAdd(sum.Pix, weight, moved.Pix)
			vec.Add(count.Pix, count.Pix, weight)
		}
	}
	vec.Div(sum.Pix, sum.Pix, count.Pix)
	return sum
}
