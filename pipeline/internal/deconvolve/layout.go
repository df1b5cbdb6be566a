package deconvolve

import (
	"math"

	"imgsep/internal/fft"
)

// cut is how one axis of a measurement is divided among blocks.
type cut struct {
	// length is that of the measurement, and count the number of blocks along it.
	length, count int
	// window is how many samples a block sees, and size how many it restores: the others hold the specimen beyond.
	window, size int
}

// span returns the samples that block i gives.
func (c cut) span(i int) (lo, hi int) { return i * c.length / c.count, (i + 1) * c.length / c.count }

// start returns the first sample that the block sees which gives lo..hi.
func (c cut) start(lo, hi int) int { return min(max((lo+hi-c.window)/2, 0), c.length-c.window) }

// margin returns how many samples of a block lie before its window.
func (c cut) margin() int { return (c.size - c.window) / 2 }

// layout is the cuts along x, y and z.
type layout [3]cut

func (l layout) blocks() int { return l[0].count * l[1].count * l[2].count }

// The most voxels of a block. A stack's take about 40 bytes each, and are shared among the cores. Each core has a plane's to itself.
const (
	stackBlock = 13_200_000
	planeBlock = 1 << 20
)

// feather is how far neighbouring blocks fade into each other across a slice.
const feather = 6

// newLayout returns the cheapest layout for a measurement of the given size and the functions of its channels,
// in blocks of at most so many voxels.
func newLayout(size extent, psfs []volume, most int) (best layout) {
	var reach extent
	for _, h := range psfs {
		for axis, n := range h.middle() {
			reach[axis] = max(reach[axis], n)
		}
	}
	var choices [3][]cut
	for axis := range 2 {
		// Light from far to the side is faint and smooth, so both sides can share one margin.
		choices[axis] = cuts(size[axis], max(reach[axis], 16), feather+max(reach[axis]/2, 12), fft.Size)
	}
	// Light out of focus is as strong as that in focus, so each end needs a margin of its own.
	choices[2] = cuts(size[2], 2*reach[2], max(reach[2]/2, 4), fft.Depth)
	least := math.Inf(1)
	if size[2] == 1 {
		most = min(most, planeBlock)
	}
	for _, x := range choices[0] {
		for _, y := range choices[1] {
			for _, z := range choices[2] {
				// Planes that outgrow the cache cost more for each sample.
				l, plane := layout{x, y, z}, float64(x.size*y.size)
				cost := float64(l.blocks()*z.size) * plane * math.Pow(max(plane/(320*320), 1), 0.2)
				if x.size*y.size*z.size <= most && cost < least {
					best, least = l, cost
				}
			}
		}
	}
	return best
}

// cuts returns the ways to divide an axis into blocks that have a margin, and see an overlap on each side of what they give.
func cuts(length, margin, overlap int, fitting func(int) int) (all []cut) {
	const longest = 2048
	for size := fitting(margin + 1); size <= longest; size = fitting(size + 1) {
		window := size - margin
		switch {
		case window >= length:
			return append(all, cut{length, 1, length, size})
		case window >= (length+1)/2+overlap && length >= 2*overlap:
			all = append(all, cut{length, 2, window, size})
		case window >= 3*overlap:
			all = append(all, cut{length, (length-1)/(window-2*overlap) + 1, window, size})
		}
	}
	return all
}
