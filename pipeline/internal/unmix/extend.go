package unmix

import (
	"context"
	"image"
	"slices"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// extend returns the model of all the shots, given that of the chosen ones. Each other shot is regressed on their
// layers. It works on thumbnails, in which the layers hold too little noise to bias the weights.
func (p *photos) extend(ctx context.Context, chosen []int, model *Model) (*Model, error) {
	u, err := newUnmixer(model, p.images[0].Bounds().Max, p.colours())
	if err != nil {
		return nil, err
	}
	var free []freeTerm
	whole := ica.Refinement{Mixing: mat.NewDense(len(p.images), u.layers, nil), Dependence: model.Dependence}
	for b, term := range u.mixing.Terms {
		whole.Terms = append(whole.Terms, mat.NewDense(len(p.images), u.layers, nil))
		for j := range u.layers {
			if mat.Norm(term.ColView(j), 1) > 0 {
				free = append(free, freeTerm{j, b})
			}
		}
	}
	k, tone := p.thumbnailFactor(), model.Curve.Tone()
	estimator, err := p.regression(reduceAll(pick(p.copies, chosen), k, tone), k, u, free)
	if err != nil {
		return nil, err
	}
	err = par.Each(ctx, len(p.images), func(i int) {
		if at := slices.Index(chosen, i); at >= 0 {
			whole.Mixing.SetRow(i, model.Mixing[at])
			for b, term := range whole.Terms {
				term.SetRow(i, u.mixing.Terms[b].RawRowView(at))
			}
			return
		}
		light := convert[float64](slices.Concat(each(p.copies[i].Reduce(k, tone), pix)...))
		weights := make([]float64, u.layers+len(free))
		mat.NewVecDense(len(weights), weights).MulVec(estimator, mat.NewVecDense(len(light), light))
		whole.Mixing.SetRow(i, weights[:u.layers])
		for f, t := range free {
			whole.Terms[t.term].Set(i, t.layer, weights[u.layers+f])
		}
	})
	// Weights of light are not negative.
	whole.Mixing.Apply(func(_, _ int, v float64) float64 { return max(v, 0) }, whole.Mixing)
	whole.Normalise()
	extended := newModel(model.Curve, &whole)
	extended.permute(extended.orderBy(weightRange))
	return extended, err
}

// regression returns the matrix that takes a shot's thumbnail, one colour after another, to its weights. The rows of
// X are the layers in light, the copies reduced k times, and then those layers times their free terms. W marks the valid samples.
//
//	(X W Xᵀ + λ I)⁻¹ X W
func (p *photos) regression(light [][]raster.Plane, k int, u *unmixer, free []freeTerm) (*mat.Dense, error) {
	regressors := make([][]float32, u.layers+len(free))
	for c := range p.colours() {
		layers := u.apply(column(light, c), c, image.Point{}, k*p.k, nil)
		for j, layer := range layers {
			regressors[j] = append(regressors[j], layer.Pix...)
		}
		values := u.basis(c, layers[0].W, layers[0].H, k*p.k)
		for f, t := range free {
			product := slices.Clone(values[t.term])
			vec.Mul(product, product, layers[t.layer].Pix)
			regressors[u.layers+f] = append(regressors[u.layers+f], product...)
		}
	}
	weight := slices.Concat(each(p.invalidReduced(k), pix)...)
	vec.Affine(weight, weight, -1e3, 1)
	vec.Clamp(weight, weight, 1e-6, 1) // invalid samples count only if there are no others
	x := dense(each(regressors, convert[float64]))
	var weighted mat.Dense
	weighted.Apply(func(_, at int, v float64) float64 { return v * float64(weight[at]) }, x)
	return leastSquares(x, &weighted)
}

// leastSquares returns the matrix that takes samples to the weights of the rows of x that fit them. weighted is x times the samples' weights.
func leastSquares(x, weighted *mat.Dense) (*mat.Dense, error) {
	var normal, estimator mat.Dense
	normal.Mul(weighted, x.T())
	ridge := 1e-10*normal.Trace() + 1e-30
	for f := range x.RawMatrix().Rows {
		normal.Set(f, f, normal.At(f, f)+ridge)
	}
	return &estimator, estimator.Solve(&normal, weighted)
}
