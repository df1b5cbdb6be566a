package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// window is a piece of one level on which kernels are estimated and compared, with its range scaled to 0..1.
type window struct {
	grid
	*observation
	// imputed is the spectrum of the data, with the model's prediction where they say nothing.
	imputed fft.Spectrum
	// energy is the mean squared gradient of the data, and sigma is the deviation of their noise and the model's error.
	energy, sigma float64
	// black is how far the window's zero lies above no light.
	black float32
}

// windows returns those of l, decoded by curve, in memory from the survey's arenas.
func (s *survey) windows(l layout, curve raster.Curve) []*window {
	return each(l.areas, func(i int, area image.Rectangle) *window {
		return s.window(newGrid(l.gridSize, &s.arenas[i]), l.level, area, curve)
	})
}

// window returns an area of a level on g, decoded by curve.
func (s *survey) window(g grid, level int, area image.Rectangle, curve raster.Curve) *window {
	const modelError = 0.006
	black, top := curve.Decode(s.black), curve.Decode(s.black+s.span)
	w := &window{grid: g, observation: s.levels.observe(g, level, area), imputed: g.spectrum(), black: float32(black / (top - black))}
	curve.Tone().Decode(w.data.Pix)
	w.markSaturated(g, w.data, camera.Saturation(s.img, curve))
	vec.Affine(w.data.Pix, w.data.Pix, float32(1/(top-black)), -w.black)
	g.Forward(w.imputed, w.data.Pix)
	dx, dy := g.row(), g.row()
	for y := range w.size.Y {
		gradientRow(dx, dy, w.data, y)
		w.energy += vec.Dot(dx[:w.size.X], dx) + vec.Dot(dy[:w.size.X], dy)
	}
	w.energy = 1e-7 + w.energy/float64(w.size.X*w.size.Y)
	w.sigma = math.Hypot(s.noise/s.span*math.Pow(0.75, float64(level)), modelError)
	return w
}

// impute blurs a sharp image, sets residual to how far the data lie above that, and lets it stand in where they say nothing.
func (w *window) impute(residual raster.Plane, sharp, otf fft.Spectrum) {
	defer w.arena.Scope()()
	predicted, spare := w.plane(), w.row()
	w.imputed.Mul(sharp, otf)
	w.Inverse(predicted.Pix, w.imputed)
	for y := range w.H {
		w.residual(residual.Row(y), predicted.Row(y), spare, y)
		vec.Add(predicted.Row(y), predicted.Row(y), residual.Row(y))
	}
	w.Forward(w.imputed, predicted.Pix)
}
