package deblur

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// chart returns a picture of f: its kernels on a grid over frame, at one scale, each with its peak at 1. It is empty if f is nil.
func (f field) chart(frame image.Rectangle) raster.Plane {
	if f == nil {
		return raster.Plane{}
	}
	const alongLongerSide, leastCell, largestCell = 12, 15, 63
	pitch := (max(frame.Dx(), frame.Dy()) + alongLongerSide - 1) / alongLongerSide
	var kernels []raster.Plane
	columns, side := 0, leastCell
	for _, area := range raster.Tiles(frame, pitch, pitch) {
		k := f(centreOf(area))
		if kernels, side = append(kernels, k), max(side, k.W+2, k.H+2); area.Min.Y == frame.Min.Y {
			columns++
		}
	}
	factor := (side + largestCell - 1) / largestCell
	cell := (side+factor-1)/factor | 1
	chart := raster.NewPlane(columns*cell, len(kernels)/columns*cell)
	for i, k := range kernels {
		corner := middle(k).Sub(image.Pt(cell, cell).Mul(factor).Div(2))
		k = cut(k, image.Rect(0, 0, cell*factor, cell*factor).Add(corner)).Reduce(factor, nil)
		gain := 1 / vec.Max(k.Pix)
		for y := range cell {
			vec.Scale(chart.Row(i/columns*cell + y)[i%columns*cell:][:cell], k.Row(y), gain)
		}
	}
	return chart
}
