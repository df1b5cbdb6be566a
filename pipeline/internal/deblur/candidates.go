package deblur

import (
	"context"

	"imgsep/imgio/raster"
)

// candidate is a blur that a search proposes. If it varies, motion is set, and the kernel is that of the middle.
type candidate struct {
	blur
	motion   *motion
	evidence Evidence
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
	// streaked is the spectral gain of a flow from which a photo is seen to be blurred.
	streaked = 3
)

// findings are what the searches tell.
type findings struct {
	best candidate
	// streaks says that the spectra show a motion, and sharp that the photo has sharp edges which nothing explains.
	streaks, sharp bool
}

// find runs the searches from the quickest on, each only if those before leave doubt.
func (s *survey) find(ctx context.Context, q query, progress *meter) (f findings) {
	flows, sharpness := s.flows(q.length), s.sharpness()
	f.streaks = len(flows) > 0 && flows[0].gain > streaked
	if q.length == 0 && sharpness <= steep {
		if f.best.blur = s.grow(ctx, progress); ctx.Err() == nil {
			f.best.evidence = s.evidence(f.best.blur)
		}
	}
	doubt := f.best.evidence.share() < conclusive || extent(f.best.kernel) > seedReach
	if doubt && ctx.Err() == nil {
		// The trail of a light is as sharp as a wire, so sharp edges settle it only if no trail explains them.
		s.hideLamps()
		f.sharp = q.length == 0 && !f.streaks && f.best.kernel.Pix == nil && s.sharpness() > steep
		if f.sharp && (s.trail.Pix == nil || s.shakeEvidence(s.trail) <= 0) {
			return f
		}
		flows = distinct(append(flows, s.flows(q.length)...))
		var streak raster.Plane
		if f.streaks {
			streak = path{flows[0].shift}.positive()
		}
		f.consider(ctx, s, s.search(ctx, q.length, streak, progress))
	}
	if ctx.Err() != nil || len(flows) == 0 {
		return f
	}
	// A kernel that straight streaks outdo in the spectra holds only in a part of the frame.
	outdone := flows[0].gain > max(s.spectralGain(f.best.kernel), streaked)
	if outdone || doubt && f.best.evidence.share() > hint {
		m := s.searchMotion(ctx, flows)
		progress.advance(0.2)
		f.considerMotion(ctx, s, m, q)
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
	if level := s.levels.siteLevel(m.length() / 2); q.uniform || m.variation() < 0.3*m.length() {
		b := s.polish(ctx, blur{m.at(0).scaled(scaleOf(level)).kernel(1), midGamma}, level, scoringIterations)
		f.consider(ctx, s, blur{resized(b.kernel, level, 0), b.curve})
	}
	if q.uniform || ctx.Err() != nil {
		return
	}
	t := s.newTrial(m.length())
	fit := t.fit(m.kernels())
	shake := fit - t.null()
	if shake > sure*margins.Shake && (f.best.evidence.share() <= sure || fit > t.fit(uniform(f.best.kernel))+varyingLead) {
		f.best = candidate{blur{m.at(0).kernel(fine), s.curveUnder(m)}, &m, Evidence{Shake: shake}}
	}
}

// longestShare is how many times the shorter side of the frame exceeds any motion. Longer ones are the grain of the scene.
const longestShare = 6
