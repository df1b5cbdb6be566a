package vec

import "github.com/tphakala/simd/f32"

// PlusScaledPair sets dst = base + s*(a + b).
func PlusScaledPair(dst, base []float32, s float32, a, b []float32) {
	f32.PairSumScaleAdd(dst, base, a, b, s)
}

// Padded rounds a length up to whole vectors. Kernels finish a ragged end one value at a time.
func Padded(n int) int { return (n + 15) &^ 15 }
