package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// localiser finds the blur of each place. Near things and moving ones do not follow the camera.
type localiser struct {
	*survey
	all locales
	// spectra are those of each place, at two octaves, the finer first.
	spectra [][2]periodogram
}

// localWorker is the memory of one goroutine of a localiser.
type localWorker struct {
	grid
	grids grids
}

// newLocaliser cuts the photo into places for blurs of about the given length, and keeps them all.
func (s *survey) newLocaliser(length float64) localiser {
	const most, leastSide = 150, 80
	side := max(leastSide, int(2.5*length), int(math.Sqrt(float64(s.img.Width*s.img.Height)/most)))
	l := localiser{survey: s}
	for _, area := range raster.Tiles(s.img.Bounds(), side, side) {
		l.all, l.spectra = append(l.all, locale{area: area}), append(l.spectra, [2]periodogram{})
	}
	if length == 0 {
		length = float64(side) / 4 // a subject's streak is taken to be in proportion to the frame
	}
	for octave, level := range s.levels.octavesFor(length) {
		for i, p := range s.periodograms(level, each(l.all, func(_ int, l locale) image.Point { return s.pointAt(level, centreOf(l.area)) })) {
			l.spectra[i][octave] = p
		}
	}
	return l
}

// localise returns the places under the camera's motion m, which may be none, and the most evidence for any subject. A subject's
// places have their own streaks. Any other has the camera's path, or is kept if the evidence is against that.
func (s *survey) localise(ctx context.Context, m motion, doubtful bool) (locales, float64) {
	l := s.newLocaliser(m.length())
	l.eachKept(ctx, func(w *localWorker, i int) { l.tryStreak(w, i, m) })
	subject := l.all.subjects()
	if m.length() > 0 {
		l.eachKept(ctx, func(w *localWorker, i int) { l.tryCamera(w, i, m, doubtful) })
	}
	return l.all, subject
}

// eachKept calls try for each place that has no kernel yet, on all cores.
func (l localiser) eachKept(ctx context.Context, try func(w *localWorker, i int)) {
	_ = par.With(ctx, len(l.all), func(w *localWorker, i int) {
		if w.Plan == nil {
			*w = localWorker{spectrumGrid(), grids{}}
		}
		defer w.arena.Scope()()
		if l.all[i].kept() {
			try(w, i)
		}
	})
}

// pointAt returns where a pixel of the photo lies in a level.
func (s *survey) pointAt(level int, p image.Point) image.Point {
	p = p.Sub(s.region.Min)
	return image.Pt(int(float64(p.X)*scaleOf(level)), int(float64(p.Y)*scaleOf(level)))
}

// pathOf returns that of m at place i.
func (l localiser) pathOf(m motion, i int) path {
	return m.at(place(l.region, centreOf(l.all[i].area)))
}

// gain returns that of the periodograms of place i under a path c of m.
func (l localiser) gain(w *localWorker, i int, m motion, c path) float64 {
	m.terms = [motionTerms]path{c}
	return w.meanGain(l.spectra[i][:], m.kernels())
}

// tryStreak gives place i a streak of its own, if its spectra clearly prefer that to the camera's path and to none.
func (l localiser) tryStreak(w *localWorker, i int, camera motion) {
	const lead, least = 9, 0.2
	// A streak that is long for its place cannot be told from a line of the scene.
	streak := path{bestStreak(l.spectra[i][:])}
	own := motion{terms: [motionTerms]path{streak}, decay: steady}
	if 2*streak.length() > float64(l.all[i].area.Dx()) || l.gain(w, i, own, streak) < max(l.gain(w, i, camera, l.pathOf(camera, i)), 0)+lead {
		return
	}
	// Lines can mislead either measure, so the lesser counts.
	c, sharper, spectral := l.fit(w, i, own, 3)
	if evidence := 2 * min(sharper, 2*spectral); evidence > least {
		l.all[i] = locale{l.all[i].area, c.trace(1).positive(), c[0], evidence}
	}
}

// tryCamera gives place i the camera's path. A sure one holds unless the free energy is clearly against it, and a doubtful
// one only where there is evidence for it. The spectra weigh more here, because the free energy is wary of any blur over fine texture.
func (l localiser) tryCamera(w *localWorker, i int, m motion, doubtful bool) {
	const trust, against, enough = 8, -0.2, 0.1
	c, sharper, spectral := l.fit(w, i, m, 0)
	if evidence := sharper + trust*max(spectral, 0); doubtful && evidence+spectral > enough || !doubtful && evidence > against {
		l.all[i].kernel = m.trace(c, 1).positive()
	}
}

// fit returns the path of place i after some steps from that of m, and its evidence from the free energy and from the spectra.
func (l localiser) fit(w *localWorker, i int, m motion, steps int) (c path, sharper, spectral float64) {
	const stray = 0.04 // of its length
	start := l.pathOf(m, i)
	length := m.trace(start, 1).length()
	level := l.levels.siteLevel(length)
	side, gridSide := siteSize(level, length)
	area := within(image.Rectangle{Max: l.levels.size(level)}, l.pointAt(level, centreOf(l.all[i].area)), image.Pt(side, side))
	site, c := l.site(w.grids.of(image.Pt(gridSide, gridSide), w.arena), level, area), start
	for range steps {
		c = c.step(site.equations(m, c), start, stray*(length+2), m.decay, site.scale)
	}
	lens := min(site.window.freeEnergy(gaussian(0.5)), site.window.freeEnergy(gaussian(1)))
	return c, lens - site.window.freeEnergy(site.kernel(m, c)), spectralWeight * l.gain(w, i, m, c)
}
