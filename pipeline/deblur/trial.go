package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// texture sums the gradient magnitudes of an image in several ways.
type texture struct{ pixels, logs, roots, plain, squares float64 }

func (t *texture) add(o texture) {
	*t = texture{t.pixels + o.pixels, t.logs + o.logs, t.roots + o.roots, t.plain + o.plain, t.squares + o.squares}
}

func (g grid) texture(p raster.Plane, area image.Rectangle, floor float32) (t texture) {
	defer g.arena.Scope()()
	dx, dy := g.row(), g.row()
	for y := area.Min.Y; y < area.Max.Y; y++ {
		gradientRow(dx, dy, p, y)
		vec.SumSquares(dx, dx, dy)
		m := dx[area.Min.X:area.Max.X]
		t.squares += vec.Sum(m)
		vec.Sqrt(m, m)
		t.plain += vec.Sum(m)
		vec.Sqrt(dy, m)
		t.roots += vec.Sum(dy[:len(m)])
		vec.AddScalar(m, m, floor)
		vec.Log(m, m)
		t.logs += vec.Sum(m)
	}
	t.pixels = float64(area.Dx() * area.Dy())
	return t
}

// trial is what restoring a few windows did to them. It is measured in encoded values, whatever the tone curve.
type trial struct {
	before, after texture
	// misfit is the sum of the absolute differences between the data and the reblurred result.
	misfit float64
}

func (t trial) features() [5]float64 {
	a, b := t.after, t.before
	return [5]float64{math.Log(a.plain / b.plain), math.Log(a.squares/b.squares) / 2, 2 * math.Log(a.roots/b.roots), (a.logs - b.logs) / a.pixels, math.Log(t.misfit / a.pixels)}
}

// try restores the windows of l, under the kernel k that the blur has at their level.
func (s *survey) try(ctx context.Context, r restoration, k raster.Plane, l layout) (trial, error) {
	defer s.scope()()
	r.noise *= math.Pow(0.75, float64(l.level/2))
	trials := make([]trial, len(l.areas))
	err := par.Each(ctx, len(trials), func(i int) {
		g, v := s.view(l, i)
		w, t, inner := worker{g, g.transfer(k)}, &trials[i], v.inner(k)
		encoded, floor := w.plane(), float32(0.005*r.span)
		copy(encoded.Pix, v.data.Pix)
		t.before = w.texture(encoded, inner, floor)
		r.tone.Decode(v.data.Pix)
		sharp, spectrum := r.restoreBrightness(ctx, &w, v, 6)
		spectrum.Mul(spectrum, w.blur)
		w.Inverse(v.data.Pix, spectrum)
		for _, p := range []raster.Plane{sharp, v.data} {
			r.limit(p)
			r.tone.Encode(p.Pix)
		}
		t.after = w.texture(sharp, inner, floor)
		vec.Sub(encoded.Pix, encoded.Pix, v.data.Pix)
		vec.Abs(encoded.Pix, encoded.Pix)
		for y := inner.Min.Y; y < inner.Max.Y; y++ {
			t.misfit += vec.Sum(encoded.Row(y)[inner.Min.X:inner.Max.X])
		}
	})
	var all trial
	for _, t := range trials {
		all.before.add(t.before)
		all.after.add(t.after)
		all.misfit += t.misfit
	}
	return all, err
}
