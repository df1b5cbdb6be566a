// Package align finds the motion between two shots to a small fraction of a pixel.
//
// The shots may mix the same layers with different weights. They are compared in small cells of
// band-passed detail, each with its own gain and residual variance, so cells that hold one layer
// decide the motion, and cells that hold both, or something else, count for little.
//
// For scenes with depth it also finds dense flow through several views at once: Track matches patches, Tracks gives
// the planes and the rigid Geometry that they follow, Sweep the depth of every pixel, and Polish what is left.
package align

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/solve"
)

// Options adjust Register. The zero value finds a homography from no prior knowledge.
type Options struct {
	// Guess is where to search: within about 15% of the frame, 6 degrees and 6% of scale.
	// If it is nil, inputs of different sizes may be resized or cropped versions of one frame.
	Guess *raster.Homography
	// Wide also tries the foreshortening of a camera that walked round its subject, when
	// nothing near the guess matches well. That takes some thirty times as long.
	Wide bool
	// Sparse is for shots that are mostly noise with detail in a few places: faint cells count for less.
	Sparse bool
	// Local adds a smooth correction to the homography, for curved pages and scenes with depth.
	Local bool
}

// Motion is how one shot lies against the fixed one.
type Motion struct {
	// Mapping takes a pixel of the fixed shot to its place in the other. Where the shots
	// agree as they are, H is exactly the identity, or a shift by whole pixels.
	raster.Mapping
	// Found says that the shots share detail. If they do not, Mapping is the guess.
	// Shots too small to judge count as found.
	Found bool
	// Match is the mean correlation of their cells: near 0 for unrelated shots, near 1 for equal ones.
	Match float64
	// Covered is a large rectangle of the fixed frame that the other shot covers whole.
	Covered image.Rectangle
	// Refinement is how the Gauss-Newton steps of the homography ended at the finest level.
	// LocalRefinement is the same for the local correction.
	Refinement, LocalRefinement solve.Result
}

// Solvers sums up how the refinements of motions ended:
//
//	fit.Solvers = append(fit.Solvers, align.Solvers(motions...)...)
func Solvers(motions ...Motion) []method.Solver {
	var global, local solve.Result
	for _, m := range motions {
		global, local = global.And(m.Refinement), local.And(m.LocalRefinement)
	}
	return append(global.Report("Lucas-Kanade homography"), local.Report("Lucas-Kanade local flow")...)
}

// Register finds the motion from fixed to moving. Transparent pixels are ignored, and floats may have any scale and sign.
func Register(ctx context.Context, fixed, moving *raster.Image, opts Options) (Motion, error) {
	p := newPair(fixed, moving, opts.Sparse)
	guesses := sizeGuesses(fixed.Bounds(), moving.Bounds())
	if opts.Guess != nil {
		guesses = []raster.Homography{*opts.Guess}
	}
	if p.tooSmall() {
		return p.motion(estimate{H: guesses[0], found: true}), ctx.Err()
	}
	factors := p.fixed.factors()
	best := p.start(ctx, factors[0], guesses)
	if opts.Wide && best.match < 0.7*weakMatch {
		if other := p.start(ctx, factors[0], p.foreshortened(guesses[0])); other.support > 1.2*best.support {
			best = other
		}
	}
	for _, k := range factors[1:] {
		if err := ctx.Err(); err != nil {
			return Motion{}, err
		}
		best = p.level(k, p.sample(k, best.information, best.match)).refine(best, guesses[0])
	}
	if err := ctx.Err(); err != nil {
		return Motion{}, err
	}
	if !best.found {
		best.H = guesses[0]
		return p.motion(best), nil
	}
	best.H = best.snapped(p.frame)
	if opts.Local {
		for _, k := range factors {
			if err := ctx.Err(); err != nil {
				return Motion{}, err
			}
			if k >= p.fixed.base {
				best.Mapping, best.localRefinement = p.level(k, p.whole(k)).refineFlow(best.Mapping)
			}
		}
	}
	return p.motion(best), nil
}

// sizeGuesses returns the likely motions between frames: one resized to the other, or cropped from it.
func sizeGuesses(fixed, moving image.Rectangle) []raster.Homography {
	if fixed == moving {
		return []raster.Homography{raster.Identity}
	}
	fw, fh, mw, mh := float64(fixed.Dx()), float64(fixed.Dy()), float64(moving.Dx()), float64(moving.Dy())
	guesses := []raster.Homography{raster.Scaling(mw/fw, mh/fh)}
	scales := []float64{1}
	if math.Abs(mw/fw*fh/mh-1) > 0.02 {
		scales = append(scales, mw/fw, mh/fh)
	}
	for _, s := range scales {
		guesses = append(guesses, raster.Translation((mw-s*fw)/2, (mh-s*fh)/2).Mul(raster.Scaling(s, s)))
	}
	return guesses
}

