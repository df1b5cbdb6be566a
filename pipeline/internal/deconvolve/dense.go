package deconvolve

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// smoothDense takes back some sharpness where the specimen fills its neighbourhood. Among points and filaments, x ≥ 0
// holds back noise and the overshoot of too wide a function. Within a labelled body nothing does. With Gaussians G and g,
// wider and narrower than h, and a share p that rises from 0 at a filament to 1 in a body, it keeps the light:
//
//	x ← x - p x + g * (p x),  p = ramp((G * x)² / (G * x²))
func (b *block) smoothDense() {
	const sigmasInWidth, filament, body = 2.355, 0.27, 0.68
	widths := b.psf.widths()
	gaussian := func(share, width float64) []float32 {
		sigma := share * width / sigmasInWidth
		return raster.Gaussian(sigma, int(math.Ceil(2.5*sigma)))
	}
	lateral := min(widths[0], widths[1])
	wide, wideDeep, narrow, narrowDeep := gaussian(1.5, lateral), gaussian(1.5, widths[2]), gaussian(0.7, lateral), gaussian(0.7, widths[2])
	means, squares, moved := b.splits.solved, b.splits.reflected, b.spare
	b.slices(func(w *worker, z int) {
		x, square := b.x[z], w.plane()
		vec.Mul(square.Pix, x.Pix, x.Pix)
		copy(means[z].Pix, x.Filter(wide, &w.arena).Pix)
		copy(squares[z].Pix, square.Filter(wide, &w.arena).Pix)
	})
	b.slices(func(w *worker, z int) {
		x, share, square := b.x[z].Pix, w.plane(), w.plane().Pix
		means.filterDepth(share.Pix, z, wideDeep)
		squares.filterDepth(square, z, wideDeep)
		vec.Mul(share.Pix, share.Pix, share.Pix)
		vec.Div(share.Pix, share.Pix, square) // lucy left x above zero
		vec.Affine(share.Pix, share.Pix, 1/(body-filament), -filament/(body-filament))
		vec.Clamp(share.Pix, share.Pix, 0, 1)
		vec.Mul(share.Pix, share.Pix, x)
		vec.Sub(x, x, share.Pix)
		copy(moved[z].Pix, share.Filter(narrow, &w.arena).Pix)
	})
	b.slices(func(w *worker, z int) {
		back := w.plane().Pix
		moved.filterDepth(back, z, narrowDeep)
		vec.Add(b.x[z].Pix, b.x[z].Pix, back)
	})
}

// filterDepth sets dst to slice z of v under a symmetric filter along the depth. Beyond v its ends repeat.
func (v volume) filterDepth(dst []float32, z int, taps []float32) {
	vec.Scale(dst, v[z].Pix, taps[0])
	for k := 1; k < len(taps); k++ {
		vec.AddScaledPair(dst, taps[k], v[max(z-k, 0)].Pix, v[min(z+k, len(v)-1)].Pix)
	}
}
