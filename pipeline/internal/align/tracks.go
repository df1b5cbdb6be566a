package align

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// Tracks are small patches of the first of several views, and where each may lie in the others. A patch keeps
// several matches, since it may show two layers, or one that repeats.
type Tracks struct {
	size    image.Point
	guesses []raster.Homography // for each other view
	all     []track
}

// point is a place in units of the frame's longer side, from its middle, so that a fit holds at any size.
type point struct{ x, y float64 }

func (p point) distance2(q point) float64 { return (p.x-q.x)*(p.x-q.x) + (p.y-q.y)*(p.y-q.y) }

// toUnits returns the homography from the pixels of a frame to points.
func toUnits(size image.Point) raster.Homography {
	s := 1 / float64(max(size.X, size.Y))
	return raster.Homography{s, 0, -s * float64(size.X-1) / 2, 0, s, -s * float64(size.Y-1) / 2, 0, 0, 1}
}

func apply(h raster.Homography, p point) point {
	x, y := h.Apply(p.x, p.y)
	return point{x, y}
}

type track struct {
	point
	matches [][]sighting // for each other view, the best first
}

type sighting struct {
	point
	correlation float64
}

const (
	patchRadius      = 6
	trackCells       = 600
	mostSightings    = 3
	leastCorrelation = 0.4
)

// Window is the side of the square, around a guess, in which a patch is sought.
type Window int

// Wide is for a guess that may be another layer's motion, and Narrow for one that is the layer's own.
const (
	Wide   Window = 128
	Narrow Window = 64
)

// pixel returns the side of a pixel of the tracked views, in the units of points.
func (t *Tracks) pixel() float64 { return 1 / float64(max(t.size.X, t.size.Y)) }

// Track matches patches of views[0] in the other views, within a window around where guesses put them.
// The views are grey, of one size and of even noise, and there is a guess for each but the first.
func Track(ctx context.Context, views []raster.Plane, guesses []raster.Homography, window Window) (*Tracks, error) {
	frame := views[0].Image().Bounds()
	t, units := &Tracks{size: frame.Size()}, toUnits(frame.Size())
	details := make([]raster.Plane, len(views))
	par.For(len(views), func(k int) {
		if k == 0 {
			details[0] = normalisedDetail(views[0])
			return
		}
		// The margin keeps what the guess takes out of the frame.
		m, area := raster.Mapping{H: guesses[k-1]}, frame.Inset(-int(window)/2)
		details[k] = normalisedDetail(views[k].Warp(m, area, nil))
		vec.Mul(details[k].Pix, details[k].Pix, m.Inside(area, frame, nil).Pix)
	})
	for _, h := range guesses {
		t.guesses = append(t.guesses, units.Mul(h).Mul(units.Inverse()))
	}
	corners := findCorners(details[0])
	t.all = make([]track, len(corners))
	err := par.With(ctx, len(corners), func(m *matcher, i int) {
		at := corners[i]
		t.all[i].point = apply(units, point{float64(at.X), float64(at.Y)})
		for k, guess := range guesses {
			found := m.match(details[0], details[k+1], at, int(window), k > 0)
			for j := range found {
				found[j].point = apply(units.Mul(guess), found[j].point)
			}
			t.all[i].matches = append(t.all[i].matches, found)
		}
	})
	return t, err
}

// normalisedDetail returns the fine detail of p with about one contrast everywhere but in the noise.
func normalisedDetail(p raster.Plane) raster.Plane {
	detail, energy := p.Blur(0.6, nil), raster.NewPlane(p.W, p.H)
	vec.Sub(detail.Pix, detail.Pix, p.Blur(1.6, nil).Pix)
	vec.Mul(energy.Pix, detail.Pix, detail.Pix)
	energy = energy.Blur(2, nil)
	vec.AddScalar(energy.Pix, energy.Pix, faintEdge*faintEdge/2)
	vec.Sqrt(energy.Pix, energy.Pix)
	vec.Div(detail.Pix, detail.Pix, energy.Pix)
	return detail
}

