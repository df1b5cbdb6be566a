package deblur

import (
	"image"

	"imgsep/imgio/raster"
	cells "imgsep/internal/grid"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// A lamp is far brighter than white, so its smear clips to a shape with sharp edges, which pass for those of a
// sharp photo. The search therefore does not see lamps. But the trail of a small one is a picture of the
// kernel, as in Hu, Cho, Wang and Yang, "Deblurring Low-light Images with Light Streaks", 2014.

// lights is a copy of the photo, cell times smaller, in which its lamps and trails are found.
type lights struct {
	cell int
	// peak is each pixel's brightest channel, and background is that without trails.
	peak, background raster.Plane
	clips            bool
}

const (
	lightsPixels = 1_500_000
	// trailWidth is the widest line that counts as thin, and trailContrast how far it stands above its background.
	trailWidth    = 9
	trailContrast = 0.1
	// abruptRim is how far the rim of a lamp falls within three pixels, on average. lampMargin is the side of what is hidden around each of its pixels.
	abruptRim  = 0.07
	lampMargin = 7
)

func newLights(img *raster.Image, cell int) lights {
	peak := brightestChannel(img, cell)
	return lights{cell, peak, withoutTrails(peak), camera.Clips(img)}
}

// brightestChannel returns that of each pixel of img, reduced by cell.
func brightestChannel(img *raster.Image, cell int) raster.Plane {
	planes := img.Reduce(cell, nil)
	for _, p := range planes[1:] {
		for i, v := range p.Pix {
			planes[0].Pix[i] = max(planes[0].Pix[i], v)
		}
	}
	return planes[0]
}

// withoutTrails returns the morphological opening of p, which has no thin bright lines.
func withoutTrails(p raster.Plane) raster.Plane { return dilate(erode(p, trailWidth), trailWidth) }

// dilate returns the largest value of p in a square of odd side around each pixel, and erode the smallest.
func dilate(p raster.Plane, side int) raster.Plane {
	r := side / 2
	wide := raster.NewPlane(p.W+2*r, p.H+2*r)
	p.Read(wide, image.Pt(-r, -r))
	for _, stride := range []int{1, wide.W} {
		for span := 1; span < side; span = min(2*span, side) {
			later := wide.Pix[min(span, side-span)*stride:]
			for i, v := range later {
				if v > wide.Pix[i] {
					wide.Pix[i] = v
				}
			}
		}
	}
	out := raster.NewPlane(p.W, p.H)
	wide.Read(out, image.Point{})
	return out
}

func erode(p raster.Plane, side int) raster.Plane {
	negative := raster.NewPlane(p.W, p.H)
	vec.Scale(negative.Pix, p.Pix, -1)
	out := dilate(negative, side)
	vec.Scale(out.Pix, out.Pix, -1)
	return out
}

func (l lights) onTrail(i int32) bool { return l.peak.Pix[i]-l.background.Pix[i] > trailContrast }

func (l lights) components(seed, open func(i int32) bool) [][]int32 {
	return cells.Components(len(l.peak.Pix), cells.Neighbours(image.Pt(l.peak.W, l.peak.H)), seed, open)
}

// lamps returns 1 on and around the clipped areas whose rim is abrupt, with their trails. It is empty if there are none.
// White paper or sky also clips, but fades into what lies beside it as any blurred edge does.
func (l lights) lamps() (mask raster.Plane) {
	if !l.clips || vec.Max(l.peak.Pix) < camera.ClipLevel {
		return mask
	}
	darkest := erode(l.peak, 7)
	clipped := func(i int32) bool { return l.peak.Pix[i] >= camera.ClipLevel }
	for _, area := range l.components(clipped, func(i int32) bool { return clipped(i) || l.onTrail(i) }) {
		var rim, drop float32
		for _, i := range area {
			if clipped(i) && darkest.Pix[i] < camera.ClipLevel {
				rim, drop = rim+1, drop+1-darkest.Pix[i]
			}
		}
		if drop <= abruptRim*rim {
			continue
		}
		if mask.Pix == nil {
			mask = raster.NewPlane(l.peak.W, l.peak.H)
		}
		for _, i := range area {
			mask.Pix[i] = 1
		}
	}
	if mask.Pix == nil {
		return mask
	}
	return dilate(mask, lampMargin)
}

// hide replaces the lamps in brightness, which has the photo's size, by a smooth continuation of their surroundings.
func (l lights) hide(brightness, lamps raster.Plane) {
	known := raster.NewPlane(lamps.W, lamps.H)
	vec.Affine(known.Pix, lamps.Pix, -1, 1)
	filled, share := brightness.Reduce(l.cell, nil).Fill(known).Blur(1.5, nil), lamps.Blur(1.5, nil)
	vec.Scale(share.Pix, share.Pix, 2)
	vec.Clamp(share.Pix, share.Pix, 0, 1)
	var arena raster.Arena
	for _, band := range raster.Tiles(image.Rect(0, 0, brightness.W, brightness.H), brightness.W, 64) {
		release, planes := arena.Scope(), arena.Planes(2, band.Dx(), band.Dy())
		filled.Enlarge(planes[0], band.Min, l.cell, &arena)
		share.Enlarge(planes[1], band.Min, l.cell, &arena)
		rows := brightness.Pix[band.Min.Y*brightness.W : band.Max.Y*brightness.W]
		vec.Sub(planes[0].Pix, planes[0].Pix, rows)
		vec.MulAdd(rows, planes[0].Pix, planes[1].Pix)
		release()
	}
}
