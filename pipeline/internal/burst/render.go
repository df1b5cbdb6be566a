package burst

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// renderer makes the layers at full size. It takes the reflection out of every shot, and lets
// the others correct the first only where they agree: elsewhere the first keeps its detail.
// It is not changed once made, and holds nothing that only the fit needed.
type renderer struct {
	views []view
	size  image.Point // of the first shot
	block int         // the side of the blocks over which agreement is judged

	modelled bool         // the front layer is known
	matte    raster.Plane // that of an obstruction, or empty
	patch    *patch       // nil if the first shot shows all of the scene
	chroma   *chromaPrior // nil leaves the colours alone
	gradual  raster.Plane // 1 where the reflection is taken from the first shot even if that is clipped; may be empty
	// removable, unless empty, is 1 where light that only the first shot has may be a reflection of its own.
	removable raster.Plane
	noise     float32 // the variance of a shot, in encoded units
}

func (b *burst) newRenderer(denoise float64) *renderer {
	first, e := b.shots[0].input, b.best
	views := b.views()
	r := &renderer{views: views, size: first.Bounds().Size(), block: 2, modelled: e.links != nil, matte: e.matte, removable: b.transient.removable}
	if b.reduction() > 2.5 {
		r.block = 4
	}
	if e.matte.Pix != nil {
		r.patch = b.obstructionPatch(r.views)
	} else if e.reflection != nil {
		r.patch, r.gradual = b.clippingPatch(r.views), b.fine[0].gradual()
	}
	r.noise = r.measureNoise() * float32(denoise)
	if e.reflection != nil && r.noise > 0 && !first.Bands && first.Channels > 1 {
		r.chroma = newChromaPrior(e.light, r.views)
	}
	return r
}

// tiled returns the scene and the front layer as a source of tiles.
func (r *renderer) tiled(request method.Request) *raster.Tiled {
	first := r.views[0].input
	scene := first.Shape().With(first.Channels, request.Depth)
	front := scene
	if r.matte.Pix != nil {
		front.Alpha = r.alpha(scene)
	}
	layers := raster.NewTiled(r.draw, scene, front)
	layers.Tiles = raster.Tiles(scene.Bounds(), 512, 160) // taller than usual, for the halo
	return layers.WithOutliers(request.Inputs()[0], first)
}

// alpha returns the matte at full size, within the scene's own alpha.
func (r *renderer) alpha(scene raster.Shape) *raster.Image {
	alpha := raster.New(scene.Width, scene.Height, 1, scene.Depth)
	tiles := raster.Tiles(scene.Bounds(), scene.Width, 64)
	par.For(len(tiles), func(i int) {
		p := r.tile(r.matte, tiles[i], nil)
		if scene.Alpha != nil {
			own := raster.NewPlane(p.W, p.H)
			scene.Alpha.Read(own, 0, tiles[i].Min, nil)
			p = mul(p, own)
		}
		alpha.Write(p, 0, tiles[i].Min, tiles[i], nil)
	})
	return alpha
}

// draw is the raster.Source of both layers.
func (r *renderer) draw(dst []*raster.Image, tile image.Rectangle, arena *raster.Arena) {
	area := r.withHalo(tile)
	scene, reflection := r.layers(area, arena)
	if r.matte.Pix != nil {
		// An obstruction looks as the first shot shows it, and the rest of its layer is black.
		within := ramp(r.tile(r.matte, area, arena), 0, 0.01)
		for c, p := range reflection {
			r.views[0].input.Read(p, c, area.Min, r.views[0].tone)
			vec.Mul(p.Pix, p.Pix, within.Pix)
		}
	}
	if r.chroma != nil {
		r.chroma.apply(scene, func(p raster.Plane) raster.Plane { return r.tile(p, area, arena) }, arena)
	}
	for l, layer := range []picture{scene, reflection} {
		for c, p := range layer {
			dst[l].Write(atLeast(p, 0), c, area.Min.Sub(tile.Min), dst[l].Bounds(), r.views[0].tone)
		}
	}
}

func (r *renderer) extent() raster.Extent {
	return raster.Extent{X: float64(r.size.X), Y: float64(r.size.Y)}
}

// tile returns an area of a plane of the fine size, at the full size.
func (r *renderer) tile(p raster.Plane, area image.Rectangle, arena *raster.Arena) raster.Plane {
	dst := arena.Plane(area.Dx(), area.Dy())
	p.ResizeTile(dst, area.Min, r.extent(), arena)
	return dst
}

// withHalo returns the whole blocks around tile that its pixels depend on.
func (r *renderer) withHalo(tile image.Rectangle) image.Rectangle {
	return image.Rectangle{tile.Min.Div(r.block).Mul(r.block), tile.Max.Div(r.block).Mul(r.block)}.Inset(-5 * r.block)
}

