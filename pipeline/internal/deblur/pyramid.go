package deblur

import (
	"cmp"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
)

// pyramid is the photo's brightness at each octave. Its levels are half an octave apart, and level 0 is full size.
type pyramid raster.Pyramid

// within returns the largest octave of at most the given number of pixels, or else the smallest.
func (p pyramid) within(pixels int) raster.Plane {
	for _, o := range p {
		if len(o.Pix) <= pixels {
			return o
		}
	}
	return p[len(p)-1]
}

func (p pyramid) size(level int) image.Point {
	o, s := p[level/2], 1.0
	if level%2 == 1 {
		s = math.Sqrt2
	}
	return image.Pt(int(float64(o.W)/s), int(float64(o.H)/s))
}

// coarsest returns the last level whose shorter side has at least side pixels, or else 0.
func (p pyramid) coarsest(side int) (level int) {
	for level+1 < 2*len(p) && min(p.size(level+1).X, p.size(level+1).Y) >= side {
		level++
	}
	return level
}

// levelFor returns the finest whole octave at which k is small.
func (p pyramid) levelFor(k raster.Plane) (level int) {
	for size := extent(k); size > 40 && level/2+1 < len(p); size /= 2 {
		level += 2
	}
	return level
}

// evidenceSide is the length of a kernel at the level that tells most about it.
const evidenceSide = 24

// levelsFor returns the octaves at which k is from a few pixels long to longest, or else the one that comes nearest.
func (p pyramid) levelsFor(k raster.Plane, longest int) (levels []int) {
	for octave, size := 0, extent(k); octave < len(p); octave, size = octave+1, size/2 {
		// Only a short kernel is judged at full size alone, where the camera's own processing rules the finest detail.
		fits := size <= longest && (octave > 0 || size < 12 || longest > evidenceSide) && (size >= 6 || levels == nil)
		if fits || octave == len(p)-1 && levels == nil {
			levels = append(levels, 2*octave)
		}
	}
	return levels
}

// steepest returns up to count windows of an octave, each from its own part of the frame, whose edges are
// the steepest in their weakest direction: edges that run one way say nothing of the blur along them.
func (p pyramid) steepest(level, side, count int) (windows []image.Rectangle) {
	octave := p[level/2]
	side = min(side, octave.W, octave.H)
	window, steepness := raster.NewPlane(side, side), map[image.Rectangle]float64{}
	for _, cell := range raster.Tiles(image.Rect(0, 0, octave.W, octave.H), max(octave.W/5+1, side*2/3), max(octave.H/5+1, side*2/3)) {
		centre, spare := steepestEdge(octave, cell), image.Pt(min(side, cell.Dx()), min(side, cell.Dy())).Div(2)
		centre = image.Pt(min(max(centre.X, cell.Min.X+spare.X), cell.Max.X-spare.X), min(max(centre.Y, cell.Min.Y+spare.Y), cell.Max.Y-spare.Y))
		corner := image.Pt(min(max(centre.X-side/2, 0), octave.W-side), min(max(centre.Y-side/2, 0), octave.H-side))
		octave.Read(window, corner)
		area := image.Rect(0, 0, side, side).Add(corner)
		windows, steepness[area] = append(windows, area), math.Inf(1)
		for _, step := range directions {
			steepness[area] = min(steepness[area], fourthMoment(window, step, 0, 1))
		}
	}
	slices.SortStableFunc(windows, func(a, b image.Rectangle) int { return cmp.Compare(steepness[b], steepness[a]) })
	return windows[:min(len(windows), count)]
}

// steepestEdge returns where in area the gradient of p is largest.
func steepestEdge(p raster.Plane, area image.Rectangle) (at image.Point) {
	var most float32
	for y := area.Min.Y; y < area.Max.Y-2; y += 2 {
		row, below := p.Row(y), p.Row(y+2)
		for x := area.Min.X; x < area.Max.X-2; x += 2 {
			if dx, dy := row[x+2]-row[x], below[x]-row[x]; dx*dx+dy*dy > most {
				at, most = image.Pt(x, y), dx*dx+dy*dy
			}
		}
	}
	return at
}

// observe returns an area of a level on g.
func (p pyramid) observe(g grid, level int, area image.Rectangle) *observation {
	o := &observation{data: g.plane(), size: area.Size()}
	octave := p[level/2]
	if level%2 == 0 {
		octave.Read(o.data, area.Min)
	} else {
		release := g.arena.Scope()
		up := func(n int) int { return int(math.Round(float64(n) * math.Sqrt2)) }
		large := g.arena.Plane(up(area.Dx()), up(area.Dy()))
		octave.Read(large, image.Pt(up(area.Min.X), up(area.Min.Y)))
		large.Resize(area.Dx(), area.Dy(), g.arena).Read(o.data, image.Point{})
		release()
	}
	padPeriodic(o.data, o.size)
	return o
}

// scaleOf returns how large a level is, if the photo is 1.
func scaleOf(level int) float64 { return math.Pow(math.Sqrt2, -float64(level)) }

// octavesFor returns the levels of the two octaves whose spectra tell most about a blur of some length, the finer first.
func (p pyramid) octavesFor(length float64) [2]int {
	const longest = 36
	top := p.coarsest(spectrumSide) &^ 1
	finer := min(2*int(math.Ceil(math.Log2(max(length/longest, 1)))), top)
	return [2]int{finer, min(finer+2, top)}
}

// siteLevel returns the level at which a path of some length is judged.
func (p pyramid) siteLevel(length float64) int {
	const longest = 21
	return min(int(math.Ceil(2*math.Log2(max(length/longest, 1)))), p.coarsest(48))
}