// findCorners returns the pixel of each cell whose patch is best fixed in both directions (Shi and Tomasi, 1994).
func findCorners(detail raster.Plane) (corners []image.Point) {
	const least = 0.004
	dx, dy := detail.Gradient(nil)
	pooled := func(a, b raster.Plane) []float32 { return product(a, b, nil).Blur(patchRadius/2, nil).Pix }
	xx, xy, yy := pooled(dx, dx), pooled(dx, dy), pooled(dy, dy)
	side := max(int(math.Sqrt(float64(len(xx))/trackCells)), patchRadius)
	for _, cell := range raster.Tiles(detail.Image().Bounds().Inset(patchRadius), side+1, side+1) {
		best, at := least, image.Point{}
		for y := cell.Min.Y; y < cell.Max.Y; y++ {
			for x := cell.Min.X; x < cell.Max.X; x++ {
				i := y*detail.W + x
				if smaller := float64(xx[i]+yy[i])/2 - math.Hypot(float64(xx[i]-yy[i])/2, float64(xy[i])); smaller > best {
					best, at = smaller, image.Pt(x, y)
				}
			}
		}
		if best > least {
			corners = append(corners, at)
		}
	}
	return corners
}

func product(a, b raster.Plane, arena *raster.Arena) raster.Plane {
	p := arena.Plane(a.W, a.H)
	vec.Mul(p.Pix, a.Pix, b.Pix)
	return p
}

// matcher is one worker's memory for the search.
type matcher struct {
	correlator           *fft.Correlator
	patch, other, window raster.Plane
}

// match returns the peaks of the normalised correlation of the patch of fixed at a pixel. Moved has a margin
// of half a window. Again says that the patch is that of the last call.
func (m *matcher) match(fixed, moved raster.Plane, at image.Point, windowSide int, again bool) (found []sighting) {
	const side = 2*patchRadius + 1
	reach := windowSide - 2*patchRadius
	if m.correlator == nil {
		*m = matcher{fft.NewCorrelator(windowSide, windowSide), raster.NewPlane(side, side), raster.NewPlane(side, side), raster.NewPlane(windowSide, windowSide)}
	}
	var surface raster.Plane
	if moved.Read(m.window, at); again {
		surface = raster.Plane(m.correlator.Again(fft.Plane(m.window)))
	} else {
		fixed.Read(m.patch, at.Sub(image.Pt(patchRadius, patchRadius)))
		surface = raster.Plane(m.correlator.Correlate(fft.Plane(m.window), fft.Plane(m.patch)))
	}
	own, least := vec.Dot(m.patch.Pix, m.patch.Pix), 0.7*vec.Max(surface.Pix[:reach*windowSide])
	for y := 1; y < reach-1; y++ {
		above, row, below := surface.Row(y-1), surface.Row(y), surface.Row(y+1)
		if vec.Max(row) <= least {
			continue
		}
		for x := 1; x < reach-1; x++ {
			peak := row[x]
			if peak <= least || peak <= max(row[x-1], above[x-1], above[x], above[x+1]) || peak < max(row[x+1], below[x-1], below[x], below[x+1]) {
				continue
			}
			m.window.Read(m.other, image.Pt(x, y))
			if c := float64(peak) / math.Sqrt(own*vec.Dot(m.other.Pix, m.other.Pix)); c > leastCorrelation {
				place := at.Add(image.Pt(x+patchRadius-windowSide/2, y+patchRadius-windowSide/2))
				found = append(found, sighting{point{float64(place.X) + vertex(row[x-1], peak, row[x+1]), float64(place.Y) + vertex(above[x], peak, below[x])}, c})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b sighting) int { return cmp.Compare(b.correlation, a.correlation) })
	return slices.Clone(found[:min(len(found), mostSightings)])
}

// vertex returns where the parabola through three values at -1, 0 and 1 turns.
func vertex(before, middle, after float32) float64 {
	if bend := before - 2*middle + after; bend != 0 {
		return float64((before - after) / (2 * bend))
	}
	return 0
}

// nearest returns the match in view k that lies nearest to p, and its squared distance.
func (t *track) nearest(k int, p point) (best point, distance2 float64) {
	distance2 = math.Inf(1)
	for _, c := range t.matches[k] {
		if d := c.distance2(p); d < distance2 {
			best, distance2 = c.point, d
		}
	}
	return best, distance2
}
