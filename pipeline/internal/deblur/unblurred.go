package deblur

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// unblurred is the parts of a tile that its kernel never blurred, such as a date stamp, or the subject that the camera followed.
// Undoing the blur would make them ring. The zero value has none.
type unblurred struct {
	// share is 1 on them, and falls to 0 around them.
	share raster.Plane
	// components are the photo's own.
	components []raster.Plane
}

// findUnblurred takes them out of the observation. They hold as much at the frequencies that the kernel erases, which
// is erased less the noise, as their gradients lead one to expect of anything sharp. Clipped lights do too, and are left in.
func (r restoration) findUnblurred(g grid, components [][]term, erased raster.Plane) (u unblurred) {
	luma := components[0][0]
	release := g.arena.Scope()
	dx, dy := luma.data.Gradient(g.arena)
	vec.SumSquares(dx.Pix, dx.Pix, dy.Pix)
	energy, sharp := dx.Reduce(noiseCell, g.arena).Blur(1, g.arena), erased.Blur(1, nil)
	faint := float32(0.015 * r.span) // what is sharp but fainter is noise, and rings little
	vec.Affine(energy.Pix, energy.Pix, 0.25, faint*faint+float32(4*r.noise*r.noise))
	vec.Div(sharp.Pix, sharp.Pix, energy.Pix)
	vec.Affine(sharp.Pix, sharp.Pix, 4, -4)
	vec.Clamp(sharp.Pix, sharp.Pix, 0, 1)
	if luma.unsaturated.Pix != nil {
		whole := luma.unsaturated.Reduce(noiseCell, g.arena)
		vec.Affine(whole.Pix, whole.Pix, noiseCell*noiseCell, 1-noiseCell*noiseCell)
		vec.Clamp(whole.Pix, whole.Pix, 0, 1)
		vec.Mul(sharp.Pix, sharp.Pix, erode(whole, 5).Pix)
	}
	release()
	// The padding's seams are sharp too.
	inner := image.Rectangle{Max: luma.size.Div(noiseCell)}.Inset(1)
	for i := range sharp.Pix {
		if !image.Pt(i%sharp.W, i/sharp.W).In(inner) {
			sharp.Pix[i] = 0
		}
	}
	if vec.Max(sharp.Pix) < 1 {
		return u
	}
	u.share, u.components = g.plane(), g.arena.Planes(len(components), g.W, g.H)
	dilate(sharp, 3).Enlarge(u.share, image.Point{}, noiseCell, g.arena)
	covered := g.plane()
	vec.Affine(covered.Pix, u.share.Pix, -1, 1)
	for c, terms := range components {
		copy(u.components[c].Pix, terms[0].data.Pix)
		terms[0].covered = covered
	}
	return u
}

// draw puts them back into the components of the sharp image.
func (u unblurred) draw(components []raster.Plane) {
	for c, x := range u.components {
		blend(components[c], x, u.share)
	}
}

// blend moves dst to src, which it overwrites, by a share.
func blend(dst, src, share raster.Plane) {
	vec.Sub(src.Pix, src.Pix, dst.Pix)
	vec.MulAdd(dst.Pix, src.Pix, share.Pix)
}
