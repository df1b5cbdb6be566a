package deblur

import (
	"image"
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// A polar grid has rings for each of its sectors, which cover half a turn.
const (
	sectors, rings = 24, 10
	polarCells     = sectors * rings
)

// spectrumSide is that of the windows whose spectra are taken.
const spectrumSide = 96

// polarModel is the distribution of the log power y of a window's gradients, in cells that are even in angle and in log frequency.
// A blur K multiplies the power, as in Goldstein and Fattal, "Blur-Kernel Estimation from Spectral Irregularities", 2012:
//
//	y ~ N(log(|K|² + ε DᵀD), C)
//
// ε is the noise. C lets a scene have any slope and favour some directions, so a blur must show as more than that.
// Unlike the free energy, this ignores phase, and holds for texture as well as for edges.
type polarModel struct {
	cells [polarCells][]tap
	// precision is C⁻¹, and laplacian is DᵀD in each cell.
	precision [][]float32
	laplacian []float32
	// frequencies are those of the bins, as fx + i fy.
	frequencies []complex128
	taper       raster.Plane
}

// tap is the share of a bin in a cell.
type tap struct {
	bin    int
	weight float32
}

// noiseFloors are the values of ε that are tried.
var noiseFloors = []float32{0.001, 0.004, 0.016, 0.064, 0.256}

var polar = sync.OnceValue(newPolarModel)

func spectrumGrid() grid { return newGrid(image.Pt(spectrumSide, spectrumSide), new(raster.Arena)) }

func newPolarModel() *polarModel {
	g := spectrumGrid()
	m := &polarModel{frequencies: g.frequencies(), taper: raster.NewPlane(g.W, g.H)}
	hann := make([]float32, g.W)
	for i := range hann {
		hann[i] = float32(math.Pow(math.Sin(math.Pi*(float64(i)+0.5)/float64(g.W)), 1.2))
	}
	for y, weight := range hann {
		vec.Scale(m.taper.Row(y), hann, weight)
	}
	weights := raster.NewPlane(g.Bins(), polarCells)
	for i := range m.cells {
		m.cells[i] = cellTaps(weights.Row(i), m.frequencies, i)
	}
	m.laplacian = m.pool(g.laplacian)
	c := mat.NewSymDense(polarCells, nil)
	for i := range polarCells {
		// Cells that share bins share their chance errors.
		for j, sampling := range m.pool(weights.Row(i))[:i+1] {
			c.SetSym(i, j, float64(sampling)+sceneCovariance(i, j))
		}
	}
	var factor mat.Cholesky
	factor.Factorize(c) // a sum of covariances is positive definite
	_ = factor.InverseTo(c)
	for i := range polarCells {
		row := make([]float32, polarCells)
		for j := range row {
			row[j] = float32(c.At(i, j))
		}
		m.precision = append(m.precision, row)
	}
	return m
}

// The frequencies of the rings, in cycles a pixel. Cameras leave little of the scene above the highest.
const lowestRing, highestRing = 3.0 / spectrumSide, 0.28

var ringStep = math.Log(highestRing/lowestRing) / (rings - 1)

// polarCell returns the middle of cell i, as its frequency and angle.
func polarCell(i int) (radius, angle float64) {
	return lowestRing * math.Exp(ringStep*float64(i%rings)), math.Pi * float64(i/rings) / sectors
}

// cellTaps sets weights to the share of each bin in cell i, and returns those that have one.
func cellTaps(weights []float32, frequencies []complex128, i int) (taps []tap) {
	const narrowest = 0.6 / spectrumSide
	radius, angle := polarCell(i)
	back, along, across := cmplx.Rect(1, -angle), 1/max(0.45*radius*ringStep, narrowest), 1/max(0.5*radius*math.Pi/sectors, narrowest)
	for bin, f := range frequencies {
		x, y := (math.Abs(real(f*back))-radius)*along, imag(f*back)*across
		if d := x*x + y*y; d < 6 && f != 0 {
			weights[bin] = float32(math.Exp(-d / 2))
		}
	}
	vec.Scale(weights, weights, float32(1/vec.Sum(weights)))
	for bin, w := range weights {
		if w > 0 {
			taps = append(taps, tap{bin, w})
		}
	}
	return taps
}

// sceneCovariance returns that of the log power of a sharp scene in two cells. The scene has a slope, straight
// lines, a grain that favours a wide range of directions, and patches of its own, and is seen through a soft lens.
func sceneCovariance(i, j int) float64 {
	near := func(d, width float64) float64 { return math.Exp(-d * d / (2 * width * width)) }
	f, a := polarCell(i)
	g, b := polarCell(j)
	r, turn := math.Log(f/g), math.Sin(a-b)
	slope, lines, grain, patches := 4*near(r, 1.2), 1.1*near(turn, 0.07), 0.7*near(turn, 0.4), 0.2*near(r, 0.5)*near(turn, 0.2)
	lens := 2 * f * g / (highestRing * highestRing)
	total := slope + (lines+grain)*near(r, 1.4) + patches + lens*lens
	if i == j {
		total += 0.03
	}
	return total
}

// frequencies returns that of each bin, as fx + i fy, from the phase of a shift by one pixel.
func (g grid) frequencies() []complex128 {
	shift := []float32{1, 0, 0}
	x, y := g.transfer(raster.Plane{W: 3, H: 1, Pix: shift}), g.transfer(raster.Plane{W: 1, H: 3, Pix: shift})
	f := make([]complex128, g.Bins())
	for i := range f {
		f[i] = complex(math.Atan2(float64(x.Im[i]), float64(x.Re[i])), math.Atan2(float64(y.Im[i]), float64(y.Re[i]))) / (2 * math.Pi)
	}
	return f
}

// pool returns the mean of the bins in each cell.
func (m *polarModel) pool(bins []float32) []float32 {
	out := make([]float32, polarCells)
	for i, taps := range m.cells {
		var sum float32
		for _, t := range taps {
			sum += t.weight * bins[t.bin]
		}
		out[i] = sum
	}
	return out
}

// weigh returns C⁻¹ v, after it has taken the mean out of v: contrast says nothing of blur.
func (m *polarModel) weigh(v []float32) []float32 {
	vec.AddScalar(v, v, -float32(vec.Sum(v)/polarCells))
	weighted := make([]float32, polarCells)
	vec.Dots(weighted, m.precision, v)
	return weighted
}

// template is what a blur and a noise floor lead one to expect.
type template struct {
	// power is |K|² + ε DᵀD, mean is its logarithm a, and weighted is C⁻¹a.
	power, mean, weighted []float32
	// norm is aᵀC⁻¹a.
	norm float64
}

// templates returns one for each noise floor, from |K|² in the bins.
func (m *polarModel) templates(bins []float32) []template {
	const leakage = 0.003 // of the taper, which fills the deepest zeros
	all, blur := make([]template, len(noiseFloors)), m.pool(bins)
	for i, floor := range noiseFloors {
		t := template{power: make([]float32, polarCells), mean: make([]float32, polarCells)}
		vec.AddScalar(t.power, blur, leakage)
		vec.AddScaled(t.power, floor, m.laplacian)
		vec.Log(t.mean, t.power)
		t.weighted = m.weigh(t.mean)
		t.norm = vec.Dot(t.weighted, t.mean)
		all[i] = t
	}
	return all
}
