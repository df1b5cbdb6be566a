package deblur

import (
	"context"
	"image"
	"math"
	"slices"
	"sync"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// periodogram is the power spectrum of a window at an octave, as polarModel sees it.
type periodogram struct {
	// z is its place.
	z     complex128
	level int
	// weighted is C⁻¹y, twice in a row, so that a slice of it is that of the window turned by some sectors.
	weighted []float32
	// null is the least cost under what a good photo has: no blur, a round one, or lines without end.
	null float64
}

// cost returns -2 log p(y), less a constant, under the best of templates turned by some sectors, and that template.
func (p *periodogram) cost(templates []template, turn int) (least float64, best *template) {
	least = math.Inf(1)
	for i := range templates {
		t := &templates[i]
		if cost := t.norm - 2*vec.Dot(t.mean, p.weighted[turn*rings:]); cost < least || best == nil {
			least, best = cost, t
		}
	}
	return least, best
}

// roundTemplates are those of no blur and of Gaussians.
var roundTemplates = sync.OnceValue(func() (all []template) {
	g := spectrumGrid()
	for _, sigma := range []float64{0.1, 1, 1.6, 2.5, 4} {
		all = append(all, g.templates(gaussian(sigma))...)
	}
	return all
})

// templates returns those of k, on a spectrumGrid.
func (g grid) templates(k raster.Plane) []template {
	defer g.arena.Scope()()
	power := g.bins()
	g.transfer(k).Power(power)
	return polar().templates(power)
}

// eachSpectrum calls work for each number below n, on all cores, with a spectrumGrid of its own.
func eachSpectrum(n int, work func(g grid, i int)) {
	_ = par.With(context.Background(), n, func(g *grid, i int) {
		if g.Plan == nil {
			*g = spectrumGrid()
		}
		defer g.arena.Scope()()
		work(*g, i)
	})
}

// periodograms returns those of the windows around some points of a level, which is a whole octave.
func (s *survey) periodograms(level int, centres []image.Point) []periodogram {
	m, all, frame := polar(), make([]periodogram, len(centres)), image.Rectangle{Max: s.levels.size(level)}
	eachSpectrum(len(centres), func(g grid, i int) {
		data, spectrum, power, part := g.plane(), g.spectrum(), g.bins(), g.bins()
		area := within(frame, centres[i], image.Pt(g.W, g.H))
		s.levels[level/2].Read(data, area.Min)
		vec.Fill(power, 1e-12)
		dx, dy := data.Gradient(g.arena)
		for _, d := range []raster.Plane{dx, dy} {
			vec.Mul(d.Pix, d.Pix, m.taper.Pix)
			g.Forward(spectrum, d.Pix)
			spectrum.Power(part)
			vec.Add(power, power, part)
		}
		y := m.pool(power)
		vec.Log(y, y)
		p := periodogram{z: place(frame, centreOf(area)), level: level, weighted: slices.Repeat(m.weigh(y), 2)}
		p.null, _ = p.cost(roundTemplates(), 0)
		for turn := range sectors {
			endless, _ := p.cost(streakTemplates()[streakLengths-1], turn)
			p.null = min(p.null, endless)
		}
		all[i] = p
	})
	return all
}

func centreOf(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

// within returns the part of frame of the given size, or as much as there is, that is nearest to being around centre.
func within(frame image.Rectangle, centre, size image.Point) image.Rectangle {
	at := centre.Sub(size.Div(2))
	at = image.Pt(max(min(at.X, frame.Max.X-size.X), frame.Min.X), max(min(at.Y, frame.Max.Y-size.Y), frame.Min.Y))
	return image.Rectangle{at, at.Add(size)}.Intersect(frame)
}

// spread returns the periodograms of up to about count windows, spread evenly over a level.
func (s *survey) spread(level, count int) []periodogram {
	frame := s.levels.size(level)
	step := max(spectrumSide*2/3, int(math.Sqrt(float64(frame.X*frame.Y/count)))) + 1
	var centres []image.Point
	for _, cell := range raster.Tiles(image.Rectangle{Max: frame}, step, step) {
		centres = append(centres, centreOf(cell))
	}
	return s.periodograms(level, centres)
}

// spectraFor returns periodograms from the two octaves that tell most about a blur of some length.
func (s *survey) spectraFor(length float64) (finer, coarser []periodogram) {
	count := 14
	levels := s.levels.octavesFor(length)
	return s.spread(levels[0], count), s.spread(levels[1], count)
}

// meanGain returns how far the cost of windows under a blur lies below their null's, on a spectrumGrid.
func (g grid) meanGain(windows []periodogram, blur kernels) (gain float64) {
	for _, p := range windows {
		cost, _ := p.cost(g.templates(blur(p.z, p.level)), 0)
		gain += (p.null - cost) / float64(len(windows))
	}
	return gain
}

// equations returns those of the coefficients of c up to an order, and its gain. With J the derivative of the template's mean a,
//
//	JᵀC⁻¹J δ = JᵀC⁻¹(y - a),  J = 2 Re(K̄ K′) / (|K|² + ε DᵀD)
func (p *periodogram) equations(g grid, c path, order int) (e pathEquations, gain float64) {
	defer g.arena.Scope()()
	m, dots := polar(), c.trace(scaleOf(p.level))
	k := dots.canvas(0)
	columns := raster.NewPlanes(2*order, k.W, k.H)
	dots.draw(k, fine, columns)
	otf, power := g.transfer(k), g.bins()
	otf.Power(power)
	cost, t := p.cost(m.templates(power), 0)
	vec.Sub(t.weighted, p.weighted[:polarCells], t.weighted)
	var jacobian [pathSize][]float32
	for i, column := range columns {
		s := g.transfer(column)
		s.MulConj(s, otf)
		j := m.pool(s.Re)
		vec.Div(j, j, t.power)
		vec.Scale(j, j, float32(2*scaleOf(p.level)))
		weighted := m.weigh(j)
		jacobian[i], e.g[i] = j, vec.Dot(j, t.weighted)
		for n, other := range jacobian[:i+1] {
			e.h[i][n] = vec.Dot(weighted, other)
			e.h[n][i] = e.h[i][n]
		}
	}
	e.z = p.z
	return e, p.null - cost
}
