package deblur

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// sourceFit explains the trails of lights as a few point sources s before a background b. Light cannot be negative,
// so a kernel of another shape cannot draw a thin trail, however bright its sources. The free energy sees none of
// this, since clipped lamps are hidden from it. With the Poisson deviance, and a prior that favours few sources:
//
//	minimise KL(y ‖ b + k∗s) + λ Σ log(1 + s/ε), over s ≥ 0
type sourceFit struct {
	// level is the octave of the windows, and reach is half the side of the largest kernel there.
	level, reach int
	windows      []*sourceWindow
	// sharp is the objective under a sharp lens.
	sharp float64
}

// sourceWindow is a window around a glint.
type sourceWindow struct {
	grid
	term
	// z is its place.
	z complex128
	// background includes ambient, and start is the first guess of the sources.
	background, start raster.Plane
	// sources is s, and ahead is where the momentum carries it.
	sources, ahead raster.Plane
}

// The λ and ε of sourceFit.
const sourceLambda, sourceScale = 0.004, 0.02

// newSourceFit returns that of the glints which stand out most, for kernels of about the given length.
func (s *survey) newSourceFit(length int) sourceFit {
	const most, longest = 6, 44
	f := sourceFit{sharp: 1}
	for ; length > longest; length /= 2 {
		f.level += 2
	}
	cell, side := 1<<(f.level/2), fft.Size(max(7*length/2, 64))
	f.reach = max(3*length/4, 8)
	size := image.Pt(1, 1).Mul(cell * (side - f.reach - 2))
	var areas []image.Rectangle
	for _, g := range s.glints {
		at := g.at.Add(s.region.Min)
		if len(areas) < most && !slices.ContainsFunc(areas, at.In) {
			areas = append(areas, within(s.region, at, size))
		}
	}
	f.windows = each(areas, func(_ int, area image.Rectangle) *sourceWindow {
		w := newSourceWindow(newGrid(image.Pt(side, side), new(raster.Arena)), s.img.Crop(area), cell)
		w.z = place(s.region, centreOf(area))
		return w
	})
	f.sharp = f.cost(func(complex128, int) raster.Plane { return gaussian(0.7) }) + tiny
	return f
}

// newSourceWindow returns that of img, reduced by cell.
func newSourceWindow(g grid, img *raster.Image, cell int) *sourceWindow {
	const noiseFloor = 0.007 // keeps the noise of the shadows from counting as sources
	light := raster.Mean(img.Reduce(cell, camera.Curves(img)[0].Tone()), nil)
	vec.Clamp(light.Pix, light.Pix, 0, math.MaxFloat32)
	vec.AddScalar(light.Pix, light.Pix, noiseFloor)
	w := &sourceWindow{grid: g, background: g.plane(), start: g.plane(), sources: g.plane(), ahead: g.plane()}
	w.observation = &observation{data: g.plane(), size: image.Pt(light.W, light.H)}
	light.Read(w.data, image.Point{})
	withoutTrails(light).Blur(2, nil).Read(w.background, image.Point{})
	for i, y := range w.data.Pix {
		b := min(w.background.Pix[i], y)
		w.background.Pix[i], w.start.Pix[i] = b+ambient, y-b+sourceScale/2
	}
	if camera.Clips(img) {
		channel := g.plane()
		brightestChannel(img, cell).Read(channel, image.Point{})
		w.markSaturated(g, channel, streakClip)
	}
	if w.unsaturated.Pix != nil {
		// A wide clipped area shows no trail.
		w.covered = erode(dilate(w.unsaturated, trailWidth-2), trailWidth+2)
	}
	return w
}

