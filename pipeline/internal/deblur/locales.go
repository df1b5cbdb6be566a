package deblur

import (
	"cmp"
	"image"
	"math/cmplx"
	"slices"

	"imgsep/imgio/raster"
	cells "imgsep/internal/grid"
)

// locale is one place of the frame, with its blur.
type locale struct {
	area image.Rectangle
	// kernel is empty if the place is kept as it is.
	kernel raster.Plane
	// streak, if not zero, is the end of a path that is the place's own and not the camera's, and evidence is that for it.
	streak   complex128
	evidence float64
}

// locales cover the photo, in reading order.
type locales []locale

func (l locale) kept() bool { return l.kernel.Pix == nil }

// subjects finds the groups of neighbours whose own streaks are alike, and returns the most evidence that any has. Those
// with too little lose their streaks. A shadow or a fold may look like a streak, so each place counts only up to 1.
func (all locales) subjects() (most float64) {
	columns := 0
	for columns < len(all) && all[columns].area.Min.Y == 0 {
		columns++
	}
	neighbours := cells.Neighbours(image.Pt(columns, len(all)/columns))
	alike := func(i int32) [4]int32 {
		around, u := neighbours(i), all[i].streak
		for n, j := range around {
			if j != cells.None && min(cmplx.Abs(u-all[j].streak), cmplx.Abs(u+all[j].streak)) > 0.2*cmplx.Abs(u) {
				around[n] = cells.None
			}
		}
		return around
	}
	moves := func(i int32) bool { return all[i].streak != 0 }
	for _, group := range cells.Components(len(all), alike, moves, moves) {
		total := 0.0
		for _, i := range group {
			total += min(all[i].evidence, 1)
		}
		if most = max(most, total); total > margins.Subject {
			continue
		}
		for _, i := range group {
			all[i] = locale{area: all[i].area}
		}
	}
	return most
}

// blurred returns the share of the places that are not kept, and the kernel of median length among them.
func (all locales) blurred() (share float64, typical raster.Plane) {
	blurred := slices.DeleteFunc(slices.Clone(all), locale.kept)
	if len(blurred) == 0 {
		return 0, typical
	}
	slices.SortStableFunc(blurred, func(a, b locale) int { return cmp.Compare(extent(a.kernel), extent(b.kernel)) })
	return float64(len(blurred)) / float64(len(all)), blurred[len(blurred)/2].kernel
}

// at returns the locale of a pixel of the photo.
func (all locales) at(p image.Point) locale {
	return all[max(slices.IndexFunc(all, func(l locale) bool { return p.In(l.area) }), 0)]
}

// kernelAt is the field of the locales.
func (all locales) kernelAt(p image.Point) raster.Plane {
	if l := all.at(p); !l.kept() {
		return l.kernel
	}
	return delta()
}
