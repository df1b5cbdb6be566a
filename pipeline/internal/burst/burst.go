// Package burst separates a scene from a reflection or an obstruction, given a few shots in which they move differently.
//
// On small copies it proposes motions for both layers, and compares the explanations by how well they predict the first
// shot from the others. It refines the best on larger copies, and takes the front layer out of the shots at their full size.
package burst

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/solve"
)

// MaxShots is the most shots that Fit takes.
const MaxShots = 10

// Record is the Model, and the area of the first shot that every shot in use covers.
type Record struct {
	Model
	Covered method.Area `json:"covered"`
}

// Model is what Fit estimated. Lengths are in pixels of the first shot.
type Model struct {
	Shots []Shot `json:"shots"`
	// Explained is the part of the first shot's difference from the others that the front layer accounts for.
	Explained float64 `json:"explained"`
	// Curve is the tone curve under which the layers add up.
	Curve raster.Curve `json:"curve,omitzero"`
	// Obstruction says that the front layer hides the scene, and does not add to it.
	Obstruction bool `json:"obstruction,omitempty"`
	// Filled is the share of the frame that no shot shows, and that was filled in from its surroundings.
	Filled float64 `json:"filled,omitempty"`
}

// Shot is how one input lies against the first.
type Shot struct {
	// Scene and Reflection take a pixel of the first shot to where this one shows that point of
	// the layer's main plane. Reflection is also that of an obstruction. They are nil where the layer was not found.
	Scene      *raster.Homography `json:"scene"`
	Reflection *raster.Homography `json:"reflection"`
	// Exposure is the shot's light against that of the first, for each channel.
	Exposure []float32 `json:"exposure,omitempty"`
	// Parallax is how far the reflection typically moved against the scene.
	Parallax float64 `json:"parallax"`
}

// Fit finds the scene and the reflection of up to MaxShots shots, in the frame of the first.
func Fit(ctx context.Context, request method.Request, earlier *Record) (*method.Fit, *Record, error) {
	return NewSurvey(request.Inputs()).Fit(ctx, request, earlier)
}

