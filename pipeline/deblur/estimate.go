package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// window is a piece of one level on which the kernel is estimated.
type window struct {
	grid
	*view
	// filled is the spectrum of the data, with the model's prediction where they say nothing.
	filled fft.Spectrum
	evidence
}

// observe gathers the evidence that the window's cartoon under k gives of a better kernel.
func (w *window) observe(k raster.Plane, price float64) {
	defer w.arena.Scope()()
	blur, sharp, spectrum, product := w.transfer(k), w.plane(), w.spectrum(), w.spectrum()
	w.cartoon(sharp, spectrum, w.filled, blur, price)

	product.Mul(spectrum, blur)
	w.Inverse(sharp.Pix, product)
	misfit, spare := w.row(), w.row()
	for y := range w.size.Y {
		w.misfit(misfit, sharp.Row(y), spare, y)
		vec.Add(sharp.Row(y), sharp.Row(y), misfit)
	}
	w.Forward(w.filled, sharp.Pix)

	weight := w.bins()
	vec.Affine(weight, w.roughness, float32(0), 1)
	vec.Mul(weight, weight, w.roughness)
	product.MulConj(w.filled, spectrum)
	product.Filter(product, weight)
	w.lags(w.cross, product)
	spectrum.Power(product.Re)
	vec.Mul(product.Re, product.Re, weight)
	clear(product.Im)
	w.lags(w.auto, product)
}

// layout returns the grid, the size of the windows on it and their number, for a frame and a kernel.
func layout(frame image.Point, k raster.Plane) (gridSize, size image.Point, count int) {
	budget := 300000
	gap := image.Pt(k.W*3/4+2, k.H*3/4+2)
	whole := image.Pt(fft.Size(frame.X+gap.X), fft.Size(frame.Y+gap.Y))
	if whole.X*whole.Y <= budget/2 {
		return whole, frame, 1
	}
	side := fft.Size(max(256, 5*max(k.W, k.H)))
	gridSize = image.Pt(min(side, whole.X), min(side, whole.Y))
	size = image.Pt(min(gridSize.X-gap.X, frame.X), min(gridSize.Y-gap.Y, frame.Y))
	cover := int(math.Round(float64(frame.X*frame.Y) / float64(size.X*size.Y)))
	count = max(min(budget/(gridSize.X*gridSize.Y), cover+1)&^1, min(cover, 2), 1)
	return gridSize, size, count
}

// estimator finds a photo's kernel from coarse levels to fine, fitting in turn a cartoon of the photo and the kernel.
type estimator struct {
	levels *pyramid
	detail detail
	arenas []*raster.Arena
}

func (e *estimator) windows(level int, k raster.Plane) (windows []*window, release func()) {
	frame := e.levels.size(level)
	gridSize, size, count := layout(frame, k)
	for len(e.arenas) < count {
		e.arenas = append(e.arenas, new(raster.Arena))
	}
	areas, scopes := e.detail.choose(frame, size, count), make([]func(), count)
	windows = make([]*window, count)
	par.For(count, func(i int) {
		scopes[i] = e.arenas[i].Scope()
		w := &window{grid: newGrid(gridSize, e.arenas[i]), evidence: newEvidence(k)}
		w.view, w.filled = e.levels.view(w.grid, level, areas[i]), w.spectrum()
		w.Forward(w.filled, w.data.Pix)
		windows[i] = w
	})
	return windows, func() {
		for _, end := range scopes {
			end()
		}
	}
}

// withRoom returns k with a margin into which it can grow, and odd sides of at most limit.
func withRoom(k raster.Plane, limit int) raster.Plane {
	box := support(k)
	box = box.Inset(-max(3, int(0.15*float64(extent(k)))))
	centre := box.Min.Add(box.Max).Div(2)
	rx, ry := min(box.Dx(), limit-1)/2, min(box.Dy(), limit-1)/2
	return cut(k, image.Rect(-rx, -ry, rx+1, ry+1).Add(centre))
}

func (e *estimator) run(ctx context.Context) (raster.Plane, error) {
	top := 0
	for top+1 < 2*len(e.levels.octaves) {
		if size := e.levels.size(top + 1); min(size.X, size.Y) < 44 {
			break
		}
		top++
	}
	k := shade(1, func(x, y float64) float64 { return math.Exp(-2 * (x*x + y*y)) })
	var arena raster.Arena
	for level := top; ; level-- {
		frame := e.levels.size(level)
		k = withRoom(k, max(min(frame.X, frame.Y)/3, 3))
		windows, release := e.windows(level, k)
		g := fitGrid(k, &arena)
		rounds := 5
		for round := range rounds {
			price := 3e-4 * math.Pow(1.6, min(float64(level), 6)) * math.Pow(1.13, float64(rounds-1-round))
			if err := par.Each(ctx, len(windows), func(i int) { windows[i].observe(k, price) }); err != nil {
				return k, err
			}
			for _, w := range windows[1:] {
				windows[0].add(w.evidence)
			}
			g.fit(k, windows[0].evidence)
			prune(k, 0.05, 0.02)
		}
		release()
		if level == 0 {
			return centred(k), nil
		}
		if extent(k) > 90 {
			return centred(enlarged(k, math.Pow(math.Sqrt2, float64(level)))), nil
		}
		k = enlarged(k, math.Sqrt2)
	}
}
