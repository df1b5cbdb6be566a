package deblur

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// sharpness compares the steepest edges of a photo with those of a copy a quarter its size, in the
// direction where they fare worst. A perfect step scores about 1, and a wide blur about 0.3.
type sharpness struct {
	overall float64
	// best is the score of the sharpest tile that has edges of note, and place is that tile.
	best  float64
	place image.Rectangle
}

var directions = [4]image.Point{{1, 0}, {0, 1}, {1, 1}, {-1, 1}}

func (s *survey) sharpness() sharpness {
	fine, coarse := s.levels.octaves[0], s.levels.octaves[2]
	side := max(24, min(coarse.W, coarse.H)/6)
	tiles := raster.Tiles(image.Rect(1, 0, coarse.W-1, coarse.H-1), side+side/2, side+side/2)
	near, far := make([][4]float64, len(tiles)), make([][4]float64, len(tiles))
	enlarge := func(r image.Rectangle) image.Rectangle { return image.Rectangle{r.Min.Mul(4), r.Max.Mul(4)} }
	par.For(len(tiles), func(i int) {
		near[i] = steepness(fine, enlarge(tiles[i]), s.noise, s.levels.span)
		far[i] = steepness(coarse, tiles[i], s.noise/4, s.levels.span)
	})
	var meanNear, meanFar [4]float64
	for i := range tiles {
		for d := range directions {
			meanNear[d] += near[i][d] / float64(len(tiles))
			meanFar[d] += far[i][d] / float64(len(tiles))
		}
	}
	score := func(near, far [4]float64, doubt float64) float64 {
		least := math.Inf(1)
		for d := range directions {
			least = min(least, near[d]/(far[d]+doubt*meanFar[d]+tiny))
		}
		return math.Pow(least, 0.25)
	}
	out := sharpness{overall: score(meanNear, meanFar, 0), place: enlarge(tiles[0])}
	for i, tile := range tiles {
		if v := score(near[i], far[i], 0.15); v > out.best {
			out.best, out.place = v, enlarge(tile)
		}
	}
	return out
}

// steepness returns the mean fourth power of the differences in each direction, in units of span, less the part that noise adds.
func steepness(p raster.Plane, area image.Rectangle, noise, span float64) (mean [4]float64) {
	row, variance := make([]float32, area.Dx()), 2*noise*noise/(span*span)
	for d, step := range directions {
		for y := area.Min.Y; y < area.Max.Y; y++ {
			vec.Sub(row, p.Row(y + step.Y)[area.Min.X+step.X:], p.Row(y)[area.Min.X:])
			vec.Mul(row, row, row)
			vec.Affine(row, row, float32(1/(span*span)), float32(-3*variance))
			mean[d] += vec.Dot(row, row)
		}
		mean[d] = max(mean[d]/float64(area.Dx()*area.Dy())-6*variance*variance, 0)
	}
	return mean
}
