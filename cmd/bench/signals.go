package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
)

// signals races package ica against scikit-learn's FastICA, without start-up or files. The peer
// is timed at several tolerances, and the quickest that is as accurate counts, or else the most accurate.
func (b *bench) signals() (figures []figure, err error) {
	samples, path := 200_000/b.shrink, filepath.Join(b.dir, "signals")
	for _, n := range []int{2, 16, 64} {
		ours, _, err := b.step(request{Step: signalsStep, Signals: n, Samples: samples, Out: path})
		if err != nil {
			return figures, err
		}
		u, err := b.runPeer("signals", path, fmt.Sprint(n))
		if err != nil {
			return figures, err
		}
		var runs []reply
		if err := json.Unmarshal([]byte(u.stdout), &runs); err != nil {
			return figures, err
		}
		const asAccurate = 1.05
		fault := func(r reply) float64 { return amari(r.Unmixing, ours.Mixing) }
		peer := slices.MinFunc(runs, func(a, b reply) int {
			enough := asAccurate * fault(ours)
			return slices.Compare([]float64{max(fault(a), enough), a.Seconds}, []float64{max(fault(b), enough), b.Seconds})
		})
		figures = append(figures, figure{
			what: fmt.Sprintf("%d signals of 200,000 samples: times faster than FastICA", n), value: peer.Seconds / ours.Seconds, atLeast: 2,
			from: fmt.Sprintf("%.4f s against %.4f s; Amari error %.5f against %.5f", ours.Seconds, peer.Seconds, fault(ours), fault(peer)),
		})
	}
	return figures, nil
}

// separateSignals mixes Laplacian and uniform sources in turn, and keeps the fastest of two fits, as the peer does.
func separateSignals(ctx context.Context, r request) (reply, error) {
	random := rand.New(rand.NewPCG(uint64(r.Signals), 1))
	sources, mixing := mat.NewDense(r.Signals, r.Samples, nil), mat.NewDense(r.Signals, r.Signals, nil)
	sources.Apply(func(i, _ int, _ float64) float64 {
		if i%2 == 0 {
			return (random.ExpFloat64() - random.ExpFloat64()) / math.Sqrt2
		}
		return math.Sqrt(12) * (random.Float64() - 0.5)
	}, sources)
	mixing.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, mixing)
	var x mat.Dense
	x.Mul(mixing, sources)

	answer := reply{Seconds: math.Inf(1), Mixing: rowsOf(mixing)}
	for range 2 {
		start := time.Now()
		result, err := ica.FastICA(ctx, &x, ica.Options{})
		if err != nil {
			return answer, err
		}
		answer.Seconds, answer.Unmixing = min(answer.Seconds, time.Since(start).Seconds()), rowsOf(result.Unmixing)
	}
	data, err := binary.Append(nil, binary.LittleEndian, x.RawMatrix().Data)
	if err != nil {
		return answer, err
	}
	return answer, os.WriteFile(r.Out, data, 0o600)
}

func rowsOf(m *mat.Dense) [][]float64 {
	return slices.Collect(slices.Chunk(m.RawMatrix().Data, m.RawMatrix().Cols))
}

// amari returns how far unmixing times mixing is from a scaled permutation, from 0 to 1 (Amari, Cichocki and Yang, 1996).
func amari(unmixing, mixing [][]float64) float64 {
	n := len(mixing)
	var product mat.Dense
	product.Mul(mat.NewDense(len(unmixing), n, slices.Concat(unmixing...)), mat.NewDense(n, n, slices.Concat(mixing...)))
	sum := 0.0
	for _, line := range slices.Concat(rowsOf(&product), rowsOf(mat.DenseCopyOf(product.T()))) {
		sum += floats.Norm(line, 1)/floats.Norm(line, math.Inf(1)) - 1
	}
	return sum / float64(2*n*(n-1))
}
