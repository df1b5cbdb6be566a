package deblur

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// depthLayer is the restoration of the brightness in a box of a composite, under one disc. A wide disc leaves
// no fine detail, so the box is reduced by factor. The image of the restoration is that small copy.
type depthLayer struct {
	restoration
	grid
	otf    fft.Spectrum
	box    image.Rectangle
	factor int
	// reach is the radius of the disc in the small copy, rounded up.
	reach int
}

func (r refocusing) layer(radius float64, box image.Rectangle, arena *raster.Arena) depthLayer {
	const widest, leastHalved, tikhonov = 7, 3.5, 0.001
	l := depthLayer{restoration: r.restoration, box: box, factor: 1}
	// The radius is known only to a share of itself, so a wider disc has more error, which acts as noise.
	l.strength *= math.Sqrt(r.radii[0] / radius)
	// A photo that was mapped at a coarser octave is restored there too, unless the disc would be a dot.
	for ; radius > widest || l.factor < r.unit() && radius > leastHalved; radius /= 2 {
		l.factor *= 2
	}
	l.kernel, l.reach = lensDisc(radius), int(radius)+1
	l.tikhonov, l.iterations = tikhonov*effectiveArea(l.kernel), fullIterations
	size := box.Size().Add(image.Pt(l.factor-1, l.factor-1)).Div(l.factor)
	l.img = raster.New(size.X, size.Y, 1, raster.Float32)
	l.grid = newGrid(image.Pt(fft.Size(size.X+l.kernel.W+4), fft.Size(size.Y+l.kernel.H+4)), arena)
	l.otf = l.transfer(l.kernel)
	return l
}

// addTo restores the layer, and adds the change to t at its shares. A sharper neighbour
// would ring under the disc k, so the restorer sees it as it would be at this depth:
//
//	y' = y + done (k∗sharp - y),  sharp ← sharp + shares · agreement · (restore(y', k) - y)
func (l depthLayer) addTo(ctx context.Context, t composite, shares raster.Plane) {
	seen, y := l.reduced(t.seen), l.reduced(t.sharp)
	padPeriodic(y, l.img.Bounds().Size())
	l.reblur(y)
	vec.Sub(y.Pix, y.Pix, seen.Pix)
	vec.FMA(y.Pix, y.Pix, l.reduced(t.done).Pix, seen.Pix)
	work := l.plane()
	copy(work.Pix, y.Pix)
	l.img.Write(work, 0, image.Point{}, l.img.Bounds(), l.tone)
	x := l.restore(ctx, l.grid, l.otf, l.img.Bounds())[0]
	if ctx.Err() != nil {
		return
	}
	agreement, change := l.agreement(x, y), l.arena.Plane(l.box.Dx(), l.box.Dy())
	l.limitOvershoot(x, seen)
	vec.Sub(x.Pix, x.Pix, seen.Pix)
	vec.Mul(x.Pix, x.Pix, agreement.Pix)
	x.Enlarge(change, image.Point{}, l.factor, l.arena)
	left, right := l.box.Min.X, l.box.Max.X
	for j := range change.H {
		row, y := change.Row(j), l.box.Min.Y+j
		vec.Mul(row, row, shares.Row(y)[left:])
		vec.Add(t.sharp.Row(y)[left:right], row, t.sharp.Row(y)[left:])
	}
}

// reduced returns the small copy of a plane of the composite, on the grid.
func (l depthLayer) reduced(p raster.Plane) raster.Plane {
	small := l.plane()
	defer l.arena.Scope()()
	large := l.arena.Plane(l.W*l.factor, l.H*l.factor)
	p.Read(large, l.box.Min)
	copy(small.Pix, large.Reduce(l.factor, l.arena).Pix)
	return small
}

// reblur convolves p with the disc.
func (l depthLayer) reblur(p raster.Plane) {
	defer l.arena.Scope()()
	spectrum := l.spectrum()
	l.Forward(spectrum, p.Pix)
	spectrum.Mul(spectrum, l.otf)
	l.Inverse(p.Pix, spectrum)
}

// agreement returns how far the restoration x is believed at each pixel. It falls where the photo y has what the
// disc cannot have made, such as a sharp hair that the map missed, and where x differs from y only by noise:
//
//	⟨(x - y)²⟩ / (⟨(x - y)²⟩ + γ ⟨(k∗x - y)²⟩)
func (l depthLayer) agreement(x, y raster.Plane) raster.Plane {
	const gamma = 3
	energy := func(p raster.Plane) raster.Plane {
		squares := l.zeros()
		for j := range l.img.Height {
			row := squares.Row(j)[:l.img.Width]
			vec.Sub(row, p.Row(j), y.Row(j))
			vec.Mul(row, row, row)
		}
		return squares.Blur(float64(l.reach), l.arena)
	}
	predicted := l.plane()
	copy(predicted.Pix, x.Pix)
	l.reblur(predicted)
	moved, misfit := energy(x), energy(predicted)
	vec.Affine(misfit.Pix, misfit.Pix, gamma, tiny)
	vec.Add(misfit.Pix, misfit.Pix, moved.Pix)
	vec.Div(moved.Pix, moved.Pix, misfit.Pix)
	return moved
}

// limitOvershoot keeps x near the range that the photo y has close by. An edge that hides another depth fits no one
// disc, and would get a halo. Its dark side shows most, so the floor is a share of the least light, and the ceiling looks less far.
func (l depthLayer) limitOvershoot(x, y raster.Plane) {
	const under, over = 0.15, 0.5
	defer l.arena.Scope()()
	sigma := 0.4 * float64(l.reach)
	least, most := erode(y, 2*l.reach+1).Blur(sigma, l.arena), dilate(y, l.reach|1).Blur(sigma/2, l.arena)
	for i, seen := range y.Pix {
		lo, hi := min(least.Pix[i], seen), max(most.Pix[i], seen)
		floor := lo
		if lo > 0 {
			floor -= under * (hi - lo) * lo / hi
		}
		x.Pix[i] = min(max(x.Pix[i], floor), hi+over*(hi-lo))
	}
}
