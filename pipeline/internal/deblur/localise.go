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
// places have their own streaks. Any other refines the camera's path, and is kept if the evidence is against that.
func (s *survey) localise(ctx context.Context, m motion) (locales, float64) {
	l := s.newLocaliser(m.length())
	camera := func(i int) path { return m.at(place(s.region, centreOf(l.all[i].area))) }
	l.eachKept(ctx, func(w *localWorker, i int) { l.tryStreak(w, i, camera(i)) })
	subject := l.all.subjects()
	if m.length() > 0 {
		l.eachKept(ctx, func(w *localWorker, i int) { l.tryCamera(w, i, camera(i), m.decay) })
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

// gain returns that of the periodograms of place i under c.
func (l localiser) gain(w *localWorker, i int, c path) float64 {
	return w.meanGain(l.spectra[i][:], motion{terms: [motionTerms]path{c}}.kernels())
}

// tryStreak gives place i a streak of its own, if its spectra clearly prefer that to the camera's path and to none.
func (l localiser) tryStreak(w *localWorker, i int, camera path) {
	const lead, least = 9, 0.2
	// A streak that is long for its place cannot be told from a line of the scene.
	streak := path{bestStreak(l.spectra[i][:])}
	if 2*streak.length() > float64(l.all[i].area.Dx()) || l.gain(w, i, streak) < max(l.gain(w, i, camera), 0)+lead {
		return
	}
	// Lines can mislead either measure, so the lesser counts.
	c, sharper, spectral := l.fit(w, i, streak, steady)
	if evidence := 2 * min(sharper, 2*spectral); evidence > least {
		l.all[i] = locale{l.all[i].area, c.positive(), c[0], evidence}
	}
}

// tryCamera trusts the spectra more, because the free energy is wary of any blur over fine texture.
func (l localiser) tryCamera(w *localWorker, i int, camera path, decay float64) {
	const trust, doubt = 8, 0.05
	if c, sharper, spectral := l.fit(w, i, camera, decay); sharper+spectral+trust*max(spectral, 0) > -doubt {
		l.all[i].kernel = c.positive()
	}
}

// fit returns the path of place i that is likeliest near start, and its evidence from the free energy and from the spectra.
func (l localiser) fit(w *localWorker, i int, start path, decay float64) (c path, sharper, spectral float64) {
	const steps, stray = 3, 0.04 // of its length
	level := l.levels.siteLevel(start.length())
	side, gridSide := siteSize(level, start.length())
	area := within(image.Rectangle{Max: l.levels.size(level)}, l.pointAt(level, centreOf(l.all[i].area)), image.Pt(side, side))
	site, c := l.site(w.grids.of(image.Pt(gridSide, gridSide), w.arena), level, area), start
	for range steps {
		c = c.step(site.equations(c), start, stray*(start.length()+2), decay, site.scale)
	}
	lens := min(site.window.freeEnergy(gaussian(0.5)), site.window.freeEnergy(gaussian(1)))
	return c, lens - site.window.freeEnergy(site.kernel(c)), spectralWeight * l.gain(w, i, c)
}
