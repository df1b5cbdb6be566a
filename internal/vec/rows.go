package vec

import (
	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"
)

// Combine sets dst to the sum of weights[i] * rows[i]. It may not be one of the rows.
func Combine(dst, weights []float32, rows [][]float32) {
	f32.Scale(dst, rows[0], weights[0])
	for i := 1; i < len(rows); i++ {
		f32.AddScaled(dst, weights[i], rows[i])
	}
}

// Dots sets dst[i] to the sum of rows[i] * a. It adds in float32, so a should be one block long.
func Dots(dst []float32, rows [][]float32, a []float32) { f32.DotProductBatch(dst, rows, a) }

// Combine64 is Combine in float64.
func Combine64(dst, weights []float64, rows [][]float64) {
	f64.Scale(dst, rows[0], weights[0])
	for i := 1; i < len(rows); i++ {
		f64.AddScaled(dst, weights[i], rows[i])
	}
}

// Dots64 is Dots in float64.
func Dots64(dst []float64, rows [][]float64, a []float64) { f64.DotProductBatch(dst, rows, a) }

// AddScalar64 is AddScalar in float64.
func AddScalar64(dst, a []float64, s float64) { f64.AddScalar(dst, a, s) }
