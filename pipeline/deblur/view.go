package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// view is a piece of the photo in the top left corner of a grid. The rest of
// the grid is unknown, as in Almeida and Figueiredo, "Deconvolving Images With
// Unknown Boundaries Using the Alternating Direction Method of Multipliers", 2013.
type view struct {
	data raster.Plane
	size image.Point
	// exact is 0 where a pixel is clipped, and so gives only a lower bound, and 1 elsewhere. It is empty if none is.
	exact raster.Plane
}

// markClipped finds the pixels at or above white.
func (v *view) markClipped(g grid, white float32) {
	if vec.Max(v.data.Pix) < white {
		return
	}
	v.exact = g.plane()
	vec.Affine(v.exact.Pix, v.data.Pix, -1e4, 1e4*white)
	vec.Clamp(v.exact.Pix, v.exact.Pix, 0, 1)
}

// misfit sets dst to how far the data lie above a prediction of row y. It is zero where the data say nothing.
func (v *view) misfit(dst, predicted, spare []float32, y int) {
	if y >= v.size.Y {
		clear(dst)
		return
	}
	vec.Sub(dst, v.data.Row(y), predicted)
	clear(dst[v.size.X:])
	if v.exact.Pix != nil {
		vec.Clamp(spare, dst, -math.MaxFloat32, 0)
		vec.Sub(dst, dst, spare)
		vec.MulAdd(dst, spare, v.exact.Row(y))
	}
}

// inner returns the part of v that k does not mix with what lies outside it.
func (v *view) inner(k raster.Plane) image.Rectangle {
	return image.Rectangle{Max: v.size}.Inset(min(extent(k)/2+1, min(v.size.X, v.size.Y)/4))
}
