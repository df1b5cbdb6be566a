package burst

import (
	"cmp"
	"context"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/align"
)

// picked is the number of frames that Pick returns, if there are so many.
const picked = 5

// candidate is a frame of a clip, registered on the middle one.
type candidate struct {
	index      int
	sharpness  float64
	view, seen raster.Plane
}

// Pick returns which of a clip's frames to separate, the middle one first. Each of the rest is the frame that differs most
// from those before it once its dominant motion is undone, which is parallax, and is sharp. Small copies will do.
func Pick(ctx context.Context, frames []*raster.Image) ([]int, error) {
	middle := len(frames) / 2
	chosen := []int{middle}
	if len(frames) <= picked {
		for i := range frames {
			if i != middle {
				chosen = append(chosen, i)
			}
		}
		return chosen, nil
	}
	sharpness := make([]float64, len(frames))
	if err := par.Each(ctx, len(frames), func(i int) { sharpness[i] = rms(highPass(frames[i].ReduceMean(1), 1)) }); err != nil {
		return nil, err
	}
	var sides [2][]candidate
	if err := par.Each(ctx, 2, func(side int) { sides[side] = withinReach(ctx, frames, sharpness, 2*side-1) }); err != nil {
		return nil, err
	}
	left, own := slices.Concat(sides[:]...), frames[middle].ReduceMean(1)
	last, nearest := candidate{view: own.Blur(4, nil), seen: filled(own.W, own.H, 1)}, slices.Repeat([]float64{math.Inf(1)}, len(left))
	for range min(picked-1, len(left)) {
		best, most := 0, -1.0
		for i, c := range left {
			both := mul(c.seen, last.seen)
			nearest[i] = min(nearest[i], vec.Dot(abs(highPass(mul(sub(c.view, last.view), both), 12)).Pix, both.Pix)/(vec.Sum(both.Pix)+1))
			if worth := nearest[i] * math.Pow(c.sharpness, 4); worth > most && !slices.Contains(chosen, c.index) {
				best, most = i, worth
			}
		}
		last, chosen = left[best], append(chosen, left[best].index)
	}
	slices.Sort(chosen[1:])
	return chosen, nil
}

// withinReach returns the sharpest frame of each of a few runs, from the middle in one direction, for as long as they show most of its scene.
func withinReach(ctx context.Context, frames []*raster.Image, sharpness []float64, direction int) (found []candidate) {
	const runs, furthest, least = 12, 0.15, 2 // furthest is a share of the frame
	middle := frames[len(frames)/2]
	var outwards []int
	for i := len(frames)/2 + direction; i >= 0 && i < len(frames); i += direction {
		outwards = append(outwards, i)
	}
	guess, bounds := raster.Identity, middle.Bounds()
	for run := range slices.Chunk(outwards, len(outwards)/(runs+1)+1) {
		i := slices.MaxFunc(run, func(a, b int) int { return cmp.Compare(sharpness[a], sharpness[b]) })
		m, err := align.Register(ctx, middle, frames[i], align.Options{Guess: &guess, Sparse: true})
		near := m.Found && m.H.Distance(raster.Identity, bounds) < furthest*float64(max(bounds.Dx(), bounds.Dy()))
		if err != nil || !near && len(found) >= least {
			break
		}
		guess = m.H
		found = append(found, candidate{i, sharpness[i], m.WarpMean(frames[i], bounds, nil).Blur(4, nil), m.Inside(bounds, frames[i].Bounds(), nil)})
	}
	return found
}
