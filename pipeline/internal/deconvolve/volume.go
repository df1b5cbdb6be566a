package deconvolve

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// extent is a size or a place along x, y and z.
type extent [3]int

// volume is slices of one size. As a point spread function it has odd sides, and its origin in the middle.
type volume []raster.Plane

func newVolume(size extent) volume { return raster.NewPlanes(size[2], size[0], size[1]) }

func (v volume) size() extent { return extent{v[0].W, v[0].H, len(v)} }

func (v volume) middle() extent { return extent{v[0].W / 2, v[0].H / 2, len(v) / 2} }

func (v volume) at(p extent) float32 { return v[p[2]].At(p[0], p[1]) }

// each calls visit with the place and the sample of every voxel.
func (v volume) each(visit func(p extent, sample *float32)) {
	for z, plane := range v {
		for y := range plane.H {
			row := plane.Row(y)
			for x := range row {
				visit(extent{x, y, z}, &row[x])
			}
		}
	}
}

func (v volume) sum() (total float64) {
	for _, p := range v {
		total += vec.Sum(p.Pix)
	}
	return total
}

// energy returns the sum of squares, which is the mean power of the transfer function.
func (v volume) energy() (total float64) {
	for _, p := range v {
		total += vec.Dot(p.Pix, p.Pix)
	}
	return total
}

func (v volume) peak() (place extent, top float32) {
	top = -math.MaxFloat32
	v.each(func(p extent, sample *float32) {
		if *sample > top {
			place, top = p, *sample
		}
	})
	return place, top
}

// around returns a copy of the voxels within reach of centre. Those beyond v are zero.
func (v volume) around(centre, reach extent) volume {
	out := newVolume(extent{2*reach[0] + 1, 2*reach[1] + 1, 2*reach[2] + 1})
	for z, p := range out {
		if from := z + centre[2] - reach[2]; from >= 0 && from < len(v) {
			p.Image().Paste(v[from].Image(), image.Pt(reach[0]-centre[0], reach[1]-centre[1]))
		}
	}
	return out
}

// trimmed returns the function v within limit, without the rim that holds next to no light, and with a total of 1.
func (v volume) trimmed(limit extent) volume {
	const rim = 0.002
	reach := v.middle()
	for axis := range reach {
		reach[axis] = min(reach[axis], limit[axis])
	}
	v = v.around(v.middle(), reach)
	middle, total := reach, v.sum()
	for axis := range reach {
		light := make([]float64, reach[axis]+1)
		v.each(func(p extent, sample *float32) {
			light[max(p[axis]-middle[axis], middle[axis]-p[axis])] += float64(*sample)
		})
		for lost := light[reach[axis]]; reach[axis] > 0 && lost < rim*total; lost += light[reach[axis]] {
			reach[axis]--
		}
	}
	v = v.around(middle, reach)
	scale := float32(1 / v.sum())
	for _, p := range v {
		vec.Scale(p.Pix, p.Pix, scale)
	}
	return v
}

// widths returns the full width at half the maximum along each axis, through the peak.
func (v volume) widths() (widths [3]float64) {
	peak, top := v.peak()
	for axis, n := range v.size() {
		for _, step := range []int{-1, 1} {
			p, last, next := peak, top, top
			for ; next > top/2; widths[axis]++ {
				if p[axis], last, next = p[axis]+step, next, 0; p[axis] >= 0 && p[axis] < n {
					next = v.at(p)
				}
			}
			widths[axis] -= float64((top/2 - next) / (last - next))
		}
	}
	return widths
}
