package vec

import "github.com/tphakala/simd/f32"

// SumSquares sets dst = a*a + b*b.
func SumSquares(dst, a, b []float32) { f32.AbsSqComplex(dst, a, b) }
