package vec

import "slices"

// Quantile sorts values, and returns the one that has the given share of them before it.
func Quantile(values []float32, share float64) float32 {
	slices.Sort(values)
	return values[min(int(share*float64(len(values))), len(values)-1)]
}
