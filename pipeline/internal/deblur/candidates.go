package deblur

import (
	"context"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// candidate is a blur that a search proposes. If it varies, motion is set, and the kernel is that of the middle.
type candidate struct {
	blur
	motion   *motion
	evidence Evidence
	// fromLights says that the kernel was fitted to the trails of lights, which its evidence then rests on.
	fromLights bool
	// contradicted says that it cannot have drawn those trails, or the streaks in the spectra, so it is at best a part of the blur.
	contradicted bool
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

// finder is the state of the searches.
type finder struct {
	*survey
	query
	findings
	// flows are the straight motions that the spectra suggest, the likeliest first.
	flows []flow
	// lit are the spectra of the photo with its lamps still in.
	lit []periodogram
}

// find runs the searches from the quickest on, each only if those before leave doubt.
func (s *survey) find(ctx context.Context, q query, progress *meter) findings {
	var f *finder
	var grown blur
	sharpness := s.sharpness()
	// The coarse levels have one window each, so the spectra are read meanwhile.
	par.For(2, func(task int) {
		if task == 1 {
			f = s.newFinder(q)
		} else if q.length == 0 && sharpness <= steep {
			grown = s.grow(ctx, progress)
		}
	})
	if grown.kernel.Pix != nil && ctx.Err() == nil {
		f.best = candidate{blur: grown, evidence: s.evidence(grown)}
		if !f.streaks {
			f.considerDisc(ctx)
		}
	}
	doubt := f.best.evidence.share() < conclusive || extent(f.best.kernel) > seedReach
	if doubt && ctx.Err() == nil {
		if f.lookPastLamps(); f.sharp && (s.trail.Pix == nil || s.shakeEvidence(s.trail) <= 0) {
			return f.findings
		}
		doubt = !f.searchWidely(ctx, progress)
	}
	if ctx.Err() == nil && f.mayVary(doubt) {
		f.considerMotion(ctx, s.searchMotion(ctx, f.flows))
		progress.advance(0.2)
	}
	if ctx.Err() == nil && s.trail.Pix != nil {
		f.considerLights(ctx)
	}
	if ctx.Err() != nil {
		return f.findings
	}
	f.best.contradicted = f.best.contradicted || f.leavesStreaks()
	if f.best.motion == nil && !f.best.fromLights && !q.uniform {
		f.varyKernel(ctx)
	}
	f.sharp = f.sharp || isLens(f.best.kernel) && sharpness > soft && !f.streaks
	return f.findings
}

func (s *survey) newFinder(q query) *finder {
	f := &finder{survey: s, query: q, flows: s.fitFlows(q.length)}
	f.streaks = len(f.flows) > 0 && f.flows[0].gain > streaked
	switch f.needed = 1; {
	case q.length > 0:
		f.needed = 0
	case f.streaks && f.flows[0].gain > 2*streaked:
		f.needed = plainShare
	}
	return f
}

// flowLength returns that of the streaks in the spectra, or 0 if they show none.
func (f *finder) flowLength() float64 {
	if !f.streaks {
		return 0
	}
	return f.flows[0].length()
}

// lookPastLamps hides the lamps, whose rims pass for sharp edges, and sees what is left. The trail of a light is as sharp as a wire.
func (f *finder) lookPastLamps() {
	f.lit = slices.Concat(f.spectraFor(f.flowLength()))
	if f.hideLamps() {
		f.flows = distinct(append(f.flows, f.fitFlows(f.length)...))
	}
	f.sharp = f.length == 0 && !f.streaks && f.best.kernel.Pix == nil && f.sharpness() > steep
}

// searchWidely tries the kernel of the beam search. It reports whether that confirms the best so far:
// both searches found it, it has enough evidence, and no straight streak suits the spectra better.
func (f *finder) searchWidely(ctx context.Context, progress *meter) (confirmed bool) {
	var streak raster.Plane
	if f.streaks {
		streak = path{f.flows[0].shift}.trace(1).positive()
	}
	first, found := f.best.kernel, f.search(ctx, f.length, streak, progress)
	f.consider(ctx, found)
	return first.Pix != nil && similarity(centred(first), centred(found.kernel)) > alike && f.enough(f.best.evidence) &&
		len(f.flows) > 0 && f.spectralGain(f.best.kernel) > max(f.flows[0].gain, streaked)
}

// mayVary tells whether a camera's paths are worth a search. A kernel that straight streaks outdo in the spectra holds only in a part of the frame.
func (f *finder) mayVary(doubt bool) bool {
	return len(f.flows) > 0 && (doubt && (f.flows[0].gain > 0 || f.best.evidence.share() > hint) || f.flows[0].gain > max(f.spectralGain(f.best.kernel), streaked))
}

// leavesStreaks tells whether the spectra plainly show streaks over twice as long as the best blur, and bear those out better.
func (f *finder) leavesStreaks() bool {
	return f.streaks && f.enough(f.best.evidence) && 2*float64(extent(f.best.kernel)) < f.flowLength() &&
		f.flows[0].gain > max(f.spectralGain(f.best.kernel), 2*streaked)
}

// varyKernel lets a free kernel that is sure twist, and leaves one with little evidence to be borne out by each place.
func (f *finder) varyKernel(ctx context.Context) {
	switch e := f.best.evidence; {
	case e.Shake > sure*margins.Shake:
		f.best.motion = f.twist(ctx, f.best.kernel)
	case e.share() <= 1 && f.enough(e) && f.length == 0:
		f.best.motion = new(still(f.best.kernel))
	}
}

// consider makes b the best if it clearly has more evidence.
func (f *finder) consider(ctx context.Context, b blur) {
	if ctx.Err() != nil {
		return
	}
	if shake := f.shakeEvidence(b.kernel); f.best.kernel.Pix == nil || shake > margins.Shake*max(hint, f.best.evidence.share()+clearLead) {
		f.best = candidate{blur: b, evidence: Evidence{Shake: shake}}
	}
}

// considerMotion is consider for m, and for the free kernel that grows from its middle if it hardly varies.
func (f *finder) considerMotion(ctx context.Context, m motion) {
	frame := f.levels.size(0)
	if ctx.Err() != nil || m.length() > float64(min(frame.X, frame.Y))/longestShare {
		return
	}
	nearlyUniform := m.variation() < 0.3*m.length()
	if level := f.levels.siteLevel(m.length() / 2); f.uniform || nearlyUniform {
		b := f.polish(ctx, blur{m.at(0).trace(scaleOf(level)).kernel(1), midGamma}, level, scoringIterations)
		f.consider(ctx, blur{resized(b.kernel, level, 0), b.curve})
	}
	if f.uniform || ctx.Err() != nil {
		return
	}
	t := f.newTrial(m.length())
	fit := t.fit(m.kernels())
	// A path along the lines of a scene fits about as well at twice the length, and a real one does not.
	shake := fit - max(t.null(), t.fit(m.scaled(2).kernels()))
	lead := varyingLead
	if !nearlyUniform {
		lead /= 3
	}
	// Where the spectra showed no streaks, paths that were fitted to them must be sure.
	if f.enough(Evidence{Shake: shake}) && (f.streaks || shake > surePath*margins.Shake) &&
		(!f.enough(f.best.evidence) || f.outdoes(ctx, t, fit-lead)) {
		f.best = candidate{blur: blur{m.kernels()(0, 0), f.curveUnder(m)}, motion: &m, evidence: Evidence{Shake: shake}}
	}
}

// outdoes tells whether fit is above that of the best free kernel, also when that may twist as a motion does.
func (f *finder) outdoes(ctx context.Context, t trial, fit float64) bool {
	if fit <= t.fit(uniform(f.best.kernel)) {
		return false
	}
	twisting := f.twist(ctx, f.best.kernel)
	return twisting == nil || fit > t.fit(twisting.kernels())
}

// kernels returns those of c.
func (c candidate) kernels() kernels {
	if c.motion != nil {
		return c.motion.kernels()
	}
	return uniform(c.kernel)
}

// longestShare is how many times the shorter side of the frame exceeds any motion. Longer ones are the grain of the scene.
const longestShare = 6
