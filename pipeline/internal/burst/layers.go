package burst

import (
	"context"
	"image"
	"math"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

// problem is the layers' equations at one size, in the first shot's frame. Each registered shot is the
// scene f₀ plus the warped reflection f₁ (Szeliski, Avidan and Anandan, "Layer extraction from
// multiple images containing reflections and transparency", 2000):
//
//	I_k = f₀ + W_k f₁
//
// The scene is the weighted mean of I_k - W_k f₁, so only the reflection is unknown.
type problem struct {
	w, h      int
	shots     []picture
	usable    []raster.Plane // 0 where a shot is missing or clipped, or its reflection is out of frame
	warps     []solve.Operator
	parallax  float64 // the typical distance between the reflection's places, in pixels
	sparsity  float32 // the weight of the prior on the reflection's light
	scale     float32 // the pixels of the working size that one of these spans
	unmatched bool    // only the first shot shows the reflection

	weights
}

// newProblem returns the equations of registered frames, reduced by k. Links take each pixel
// to where the first shot shows the reflection that lies over it in another. Without links, no other shot shows it.
func newProblem(registered stack, links motion, k int, scale, sparsity float32) *problem {
	n, size := len(registered), registered.size().Div(k)
	p := &problem{unmatched: links == nil, w: size.X, h: size.Y, scale: scale * float32(k), sparsity: sparsity, shots: make([]picture, n), usable: make([]raster.Plane, n), warps: make([]solve.Operator, n)}
	par.For(n, func(i int) {
		f := registered[i]
		p.shots[i] = f.light.each(func(_ int, plane raster.Plane) raster.Plane { return plane.Reduce(k, nil) })
		p.usable[i], p.warps[i] = ramp(f.unclipped.Reduce(k, nil), 0.8, 1), solve.Identity{}
		if i > 0 && p.unmatched {
			p.warps[i] = solve.Zero{}
		} else if i > 0 {
			warp, inside := solve.Warp(links[i-1].Reduced(k).Places(nil))
			p.usable[i], p.warps[i] = mul(p.usable[i], inside), warp
		}
	})
	if p.parallax = math.Inf(1); !p.unmatched {
		p.parallax = stat.Mean(links.lengths(), nil) / float64(k)
	}
	return p
}

// subtracted returns I_k - W_k f₁ for each shot.
func (p *problem) subtracted(reflection picture) []picture {
	shots := make([]picture, len(p.shots))
	par.For(len(shots), func(k int) {
		shots[k] = p.shots[k].each(func(c int, shot raster.Plane) raster.Plane {
			out := raster.NewPlane(p.w, p.h)
			p.warps[k].Apply(out.Pix, reflection[c].Pix)
			vec.Sub(out.Pix, shot.Pix, out.Pix)
			return out
		})
	})
	return shots
}

// scene returns the weighted mean of shots.
func (p *problem) scene(shots []picture) picture {
	scene := raster.NewPlanes(len(shots[0]), p.w, p.h)
	for k, shot := range shots {
		for c, plane := range scene {
			vec.MulAdd(plane.Pix, p.share[k].Pix, shot[c].Pix)
		}
	}
	return scene
}

// diagonal is about the diagonal of the Hessian for bumps that are span pixels wide, on a plane reduced by span.
type diagonal struct {
	span int
	raster.Plane
}

// setPreconditioner prepares a diagonal for each span. The shots see a shape that is much broader
// than the parallax only by its gradient, so plain conjugate gradients would find it slowly.
func (p *problem) setPreconditioner() {
	data, edges, smooth := raster.NewPlane(p.w, p.h), raster.NewPlane(p.w, p.h), raster.NewPlane(p.w, p.h)
	for k, warp := range p.warps {
		warp.AddAdjoint(data.Pix, sub(p.data[k], mul(p.data[k], p.share[k])).Pix)
		warp.AddAdjoint(edges.Pix, sub(p.edges[k].down, mul(p.edges[k].down, p.edgeShare[k])).Pix)
	}
	edgeLevels := edges.Pyramid(2, nil)
	for _, l := range []laplacian{p.sceneTV, p.reflectionTV} {
		vec.AddScaledPair(smooth.Pix, 2, l.across.Pix, l.down.Pix)
	}
	datas, smooths := data.Pyramid(2, nil), smooth.Pyramid(2, nil)
	p.diagonals = make([][]diagonal, len(p.sceneL1))
	for c, scene := range p.sceneL1 {
		for level, d := range add(scene, p.reflectionL1[c]).Pyramid(2, nil) {
			span := 1 << level
			seen := min(float32(2*p.parallax*p.parallax/float64(span*span)), 1)
			vec.AddScaled(d.Pix, seen, datas[level].Pix)
			vec.AddScaled(d.Pix, 4*seen/float32(span*span), edgeLevels[level].Pix)
			vec.AddScaled(d.Pix, 1/float32(span*span), smooths[level].Pix)
			p.diagonals[c] = append(p.diagonals[c], diagonal{span, d})
		}
	}
}

// precondition sets z = M⁻¹ r: the sum over the levels of r reduced, divided by the diagonal and enlarged again.
func precondition(z, r []float32, levels []diagonal, arena *raster.Arena) {
	defer arena.Scope()()
	fine := levels[0]
	vec.Div(z, r, fine.Pix)
	if len(levels) > 1 {
		k, coarse := levels[1].span/fine.span, arena.Plane(levels[1].W, levels[1].H)
		precondition(coarse.Pix, raster.Plane{W: fine.W, H: fine.H, Pix: r}.Reduce(k, arena).Pix, levels[1:], arena)
		vec.Add(z, z, enlarged(coarse, image.Rect(0, 0, fine.W, fine.H), k, arena).Pix)
	}
}

// gradient sets dst to that of the quadratic energy at f₁ of channel c. Without the shots it gives the Hessian
// times f₁. With the data weights D_k, their shares S_k and the priors' matrices P:
//
//	e_k = W_k f₁ - I_k,  -f₀ = Σ S_k e_k
//	∇E = P₁ f₁ + Σ W_kᵀ (D_k (e_k + f₀) - S_k P₀ f₀ + edgeTerm_k)
func (p *problem) gradient(dst, f1 []float32, c int, withShots bool, arena *raster.Arena) {
	defer arena.Scope()()
	e, mean := arena.Planes(len(p.shots), p.w, p.h), arena.Plane(p.w, p.h).Pix
	prior, spare := arena.Plane(p.w, p.h).Pix, arena.Plane(p.w, p.h).Pix
	clear(mean)
	for k, warp := range p.warps {
		warp.Apply(e[k].Pix, f1)
		if withShots {
			vec.Sub(e[k].Pix, e[k].Pix, p.shots[k][c].Pix)
		}
		vec.MulAdd(mean, p.share[k].Pix, e[k].Pix)
	}
	edges := p.edgeTerm(e, arena)
	vec.Mul(prior, mean, p.sceneL1[c].Pix)
	p.sceneTV.addTo(prior, mean, spare)
	vec.Mul(dst, f1, p.reflectionL1[c].Pix)
	p.reflectionTV.addTo(dst, f1, spare)
	for k, warp := range p.warps {
		vec.Sub(spare, e[k].Pix, mean)
		vec.Mul(spare, spare, p.data[k].Pix)
		vec.MulAdd(spare, p.share[k].Pix, prior)
		vec.Add(spare, spare, edges[k].Pix)
		warp.AddAdjoint(dst, spare)
	}
}

// edgeTerm returns ∇ᵀ G_k (∇e_k - Σ T_j ∇e_j) for each shot, on planes from arena. G_k
// are the weights of its gradients, and T_k their shares.
func (p *problem) edgeTerm(e []raster.Plane, arena *raster.Arena) []raster.Plane {
	terms := arena.Planes(len(e), p.w, p.h)
	defer arena.Scope()()
	fluxes, mean := arena.Planes(len(e), p.w, p.h), arena.Plane(p.w, p.h).Pix
	for _, term := range terms {
		clear(term.Pix)
	}
	for axis, step := range [...]int{1, p.w} {
		n := len(mean) - step
		clear(mean)
		for k, flux := range fluxes {
			vec.Sub(flux.Pix[:n], e[k].Pix[step:], e[k].Pix)
			vec.MulAdd(mean[:n], p.edgeShare[k].Pix, flux.Pix)
		}
		for k, term := range terms {
			flux := fluxes[k].Pix[:n]
			vec.Sub(flux, flux, mean)
			vec.Mul(flux, flux, [...]raster.Plane{p.edges[k].across, p.edges[k].down}[axis].Pix)
			vec.Sub(term.Pix, term.Pix, flux)
			vec.Add(term.Pix[step:], term.Pix[step:], flux)
		}
	}
	return terms
}

// minimise improves reflection by steps of conjugate gradients towards ∇E = 0. It stops early if ctx ends.
func (p *problem) minimise(ctx context.Context, reflection picture, steps int) {
	par.For(len(reflection), func(c int) {
		var arena raster.Arena
		gradient := raster.NewPlane(p.w, p.h)
		p.gradient(gradient.Pix, reflection[c].Pix, c, true, &arena)
		solve.CG{
			A:            func(dst, x []float32) { p.gradient(dst, x, c, false, &arena) },
			Precondition: func(z, r []float32) { precondition(z, r, p.diagonals[c], &arena) },
			Iterations:   steps,
		}.Solve(ctx, reflection[c].Pix, affine(gradient, -1, 0).Pix)
	})
}
