package ica

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"imgsep/internal/par"
)

// Entropy estimates the differential entropy of one signal, in nats, from a histogram whose
// bins hold equal numbers of samples. A constant signal has -Inf, and one that is not finite NaN.
func Entropy(signal []float64) float64 {
	sorted := slices.Clone(signal)
	slices.Sort(sorted)
	last := len(sorted) - 1
	if last < 0 || math.IsNaN(sorted[0]) || math.IsInf(sorted[0], 0) || math.IsInf(sorted[last], 0) {
		return math.NaN()
	}
	if sorted[0] == sorted[last] {
		return math.Inf(-1)
	}
	size := int(math.Ceil(math.Cbrt(float64(last))))
	entropy := 0.0
	for lo := 0; lo < last; {
		// Equal values, as in quantised signals, stay in one bin, and no bin is without width.
		hi := min(lo+size, last)
		for hi < last && (sorted[hi] == sorted[lo] || sorted[hi+1] == sorted[hi] || sorted[hi] == sorted[last]) {
			hi++
		}
		count := float64(hi - lo)
		entropy += count * (math.Log((sorted[hi]-sorted[lo])*float64(last+1)) - mathext.Digamma(count))
		lo = hi
	}
	return entropy / float64(last)
}

const (
	informationSamples = 3000
	neighbours         = 6
)

// MultiInformation estimates how much the rows of x tell of each other, in nats: the sum of their
// entropies less their joint entropy, which is zero only if they are independent. Call it on the
// mixtures and on the sources to see the dependence before and after a separation.
//
// It is the first estimator of Kraskov, Stögbauer and Grassberger, "Estimating Mutual Information"
// (2004), on at most 3000 samples. It scatters by about 0.02 around zero for a few independent signals,
// and understates strong dependence among many. Fewer than 7 samples, or values that are not finite, give NaN.
func MultiInformation(x mat.Matrix) float64 {
	points, ok := standardPoints(x)
	if !ok {
		return math.NaN()
	}
	signals, n := float64(len(points[0])), len(points)
	marginal := make([]float64, n)
	par.Spans(n, 64, func(lo, hi int) {
		within := make([]int, len(points[0]))
		for i := lo; i < hi; i++ {
			radius := neighbourDistance(points, points[i])
			clear(within)
			for _, q := range points {
				for k, v := range points[i] {
					if math.Abs(v-q[k]) < radius {
						within[k]++
					}
				}
			}
			for _, count := range within {
				marginal[i] += mathext.Digamma(float64(count))
			}
		}
	})
	return mathext.Digamma(neighbours) + (signals-1)*mathext.Digamma(float64(n)) - stat.Mean(marginal, nil)
}

// standardPoints returns columns of x, with each signal scaled to unit variance and its ties broken.
func standardPoints(x mat.Matrix) (points [][]float64, ok bool) {
	signals, samples := x.Dims()
	if signals == 0 || samples <= neighbours {
		return nil, false
	}
	random := rand.New(rand.NewPCG(0, 0))
	n := min(samples, informationSamples)
	columns, values := make([]int, n), make([]float64, n)
	for t := range columns {
		lo, hi := t*samples/n, (t+1)*samples/n
		columns[t] = lo + random.IntN(hi-lo)
	}
	points = newRows[float64](n, signals)
	for k := range signals {
		for t, column := range columns {
			values[t] = x.At(k, column)
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		if math.IsNaN(deviation) || math.IsInf(deviation, 0) {
			return nil, false
		}
		for t, v := range values {
			points[t][k] = 1e-9 * random.NormFloat64()
			if deviation > 0 {
				points[t][k] += (v - mean) / deviation
			}
		}
	}
	return points, true
}

// neighbourDistance returns the distance, in the maximum norm, from p to the farthest of its nearest neighbours.
func neighbourDistance(points [][]float64, p []float64) float64 {
	var nearest [neighbours + 1]float64 // p itself comes first
	floats.AddConst(math.Inf(1), nearest[:])
	for _, q := range points {
		distance := 0.0
		for k := 0; k < len(p) && distance < nearest[neighbours]; k++ {
			distance = max(distance, math.Abs(p[k]-q[k]))
		}
		if distance < nearest[neighbours] {
			nearest[neighbours] = distance
			slices.Sort(nearest[:])
		}
	}
	return nearest[neighbours]
}
