package deblur

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// defocusMap is the radius of the disc that blurs each cell of a photo.
type defocusMap struct {
	// radii are those of the layers, in pixels, from the smallest.
	radii []float64
	// layers holds an index into radii for each cell, and trust how far the cell is restored, from 0 to 1.
	layers, trust raster.Plane
	// excessive is 1 where the blur is wider than any layer's, and contrast is the length of the gradient between cells.
	excessive, contrast raster.Plane
	// cell is the side of a cell, and origin the corner of the first, in pixels.
	cell   int
	origin image.Point
}

// The radii of the layers, in pixels of the focusOctave.
const leastRadius, mostRadius, radiusRatio = 1.6, 17, 1.2

// widthCost is added to a deviance for each factor of e in the radius, since too wide a disc rings and too narrow a one does not.
const widthCost = 0.123

// octaveWeight is what the patches of an octave count against those of the finer one.
const octaveWeight = 0.4

// defocusMap gives each cell the disc that its surroundings fit best, and trusts it by how much better it fits than
// its rivals: a sharp lens, and a blur too wide to undo. As in D'Andrès, Salvador, Kochale and Süsstrunk,
// "Non-Parametric Blur Map Regression for Depth of Field Extension", 2016, the colours say which surroundings count.
func (s *survey) defocusMap(ctx context.Context, progress *meter) (*defocusMap, error) {
	const (
		wideCost    = 0.225        // what the wide rivals pay
		lead, ramp  = 0.075, 0.225 // trust begins at this lead over the rivals, and is full after the ramp
		reach, step = 8, 0.5       // of the smoothing, in cells and in spans
	)
	unit := 1 << s.levels.focusOctave()
	m, u := &defocusMap{cell: patchStep / 2 * unit, origin: s.region.Min}, float64(unit)
	blurs := []roundBlur{{}, {radius: u}, {sigma: 7 * u}, {sigma: 11 * u}}
	for r := leastRadius; r < mostRadius; r *= radiusRatio {
		m.radii, blurs = append(m.radii, r*u), append(blurs, roundBlur{radius: r * u})
	}
	guide := s.img.Crop(s.region).Reduce(m.cell, nil)
	costs, err := s.roundCosts(ctx, blurs, image.Pt(guide[0].W, guide[0].H), progress)
	if err != nil {
		return nil, err
	}
	filter := newGeodesic(guide, reach, step*s.span)
	if err := par.Each(ctx, len(costs), func(i int) { filter.smooth(costs[i]) }); err != nil {
		return nil, err
	}
	sharp, wide, discs := lowest(costs[:2]), lowest(costs[2:4]), costs[4:]
	vec.AddScalar(wide.Pix, wide.Pix, wideCost)
	for i, c := range discs {
		vec.AddScalar(c.Pix, c.Pix, float32(widthCost*math.Log(radiusRatio)*float64(i)))
	}
	best := lowest(discs)
	m.layers, m.trust, m.excessive = raster.NewPlane(best.W, best.H), raster.NewPlane(best.W, best.H), raster.NewPlane(best.W, best.H)
	for j, least := range best.Pix {
		m.trust.Pix[j] = min(max((min(sharp.Pix[j], wide.Pix[j])-least-lead)/ramp, 0), 1)
		m.layers.Pix[j] = float32(len(discs) - 1)
		if m.trust.Pix[j] > 0 {
			m.layers.Pix[j] = float32(slices.IndexFunc(discs, func(c raster.Plane) bool { return c.Pix[j] == least }))
		} else if wide.Pix[j]+lead+ramp < sharp.Pix[j] {
			m.excessive.Pix[j] = 1
		}
	}
	m.layers = erode(m.layers, 5) // the sharper side of a boundary takes the cells in doubt
	dx, dy := raster.Mean(guide, nil).Gradient(nil)
	vec.SumSquares(dx.Pix, dx.Pix, dy.Pix)
	vec.Sqrt(dx.Pix, dx.Pix)
	m.contrast = dx
	return m, nil
}

