package align

import (
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// volume holds a cost for each label of each cell, in units of 1/costUnit. The labels of a cell lie together.
type volume struct {
	w, h, labels int
	costs        []int16
}

const costUnit = 128

func newVolume(w, h, labels int) volume { return volume{w, h, labels, make([]int16, w*h*labels)} }

// set stores scale times costs, which is from -1 to 1, as those of a label from the row top on.
func (v volume) set(top, label int, costs raster.Plane, scale float32) {
	cells := v.costs[top*v.w*v.labels+label:]
	for i, c := range costs.Pix {
		cells[i*v.labels] = int16(c * scale * costUnit)
	}
}

// semiGlobal returns the label of each cell, to a fraction, after Hirschmüller, "Stereo processing by semiglobal
// matching and mutual information", 2008. Along a path
//
//	L(p, d) = C(p, d) + min_e (L(p-1, e) + min(λ |d - e|, P))
//
// The sums along rows are in turn the costs along columns, and the reverse (Bleyer and Gelautz, "Simple but effective
// tree structures for dynamic programming-based stereo matching", 2008). Plain paths leave streaks in flat areas.
func (v volume) semiGlobal(lambda, penalty float32) raster.Plane {
	const passedOn = 3 // an eighth of the first direction's messages
	slope, jump := int32(lambda*costUnit)+1, int32(penalty*costUnit)
	// path adds the messages of one direction, each divided by 2^shift, to sums.
	path := func(sums, costs []int16, last []int32, at, stride, length, shift int) {
		clear(last)
		for ; length > 0; length, at = length-1, at+stride {
			cost, sum := costs[at*v.labels:][:len(last)], sums[at*v.labels:][:len(last)]
			least, running := last[0], last[0]
			for d, l := range last {
				running = min(l, running+slope)
				last[d], least = running, min(least, l)
			}
			for d := len(last) - 1; d >= 0; d-- {
				running = min(last[d], running+slope)
				message := min(running-least, jump)
				last[d] = message + int32(cost[d])
				sum[d] += int16(message >> (shift & 31))
			}
		}
	}
	type lines struct{ count, apart, stride, length int }
	along := func(sums, costs []int16, l lines, shift int) {
		par.Spans(l.count, 16, func(lo, hi int) {
			last := make([]int32, v.labels)
			for i := lo; i < hi; i++ {
				path(sums, costs, last, i*l.apart, l.stride, l.length, shift)
				path(sums, costs, last, i*l.apart+(l.length-1)*l.stride, -l.stride, l.length, shift)
			}
		})
	}
	rows, columns := lines{v.h, v.w, 1, v.w}, lines{v.w, 1, v.w, v.h}
	sums, first := slices.Clone(v.costs), make([]int16, len(v.costs))
	for _, order := range [][2]lines{{rows, columns}, {columns, rows}} {
		copy(first, v.costs)
		along(first, v.costs, order[0], passedOn)
		along(sums, first, order[1], 0)
	}
	labels := raster.NewPlane(v.w, v.h)
	for i := range labels.Pix {
		sum, best := sums[i*v.labels:][:v.labels], v.labels/2
		for d, s := range sum {
			if s < sum[best] {
				best = d
			}
		}
		if labels.Pix[i] = float32(best); best > 0 && best < v.labels-1 {
			labels.Pix[i] += float32(vertex(float32(sum[best-1]), float32(sum[best]), float32(sum[best+1])))
		}
	}
	return labels
}