// foreshortened returns guess after stretches and shears along each axis.
func (p *pair) foreshortened(guess raster.Homography) (guesses []raster.Homography) {
	for _, stretch := range []float64{-0.23, -0.12, 0, 0.14, 0.3} {
		for _, shear := range []float64{-0.14, 0, 0.14} {
			for _, c := range []increment{{0: stretch, 3: shear}, {4: stretch, 1: shear}} {
				if c != (increment{}) {
					guesses = append(guesses, guess.Mul(p.frame.homography(c)))
				}
			}
		}
	}
	return guesses
}

// start returns the best estimate at the coarsest level, which is reduced by k. It stops early if ctx ends.
func (p *pair) start(ctx context.Context, k int, guesses []raster.Homography) estimate {
	const rounds, strongMatch = 8, 0.75
	l := p.level(k, p.whole(k))
	var best estimate
	for i, guess := range guesses {
		if ctx.Err() != nil {
			break
		}
		e := l.fit(newEstimate(raster.Mapping{H: guess}), rounds)
		if e.match < strongMatch {
			for _, h := range p.search(k, guess) {
				if h.Distance(e.H, p.fixed.image.Bounds()) < float64(k) {
					continue
				}
				if other := l.fit(newEstimate(raster.Mapping{H: h}), rounds); other.support > 1.05*e.support {
					e = other
				}
			}
		}
		if i == 0 || e.support > best.support {
			best = e
		}
	}
	// The search picked the best of many chances, so only a finer level can confirm a weak match.
	best.found = best.match > weakMatch
	return best
}

// weakMatch is the match under which cells that agree by chance can lead a fit astray.
const weakMatch = 0.5

// refine improves the estimate of the coarser levels. A weak one must beat a fresh fit
// from the guess, and at the finest level also the guess itself, by a clear margin.
func (l *level) refine(e estimate, guess raster.Homography) estimate {
	const rounds, margin = 3, 1.15
	if e = l.fit(e, rounds); e.match > weakMatch || l.sparse {
		return e
	}
	fresh := newEstimate(raster.Mapping{H: guess})
	l.measure(fresh.Mapping)
	match, significance, support := l.agreement()
	if l.k == 1 && margin*support > e.support {
		e.H, e.match, e.found = guess, max(e.match, match), e.found || significance > leastSignificance
	} else if other := l.fit(fresh, rounds); margin*other.support > e.support && other.H.Distance(e.H, l.frame.Rectangle) > float64(l.k) {
		if other.information.Pix == nil {
			other.information = e.information
		}
		return other
	}
	return e
}

func (p *pair) motion(e estimate) Motion {
	covered := Covered(e.Mapping, p.fixed.image.Bounds(), p.moving.image.Bounds())
	return Motion{e.Mapping, e.found, e.match, covered, e.refinement, e.localRefinement}
}

// Covered returns a large rectangle of fixed that m takes to within a pixel of moving.
func Covered(m raster.Mapping, fixed, moving image.Rectangle) image.Rectangle {
	const probes = 16
	outside := func(x0, y0, x1, y1 int) (count int) {
		for i := range probes + 1 {
			u, v := m.Apply(float64(x0+(x1-x0)*i/probes), float64(y0+(y1-y0)*i/probes))
			if !(u > -1 && v > -1 && u < float64(moving.Max.X) && v < float64(moving.Max.Y)) {
				count++
			}
		}
		return count
	}
	// The side that lies most outside moves in, until none does.
	for r := fixed; !r.Empty(); {
		left, top, right, bottom := r.Min.X, r.Min.Y, r.Max.X-1, r.Max.Y-1
		l, t := outside(left, top, left, bottom), outside(left, top, right, top)
		e, b := outside(right, top, right, bottom), outside(left, bottom, right, bottom)
		switch max(l, t, e, b) {
		case 0:
			return r
		case l:
			r.Min.X++
		case t:
			r.Min.Y++
		case e:
			r.Max.X--
		default:
			r.Max.Y--
		}
	}
	return image.Rectangle{}
}
