package overlay

import (
	"context"
	"fmt"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/method"
)

// Search is what Find found. An inseparable one has no Overlay.
type Search struct {
	method.Finding
	Overlay *Overlay
	// Photos is how many photos the search drew on.
	Photos int
	// Notes tell the user what removing the overlay cannot bring back.
	Notes []string
}

const (
	fewestPhotos = 6
	// largestBand is how many pixels may lie near the overlay's edges. Each takes some 250 bytes.
	largestBand = 12e6
	// mostEdges is the share of the frame above which shared edges are the scene's own.
	mostEdges = 0.2
	// mostOpaque is the share of the frame above which what never changes is the scene.
	mostOpaque = 0.15
)

const (
	noOverlay  = "The photos have no overlay in common."
	tooAlike   = "The photos are so alike, or the overlay covers so much of them, that it cannot be told from the scene."
	moreAdvice = "Give ten or more photos of different scenes that carry the overlay at the same size and distance from a corner."
)

func refuse(photos int, reason string) *Search {
	return &Search{Finding: method.Refuse(reason, moreAdvice), Photos: photos}
}

func tooFew(photos int) *Search {
	return refuse(photos, fmt.Sprintf("Too few photos: finding an overlay takes at least %d of different scenes, and %d could be used.", fewestPhotos, photos))
}

// Find returns the overlay that photos 0 to count-1 share. It loads a bounded
// sample of them, and passes over those for which load fails.
func Find(ctx context.Context, count int, load Loader) (*Search, error) {
	photos := newSampler(count, load)
	survey, err := photos.survey(ctx)
	if err != nil {
		return nil, err
	}
	if len(survey) < fewestPhotos {
		return tooFew(len(survey)), nil
	}
	outline := detect(survey)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(outline.edges) == 0 {
		return refuse(len(survey), noOverlay), nil
	}
	if float64(len(outline.edges)) > mostEdges*float64(outline.size.X*outline.size.Y) {
		return refuse(len(survey), tooAlike), nil
	}
	band := newBand(&outline)
	if len(band.boundaries) == 0 {
		return refuse(len(survey), tooAlike), nil
	}
	if len(band.points) > largestBand {
		return refuse(len(survey), fmt.Sprintf("The overlay is too large: more than %g megapixels lie near its edges.", largestBand/1e6)), nil
	}
	depth := raster.Uint8
	if slices.ContainsFunc(survey, func(g surveyed) bool { return g.depth != raster.Uint8 }) {
		depth = raster.Uint16
	}
	observations, err := photos.observe(ctx, survey, band, outline.anchor)
	if err != nil {
		return nil, err
	}
	if len(observations) < fewestPhotos {
		return tooFew(len(observations)), nil
	}
	matte, err := newMatte(ctx, band, observations)
	if err != nil {
		return nil, err
	}
	picture, area, err := matte.picture(ctx, depth)
	if err != nil {
		return nil, err
	}
	if area.Empty() {
		return refuse(len(matte.observations), noOverlay), nil
	}
	area, frame := outline.place(area)
	return judge(newOverlay(frame, area, picture), len(matte.observations)), nil
}

func judge(o *Overlay, photos int) *Search {
	if float64(o.hidden) > mostOpaque*float64(o.frame.X*o.frame.Y) {
		return refuse(photos, "So much of the frame is the same in every photo that filling it in would invent the picture.")
	}
	search := &Search{Verdict: method.Separated, Overlay: o, Photos: photos}
	if photos < enoughPhotos-2 {
		search.Finding = method.Doubt(fmt.Sprintf("The overlay was measured on only %d photos, so traces of it may remain.", photos), moreAdvice)
	}
	if o.hidden > 0 {
		search.Notes = []string{fmt.Sprintf("The overlay hides %d pixels wholly; they are filled in from their surroundings.", o.hidden)}
	}
	return search
}
