package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// window is a piece of one level on which the kernel is estimated, with its range scaled to 0..1.
type window struct {
	grid
	*view
	// filled is the spectrum of the data, with the model's prediction where they say nothing.
	filled fft.Spectrum
	// energy is the mean squared gradient of the data.
	energy float64
}

func newWindow(g grid, v *view, p photo, levels *pyramid) *window {
	w := &window{grid: g, view: v, filled: g.spectrum()}
	p.tone.Decode(v.data.Pix)
	v.markClipped(g, p.white())
	black, top := p.curve.Decode(levels.black), p.curve.Decode(levels.black+levels.span)
	vec.Affine(v.data.Pix, v.data.Pix, float32(1/(top-black)), float32(-black/(top-black)))
	g.Forward(w.filled, v.data.Pix)
	w.energy = g.agreement(v.data, v.data, image.Rectangle{Max: v.size}).slopes / float64(v.size.X*v.size.Y)
	return w
}

// observe sets e to what the window's cartoon under k says of a better kernel.
func (w *window) observe(e evidence, k raster.Plane, s style) {
	defer w.arena.Scope()()
	blur, work, sharp, product := w.transfer(k), w.plane(), w.spectrum(), w.spectrum()
	w.cartoon(work, sharp, w.filled, blur, s)

	product.Mul(sharp, blur)
	w.Inverse(work.Pix, product)
	misfit, spare := w.row(), w.row()
	for y := range w.size.Y {
		w.misfit(misfit, work.Row(y), spare, y)
		vec.Add(work.Row(y), work.Row(y), misfit)
	}
	w.Forward(w.filled, work.Pix)

	product.MulConj(w.filled, sharp)
	product.Filter(product, w.roughness)
	w.lags(e.cross, product)
	sharp.Power(product.Re)
	vec.Mul(product.Re, product.Re, w.roughness)
	clear(product.Im)
	w.lags(e.auto, product)
}

// bend tests the tone curve. If light was mixed under a higher gamma than the window's, the data exceed
// the model in proportion to the variance under the kernel. It returns the correlation of the two.
func (w *window) bend(k raster.Plane, s style) float64 {
	defer w.arena.Scope()()
	blur, sharp, spectrum, misfit, variance := w.transfer(k), w.plane(), w.spectrum(), w.plane(), w.plane()
	w.cartoon(sharp, spectrum, w.filled, blur, s)
	spectrum.Mul(spectrum, blur)
	w.Inverse(misfit.Pix, spectrum)
	vec.Mul(sharp.Pix, sharp.Pix, sharp.Pix)
	w.Forward(spectrum, sharp.Pix)
	spectrum.Mul(spectrum, blur)
	w.Inverse(variance.Pix, spectrum)
	vec.Mul(sharp.Pix, misfit.Pix, misfit.Pix)
	vec.Sub(variance.Pix, variance.Pix, sharp.Pix)
	vec.Sub(misfit.Pix, w.data.Pix, misfit.Pix)
	if w.exact.Pix != nil {
		vec.Mul(misfit.Pix, misfit.Pix, w.exact.Pix)
	}
	inner := w.inner(k)
	both, a, b := w.agreement(misfit, variance, inner), w.agreement(misfit, misfit, inner), w.agreement(variance, variance, inner)
	return (both.values/math.Sqrt(a.values*b.values+tiny) + both.slopes/math.Sqrt(a.slopes*b.slopes+tiny)) / 2
}

// tiny keeps a ratio finite when there is nothing to measure.
const tiny = 1e-20

// agreement is the inner product of two planes, and that of their gradients.
type agreement struct{ values, slopes float64 }

func (g grid) agreement(a, b raster.Plane, area image.Rectangle) (sum agreement) {
	defer g.arena.Scope()()
	ax, ay, bx, by := g.row(), g.row(), g.row(), g.row()
	dot := func(a, b []float32) float64 { return vec.Dot(a[area.Min.X:area.Max.X], b[area.Min.X:]) }
	for y := area.Min.Y; y < area.Max.Y; y++ {
		gradientRow(ax, ay, a, y)
		gradientRow(bx, by, b, y)
		sum.values += dot(a.Row(y), b.Row(y))
		sum.slopes += dot(ax, bx) + dot(ay, by)
	}
	return sum
}
