package deblur

import (
	"context"
	"math"
	"slices"

	"imgsep/imgio/raster"
)

// candidate is a blur that a search proposes. If it varies, motion is set, and the kernel is that of the middle.
type candidate struct {
	blur
	motion   *motion
	evidence Evidence
	// rough says that the kernel was read off the photo and not fitted, so it is undone gently whatever its evidence.
	rough bool
}

// query is what the caller says of the blur.
type query struct {
	// length, if not zero, is the caller's word that there is a blur about so long.
	length int
	// uniform asks for one kernel.
	uniform bool
}

const (
	// conclusive is how many margins of evidence end the search for a short kernel.
	conclusive = 1.8
	// clearLead is how many more margins of evidence a later search needs than an earlier one, which is the more exact.
	clearLead = 0.2
	// varyingLead is how much more evidence a motion needs than a free kernel, which can follow any tremor.
	varyingLead = 0.15
	// plainShare is that of a margin which suffices where the spectra have twice the gain of streaked.
	plainShare = 0.8
	// streaked is the spectral gain of a flow from which a photo is seen to be blurred.
	streaked = 3
)

// findings are what the searches tell.
type findings struct {
	best candidate
	// streaks says that the spectra show a motion, and sharp that the photo has sharp edges which nothing explains.
	streaks, sharp bool
	// needed is the share of a margin from which a shake is undone. Margins protect good photos, so less will do in one that is plainly blurred.
	needed float64
}

// enough tells whether a blur with the evidence e is undone.
func (f findings) enough(e Evidence) bool {
	return e.share() > 1 || e.Shake > f.needed*margins.Shake || f.needed == 0 && e.share() > 0
}

// find runs the searches from the quickest on, each only if those before leave doubt.
func (s *survey) find(ctx context.Context, q query, progress *meter) (f findings) {
	flows, sharpness := s.flows(q.length), s.sharpness()
	f.streaks = len(flows) > 0 && flows[0].gain > streaked
	switch f.needed = 1; {
	case q.length > 0:
		f.needed = 0
	case f.streaks && flows[0].gain > 2*streaked:
		f.needed = plainShare
	}
	if q.length == 0 && sharpness <= steep {
		if f.best.blur = s.grow(ctx, progress); ctx.Err() == nil {
			f.best.evidence = s.evidence(f.best.blur)
		}
		if !f.streaks {
			f.considerDisc(ctx, s)
		}
	}
	doubt := f.best.evidence.share() < conclusive || extent(f.best.kernel) > seedReach
	var lit []periodogram // with the lamps still in
	if doubt && ctx.Err() == nil {
		if f.streaks {
			lit = slices.Concat(s.spectraFor(flows[0].length()))
		}
		// The trail of a light is as sharp as a wire, so sharp edges settle it only if no trail explains them.
		s.hideLamps()
		f.sharp = q.length == 0 && !f.streaks && f.best.kernel.Pix == nil && s.sharpness() > steep
		if f.sharp && (s.trail.Pix == nil || s.shakeEvidence(s.trail) <= 0) {
			return f
		}
		flows = distinct(append(flows, s.flows(q.length)...))
		var streak raster.Plane
		if f.streaks {
			streak = path{flows[0].shift}.trace(1).positive()
		}
		f.consider(ctx, s, s.search(ctx, q.length, streak, progress))
	}
	if ctx.Err() != nil {
		return f
	}
	// A kernel that straight streaks outdo in the spectra holds only in a part of the frame.
	outdone := len(flows) > 0 && flows[0].gain > max(s.spectralGain(f.best.kernel), streaked)
	if outdone || len(flows) > 0 && doubt && (f.streaks || f.best.evidence.share() > hint) {
		m := s.searchMotion(ctx, flows)
		progress.advance(0.2)
		f.considerMotion(ctx, s, m, q)
	}
	switch e := f.best.evidence; {
	case ctx.Err() != nil:
	case lit != nil && f.considerTrail(s, lit, flows[0]):
	case f.best.motion != nil || q.uniform:
	case e.Shake > sure*margins.Shake:
		f.best.motion = s.twist(ctx, f.best.kernel)
	case e.share() <= 1 && f.enough(e) && q.length == 0:
		f.best.motion = new(still(f.best.kernel)) // each place must then bear it out
	}
	f.sharp = f.sharp || isLens(f.best.kernel) && sharpness > soft && !f.streaks
	return f
}

// consider makes b the best if it clearly has more evidence.
func (f *findings) consider(ctx context.Context, s *survey, b blur) {
	if ctx.Err() != nil {
		return
	}
	if shake := s.shakeEvidence(b.kernel); f.best.kernel.Pix == nil || shake > margins.Shake*max(hint, f.best.evidence.share()+clearLead) {
		f.best = candidate{blur: b, evidence: Evidence{Shake: shake}}
	}
}

// considerMotion is consider for m, and for the free kernel that grows from its middle if it hardly varies.
func (f *findings) considerMotion(ctx context.Context, s *survey, m motion, q query) {
	frame := s.levels.size(0)
	if ctx.Err() != nil || m.length() > float64(min(frame.X, frame.Y))/longestShare {
		return
	}
	nearlyUniform := m.variation() < 0.3*m.length()
	if level := s.levels.siteLevel(m.length() / 2); q.uniform || nearlyUniform {
		b := s.polish(ctx, blur{m.at(0).trace(scaleOf(level)).kernel(1), midGamma}, level, scoringIterations)
		f.consider(ctx, s, blur{resized(b.kernel, level, 0), b.curve})
	}
	if q.uniform || ctx.Err() != nil {
		return
	}
	t := s.newTrial(m.length())
	fit := t.fit(m.kernels())
	// A path along the lines of a scene fits about as well at twice the length, and a real one does not.
	shake := fit - max(t.null(), t.fit(m.scaled(2).kernels()))
	lead := varyingLead
	if !nearlyUniform {
		lead /= 3
	}
	// Where the spectra showed no streaks, paths that were fitted to them must be sure.
	if f.enough(Evidence{Shake: shake}) && (f.streaks || shake > surePath*margins.Shake) &&
		(!f.enough(f.best.evidence) || fit > t.fit(uniform(f.best.kernel))+lead) {
		f.best = candidate{blur: blur{m.kernels()(0, 0), s.curveUnder(m)}, motion: &m, evidence: Evidence{Shake: shake}}
	}
}

// considerTrail makes the trail of lights the best, and says so, if it has the length of the streaks or of the best so far, and explains the lit
// spectra better. The other measures do not see lamps, and a night scene may have little else. A large lamp, or two that touch, leave a longer trail.
func (f *findings) considerTrail(s *survey, lit []periodogram, streaks flow) bool {
	const weight, tolerance = 0.03, 0.3
	near := func(length float64) bool { return math.Abs(float64(extent(s.trail))/length-1) < tolerance }
	if s.trail.Pix == nil || !near(streaks.length()) && !near(float64(extent(f.best.kernel))) {
		return false
	}
	rival, g := uniform(f.best.kernel), spectrumGrid()
	if f.best.motion != nil {
		rival = f.best.motion.kernels()
	}
	gain := g.meanGain(lit, uniform(s.trail))
	e := Evidence{Shake: max(weight*gain, f.best.evidence.Shake)}
	if gain < max(streaked, g.meanGain(lit, rival)) || !f.enough(e) {
		return false
	}
	f.best = candidate{blur: blur{s.trail, raster.SRGB}, evidence: e, rough: true}
	return true
}

// longestShare is how many times the shorter side of the frame exceeds any motion. Longer ones are the grain of the scene.
const longestShare = 6
