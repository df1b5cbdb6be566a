package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// halfway is the tone curve between none and sRGB's, from which the photo's own is judged.
var halfway = raster.Curve{Gamma: 1.5}

// blur is a kernel, and the tone curve that decodes the values which it mixed.
type blur struct {
	kernel raster.Plane
	curve  raster.Curve
}

// estimate finds the blur from coarse levels to fine. The kernel starts as a
// dot and may grow at each level, so its size need not be known.
func (s *survey) estimate(ctx context.Context, progress *meter) (blur, error) {
	top := 0
	for top+1 < 2*len(s.levels.octaves) {
		if size := s.levels.size(top + 1); min(size.X, size.Y) < 44 {
			break
		}
		top++
	}
	b := blur{shade(1, func(x, y float64) float64 { return math.Exp(-2 * (x*x + y*y)) }), halfway}
	for level := top; ; level-- {
		var err error
		if b, err = s.refine(ctx, b, level); err != nil {
			return b, err
		}
		progress.advance(1 / float64(top+1))
		if level > 0 && extent(b.kernel) <= 90 {
			b.kernel = enlarged(b.kernel, math.Sqrt2)
			continue
		}
		if level > 0 { // finer levels would cost much and add little to so large a kernel
			b.kernel = enlarged(b.kernel, math.Pow(math.Sqrt2, float64(level)))
		}
		b.kernel = centred(b.kernel)
		return b, nil
	}
}

// refine improves a blur at one level, fitting in turn a cartoon of the photo and the kernel.
func (s *survey) refine(ctx context.Context, b blur, level int) (blur, error) {
	defer s.scope()()
	frame := s.levels.size(level)
	k := withRoom(b.kernel, max(min(frame.X, frame.Y)/3, 3))
	windows := s.windows(s.lay(level, k, 300000), b.curve)
	found := make([]evidence, len(windows))
	for i := range found {
		found[i] = newEvidence(k)
	}

	// Coarse levels are bold, to escape the answer that there is no blur; the finest is exact.
	last := styleFor(windows, level)
	ridge := 0.012 + 0.03*min(float64(level), 3)
	chance := 0.5 / math.Sqrt(float64(len(windows)*windows[0].size.X*windows[0].size.Y))
	g, rounds := fitGrid(k, &s.arenas[0]), 5
	if level == 0 {
		rounds = 6
	}
	for round := range rounds {
		now := style{last.price * math.Pow(1.6, 1-float64(round)/float64(rounds-1)), last.boost}
		if err := par.Each(ctx, len(windows), func(i int) { windows[i].observe(found[i], k, now) }); err != nil {
			return b, err
		}
		for _, e := range found[1:] {
			found[0].add(e)
		}
		g.fit(k, found[0], ridge, chance)
		prune(k, 0.02, 0.01)
	}
	if b.curve == halfway && (level <= 2 || extent(k) > 40) {
		b.curve = judgeCurve(windows, k, level)
	}
	return blur{k, b.curve}, nil
}

func (s *survey) windows(l layout, curve raster.Curve) []*window {
	windows, p := make([]*window, len(l.areas)), newPhoto(s.img, curve)
	par.For(len(windows), func(i int) {
		g, v := s.view(l, i)
		windows[i] = newWindow(g, v, p, s.levels)
	})
	return windows
}

// styleFor prices edges by the contrast that the windows have.
func styleFor(windows []*window, level int) style {
	energy := 1e-7
	for _, w := range windows {
		energy += w.energy / float64(len(windows))
	}
	price := 0.0095 * math.Sqrt(energy) * math.Pow(1.265, min(float64(level), 6))
	if level == 0 {
		return style{price: 0.7 * price}
	}
	return style{price, 0.08}
}

// withRoom returns k with a margin into which it can grow, and odd sides of at most limit.
func withRoom(k raster.Plane, limit int) raster.Plane {
	box := support(k).Inset(-max(7, int(0.15*float64(extent(k)))))
	centre := box.Min.Add(box.Max).Div(2)
	rx, ry := min(box.Dx(), limit-1)/2, min(box.Dy(), limit-1)/2
	return cut(k, image.Rect(-rx, -ry, rx+1, ry+1).Add(centre))
}

// judgeCurve picks the tone curve from windows that were decoded by halfway, and keeps
// that while the evidence is weak. Averaging has bent the coarser levels, so they need more.
func judgeCurve(windows []*window, k raster.Plane, level int) raster.Curve {
	bends, s := make([]float64, len(windows)), style{price: styleFor(windows, level).price}
	par.For(len(windows), func(i int) { bends[i] = windows[i].bend(k, s) })
	var bend, total float64
	for i, w := range windows {
		bend, total = bend+w.energy*bends[i], total+w.energy
	}
	bend /= total + tiny
	switch enough := 0.02 * float64(1+min(level, 2)); {
	case bend > enough:
		return raster.SRGB
	case bend < -enough:
		return raster.Linear
	}
	return halfway
}

// complete finds the tone curve that goes with a known kernel.
func (s *survey) complete(k raster.Plane) blur {
	defer s.scope()()
	level, small := s.reduced(k)
	return blur{k, judgeCurve(s.windows(s.lay(level, small, 300000), halfway), small, 0)}
}
