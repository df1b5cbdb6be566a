package burst

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/grid"
	"imgsep/internal/vec"
)

// transient is the light that the first shot has and most others lack.
type transient struct {
	// share is the part of the frame where it is plain and removable, less that where it is plain and not.
	share float64
	// removable is 0 where the light belongs to the scene, and else 1.
	removable raster.Plane
}

// findTransient judges each patch in which the first of three or more registered shots is brighter than their median.
// A reflection only adds edges (Li and Brown, "Exploiting reflection change for automatic reflection removal",
// 2013). If the median has other edges instead, the patch is a nearer part of the scene, which moved.
func findTransient(registered stack) transient {
	frame, greys := registered[0].light.grey(), make([]raster.Plane, len(registered))
	for k, f := range registered {
		greys[k] = stabilised(blend(f.light.grey(), frame, f.seen)).Reduce(2, nil).Blur(0.7, nil)
	}
	first := greys[0].Clone()
	sortPixels(greys)
	added, kept := brighter(first, greys)
	// Misplaced parts of the scene also leave the first shot darker than the others, and added light does not.
	darker := ramp(sub(greys[len(greys)/2], first), plain/2, 3*plain/2).Blur(0.03*float64(max(first.W, first.H)), nil)
	removable := mul(ramp(kept.Blur(1.5, nil), 0.3, 0.05), ramp(darker, 0.06, 0.03))
	removable = mul(removable, ramp(opaque(first, greys[(len(greys)-1)/2], removable, registered[0].unclipped.Reduce(2, nil)).Blur(1.5, nil), 0.3, 0.05))
	return transient{2*mean(mul(added, removable)) - mean(added), doubled(removable, frame.W, frame.H)}
}

// opaque returns 1 on the patches where first differs from the agreed scene because something stands before it, such as a person
// who walks by. Added light keeps the scene's edges unless it clips. A patch that is removable only in part stays whole too.
func opaque(first, agreed, removable, unclipped raster.Plane) raster.Plane {
	const faint, leastTransmission, leastRemovable = 0.004, 0.5, 0.6
	const largestLamp = 0.01 // of the frame; its glare hides edges too
	difference := abs(sub(first, agreed)).Blur(1.5, nil)
	inner := mul(ramp(difference.Clone(), plain, 2*plain), ramp(unclipped.Blur(1, nil), 0.9, 1))
	ax, ay := agreed.Gradient(nil)
	fx, fy := first.Gradient(nil)
	shared, own := mul(add(mul(ax, fx), mul(ay, fy)), inner), mul(add(mul(ax, ax), mul(ay, ay)), inner)
	mask := raster.NewPlane(first.W, first.H)
	for _, patch := range componentsAbove(difference, plain) {
		// The transmission is shared over own, and 1 where the scene has no edges to tell.
		area := float32(len(patch))
		var through, edges, free = area * faint * faint, area * faint * faint, float32(0)
		for _, i := range patch {
			through, edges, free = through+shared.Pix[i], edges+own.Pix[i], free+removable.Pix[i]
		}
		if area > largestLamp*float32(len(mask.Pix)) && (through < leastTransmission*edges || free < leastRemovable*area) {
			for _, i := range patch {
				mask.Pix[i] = 1
			}
		}
	}
	return mask
}

// plain is the difference of encoded values that is no longer noise.
const plain = 0.04

// brighter returns 1 where first plainly has more light than the sorted greys agree on, and 1 where such light belongs to the scene.
func brighter(first raster.Plane, greys []raster.Plane) (added, kept raster.Plane) {
	const moved = 0.45
	middle := (len(greys) - 1) / 2
	excess, spread := sub(first, greys[middle]), sub(greys[middle], greys[middle-1])
	sharper := sub(gradientMagnitude(first), gradientMagnitude(greys[middle]))

	added, kept = raster.NewPlane(first.W, first.H), raster.NewPlane(first.W, first.H)
	for _, patch := range componentsAbove(excess, plain) {
		var lost, gained float32
		for _, i := range patch {
			change := sharper.Pix[i]
			lost, gained = lost+max(change, 0), gained+max(-change, 0)
		}
		for _, i := range patch {
			if gained > moved*lost {
				kept.Pix[i] = 1
			} else if excess.Pix[i] > plain+3*spread.Pix[i] {
				added.Pix[i] = 1
			}
		}
	}
	return added, kept
}

func gradientMagnitude(p raster.Plane) raster.Plane {
	squares := picture{p}.squaredGradient()
	vec.Sqrt(squares.Pix, squares.Pix)
	return squares
}

// componentsAbove returns the indices of each connected component of p that lies above level.
func componentsAbove(p raster.Plane, level float32) (parts [][]int32) {
	seen, around := make([]bool, len(p.Pix)), grid.Neighbours(image.Pt(p.W, p.H))
	above := func(i int32) bool { return p.Pix[i] > level }
	for i := range int32(len(p.Pix)) {
		if !seen[i] && above(i) {
			parts = append(parts, grid.Flood(i, seen, around, above))
		}
	}
	return parts
}
