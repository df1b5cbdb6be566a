package unmix

import (
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/patches"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/solve"
)

// A translucent overlay hides a share of the photo under it, so its layer holds the photo's own
// texture, negated, and the two are not independent. Its outline still is independent of the
// photo. So its weight is fitted with the outline as an instrumental variable: the photo must show no trace of that.

// fitOverlay returns the model of two shots that agree except inside a sharp outline, or nil if they are not such shots.
func (p *photos) fitOverlay() (*Model, solve.Result) {
	if len(p.copies) != 2 || p.moved(1) {
		return nil, solve.Result{}
	}
	outline, ok := p.findOutline()
	if !ok {
		return nil, solve.Result{}
	}
	// Editors blend the encoded values, unless they are told to blend light.
	encoded, encodedResult := p.fitOutline(outline, raster.Linear)
	light, lightResult := p.fitOutline(outline, raster.SRGB)
	if encoded == nil || light != nil && penalised(light.Dependence, unusualCurve) < encoded.Dependence {
		return light, lightResult
	}
	return encoded, encodedResult
}

// judgeOverlay goes by the trace of the outline that is left in the photo, in place or shifted, and by how far the photo lies beyond the two shots.
func (p *photos) judgeOverlay(model *Model) method.Finding {
	const alike = 0.9 // the ratio of the opacities from which rounding grows over tenfold
	switch {
	case model.Dependence > suspectDependence || p.hasParallax(model):
		return method.Doubt("The shots differ inside a sharp outline, and no blend of them removes it: it moved, or its parts changed unequally.",
			"Give two copies of one photo, with the same overlay in the same place at two opacities.")
	case slices.Min(column(model.Mixing, 1)) > alike:
		return method.Doubt("The overlay's opacities are so alike that removing it amplifies every error.", "Give a copy in which the overlay is much fainter or much stronger.")
	}
	return separated
}

// findOutline marks with 1 where the shots differ.
func (p *photos) findOutline() (raster.Plane, bool) {
	const same = 1.5 / 255
	w, h := p.copies[0].Width, p.copies[0].Height
	first, second := make([]float32, w), make([]float32, w)
	difference := func(dst []float32, y int) {
		for c := range p.colours() {
			p.copies[0].ReadRow(first, c, 0, y, nil)
			p.copies[1].ReadRow(second, c, 0, y, nil)
			vec.Sub(first, first, second)
			vec.MulAdd(dst, first, first)
		}
		vec.Scale(dst, dst, 1/float32(p.colours()))
		vec.Sqrt(dst, dst)
	}
	// Most shots differ everywhere, and a few rows tell.
	const probes = 16
	probe := raster.NewPlane(w, probes)
	for y := range probes {
		difference(probe.Row(y), (2*y+1)*h/(2*probes))
	}
	if differing := slices.DeleteFunc(probe.Pix, func(v float32) bool { return v < same }); len(differing) > w*probes*3/4 {
		return raster.Plane{}, false
	}
	amount := raster.NewPlane(w, h)
	for y := range h {
		difference(amount.Row(y), y)
	}
	// Weighing each difference by itself keeps widespread noise out of the typical one.
	threshold := max(float32(0.15*vec.Dot(amount.Pix, amount.Pix)/(vec.Sum(amount.Pix)+1e-30)), same)
	outline := raster.NewPlane(w, h)
	ramp(outline.Pix, amount.Pix, 1e6, -1e6*threshold)
	return outline, vec.Sum(outline.Pix) > 50 && meanOn(outline, amount) > 4*same && isSharp(outline, amount)
}

// isSharp reports whether the amount is about as large as anywhere just inside the outline, and gone just outside it.
// Lights in a dark reflection also stand out, but they glow.
func isSharp(outline, amount raster.Plane) bool {
	near, rim := outline.Blur(1.5, nil), raster.NewPlane(outline.W, outline.H)
	vec.Mul(rim.Pix, near.Pix, outline.Pix)
	vec.Sub(near.Pix, near.Pix, rim.Pix)
	vec.Sub(rim.Pix, outline.Pix, rim.Pix)
	return meanOn(rim, amount) > 0.55*meanOn(outline, amount) && meanOn(near, amount) < 0.1*meanOn(rim, amount)
}

func meanOn(weights, p raster.Plane) float64 {
	return vec.Dot(weights.Pix, p.Pix) / vec.Sum(weights.Pix)
}

// fitOutline finds the photo y = x₁ + t (x₂ - x₁) that is uncorrelated with the instrument z. Over the patches, reweighted by w = 1/var(y):
//
//	t ← t - Σ w cov(y, z) / Σ w cov(x₂ - x₁, z)
func (p *photos) fitOutline(outline raster.Plane, curve raster.Curve) (*Model, solve.Result) {
	const spreadScale, iterations, tolerance = 16, 20, 1e-4
	tone := curve.Tone()
	first, second := p.copies[0].Planes(tone), p.copies[1].Planes(tone)
	k := min(spreadScale, outline.W, outline.H)
	cover := outline.Reduce(k, nil).Blur(1, nil)
	vec.AddScalar(cover.Pix, cover.Pix, 1e-6)
	// The instrument is the overlay without the photo's texture: its local mean, inside the outline.
	instrument := make([]raster.Plane, len(first))
	for c := range first {
		instrument[c] = raster.NewPlane(outline.W, outline.H)
		vec.Sub(second[c].Pix, second[c].Pix, first[c].Pix)
		mean := second[c].Reduce(k, nil).Blur(1, nil)
		vec.Div(mean.Pix, mean.Pix, cover.Pix)
		mean.Enlarge(instrument[c], image.Point{}, k, nil)
		vec.Mul(instrument[c].Pix, instrument[c].Pix, outline.Pix)
	}
	images := []*raster.Image{raster.FromPlanes(first, raster.Float32, nil), raster.FromPlanes(second, raster.Float32, nil), raster.FromPlanes(instrument, raster.Float32, nil)}
	scales := patches.Cut(images, patches.Options{}, new(raster.Arena))

	var t, step, dependence float64
	rounding := camera.RoundingNoise(p.images...)
	for range iterations {
		var moment, derivative, edges float64
		dependence = 0
		for _, scale := range scales[:min(2, len(scales))] {
			cov := func(i, j, at int) float64 { return float64(scale.Covariance[3*i+j][at]) }
			for at, edge := range scale.Covariance[8] {
				if edge == 0 {
					continue
				}
				// As in ica.Refine, a patch says most where the photo is quiet.
				photo := max(cov(0, 0, at)+2*t*cov(0, 1, at)+t*t*cov(1, 1, at), 0) + 4*rounding + 0.01*float64(edge)
				covariance := cov(0, 2, at) + t*cov(1, 2, at)
				moment, derivative = moment+covariance/photo, derivative+cov(1, 2, at)/photo
				dependence, edges = dependence+covariance*covariance/(photo*float64(edge)), edges+1
			}
		}
		if !(derivative > 0) {
			return nil, solve.Result{}
		}
		step = moment / derivative
		t, dependence = t-step, dependence/edges
	}
	// The overlay's weights are as -t to 1-t. Between 0 and 1 they would differ in sign.
	weights := [2]float64{1, max(1-1/t, 0)}
	if t < 0.5 {
		weights = [2]float64{max(t/(t-1), 0), 1}
	}
	if math.Abs(t) > 20 {
		return nil, solve.Result{}
	}
	model := &Model{Mixing: [][]float64{{1, weights[0]}, {1, weights[1]}}, Curve: curve, Blend: true, Dependence: dependence}
	return model, solve.Result{Iterations: iterations, Converged: math.Abs(step) < tolerance}
}
