package deblur

import (
	"image"
	"math"

	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// site is a window on which a path is fitted by its marginal likelihood.
type site struct {
	*epState
	// z is its place, and scale is that of its level.
	z     complex128
	scale float64
	// lens has the aᵢ of a round filter 1 + Σ aᵢ (Gᵢ - 1), of Gaussians G, that follows the path. It takes up a lens's
	// softness, a camera's sharpening and the scene's own spectrum, which would otherwise lengthen or shorten the path.
	lens [len(lensTaps)]float64
}

var lensTaps = [...][]float32{raster.Gaussian(0.9, 2), raster.Gaussian(2, 4)}

// lensSigmas are those of the prior on a site's lens.
var lensSigmas = [len(lensTaps)]float64{0.5, 0.2}

// siteSize returns the sides of a window at a level, and of its grid, for paths of the given length.
func siteSize(level int, length float64) (window, grid int) {
	length *= scaleOf(level)
	gap := int(0.75*length) + 4
	grid = fft.Size(max(32, int(3.5*length), int(80*scaleOf(level))) + gap)
	return grid - gap, grid
}

// site returns that of an area of a level, on g.
func (s *survey) site(g grid, level int, area image.Rectangle) *site {
	w := s.window(g, level, area, midGamma)
	w.sigma = math.Hypot(w.sigma, 0.15*math.Sqrt(w.energy)) // the path varies within the window
	return &site{epState: newStates([]*window{w})[0], z: place(image.Rectangle{Max: s.levels.size(level)}, centreOf(area)), scale: scaleOf(level)}
}

// sites returns those with the most edges, for paths of the given length.
func (s *survey) sites(level int, length float64) []*site {
	const most = 16
	frame := s.levels.size(level)
	side, grid := siteSize(level, length)
	size := image.Pt(min(side, frame.X), min(side, frame.Y))
	count := min(most, frame.X*frame.Y*6/5/(size.X*size.Y)+1)
	return each(s.edges.choose(frame, size, count), func(_ int, area image.Rectangle) *site {
		return s.site(newGrid(image.Pt(grid, grid), new(raster.Arena)), level, area)
	})
}

// throughLens filters k in place, and returns the derivatives by each coefficient.
func (s *site) throughLens(k raster.Plane) (derivatives []raster.Plane) {
	for _, taps := range lensTaps {
		d := k.Filter(taps, s.arena)
		vec.Sub(d.Pix, d.Pix, k.Pix)
		derivatives = append(derivatives, d)
	}
	for i, d := range derivatives {
		vec.AddScaled(k.Pix, float32(s.lens[i]), d.Pix)
	}
	return derivatives
}

// kernel returns that of a path c of m at the site.
func (s *site) kernel(m motion, c path) raster.Plane {
	defer s.arena.Scope()()
	dots := m.trace(c, s.scale)
	k := dots.canvas(3)
	dots.draw(k, m.softness(averaged), nil)
	s.throughLens(k)
	return k
}

// gram returns the products uᵀ(a∗v) of all pairs of columns, for an autocorrelation a. By Parseval's theorem they take no inverse transform.
func (g grid) gram(columns []raster.Plane, a raster.Plane) *mat.Dense {
	defer g.arena.Scope()()
	weights, weighted, spectra := g.transfer(a).Re, g.spectrum(), make([]fft.Spectrum, len(columns))
	vec.Mul(weights, weights, g.Parseval())
	products := mat.NewDense(len(columns), len(columns), nil)
	for i, column := range columns {
		spectra[i] = g.transfer(column)
		weighted.Filter(spectra[i], weights)
		for j, other := range spectra[:i+1] {
			product := vec.Dot(weighted.Re, other.Re) + vec.Dot(weighted.Im, other.Im)
			products.Set(i, j, product)
			products.Set(j, i, product)
		}
	}
	return products
}

// equations updates the site under a path c of m, and returns the equations of c. They are those of its kernel k, seen
// through the derivatives J of k. The kernel's gain and the lens are eliminated by their Schur complement, and the lens takes its step.
//
//	JᵀIJ δ = Jᵀ ∂ log L / ∂k
func (s *site) equations(m motion, c path) pathEquations {
	defer s.arena.Scope()()
	dots := m.trace(c, s.scale)
	k := dots.canvas(3)
	columns := raster.NewPlanes(pathSize, k.W, k.H)
	dots.draw(k, m.softness(averaged), columns)
	for _, column := range columns {
		vec.Scale(column.Pix, column.Pix, float32(s.scale))
		s.throughLens(column)
	}
	columns = append(append(columns, k), s.throughLens(k)...)
	f := newKernelFit(k, 1, s.arena)
	e := f.equations[0]
	s.scoringEquations(e, k)

	// Neighbouring pixels share the model's errors, so they count for less than they seem to.
	weight, n := 0.2/s.noise, len(columns)
	h, g := f.gram(columns, e.auto), mat.NewVecDense(n, nil)
	h.Scale(weight, h)
	for i, column := range columns {
		g.SetVec(i, weight*vec.Dot(column.Pix, e.cross.Pix)-h.At(i, pathSize))
	}
	h.Set(pathSize, pathSize, h.At(pathSize, pathSize)+1)
	for i, sigma := range lensSigmas {
		j := pathSize + 1 + i
		h.Set(j, j, h.At(j, j)+1/(sigma*sigma))
		g.SetVec(j, g.AtVec(j)-s.lens[i]/(sigma*sigma))
	}
	out := pathEquations{z: s.z}
	own, coupling := h.Slice(pathSize, n, pathSize, n), h.Slice(pathSize, n, 0, pathSize)
	var follow, explained mat.Dense
	var step mat.VecDense
	if follow.Solve(own, coupling) != nil || step.SolveVec(own, g.SliceVec(pathSize, n)) != nil {
		return out
	}
	explained.Mul(coupling.T(), &follow)
	for i := range pathSize {
		for j := range pathSize {
			out.h[i][j] = h.At(i, j) - explained.At(i, j)
		}
		out.g[i] = g.AtVec(i) - mat.Dot(follow.ColView(i), g.SliceVec(pathSize, n))
	}
	for i := range s.lens {
		s.lens[i] += min(max(0.7*step.AtVec(1+i), -0.5), 0.5)
	}
	return out
}