// Fit is the package's Fit, for a request with the surveyed shots. It ends the survey.
func (s *Survey) Fit(ctx context.Context, request method.Request, _ *Record) (*method.Fit, *Record, error) {
	inputs := s.inputs
	if len(inputs) < 2 {
		return &method.Fit{Finding: method.Refuse("One shot shows no motion.", "Give three to five shots, taken a hand's width apart.")}, nil, nil
	}
	if i := unlike(inputs); i >= 0 {
		reason := fmt.Sprintf("has %d channels and the first has %d: the shots of a burst must be alike", inputs[i].Channels, inputs[0].Channels)
		return nil, nil, &method.InputError{Input: i, Reason: reason}
	}
	b, err := s.start(ctx)
	if s.burst = nil; err == nil && b.best != nil {
		if err = b.compareLayers(ctx); err == nil {
			err = b.refine(ctx)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if b.best == nil {
		return &method.Fit{Finding: b.judge()}, nil, nil
	}
	covered := b.covered()
	fit, record := &method.Fit{Finding: b.judge(), Solvers: b.solvers()}, &Record{b.model(len(inputs)), method.AreaOf(covered)}
	if fit.Verdict == method.Inseparable {
		return fit, record, nil
	}
	r := b.newRenderer(request.Denoise)
	fit.Sources, fit.Covered, fit.Mixing = []*raster.Tiled{r.tiled(request)}, []image.Rectangle{covered}, record.exposures()
	if record.Obstruction {
		fit.Notes = append(fit.Notes, "Layer 2 is the obstruction, and its alpha says where it hides the scene.")
	}
	if record.Filled = r.patch.filled(); record.Filled > 0 {
		fit.Notes = append(fit.Notes, fmt.Sprintf("No shot shows %.2g%% of the scene, which was filled in from its surroundings.", 100*record.Filled))
	}
	fit.Solvers = append(fit.Solvers, b.shadingFit.Report("reweighted shading")...)
	for i, shot := range record.Shots {
		if shot.Scene == nil {
			fit.Notes = append(fit.Notes, fmt.Sprintf("Input %d was left out: its layers could not be matched with those of the first.", i+1))
		}
	}
	return fit, record, ctx.Err()
}

// unlike returns the index of a shot with other channels than the first, or -1.
func unlike(inputs []*raster.Image) int {
	return slices.IndexFunc(inputs, func(m *raster.Image) bool { return m.Channels != inputs[0].Channels })
}

// exposures returns the mixing of a burst: both layers follow the exposure, and a shot that was left out has zeros.
func (m Model) exposures() [][]float64 {
	means := make([]float64, len(m.Shots))
	for i, shot := range m.Shots {
		for _, gain := range shot.Exposure {
			means[i] += float64(gain)
		}
	}
	mixing := make([][]float64, len(means))
	for i, mean := range means {
		mean /= slices.Max(means)
		mixing[i] = []float64{mean, mean}
	}
	return mixing
}

// The most pixels at which explanations are compared, and at which the best is refined.
const (
	coarsePixels = 80_000
	finePixels   = 330_000
	smallestSide = 64
)

// burst is the shots in use, and what is known of them so far.
type burst struct {
	shots        []*shot
	coarse, fine stack
	tooSmall     bool

	// These are at the coarse size.
	guesses   []raster.Homography // the dominant motion to each other shot
	unsure    bool                // one of them was not found
	tracks    *align.Tracks
	planes    []align.Geometry // that many tracks lie on
	testable  raster.Plane     // 1 where the first shot is unclipped and most others show its scene
	alone     *explanation     // by the scene alone; nil if the shots share none
	aloneCost raster.Plane
	mixing    float64 // the evidence for layers that only change in weight
	compared  bool    // second layers have been tried
	netted    bool    // an obstruction was found, but too dense to see round

	best      *explanation // so far
	transient transient    // what stands in for a reflection that has no single motion
	unmatched picture      // the first shot's reflection then, if there is a plain one

	gainFit, shadingFit solve.Result
}

// newBurst makes the reduced copies, and drops the shots that show nothing of the first.
func newBurst(ctx context.Context, inputs []*raster.Image) (*burst, error) {
	all, size := make([]*shot, len(inputs)), inputs[0].Bounds().Size()
	if slices.ContainsFunc(inputs, func(m *raster.Image) bool { return min(m.Width, m.Height) < smallestSide }) {
		return &burst{tooSmall: true}, nil
	}
	fine := make(stack, len(inputs))
	if err := par.Each(ctx, len(inputs), func(i int) {
		// Hot pixels belong to the sensor, and follow no model of the scene.
		all[i] = newShot(i, inputs[i].WithoutOutliers(), usualCurve(inputs[i]))
		fine[i] = all[i].reduced(sizeWithin(size, finePixels))
	}); err != nil {
		return nil, err
	}
	coarse, images := fine.resized(sizeWithin(size, coarsePixels)), make([]*raster.Image, len(inputs))
	for i, view := range coarse.views() {
		images[i] = masked(view, coarse[i].seen)
	}
	motions, err := dominantMotions(ctx, images)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(motions, func(m align.Motion) bool { return m.Found }) {
		return &burst{}, nil
	}
	b := &burst{shots: all, coarse: coarse, fine: fine}
	for _, m := range motions[1:] {
		b.guesses, b.unsure = append(b.guesses, m.H), b.unsure || !m.Found
	}
	return b, b.findScene(ctx)
}

// homographies returns the motion of a layer's plane from the first input to each shot.
func (b *burst) homographies(l layer) []raster.Homography {
	first := b.shots[0].input
	all := slices.Insert(l.geometry.Homographies(first.Bounds().Size()), 0, raster.Identity)
	for k, s := range b.shots {
		all[k] = raster.Scaling(float64(s.input.Width)/float64(first.Width), float64(s.input.Height)/float64(first.Height)).Mul(all[k])
	}
	return all
}

func (b *burst) model(inputs int) Model {
	m := Model{Shots: make([]Shot, inputs), Curve: b.shots[0].curve, Explained: 1 - math.Exp(-b.best.evidence), Obstruction: b.best.matte.Pix != nil}
	for k, h := range b.homographies(b.best.scene) {
		m.Shots[b.shots[k].index] = Shot{Scene: &h, Exposure: slices.Clone(b.shots[k].gains)}
	}
	if b.best.links != nil {
		parallaxes := slices.Insert(b.best.links.lengths(), 0, 0)
		for k, h := range b.homographies(b.best.front) {
			shot := &m.Shots[b.shots[k].index]
			shot.Reflection, shot.Parallax = &h, parallaxes[k]*b.reduction()
		}
	}
	return m
}

// reduction returns the pixels of the first input that one of the fine size spans.
func (b *burst) reduction() float64 {
	return float64(b.shots[0].input.Width) / float64(b.fine.size().X)
}

// solvers tells how the last run of each iteration ended, over the shots in use.
func (b *burst) solvers() []method.Solver {
	return slices.Concat(b.gainFit.Report("reweighted exposure"), b.best.layerFit.Report("reweighted conjugate gradients"))
}

func (b *burst) covered() image.Rectangle {
	covered := b.shots[0].input.Bounds()
	for k, h := range b.homographies(b.best.scene) {
		covered = covered.Intersect(align.Covered(raster.Mapping{H: h}, b.shots[0].input.Bounds(), b.shots[k].input.Bounds()))
	}
	return covered
}
