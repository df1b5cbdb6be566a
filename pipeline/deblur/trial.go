package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// edges is the sum of an image's gradient magnitudes, and that of their squares.
type edges struct{ sum, squares float64 }

func (e *edges) add(other edges) { e.sum, e.squares = e.sum+other.sum, e.squares+other.squares }

// sparsity grows as the same contrast gathers in fewer pixels: Krishnan, Tay and Fergus,
// "Blind Deconvolution Using a Normalized Sparsity Measure", 2011.
func (e edges) sparsity() float64 { return math.Log(math.Sqrt(e.squares+tiny) / (e.sum + tiny)) }

func (g grid) edges(p raster.Plane, area image.Rectangle) (e edges) {
	defer g.arena.Scope()()
	dx, dy := g.row(), g.row()
	for y := area.Min.Y; y < area.Max.Y; y++ {
		gradientRow(dx, dy, p, y)
		vec.SumSquares(dx, dx, dy)
		m := dx[area.Min.X:area.Max.X]
		e.squares += vec.Sum(m)
		vec.Sqrt(m, m)
		e.sum += vec.Sum(m)
	}
	return e
}

// try restores a few windows, and returns how much sparser that makes their edges.
// The right kernel gathers an edge, and a wrong one scatters it into ringing.
func (s *survey) try(ctx context.Context, r restoration) (float64, error) {
	defer s.scope()()
	level, k := s.reduced(r.kernel)
	l := s.lay(level, k)
	r.noise *= math.Pow(0.75, float64(level/2))
	before, after := make([]edges, len(l.areas)), make([]edges, len(l.areas))
	err := par.Each(ctx, len(l.areas), func(i int) {
		g, v := s.view(l, i)
		before[i] = g.edges(v.data, v.inner(k))
		r.tone.Decode(v.data.Pix)
		sharp := r.restoreBrightness(ctx, &worker{g, g.transfer(k)}, v, trialRounds)
		r.limit(sharp)
		r.tone.Encode(sharp.Pix)
		after[i] = g.edges(sharp, v.inner(k))
	})
	for i := 1; i < len(l.areas); i++ {
		before[0].add(before[i])
		after[0].add(after[i])
	}
	return after[0].sparsity() - before[0].sparsity(), err
}
