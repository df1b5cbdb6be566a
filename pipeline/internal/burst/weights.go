package burst

import (
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

// The priors' weights, as the cost of one unit of light where a typical residual costs about 1.
const (
	lambdaSceneTV            = 10
	lambdaReflectionTV       = 20   // an edge that the motion cannot place stays in the scene
	lambdaReflection         = 0.15 // and so does broad light
	lambdaNegativeReflection = 30
	lambdaNegativeScene      = 300   // taking too much leaves black patches
	epsilon                  = 0.002 // the light under which these costs turn quadratic
)

// The degrees of freedom of the residuals: the squared residual, in typical ones, that costs little.
const nuValues, nuEdges = 6, 3

// weights make the robust energy quadratic around the present layers.
type weights struct {
	data, share           []raster.Plane // for each shot; the shares add up to 1
	edges                 []laplacian    // the same for their gradients
	edgeShare             []raster.Plane
	sceneTV, reflectionTV laplacian
	sceneL1, reflectionL1 picture
	diagonals             [][]diagonal // for each channel
}

// laplacian is ∇ᵀ w ∇, by the weights w of the differences to the right and downwards.
type laplacian struct{ across, down raster.Plane }

// totalVariation returns the weights of λ √(|∇p|² + ε²).
func totalVariation(p picture, lambda, epsilon float32) laplacian {
	w := p.squaredGradient()
	solve.Charbonnier(w.Pix, lambda, epsilon)
	return newLaplacian(w)
}

// newLaplacian returns the one with the weights w, which it overwrites.
func newLaplacian(w raster.Plane) laplacian {
	l := laplacian{w.Clone(), w}
	for y := range w.H {
		l.across.Row(y)[w.W-1] = 0
	}
	clear(l.down.Row(w.H - 1))
	return l
}

// addTo sets dst += ∇ᵀ w ∇ p.
func (l laplacian) addTo(dst, p, spare []float32) {
	along := func(weight []float32, step int) {
		flux := spare[:len(p)-step]
		vec.Sub(flux, p[step:], p)
		vec.Mul(flux, flux, weight)
		vec.Sub(dst, dst, flux)
		vec.Add(dst[step:], dst[step:], flux)
	}
	along(l.across.Pix, 1)
	along(l.down.Pix, l.down.W)
}

// asymmetricL1 returns the weights of a cost of above for each unit of light, and below for each under black.
func asymmetricL1(p picture, above, below float32) picture {
	return p.each(func(_ int, light raster.Plane) raster.Plane {
		lambda := affine(ramp(light.Clone(), 0, -epsilon), below-above, above)
		vec.Div(lambda.Pix, lambda.Pix, affine(abs(light.Clone()), 1, epsilon).Pix)
		return lambda
	})
}

// shares returns each of weights over their sum. The first always has some weight, so that every pixel has a scene.
func shares(weights picture) picture {
	affine(weights[0], 1, 1e-3)
	sum := total(weights)
	return weights.each(func(_ int, w raster.Plane) raster.Plane { return div(w, sum) })
}

// typical smooths squared residuals a little, and returns their median.
func (p *problem) typical(squares []raster.Plane) float32 {
	medians := make([]float32, len(squares))
	par.For(len(squares), func(k int) {
		squares[k] = squares[k].Filter([]float32{0.4, 0.2, 0.1}, nil)
		medians[k] = quantile(squares[k].Pix, p.usable[k].Pix, 0.5)
	})
	return max(quantile(medians, nil, 0.5), 1e-7)
}

// studentWeights overwrites squared residuals r², in units of sigmas, with weight / (σ² (scale + r²)).
func (p *problem) studentWeights(squares, sigmas []raster.Plane, scale, weight float32) picture {
	par.For(len(squares), func(k int) {
		d := affine(squares[k], 1/weight, scale/weight).Pix
		vec.Mul(d, d, sigmas[k].Pix)
		vec.Mul(d, d, sigmas[k].Pix)
		vec.Div(d, p.usable[k].Pix, d)
	})
	return squares
}

// squaredResidual returns the mean over the channels of ((a - b) / sigma)².
func squaredResidual(a, b picture, sigma raster.Plane) raster.Plane {
	squares, difference := raster.NewPlane(sigma.W, sigma.H), raster.NewPlane(sigma.W, sigma.H)
	for c := range a {
		vec.Sub(difference.Pix, a[c].Pix, b[c].Pix)
		vec.Div(difference.Pix, difference.Pix, sigma.Pix)
		vec.MulAdd(squares.Pix, difference.Pix, difference.Pix)
	}
	return affine(squares, 1/float32(len(a)), 0)
}

// reweight sets the weights of iteratively reweighted least squares at reflection, and fixes its offset:
//
//	E = ½ Σ_k (ω log(ν s² + r_k²) + log(ν' s'² + |∇r_k|²)) + Σ_l (λ_l |∇f_l| + L1(f_l)),  r_k = (I_k - f₀ - W_k f₁) / σ
//
// s² and s'² are the medians of r² and |∇r|², and ω their whiteness. The residuals follow Student's t, so what the model does not hold has little influence.
func (p *problem) reweight(reflection picture) {
	shots, n := p.subtracted(reflection), len(p.shots)
	if p.share == nil {
		p.share = shares(picture(p.usable).clone())
	}
	scene := p.scene(shots)
	values, edges, sigmas := make([]raster.Plane, n), make([]raster.Plane, n), make([]raster.Plane, n)
	par.For(n, func(k int) {
		sigmas[k] = noiseSigma(p.shots[k], nil)
		values[k] = squaredResidual(shots[k], scene, sigmas[k])
		edges[k] = div(shots[k].less(scene).squaredGradient(), mul(sigmas[k], sigmas[k]))
	})
	// The gradient of white noise has four times its variance. Less says that the residuals are broad, as those of
	// vignetting and a camera's tone mapping are. They do not average out, and would tilt the layers.
	ofValues, ofEdges := p.typical(values), p.typical(edges)
	whiteness := float32(math.Pow(min(float64(ofEdges/(3*ofValues)), 1), 1.3))
	if p.unmatched {
		whiteness /= 10 // the other shots' own reflections stay in their values, and less in their gradients
	}
	p.data = p.studentWeights(values, sigmas, nuValues*ofValues, whiteness)
	p.share, p.edgeShare, p.edges = shares(p.data), shares(p.studentWeights(edges, sigmas, nuEdges*ofEdges, 1)), nil
	for _, w := range edges {
		p.edges = append(p.edges, newLaplacian(w))
	}
	p.sceneTV = totalVariation(scene, lambdaSceneTV/p.scale, epsilon*p.scale)
	p.reflectionTV = totalVariation(reflection, lambdaReflectionTV/p.scale, epsilon*p.scale/2)
	if !p.unmatched { // else the other shots show the offset
		fixOffset(reflection, scene)
	}
	p.sceneL1, p.reflectionL1 = asymmetricL1(scene, 0, lambdaNegativeScene), asymmetricL1(reflection, p.sparsity*(1.1-whiteness), lambdaNegativeReflection)
	p.setPreconditioner()
}

// fixOffset moves a constant, which no motion can reveal, between the layers in each channel. Neither
// layer is negative, and both usually come near black somewhere; the room between is shared out.
func fixOffset(reflection, scene picture) {
	const darkest = 0.001
	lowest, rooms := make([]float32, len(scene)), make([]float32, len(scene))
	for c, r := range reflection {
		lowest[c] = quantile(r.Pix, nil, darkest)
		rooms[c] = lowest[c] + quantile(scene[c].Pix, nil, darkest)
	}
	// The weaker layer gets the smaller part, and a grey one, since more room in one channel is only the scene's colour.
	veil := 0.3 * max(slices.Min(rooms), 0)
	for c, r := range reflection {
		shift := min(veil, 0.8*rooms[c]) - lowest[c] // a scene with no room must not be crushed
		affine(r, 1, shift)
		affine(scene[c], 1, -shift)
	}
}