// roundCosts returns the cost of each blur in each of the given number of cells, which are half a patchStep wide.
// The logarithm keeps one patch from outvoting its neighbours.
//
//	cost = Σ over octaves o of octaveWeightᵒ log(1 + Dₒ/knee)
func (s *survey) roundCosts(ctx context.Context, blurs []roundBlur, cells image.Point, progress *meter) ([]raster.Plane, error) {
	const knee = 0.5
	spectra, err := s.patchSpectra(ctx, patchStep)
	if err != nil {
		return nil, err
	}
	costs := raster.NewPlanes(len(blurs), cells.X, cells.Y)
	for o, p := range spectra {
		progress.advance(1 / float64(len(spectra)+1))
		deviances, err := p.deviances(ctx, blurs)
		if err != nil {
			return nil, err
		}
		par.For(len(blurs), func(i int) {
			d, large := deviances[i], raster.NewPlane(cells.X, cells.Y)
			vec.Affine(d.Pix, d.Pix, 1/knee, 1)
			vec.Log(d.Pix, d.Pix)
			d.Enlarge(large, image.Point{}, 2<<o, nil)
			vec.AddScaled(costs[i].Pix, float32(math.Pow(octaveWeight, float64(o))), large.Pix)
		})
	}
	return costs, nil
}

// unit returns the side of a pixel of the octave that was mapped.
func (m *defocusMap) unit() int { return m.cell / (patchStep / 2) }

// detailIn returns the share of the photo's contrast that lies in cells, whose values run from 0 to 1.
func (m *defocusMap) detailIn(cells raster.Plane) float64 {
	return vec.Dot(cells.Pix, m.contrast.Pix) / (vec.Sum(m.contrast.Pix) + tiny)
}

// typical returns the radius of the layer that restores most contrast, and the share of the photo's that it and its neighbours restore.
func (m *defocusMap) typical() (radius, share float64) {
	totals := make([]float32, len(m.radii))
	for j, layer := range m.layers.Pix {
		totals[int(layer)] += m.trust.Pix[j] * m.contrast.Pix[j]
	}
	i := slices.Index(totals, slices.Max(totals))
	return m.radii[i], vec.Sum(totals[max(i-1, 0):min(i+2, len(totals))]) / (vec.Sum(m.contrast.Pix) + tiny)
}

// kernelAt is the map as a field.
func (m *defocusMap) kernelAt(p image.Point) raster.Plane {
	p = p.Sub(m.origin).Div(m.cell)
	x, y := min(max(p.X, 0), m.layers.W-1), min(max(p.Y, 0), m.layers.H-1)
	if m.trust.At(x, y) < 0.5 {
		return delta()
	}
	return lensDisc(m.radii[int(m.layers.At(x, y))])
}

// lensDisc returns the kernel of a radius, with the soft rim that a lens gives it.
func lensDisc(radius float64) raster.Plane {
	k := softened(evenDisc(radius), 0.3+0.04*radius)
	return around(k, middle(k))
}

// evenDisc is Defocus for a radius that an estimate gave, which may pass its bound only in a photo of many gigapixels.
func evenDisc(radius float64) raster.Plane {
	k, _ := Defocus(min(radius, MaxKernel/2-1))
	return k
}

// keptLayer stands for the cells that are not restored.
const keptLayer = -1

// shares returns the share that a layer has in each pixel of area, and the part of area in which it has any. Those of all layers sum to 1.
func (m *defocusMap) shares(layer int, area image.Rectangle, arena *raster.Arena) (raster.Plane, image.Rectangle) {
	const fade = 3 // cells
	from := area.Min.Sub(m.origin).Div(m.cell).Sub(image.Pt(fade+2, fade+2))
	planes := arena.Planes(2, area.Dx()/m.cell+2*fade+5, area.Dy()/m.cell+2*fade+5)
	cells, layers := planes[0], planes[1]
	m.trust.Read(cells, from)
	m.layers.Read(layers, from)
	for i, l := range layers.Pix {
		if layer == keptLayer {
			cells.Pix[i] = 1 - cells.Pix[i]
		} else if int(l) != layer {
			cells.Pix[i] = 0
		}
	}
	box := support(cells)
	if box.Empty() {
		return raster.Plane{}, box
	}
	corner, shares := from.Mul(m.cell).Add(m.origin), arena.Plane(area.Dx(), area.Dy())
	cells.Filter(raster.Gaussian(fade/2.0, fade), arena).Enlarge(shares, area.Min.Sub(corner), m.cell, arena)
	box = box.Inset(-fade - 1)
	return shares, image.Rectangle{box.Min.Mul(m.cell), box.Max.Mul(m.cell)}.Add(corner).Intersect(area)
}
