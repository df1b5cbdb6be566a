package layers

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/patches"
)

// Scatter holds the first two coordinates of the same patches as observed, whitened and rotated.
type Scatter struct {
	Observed, Whitened, Rotated [][2]float32
}

// NewScatter shows how mixing unmixes the patches, or returns nil if they span no plane.
func NewScatter(ctx context.Context, scales []patches.Scale, mixing [][]float64) *Scatter {
	const points = 1500
	if len(scales) == 0 || len(mixing[0]) < 2 {
		return nil
	}
	values, count := patches.Observations(scales, points)
	observed := mat.NewDense(len(mixing), count, values)
	whitening, err := ica.Whiten(ctx, observed, len(mixing[0]))
	var rotated mat.Dense
	if err != nil || whitening.Rank < 2 || rotated.Solve(Dense(mixing), observed) != nil {
		return nil
	}
	return &Scatter{firstTwo(observed), firstTwo(whitening.Apply(observed)), firstTwo(&rotated)}
}

func firstTwo(m *mat.Dense) [][2]float32 {
	points := make([][2]float32, m.RawMatrix().Cols)
	for p := range points {
		points[p] = [2]float32{float32(m.At(0, p)), float32(m.At(1, p))}
	}
	return points
}
