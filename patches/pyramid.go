package patches

import (
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Pyramid is an image as its zero-mean detail at each scale, and the means that are
// left (Burt and Adelson, "The Laplacian pyramid as a compact image code", 1983).
// Change the detail, and Merge gives an image without seams between patches.
type Pyramid struct {
	// Detail runs from fine to coarse, halving in size.
	Detail []raster.Plane
	// Mean is half the size of the coarsest detail.
	Mean raster.Plane
}

// Split takes p apart into levels scales, and overwrites it with the finest.
// The sides of p must be multiples of 1<<levels. Planes come from arena.
func Split(p raster.Plane, levels int, arena *raster.Arena) Pyramid {
	pyramid := Pyramid{Mean: p}
	for range levels {
		detail := pyramid.Mean
		pyramid.Mean = detail.Reduce(2, arena)
		addDoubled(detail, -1, pyramid.Mean, arena)
		pyramid.Detail = append(pyramid.Detail, detail)
	}
	return pyramid
}

// Merge puts the image together again, in the plane that was split.
func (p Pyramid) Merge(arena *raster.Arena) raster.Plane {
	image := p.Mean
	for _, detail := range slices.Backward(p.Detail) {
		addDoubled(detail, 1, image, arena)
		image = detail
	}
	return image
}

// addDoubled adds to dst sign times half, interpolated linearly to twice its size.
// Its fixed weights of 3/4 and 1/4 allow what a general resize does not: whole rows in vector kernels.
func addDoubled(dst raster.Plane, sign float32, half raster.Plane, arena *raster.Arena) {
	defer arena.Scope()()
	w := half.W
	near, even, odd := arena.Plane(w, 1).Pix, arena.Plane(w, 1).Pix, arena.Plane(w, 1).Pix
	wide := arena.Plane(dst.W, 1).Pix
	for y := range half.H {
		row := half.Row(y)
		vec.Scale(near, row, 3)
		vec.Add(even[1:], near[1:], row)
		vec.Add(odd, near, row[1:])
		even[0], odd[w-1] = 4*row[0], 4*row[w-1]
		vec.Interleave(wide, even, odd)
		vec.AddScaled(dst.Row(max(2*y-1, 0)), sign/16, wide)
		vec.AddScaled(dst.Row(2*y), 3*sign/16, wide)
		vec.AddScaled(dst.Row(2*y+1), 3*sign/16, wide)
		vec.AddScaled(dst.Row(min(2*y+2, dst.H-1)), sign/16, wide)
	}
}
