package score

import (
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// moments holds the means and covariances of some truths and, after them, some layers.
type moments struct {
	truths     int
	mean       []float64
	covariance *mat.SymDense
}

// gather reads every image once. All but the SSIM and the exact PSNR follows from the result.
func gather(ctx context.Context, truths, layers []view, area image.Rectangle) (*moments, error) {
	all := slices.Concat(truths, layers)
	n, channels := len(all), 1
	// Sums are taken about a typical value, which keeps float32 exact enough for faint images.
	pivot := make([]float64, n)
	for i, v := range all {
		channels = max(channels, v.image.Channels)
		row := make([]float32, v.image.Width)
		v.image.ReadRow(row, 0, 0, v.image.Height/2, nil)
		pivot[i] = float64(float32(vec.Sum(row) / float64(len(row))))
	}
	tiles := raster.Tiles(area, 1024, max(64/n, 8))
	sums, err := total(ctx, tiles, n*n+n, func(sums []float64, tile image.Rectangle, arena *raster.Arena) {
		planes := make([][]raster.Plane, n)
		for i, v := range all {
			planes[i] = v.read(tile, channels, arena)
			for c, p := range planes[i] {
				vec.AddScalar(p.Pix, p.Pix, float32(-pivot[i]))
				sums[n*n+i] += vec.Sum(p.Pix)
				for j := range min(i+1, len(truths)) {
					sums[j*n+i] += vec.Dot(p.Pix, planes[j][c].Pix)
				}
				if i >= len(truths) {
					sums[i*n+i] += vec.Dot(p.Pix, p.Pix)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if sum := floats.Sum(sums); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, errors.New("an image to compare holds values that are not finite, or too large to square")
	}
	floats.Scale(1/float64(channels*area.Dx()*area.Dy()), sums)
	m := &moments{len(truths), sums[n*n:], mat.NewSymDense(n, sums[:n*n])}
	m.covariance.SymRankOne(m.covariance, -1, mat.NewVecDense(n, m.mean))
	floats.Add(m.mean, pivot)
	return m, nil
}

// total returns n sums, to which add contributes each tile. They do not depend on the number of cores.
func total(ctx context.Context, tiles []image.Rectangle, n int, add func(sums []float64, tile image.Rectangle, arena *raster.Arena)) ([]float64, error) {
	parts := make([][]float64, min(len(tiles), 64))
	err := par.With(ctx, len(parts), func(arena *raster.Arena, i int) {
		parts[i] = make([]float64, n)
		for _, tile := range tiles[i*len(tiles)/len(parts) : (i+1)*len(tiles)/len(parts)] {
			release := arena.Scope()
			add(parts[i], tile, arena)
			release()
		}
	})
	if err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		floats.Add(parts[0], part)
	}
	return parts[0], nil
}

// flat is the variance below which an image holds only rounding error.
const flat = 1e-14

// fit returns the gain and offset that bring layer l nearest to truth t.
func (m *moments) fit(t, l int, fit Fit) (gain, offset float64) {
	if fit == FitNone {
		return 1, 0
	}
	l += m.truths
	if variance := m.covariance.At(l, l); variance > flat {
		gain = max(m.covariance.At(t, l), 0) / variance
	}
	return gain, m.mean[t] - gain*m.mean[l]
}

// squaredError is exact enough to choose a pairing, but not to report.
func (m *moments) squaredError(t, l int, fit Fit) float64 {
	gain, offset := m.fit(t, l, fit)
	l += m.truths
	c, bias := m.covariance, gain*m.mean[l]+offset-m.mean[t]
	return c.At(t, t) - 2*gain*c.At(t, l) + gain*gain*c.At(l, l) + bias*bias
}

// interference returns the SIR of layer l for truth t. It projects on that truth first,
// and then on what each other truth adds to those before it (a Cholesky factorisation).
func (m *moments) interference(t, l int) *float64 {
	if m.truths == 1 {
		return nil
	}
	l += m.truths
	left := mat.NewSymDense(len(m.mean), nil)
	left.CopySym(m.covariance)
	energy := make([]float64, m.truths)
	for i := range energy {
		k := (t + i) % m.truths
		variance := left.At(k, k)
		if variance <= flat+1e-6*m.covariance.At(k, k) {
			continue
		}
		energy[i] = left.At(k, l) * left.At(k, l) / variance
		left.SymRankOne(left, -1/variance, mat.NewVecDense(len(m.mean), mat.Col(nil, k, left)))
	}
	sir := decibels(energy[0], floats.Sum(energy[1:]))
	return &sir
}
