package channels

import (
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Colour returns how a slide would look on white with only one stain, given the amounts of all as bands.
func Colour(amounts *raster.Image, mixing [][]float64, stain int, depth raster.Depth) *raster.Image {
	return amounts.Map(len(mixing), depth, func(row []float32, c, y int) {
		amounts.ReadRow(row, stain, 0, y, nil)
		vec.Scale(row, row, float32(-math.Ln10*mixing[c][stain]))
		vec.Clamp(row, row, -30, 0)
		vec.Exp(row, row)
	})
}
