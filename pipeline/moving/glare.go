package moving

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// glare is the light that the first shot has and most others lack.
type glare struct {
	// share is the part of the frame where it is plain and the others agree.
	share float64
	// removable is 0 where the light belongs to the scene, and else 1.
	removable raster.Plane
}

// findGlare judges each patch in which the first of three or more registered shots is brighter than their median.
// A reflection only adds edges (Li and Brown, "Exploiting reflection change for automatic reflection removal",
// 2013). If the median has other edges instead, the patch is a nearer part of the scene, which moved.
func findGlare(greys []raster.Plane) glare {
	const plain, moved = 0.04, 0.45
	frame := greys[0]
	for k, grey := range greys {
		greys[k] = perceived(grey).Reduce(2, nil).Blur(0.7, nil)
	}
	first := greys[0].Clone()
	rank(greys)
	middle := (len(greys) - 1) / 2
	excess, spread := combined(vec.Sub, first, greys[middle]), combined(vec.Sub, greys[middle], greys[middle-1])
	sharper := combined(vec.Sub, steepness(first), steepness(greys[middle]))

	count, kept := 0, raster.NewPlane(first.W, first.H)
	for _, patch := range patches(excess, plain) {
		var lost, gained float32
		for _, i := range patch {
			change := sharper.Pix[i]
			lost, gained = lost+max(change, 0), gained+max(-change, 0)
		}
		for _, i := range patch {
			if gained > moved*lost {
				kept.Pix[i] = 1
			} else if excess.Pix[i] > plain+3*spread.Pix[i] {
				count++
			}
		}
	}
	kept = kept.Blur(1.5, nil)
	ramp(kept.Pix, kept.Pix, 0.3, 0.05)
	return glare{float64(count) / float64(len(kept.Pix)), enlarged(kept, frame.W, frame.H)}
}

// steepness returns the length of p's gradient.
func steepness(p raster.Plane) raster.Plane {
	squares := picture{p}.squaredGradient()
	vec.Sqrt(squares.Pix, squares.Pix)
	return squares
}

// patches returns the indices of each connected part of p that lies above level.
func patches(p raster.Plane, level float32) (found [][]int) {
	taken, bounds := make([]bool, len(p.Pix)), image.Rect(0, 0, p.W, p.H)
	for seed, v := range p.Pix {
		if taken[seed] || v <= level {
			continue
		}
		patch := []int{seed}
		taken[seed] = true
		for next := 0; next < len(patch); next++ {
			for _, step := range [...]image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
				at := image.Pt(patch[next]%p.W, patch[next]/p.W).Add(step)
				if i := at.Y*p.W + at.X; at.In(bounds) && !taken[i] && p.Pix[i] > level {
					taken[i], patch = true, append(patch, i)
				}
			}
		}
		found = append(found, patch)
	}
	return found
}
