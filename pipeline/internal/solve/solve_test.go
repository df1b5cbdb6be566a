package solve

import (
	"context"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

func near(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }

func TestCG(t *testing.T) {
	// A is the second difference, whose inverse takes a constant to a parabola.
	cg := CG{Iterations: 20, Tolerance: 1e-10, Precondition: Identity{}.Apply, A: func(dst, x []float32) {
		vec.Scale(dst, x, 2)
		vec.Sub(dst[1:], dst[1:], x)
		vec.Sub(dst, dst, x[1:])
	}}
	run := func(ctx context.Context, b float32) ([]float32, Result) {
		x := make([]float32, 5)
		return x, cg.Solve(ctx, x, slices.Repeat([]float32{b}, 5))
	}
	if x, got := run(t.Context(), 2); got != (Result{3, true}) || !slices.EqualFunc(x, []float32{5, 8, 9, 8, 5}, near) {
		t.Errorf("got %v, %+v", x, got)
	}
	if x, got := run(t.Context(), 0); got != (Result{0, true}) || x[2] != 0 {
		t.Errorf("with nothing to solve: %v, %+v", x, got)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, got := run(ended, 2); got != (Result{}) {
		t.Errorf("after the context ended: %+v", got)
	}
	cg.Iterations = 2
	if _, got := run(t.Context(), 2); got != (Result{2, false}) {
		t.Errorf("at the limit: %+v", got)
	}
}

func TestResults(t *testing.T) {
	good, bad := Result{5, true}, Result{3, false}
	if good.And(Result{}) != good || (Result{}).And(good) != good || good.And(bad) != (Result{5, false}) {
		t.Error("And is wrong")
	}
	if got := good.Report("a"); len(got) != 1 || got[0].Name != "a" || got[0].Iterations != 5 || !got[0].Converged || (Result{}).Report("a") != nil {
		t.Errorf("Report gives %v", got)
	}
}

func TestAdjoints(t *testing.T) {
	const w, h = 23, 17
	random := rand.New(rand.NewPCG(1, 2))
	x, y := make([]float32, w*h), make([]float32, w*h)
	for i := range x {
		x[i], y[i] = random.Float32()-0.5, random.Float32()-0.5
	}
	u, v := raster.Mapping{H: raster.Translation(2.25, -1.5)}.Places(image.Rect(0, 0, w, h), nil)
	warp, inside := Warp(raster.Places{U: u, V: v})
	if got := vec.Sum(inside.Pix); got != (w-3)*(h-2) {
		t.Errorf("%v pixels are inside", got)
	}
	for _, op := range []Operator{Identity{}, Zero{}, warp} {
		ax, aty := make([]float32, w*h), make([]float32, w*h)
		op.Apply(ax, x)
		op.AddAdjoint(aty, y)
		if a, b := vec.Dot(ax, y), vec.Dot(x, aty); math.Abs(a-b) > 1e-4 {
			t.Errorf("%T: yᵀAx = %v, but xᵀAᵀy = %v", op, a, b)
		}
	}
}

func TestRobustWeights(t *testing.T) {
	cauchy, charbonnier := []float32{0, 4}, []float32{0, 9}
	Cauchy(cauchy, []float32{1, 3}, 2)
	Charbonnier(charbonnier, 10, 4)
	if got := slices.Concat(cauchy, charbonnier); !slices.EqualFunc(got, []float32{1, 1.5, 2.5, 2}, near) {
		t.Errorf("got %v", got)
	}
}
