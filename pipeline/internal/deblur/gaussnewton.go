package deblur

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"
)

// pathSize is the number of a path's real parameters.
const pathSize = 2 * pathOrder

// pathEquations, H δ = g, are those of a Gauss-Newton step δ in the real and imaginary parts of the path at z.
type pathEquations struct {
	z complex128
	h [pathSize][pathSize]float64
	g [pathSize]float64
}

func (e pathEquations) matrices() (*mat.Dense, *mat.VecDense) {
	h := mat.NewDense(pathSize, pathSize, nil)
	for i := range e.h {
		h.SetRow(i, e.h[i][:])
	}
	return h, mat.NewVecDense(pathSize, e.g[:])
}

// The sigmas of the real and imaginary parts of m₀, m₁ and m₂, relative to the length. Hands turn more than they advance.
var motionSigmas = [motionTerms][2]float64{{0.5, 0.5}, {0.05, 0.3}, {0.03, 0.03}}

// step returns m after a Gauss-Newton step on the sum of the equations, for windows of the given scale, and a Gaussian prior that favours smooth paths.
func (m motion) step(all []pathEquations, scale float64) motion {
	const size = motionTerms * pathSize
	h, g, design := mat.NewDense(size, size, nil), mat.NewVecDense(size, nil), mat.NewDense(pathSize, size, nil)
	var product mat.Dense
	var part mat.VecDense
	for _, e := range all {
		for term, z := range [motionTerms]complex128{1, e.z, cmplx.Conj(e.z)} {
			for n := 0; n < pathSize; n += 2 {
				copy(design.RawRowView(n)[term*pathSize+n:], []float64{real(z), -imag(z)})
				copy(design.RawRowView(n + 1)[term*pathSize+n:], []float64{imag(z), real(z)})
			}
		}
		ownH, ownG := e.matrices()
		product.Product(design.T(), ownH, design)
		h.Add(h, &product)
		part.MulVec(design.T(), ownG)
		g.AddVec(g, &part)
	}
	length := m.length() + 1/scale
	for i := range size {
		term, n := i/pathSize, i%pathSize/2
		addPrior(h, g, i, m.terms[term][n], length*motionSigmas[term][i%2], m.decay)
	}
	delta := boundedStep(h, g, scale)
	for term := range m.terms {
		m.terms[term] = m.terms[term].moved(delta[term*pathSize:])
	}
	return m
}

// step returns c after a Gauss-Newton step on its equations, and a prior that keeps it near start.
func (c path) step(e pathEquations, start path, sigma, decay, scale float64) path {
	h, g := e.matrices()
	for i := range pathSize {
		addPrior(h, g, i, c[i/2]-start[i/2], sigma, decay)
	}
	return c.moved(boundedStep(h, g, scale))
}

// addPrior damps the parameter i of some paths, and draws it to zero from its part of value. Sigma is that of a first coefficient.
func addPrior(h *mat.Dense, g *mat.VecDense, i int, value complex128, sigma, decay float64) {
	const damping = 0.01
	precision := math.Pow(sigma*math.Pow(float64(i%pathSize/2+1), -decay), -2)
	h.Set(i, i, h.At(i, i)*(1+damping)+precision)
	g.SetVec(i, g.AtVec(i)-precision*[2]float64{real(value), imag(value)}[i%2])
}

// boundedStep solves H δ = g, and shortens δ to what a kernel of the given scale follows linearly.
func boundedStep(h *mat.Dense, g *mat.VecDense, scale float64) []float64 {
	const reach = 1.5 // pixels
	var delta mat.VecDense
	if delta.SolveVec(h, g) != nil || !finite(mat.Sum(&delta)) {
		return make([]float64, g.Len())
	}
	delta.ScaleVec(min(1, reach/scale/mat.Norm(&delta, math.Inf(1))), &delta)
	return delta.RawVector().Data
}
