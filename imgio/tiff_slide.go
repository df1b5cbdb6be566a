package imgio

import (
	"slices"
	"strings"
)

// How slide scanners mark their files: Aperio in the description, and PerkinElmer in the name of the software.
const (
	aperioPrefix = "Aperio "
	qptiffPrefix = "PerkinElmer-QPI"
)

// fullSize returns the images of a slide without its pyramid, thumbnail, label and overview, not all of which are marked.
func fullSize(images []*tiffImage) []*tiffImage {
	first := images[0]
	return slices.DeleteFunc(images, func(t *tiffImage) bool { return t.width != first.width || t.height != first.height })
}

func aperioSeries(images []*tiffImage, description string) *series {
	s := plainSeries(fullSize(images))
	s.slide = true
	for field := range strings.SplitSeq(description, "|") {
		if side, ok := strings.CutPrefix(field, "MPP = "); ok { // micrometres per pixel
			s.resolution = resolutionOf(positive(side), positive(side))
		}
	}
	return s
}

func qptiffSeries(images []*tiffImage) *series {
	images = fullSize(images)
	s := plainSeries(images)
	if images[0].layout.Samples == 1 {
		s = newSeries(images, &Stack{}, axis{'C', len(images)})
	}
	s.slide = true
	return s
}
