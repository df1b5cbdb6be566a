package deblur

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// follow adds to a channel c its part of a change in the brightness y. Near an edge the colours lie on the line between
// those of its two sides, and a pixel moves along that line, so no new colour appears. Where there is no edge it keeps
// its hue. So does one that loses most of its light, in which a small error of the line would show as a fringe.
//
//	c ← c + slope · change,  slope = (cov(c, y) + ε ⟨c⟩⟨y⟩) / (var(y) + ε ⟨y⟩²)
func (r refocusing) follow(c, y, change raster.Plane, arena *raster.Arena) {
	const epsilon, sigma, mostOfIt = 0.01, 1.5, 2.0 / 3
	defer arena.Scope()()
	step := min(r.cell/2, c.W, c.H)
	smallC, smallY := c.Reduce(step, arena), y.Reduce(step, arena)
	meanC, meanY := smallC.Blur(sigma, arena), smallY.Blur(sigma, arena)
	moment := func(p, mean raster.Plane) raster.Plane {
		product := arena.Plane(p.W, p.H)
		vec.Mul(product.Pix, p.Pix, smallY.Pix)
		total := product.Blur(sigma, arena)
		vec.Mul(product.Pix, mean.Pix, meanY.Pix)
		vec.AddScaled(total.Pix, epsilon-1, product.Pix)
		vec.AddScalar(total.Pix, total.Pix, float32(1e-7*r.span*r.span)) // black stays grey
		return total
	}
	ratio, slopes := moment(smallC, meanC), arena.Plane(c.W, c.H)
	vec.Div(ratio.Pix, ratio.Pix, moment(smallY, meanY).Pix)
	ratio.Enlarge(slopes, image.Point{}, step, arena)
	for i, by := range change.Pix {
		slope := slopes.Pix[i]
		if light := y.Pix[i]; by < 0 && light > 0 && !r.signed {
			slope += min(-by/(mostOfIt*light), 1) * (c.Pix[i]/light - slope)
		}
		c.Pix[i] += slope * by
	}
}
