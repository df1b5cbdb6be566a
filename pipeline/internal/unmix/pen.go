package unmix

import (
	"context"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/imgio/raster"
	"imgsep/internal/grid"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Marker pen can have any colour, even a stain's, so it is known by its shape. Ink adds the same density all along a stroke,
// which is far longer than a cell. That shows in the stroke's sides, even over tissue, and on glass in its smooth inside too.

// penCell is the side, in pixels, of the cells in which pen is found, and penBlur the cells that its edge fades into.
const penCell, penBlur = 4, 3

// penSurround is how far beyond a window a stroke is followed, so that one which only cuts a corner is seen to be long.
const penSurround = 12 * penCell

// markPen marks the strokes of marker pen in the windows of a slide as invalid, and returns the share of the sample that is plainly ink.
func (m *sample) markPen(ctx context.Context, s stack, windows []window) (share float64, err error) {
	size := image.Pt(m.invalid[0].W, m.invalid[0].H)
	if min(size.X, size.Y) < 10*penCell {
		return 0, nil
	}
	glass := each(indices(len(m.channels)), func(c int) float32 {
		return slices.Min(each(indices(len(windows)), func(w int) float32 { return vec.Min(m.plane(c, w).Reduce(2*penCell, nil).Pix) }))
	})
	inked := make([]float64, len(windows))
	err = par.With(ctx, len(windows), func(arena *raster.Arena, w int) {
		defer arena.Scope()()
		field, at := windows[w].field, windows[w].at
		area := image.Rectangle{at, at.Add(size)}.Inset(-penSurround).Intersect(field[0].Bounds())
		whole := arena.Plane(area.Dx(), area.Dy())
		halved := each(indices(len(field)), func(c int) raster.Plane {
			s.read(whole, field[c], area.Min)
			half := whole.Reduce(2, arena)
			vec.AddScalar(half.Pix, half.Pix, -glass[c])
			return half
		})
		var pen raster.Plane
		pen, inked[w] = findPen(halved, arena)
		wider := arena.Plane(size.X, size.Y)
		pen.Enlarge(wider, at.Sub(area.Min), penCell, arena)
		mark(m.invalid[w].Pix, wider.Pix, 0.5)
	})
	return floats.Sum(inked) / float64(len(inked)), err
}

// halve returns planes at half their size. Without the blur, a thin stroke would change with each cell that it enters.
func halve(planes []raster.Plane, arena *raster.Arena) []raster.Plane {
	return each(planes, func(p raster.Plane) raster.Plane { return p.Blur(0.8, arena).Reduce(2, arena) })
}

// findPen returns a plane of cells that is above zero in and next to strokes, given the densities above that of glass at half size.
// Plain is the share of the cells that are among those and denser than the tissue, since a side may also be its smooth outline.
func findPen(colours []raster.Plane, arena *raster.Arena) (pen raster.Plane, plain float64) {
	const (
		// The mean densities of a faint stroke, and of the faintest tissue.
		leastInk, faintTissue = 0.2, 0.03
		// The share by which the density changes in two pixels along a wide stroke, and along a thin one.
		smooth, rough = 0.04, 0.14
		// leastStroke is the fewest cells of a wide stroke, which is more than a nucleus has.
		leastStroke = 120
	)
	grey := raster.Mean(colours, arena)
	ink, texture := grey.Reduce(penCell/2, arena), leastSlope(grey, penCell/2, arena)
	pen, around := raster.NewPlane(ink.W, ink.H), grid.Neighbours(image.Pt(ink.W, ink.H))
	add := func(strokes [][]int32) {
		for _, i := range slices.Concat(strokes...) {
			pen.Pix[i] = 1
		}
	}
	add(strokeSides(halve(colours, arena), arena))
	var textures []float32
	beside, inside := 0, 0
	for i, near := range dilate(pen, 1, arena).Pix {
		if density := ink.Pix[i]; near == 0 && density > faintTissue {
			beside++
		} else if near > 0 && density > leastInk {
			textures = append(textures, texture.Pix[i]/density)
			if sides := around(int32(i)); !slices.ContainsFunc(sides[:], func(k int32) bool { return k == grid.None || ink.Pix[k] < density/2 }) {
				inside++
			}
		}
	}
	switch {
	case len(textures) <= beside: // they lie on tissue
	case 3*inside > len(textures) && vec.Quantile(textures, 0.5) > rough: // they are a strip of tissue, such as a needle's core
		clear(pen.Pix)
	default: // they lie on glass, and can be followed through the bends and crossings that break their sides
		dense := func(i int32) bool { return ink.Pix[i] > leastInk/2 }
		add(grid.Components(len(ink.Pix), around, func(i int32) bool { return pen.Pix[i] > 0 }, dense))
	}
	inked := func(i int32) bool { return ink.Pix[i] > leastInk && texture.Pix[i] < smooth*ink.Pix[i] }
	wide := slices.DeleteFunc(grid.Components(len(ink.Pix), around, inked, inked), func(stroke []int32) bool { return len(stroke) < leastStroke })
	add(wide)
	pen = dilate(pen, penBlur, arena)
	rest := []float32{0}
	for i, density := range ink.Pix {
		if pen.Pix[i] == 0 && density > faintTissue {
			rest = append(rest, density)
		}
	}
	level := vec.Quantile(rest, 0.5) + leastInk
	for i, density := range ink.Pix {
		if pen.Pix[i] > 0 && density > level {
			plain += 1 / float64(len(ink.Pix))
		}
	}
	return pen, plain
}

// dilate returns a plane that is above zero within so many samples of where p is.
func dilate(p raster.Plane, reach int, arena *raster.Arena) raster.Plane {
	return p.Filter(slices.Repeat([]float32{1}, reach+1), arena)
}

// strokeSides returns the cells of each long edge across which the colours take one and the same step.
func strokeSides(colours []raster.Plane, arena *raster.Arena) [][]int32 {
	const (
		// A side holds a cell whose steadiness is sure, and goes on while it is faint.
		sure, faint = 3.5, 1.9
		// leastSide is its extent in cells, which is more than a nucleus has.
		leastSide = 24
	)
	w, h := colours[0].W, colours[0].H
	steady, coarse := steadiness(colours, arena), arena.Plane(w, h)
	// The sides of a wide stroke are soft, and stand out of the tissue only in larger cells.
	steadiness(halve(colours, arena), arena).Enlarge(coarse, image.Point{}, 2, arena)
	// A cell counts if one beside it does, which joins the two sides of a thin stroke and bridges its crossings.
	above := func(level float32) func(int32) bool {
		found := raster.NewPlane(w, h)
		mark(found.Pix, steady.Pix, level)
		mark(found.Pix, coarse.Pix, level)
		found = dilate(found, 1, arena)
		return func(i int32) bool { return found.Pix[i] > 0 }
	}
	sides := grid.Components(w*h, grid.Neighbours(image.Pt(w, h)), above(sure), above(faint))
	return slices.DeleteFunc(sides, func(side []int32) bool {
		var box image.Rectangle
		for _, i := range side {
			box = box.Union(image.Rect(0, 0, 1, 1).Add(image.Pt(int(i)%w, int(i)/w)))
		}
		return max(box.Dx(), box.Dy()) < leastSide
	})
}

// steadiness returns how surely a straight edge of one colour runs through each cell. Along a line through it, let g be the
// mean step of the colours across the line, and S the covariance of that step and of the one along the line. It is the largest
//
//	T = √(gᵀ S⁻¹ g)
//
// of all directions (Hotelling, 1931). S takes out the colours in which the tissue under the ink varies.
func steadiness(colours []raster.Plane, arena *raster.Arena) raster.Plane {
	const (
		directions, reach = 12, 5
		// S has at least the noise of a cell, and a share of its trace in every colour, since few cells give it.
		noise, shrinkage = 0.02, 0.03
	)
	w, h := colours[0].W, colours[0].H
	best := arena.Plane(w, h)
	clear(best.Pix)
	defer arena.Scope()()
	// All planes have a margin, so that a shift is an offset into their samples.
	const margin = reach + 1
	stride := w + 2*margin
	plane := func() []float32 { return arena.Plane(stride, h+2*margin).Pix }
	var dx, dy, across, along, mean [3][]float32
	for c, colour := range colours {
		padded := raster.Plane{W: stride, H: h + 2*margin, Pix: plane()}
		colour.Read(padded, image.Pt(-margin, -margin))
		dx[c], dy[c], across[c], along[c], mean[c] = plane(), plane(), plane(), plane(), plane()
		clear(dx[c])
		clear(dy[c])
		vec.Sub(dx[c][1:], padded.Pix[2:], padded.Pix)
		vec.Sub(dy[c][stride:], padded.Pix[2*stride:], padded.Pix)
	}
	pairs, product := [6][2]int{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}, plane()
	s := each(pairs[:], func([2]int) []float32 { return plane() })
	first, n := margin*stride+margin, (h-1)*stride+w
	for d := range directions {
		sin, cos := math.Sincos(math.Pi * float64(d) / directions)
		alongLine := func(dst, src []float32) {
			clear(dst)
			for t := -float64(reach); t <= reach; t++ {
				vec.AddScaled(dst[:n], 1.0/(2*reach+1), src[first+int(math.Round(t*sin))*stride+int(math.Round(t*cos)):][:n])
			}
		}
		for c := range colours {
			vec.Combine(across[c], []float32{float32(-sin), float32(cos)}, [][]float32{dx[c], dy[c]})
			vec.Combine(along[c], []float32{float32(cos), float32(sin)}, [][]float32{dx[c], dy[c]})
			alongLine(mean[c], across[c])
		}
		for e, pair := range pairs {
			vec.Mul(product, across[pair[0]], across[pair[1]])
			vec.MulAdd(product, along[pair[0]], along[pair[1]])
			alongLine(s[e], product)
		}
		for y := range h {
			for x, row := 0, best.Row(y); x < w; x++ {
				i := y*stride + x
				r, g, b := mean[0][i], mean[1][i], mean[2][i]
				rr, gg, bb, rg, rb, gb := s[0][i]-r*r, s[1][i]-g*g, s[2][i]-b*b, s[3][i]-r*g, s[4][i]-r*b, s[5][i]-g*b
				least := noise*noise + shrinkage*(rr+gg+bb)
				rr, gg, bb = rr+least, gg+least, bb+least
				// These are the entries of the adjugate of S.
				ar, ag, ab, arg, arb, agb := gg*bb-gb*gb, rr*bb-rb*rb, rr*gg-rg*rg, rb*gb-rg*bb, rg*gb-rb*gg, rg*rb-rr*gb
				row[x] = max(row[x], (ar*r*r+ag*g*g+ab*b*b+2*(arg*r*g+arb*r*b+agb*g*b))/(rr*ar+rg*arg+rb*arb))
			}
		}
	}
	vec.Sqrt(best.Pix, best.Pix)
	return best
}

// leastSlope returns the root mean square slope of p around each cell, in the direction where that is
// least: the root of the smaller eigenvalue of the structure tensor. The side of a stroke has none.
func leastSlope(p raster.Plane, cell int, arena *raster.Arena) raster.Plane {
	dx, dy := p.Gradient(arena)
	pooled := func(a, b raster.Plane) raster.Plane {
		product := arena.Plane(p.W, p.H)
		vec.Mul(product.Pix, a.Pix, b.Pix)
		return product.Reduce(cell, arena).Blur(1, arena)
	}
	xx, xy, yy := pooled(dx, dx), pooled(dx, dy), pooled(dy, dy)
	for i, v := range xx.Pix {
		least := float64(v+yy.Pix[i])/2 - math.Hypot(float64(v-yy.Pix[i])/2, float64(xy.Pix[i]))
		xx.Pix[i] = float32(math.Sqrt(max(least, 0)))
	}
	return xx
}