// measureNoise returns the variance of the first shot about the median, in the quieter parts of a few tiles.
func (r *renderer) measureNoise() float32 {
	const side = 48
	var arena raster.Arena
	var variances []float32
	first := r.views[0].input
	for _, region := range raster.Tiles(first.Bounds(), first.Width/4+1, first.Height/4+1) {
		release := arena.Scope()
		centre := region.Min.Add(region.Max).Div(2)
		t := r.compare(image.Rectangle{centre, centre}.Inset(-side/2), &arena)
		t.sortPixels()
		squares := raster.NewPlane(side, side)
		for c := range t.excess {
			vec.MulAdd(squares.Pix, t.middle(c).Pix, t.middle(c).Pix)
		}
		variances = append(variances, squares.Reduce(8, &arena).Pix...)
		release()
	}
	return max(quantile(variances, variances, 0.4)/float32(first.Channels), 1e-8)
}

// layers returns the scene and the reflection on area.
func (r *renderer) layers(area image.Rectangle, arena *raster.Arena) (scene, reflection picture) {
	t := r.compare(area, arena)
	if r.patch != nil {
		r.patch.apply(t, func(p raster.Plane) raster.Plane { return r.tile(p, area, arena) }, arena)
	}
	if r.modelled && r.noise > 0 {
		t.shrink(r.noise, arena)
	}
	if len(r.views) < 3 || r.modelled && r.noise == 0 {
		return t.first, t.reflection // two shots have no majority, and no denoising leaves the plain difference
	}
	t.sortPixels()
	confidence := r.confidence(t, area, arena)
	vec.Mul(confidence.Pix, confidence.Pix, t.sigma.Pix)
	correction, spare := arena.Plane(area.Dx(), area.Dy()).Pix, arena.Plane(area.Dx(), area.Dy()).Pix
	reach := 2.5 * float32(math.Sqrt(float64(r.noise)))
	for c, planes := range t.excess {
		// Within the noise the mean is steadier than the median: this is one step towards Huber's estimate.
		copy(correction, t.middle(c).Pix)
		for _, p := range planes {
			vec.Sub(spare, p.Pix, t.middle(c).Pix)
			vec.Clamp(spare, spare, -reach, reach)
			vec.AddScaled(correction, 1/float32(len(planes)), spare)
		}
		vec.Mul(spare, correction, confidence.Pix)
		vec.Sub(t.first[c].Pix, t.first[c].Pix, spare)
		// What was removed beyond the noise belongs to the reflection.
		vec.Clamp(spare, correction, -2*reach, 2*reach)
		vec.Sub(spare, correction, spare)
		vec.MulAdd(t.reflection[c].Pix, spare, confidence.Pix)
	}
	return t.first, t.reflection
}

// confidence returns how far the median may replace the first shot, from 0 to 1. The other shots must agree
// with each other, and differ from the first only by noise or by light that a reflection would add.
// Misplaced edges fail the former test, and shaken shots the latter.
func (r *renderer) confidence(t *comparison, area image.Rectangle, arena *raster.Arena) raster.Plane {
	const noiseAllowed, uncertaintyAllowed, addedAllowed = 16, 2, 2.5
	confidence, channels := arena.Plane(area.Dx(), area.Dy()), float32(len(t.excess))
	defer arena.Scope()()
	pooled := func(p raster.Plane) raster.Plane { return p.Reduce(r.block, arena).Blur(1, arena) }
	dispersion, allowed := arena.Plane(confidence.W, confidence.H), pooled(combined(arena, vec.Mul, t.uncertainty[0], t.uncertainty[0]))
	affine(allowed, uncertaintyAllowed*channels, noiseAllowed*r.noise*channels+1e-12)
	clear(dispersion.Pix)
	for c, planes := range t.excess {
		release := arena.Scope()
		middle, half := t.middle(c), len(planes)/2
		// The narrowest range that holds a majority of the shots.
		narrowest := combined(arena, vec.Sub, planes[half], planes[0])
		for i := 1; i+half < len(planes); i++ {
			sortPixels([]raster.Plane{narrowest, combined(arena, vec.Sub, planes[i+half], planes[i])})
		}
		affine(narrowest, 2, 0)
		vec.MulAdd(dispersion.Pix, narrowest.Pix, narrowest.Pix)
		vec.MulAdd(dispersion.Pix, middle.Pix, middle.Pix)
		added := pooled(middle)
		// A thin part of the scene at another depth also shows in one shot only, but not just where the reflection is.
		explained := smaller(abs(added.Clone()), affine(pooled(combined(arena, vec.Div, t.reflection[c], t.sigma)), 0.5, 0))
		if r.removable.Pix != nil {
			explained = larger(explained, mul(atLeast(added, 0), pooled(r.tile(r.removable, area, arena))))
		}
		affine(explained, addedAllowed, 0)
		vec.MulAdd(allowed.Pix, explained.Pix, explained.Pix)
		release()
	}
	ratio := pooled(dispersion)
	vec.Div(ratio.Pix, ratio.Pix, allowed.Pix)
	ramp(ratio, 2, 0.7).Enlarge(confidence, image.Point{}, r.block, arena)
	return confidence
}
