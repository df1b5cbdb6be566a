package deblur

import (
	"context"
	"fmt"

	"imgsep/pipeline/internal/camera"
)

var (
	inFocus    = decision{outcome: Sharp, message: "Nearly all of the photo's detail is in focus, so it is unchanged."}
	tooBlurred = decision{outcome: LeftAlone, message: "What is out of focus is too blurred to restore, so the photo is unchanged."}
)

const (
	// leastDefocused is the share of a photo's detail that must be out of focus. Clouds and soft shadows pass for that, and have less.
	leastDefocused = 0.1
	// oneDepth is the share of it at about one radius from which a single kernel, which is more exact than a layer's, serves better.
	oneDepth = 0.8
)

// refocus returns the plan for a photo whose every depth is wanted sharp, given the plan d that it would have otherwise.
// The map is nil unless the plan has layers.
func (s *survey) refocus(ctx context.Context, d decision, progress *meter) (decision, *defocusMap, error) {
	if d.message == tooSmall.message || d.message == featureless.message || s.shaken(d) {
		return d, nil, nil
	}
	s = newSurvey(s.img, s.img.Bounds()) // the search may have seen only a region, and painted out its lamps
	m, err := s.defocusMap(ctx, progress)
	if err != nil {
		return decision{}, nil, err
	}
	mended, lost := m.detailIn(m.trust), m.detailIn(m.excessive)
	radius, alike := m.typical()
	plan := inFocus
	switch {
	case d.kernel.Pix != nil && (mended < leastDefocused || alike >= oneDepth && d.outcome == Restored):
		return d, nil, nil
	case mended >= leastDefocused:
		plan = decision{outcome: Restored, evidence: d.evidence, restoration: s.restoration(blur{lensDisc(radius), camera.Curves(s.img)[0]})}
		plan.field = m.kernelAt
		plan.message = fmt.Sprintf("Refocused %.0f%% of the photo's detail, where the blur is typically %.0f pixels wide.", 100*mended, 2*radius)
		if lost > mended/2 {
			plan.outcome, plan.message = Cautious, plan.message+" Much else is too blurred to restore."
		}
		return plan, m, nil
	case lost >= leastDefocused:
		plan = tooBlurred
	}
	plan.evidence = d.evidence
	return plan, nil, nil
}

// shaken tells whether the photo shows a motion, for which no disc will do, whether or not d undoes it.
func (s *survey) shaken(d decision) bool {
	if d.field != nil || d.kernel.Pix != nil && d.evidence.Shake/margins.Shake > d.evidence.Defocus/margins.Defocus {
		return true
	}
	flows := s.fitFlows(0)
	return len(flows) > 0 && flows[0].gain > streaked
}
