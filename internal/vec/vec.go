// Package vec holds the vector kernels that the numerical packages share.
//
// Each call runs on AVX, NEON or plain Go, and covers the shortest of its
// slices. A destination may be one of the sources, but not a shifted part of one.
package vec

import "github.com/tphakala/simd/f32"

// Add sets dst = a + b.
func Add(dst, a, b []float32) { f32.Add(dst, a, b) }

// Sub sets dst = a - b.
func Sub(dst, a, b []float32) { f32.Sub(dst, a, b) }

// Mul sets dst = a * b.
func Mul(dst, a, b []float32) { f32.Mul(dst, a, b) }

// Div sets dst = a / b.
func Div(dst, a, b []float32) { f32.Div(dst, a, b) }

// FMA sets dst = a*b + c.
func FMA(dst, a, b, c []float32) { f32.FMA(dst, a, b, c) }

// MulAdd sets dst += a * b.
func MulAdd(dst, a, b []float32) { f32.MulAdd(dst, a, b) }

// Scale sets dst = a * s.
func Scale(dst, a []float32, s float32) { f32.Scale(dst, a, s) }

// AddScalar sets dst = a + s.
func AddScalar(dst, a []float32, s float32) { f32.AddScalar(dst, a, s) }

// Affine sets dst = a*scale + offset.
func Affine(dst, a []float32, scale, offset float32) { f32.Affine(dst, a, scale, offset) }

// AddScaled sets dst += s * a.
func AddScaled(dst []float32, s float32, a []float32) { f32.AddScaled(dst, s, a) }

// AddScaledPair sets dst += s * (a + b), one step of a symmetric filter.
func AddScaledPair(dst []float32, s float32, a, b []float32) { f32.PairSumScaleAdd(dst, dst, a, b, s) }

// Clamp sets dst = a, limited to lo..hi.
func Clamp(dst, a []float32, lo, hi float32) { f32.Clamp(dst, a, lo, hi) }

// Abs sets dst = |a|.
func Abs(dst, a []float32) { f32.Abs(dst, a) }

// Sqrt sets dst to the square root of a.
func Sqrt(dst, a []float32) { f32.Sqrt(dst, a) }

// Reciprocal sets dst = 1 / a.
func Reciprocal(dst, a []float32) { f32.Reciprocal(dst, a) }

// Log sets dst to the natural logarithm of a.
func Log(dst, a []float32) { f32.Log(dst, a) }

// Exp sets dst to the exponential of a, to about five digits.
func Exp(dst, a []float32) { f32.Exp(dst, a) }

// Tanh sets dst to the hyperbolic tangent of a, to about five digits.
func Tanh(dst, a []float32) { f32.Tanh(dst, a) }

// Min returns the smallest value of a.
func Min(a []float32) float32 { return f32.Min(a) }

// Max returns the largest value of a.
func Max(a []float32) float32 { return f32.Max(a) }

// Interleave writes even and odd alternately into dst.
func Interleave(dst, even, odd []float32) { f32.Interleave2(dst, even, odd) }

// Deinterleave deals the values of a alternately to even and odd.
func Deinterleave(even, odd, a []float32) { f32.Deinterleave2(even, odd, a) }

// ToBytes sets dst = a*scale, rounded and limited to 0..255.
func ToBytes(dst []uint8, a []float32, scale float32) {
	f32.Float32ToUint8Bucket(dst, a, scale, 0.5, 256)
}

// ToIndex sets dst = a*scale, rounded and limited to 0..last.
func ToIndex(dst []int32, a []float32, scale float32, last int) {
	f32.Float32ToInt32ScaleClamp(dst, a, scale, 0.5, 0, float32(last))
}

// Lookup sets dst[i] to table[index[i]], for every index.
func Lookup(dst []float32, index []uint8, table *[256]float32) {
	t := table[:] // checks for nil once
	for ; len(index) >= 8 && len(dst) >= 8; dst, index = dst[8:], index[8:] {
		dst[0], dst[1], dst[2], dst[3] = t[index[0]], t[index[1]], t[index[2]], t[index[3]]
		dst[4], dst[5], dst[6], dst[7] = t[index[4]], t[index[5]], t[index[6]], t[index[7]]
	}
	for i, at := range index {
		dst[i] = t[at]
	}
}

// Fill sets every value of dst to s.
func Fill(dst []float32, s float32) {
	if len(dst) == 0 {
		return
	}
	dst[0] = s
	for n := 1; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// sumBlock is how many values are added in float32 before the total moves to float64.
const sumBlock = 2048

// Sum returns the sum of a.
func Sum(a []float32) float64 {
	total := 0.0
	for i := 0; i < len(a); i += sumBlock {
		total += float64(f32.Sum(a[i:min(i+sumBlock, len(a))]))
	}
	return total
}

// Dot returns the sum of a * b.
func Dot(a, b []float32) float64 {
	total, n := 0.0, min(len(a), len(b))
	for i := 0; i < n; i += sumBlock {
		end := min(i+sumBlock, n)
		total += float64(f32.DotProduct(a[i:end], b[i:end]))
	}
	return total
}

// SumSquares sets dst = a*a + b*b.
func SumSquares(dst, a, b []float32) { f32.AbsSqComplex(dst, a, b) }

// PlusScaledPair sets dst = base + s*(a + b).
func PlusScaledPair(dst, base []float32, s float32, a, b []float32) {
	f32.PairSumScaleAdd(dst, base, a, b, s)
}

// Padded rounds a length up to whole vectors. Kernels finish a ragged end one value at a time.
func Padded(n int) int { return (n + 15) &^ 15 }
