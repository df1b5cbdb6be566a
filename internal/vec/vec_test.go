package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func positives(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = 0.1 + 2*random.Float32()
	}
	return values
}

// The kernels are assembly with a tail for each length, and callers pass a source as the destination.
func TestKernelsAgreeWithPlainGoInPlaceAtEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		kernel func(a, b []float32)
		plain  func(a, b float64) float64
	}{
		"Add":           {func(a, b []float32) { Add(a, a, b) }, func(a, b float64) float64 { return a + b }},
		"Sub":           {func(a, b []float32) { Sub(a, b, a) }, func(a, b float64) float64 { return b - a }},
		"Mul":           {func(a, b []float32) { Mul(a, a, b) }, func(a, b float64) float64 { return a * b }},
		"Div":           {func(a, b []float32) { Div(a, b, a) }, func(a, b float64) float64 { return b / a }},
		"MulAdd":        {func(a, b []float32) { MulAdd(a, b, b) }, func(a, b float64) float64 { return a + b*b }},
		"Affine":        {func(a, _ []float32) { Affine(a, a, 3, -1) }, func(a, _ float64) float64 { return 3*a - 1 }},
		"AddScaled":     {func(a, b []float32) { AddScaled(a, 3, b) }, func(a, b float64) float64 { return a + 3*b }},
		"AddScaledPair": {func(a, b []float32) { AddScaledPair(a, 3, b, b) }, func(a, b float64) float64 { return a + 6*b }},
		"SumSquares":    {func(a, b []float32) { SumSquares(a, a, b) }, func(a, b float64) float64 { return a*a + b*b }},
		"Clamp":         {func(a, _ []float32) { Clamp(a, a, 0.5, 1) }, func(a, _ float64) float64 { return min(max(a, 0.5), 1) }},
		"Sqrt":          {func(a, _ []float32) { Sqrt(a, a) }, func(a, _ float64) float64 { return math.Sqrt(a) }},
		"Reciprocal":    {func(a, _ []float32) { Reciprocal(a, a) }, func(a, _ float64) float64 { return 1 / a }},
		"Log":           {func(a, _ []float32) { Log(a, a) }, func(a, _ float64) float64 { return math.Log(a) }},
		"Exp":           {func(a, _ []float32) { Exp(a, a) }, func(a, _ float64) float64 { return math.Exp(a) }},
		"Tanh":          {func(a, _ []float32) { Tanh(a, a) }, func(a, _ float64) float64 { return math.Tanh(a) }},
		"Fill":          {func(a, _ []float32) { Fill(a, 2) }, func(_, _ float64) float64 { return 2 }},
	} {
		for n := range 70 {
			a, b := positives(random, n+1), positives(random, n+3)
			got := slices.Clone(a)
			c.kernel(got[:n], b)
			for i := range n {
				if want := c.plain(float64(a[i]), float64(b[i])); math.Abs(float64(got[i])-want) > 1e-4*(1+math.Abs(want)) {
					t.Fatalf("%s, length %d: value %d is %v, want %v", name, n, i, got[i], want)
				}
			}
			if got[n] != a[n] {
				t.Fatalf("%s writes past length %d", name, n)
			}
		}
	}
}

func TestLongSumsKeepTheirDigits(t *testing.T) {
	tenths := slices.Repeat([]float32{0.1}, 1e6)
	if sum, dot := Sum(tenths), Dot(tenths, tenths); math.Abs(sum-1e5) > 2 || math.Abs(dot-1e4) > 0.2 {
		t.Errorf("sum %v, dot %v", sum, dot)
	}
}

func TestBytesRoundClipAndLookUp(t *testing.T) {
	values, want := slices.Repeat([]float32{-3, 0.4, 0.6, 254.4, 300}, 7), slices.Repeat([]float32{0, 0, 1, 254, 255}, 7)
	var table [256]float32
	for i := range table {
		table[i] = float32(i)
	}
	codes := make([]uint8, len(values))
	ToBytes(codes, values, 1)
	if Lookup(values, codes, &table); !slices.Equal(values, want) {
		t.Errorf("got %v", values)
	}
}

func TestMatricesTimesTheirInversesAreIdentities(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const n, count = 4, 19
	a := Matrices{n, n, count, positives(random, n*n*count)}
	var square, product Matrices
	square.MulSymmetric(&a, &a)
	for i := range n {
		AddScalar(square.At(i, i), square.At(i, i), 1)
	}
	inverse := Matrices{n, n, count, slices.Clone(square.Data)}
	inverse.Invert(make([]float32, count))
	product.Mul(&square, &inverse)
	for i := range n {
		AddScalar(product.At(i, i), product.At(i, i), -1)
	}
	if worst := max(Max(product.Data), -Min(product.Data)); worst > 1e-4 {
		t.Errorf("off by %v", worst)
	}
}

func TestPlusScaledPair(t *testing.T) {
	ramp, got := make([]float32, 21), make([]float32, 19)
	for i := range ramp {
		ramp[i] = float32(i)
	}
	PlusScaledPair(got, ramp[1:], 2, ramp, ramp[2:])
	for i, v := range got {
		if want := float32(5 * (i + 1)); v != want {
			t.Errorf("value %d is %v, want %v", i, v, want)
		}
	}
}
