package raster

import (
	"image"
	"math"
)

// Homography maps a pixel of one frame, the fixed one, to its place in another.
// It is a 3 by 3 matrix, row after row, and pixel centres lie at whole numbers.
type Homography [9]float64

// Identity leaves every pixel in place.
var Identity = Homography{1, 0, 0, 0, 1, 0, 0, 0, 1}

// Translation returns the homography that adds dx,dy.
func Translation(dx, dy float64) Homography { return Homography{1, 0, dx, 0, 1, dy, 0, 0, 1} }

// Scaling returns the homography from a frame to one that is sx by sy times as large and has the same top left corner.
func Scaling(sx, sy float64) Homography {
	return Homography{sx, 0, (sx - 1) / 2, 0, sy, (sy - 1) / 2, 0, 0, 1}
}

// Mirror returns the homography that swaps left and right in a frame of the given width.
func Mirror(width int) Homography { return Homography{-1, 0, float64(width - 1), 0, 1, 0, 0, 0, 1} }

// Apply returns the place of x,y.
func (h Homography) Apply(x, y float64) (u, v float64) {
	w := h[6]*x + h[7]*y + h[8]
	return (h[0]*x + h[1]*y + h[2]) / w, (h[3]*x + h[4]*y + h[5]) / w
}

// Mul returns the homography that applies first and then h.
func (h Homography) Mul(first Homography) Homography {
	var product Homography
	for i := range product {
		row, column := i/3*3, i%3
		product[i] = h[row]*first[column] + h[row+1]*first[3+column] + h[row+2]*first[6+column]
	}
	return product.normalised()
}

// Inverse returns the homography that undoes h.
func (h Homography) Inverse() Homography {
	return Homography{
		h[4]*h[8] - h[5]*h[7], h[2]*h[7] - h[1]*h[8], h[1]*h[5] - h[2]*h[4],
		h[5]*h[6] - h[3]*h[8], h[0]*h[8] - h[2]*h[6], h[2]*h[3] - h[0]*h[5],
		h[3]*h[7] - h[4]*h[6], h[1]*h[6] - h[0]*h[7], h[0]*h[4] - h[1]*h[3],
	}.normalised()
}

func (h Homography) normalised() Homography {
	if last := h[8]; last != 0 {
		for i := range h {
			h[i] /= last
		}
	}
	return h
}

// Reduced returns h for the copies that Reduce(k) makes of both frames.
func (h Homography) Reduced(k int) Homography { return h.scaled(1 / float64(k)) }

// Enlarged is the inverse of Reduced.
func (h Homography) Enlarged(k int) Homography { return h.scaled(float64(k)) }

func (h Homography) scaled(s float64) Homography {
	if h == Identity {
		return h // rounding must not turn it into a motion
	}
	return Scaling(s, s).Mul(h).Mul(Scaling(1/s, 1/s))
}

// Distance returns how far apart h and other put a corner of area, at most.
func (h Homography) Distance(other Homography, area image.Rectangle) float64 {
	worst := 0.0
	for _, p := range corners(area) {
		u, v := h.Apply(p[0], p[1])
		s, t := other.Apply(p[0], p[1])
		worst = max(worst, math.Hypot(u-s, v-t))
	}
	return worst
}

// corners returns the centres of the corner pixels of area.
func corners(area image.Rectangle) [4][2]float64 {
	x0, y0, x1, y1 := float64(area.Min.X), float64(area.Min.Y), float64(area.Max.X-1), float64(area.Max.Y-1)
	return [4][2]float64{{x0, y0}, {x1, y0}, {x0, y1}, {x1, y1}}
}

// wholeShift reports whether h only moves pixels by a whole step, and which.
func (h Homography) wholeShift() (image.Point, bool) {
	step := image.Pt(int(h[2]), int(h[5]))
	return step, h == Translation(float64(step.X), float64(step.Y))
}