// step is number n of Richardson-Lucy under otf. If gradient is not empty, it sets that to the one by the kernel, and returns the light that weighs on it.
func (w *sourceWindow) step(n int, otf fft.Spectrum, gradient raster.Plane) (weight float64) {
	defer w.arena.Scope()()
	if n == 0 {
		copy(w.sources.Pix, w.start.Pix)
		copy(w.ahead.Pix, w.start.Pix)
	}
	work, prior, sources, spectrum := w.plane(), w.plane(), w.spectrum(), w.spectrum()
	w.Forward(sources, w.ahead.Pix)
	w.predict(work, sources, otf)
	for y := 0; y < w.size.Y && gradient.Pix != nil; y++ {
		weight += vec.Sum(work.Row(y)[:w.size.X]) - vec.Sum(w.background.Row(y)[:w.size.X])
	}
	w.relativeResidual(work, w.term)
	w.Forward(spectrum, work.Pix)
	if gradient.Pix != nil {
		sources.MulConj(spectrum, sources)
		w.lags(gradient, sources)
	}
	spectrum.MulConj(spectrum, otf)
	w.Inverse(work.Pix, spectrum)
	vec.AddScalar(work.Pix, work.Pix, 1)
	vec.AddScalar(prior.Pix, w.ahead.Pix, sourceScale)
	vec.Reciprocal(prior.Pix, prior.Pix)
	vec.Affine(prior.Pix, prior.Pix, sourceLambda, 1)
	vec.Div(work.Pix, work.Pix, prior.Pix)
	vec.Clamp(work.Pix, work.Pix, 0.05, math.MaxFloat32)
	vec.Mul(work.Pix, work.Pix, w.ahead.Pix)
	vec.Clamp(work.Pix, work.Pix, 1e-6, math.MaxFloat32)
	extrapolate(w.sources.Pix, w.ahead.Pix, work.Pix, n)
	return weight
}

// predict sets dst to b + k∗s, from the spectra of s and k.
func (w *sourceWindow) predict(dst raster.Plane, sources, otf fft.Spectrum) {
	defer w.arena.Scope()()
	spectrum := w.spectrum()
	spectrum.Mul(sources, otf)
	w.Inverse(dst.Pix, spectrum)
	vec.Clamp(dst.Pix, dst.Pix, 0, math.MaxFloat32)
	vec.Add(dst.Pix, dst.Pix, w.background.Pix)
}

// cost returns the least of the objective under k.
func (w *sourceWindow) cost(k raster.Plane) (total float64) {
	const iterations = 30
	defer w.arena.Scope()()
	otf, spectrum, predicted, share := w.transfer(k), w.spectrum(), w.plane(), w.plane()
	for n := range iterations {
		w.step(n, otf, raster.Plane{})
	}
	w.Forward(spectrum, w.sources.Pix)
	w.predict(predicted, spectrum, otf)
	copy(share.Pix, predicted.Pix)
	w.relativeResidual(share, w.term)
	for y := range w.size.Y {
		for x, r := range share.Row(y)[:w.size.X] {
			r := max(float64(r), -0.999)
			total += float64(predicted.At(x, y))*((1+r)*math.Log1p(r)-r) + sourceLambda*math.Log1p(float64(w.sources.At(x, y))/sourceScale)
		}
	}
	return total
}

// cost returns the sum of the windows' under a blur, as a share of that under a sharp lens.
func (f sourceFit) cost(blur kernels) (total float64) {
	for _, cost := range each(f.windows, func(_ int, w *sourceWindow) float64 { return w.cost(blur(w.z, f.level)) }) {
		total += cost / f.sharp
	}
	return total
}

// refine returns the kernel, at full size, that fits the trails best near start. The sources and the
// kernel take multiplicative steps in turn, as in Fish, Brinicombe, Pike and Walker, "Blind Deconvolution by Means of the Richardson-Lucy Algorithm", 1995.
func (f sourceFit) refine(ctx context.Context, start raster.Plane) raster.Plane {
	const iterations, settling = 70, 8
	const haze, stride, faint = 0.3, 1.5, 0.04
	k := resized(start, 0, f.level)
	k = cut(k, image.Rect(-f.reach, -f.reach, f.reach+1, f.reach+1).Add(middle(k)))
	wide := k.Blur(5, nil) // a multiplicative step cannot raise a zero
	k = k.Blur(1, nil)
	vec.AddScaled(k.Pix, haze/(1-haze), wide.Pix)
	scaleToOne(k)
	gradients := raster.NewPlanes(len(f.windows), k.W, k.H)
	for n, taken := settling, 0; n < iterations && ctx.Err() == nil; n, taken = n+2, n+1 {
		weights := each(f.windows, func(i int, w *sourceWindow) float64 {
			defer w.arena.Scope()()
			otf := w.transfer(k)
			for m := taken; m < n; m++ {
				w.step(m, otf, raster.Plane{})
			}
			return w.step(n, otf, gradients[i])
		})
		factor, total := raster.Mean(gradients, nil).Pix, tiny
		for _, weight := range weights {
			total += weight / float64(len(weights))
		}
		vec.Affine(factor, factor, float32(stride/total), 1)
		vec.Clamp(factor, factor, 0.3, 3)
		vec.Mul(factor, factor, factor)
		vec.Mul(k.Pix, k.Pix, factor)
		scaleToOne(k)
	}
	dropBelow(k, faint*vec.Max(k.Pix))
	prune(k)
	return resized(k, f.level, 0)
}
